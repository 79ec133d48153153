#pragma once

#include <filesystem>

#include "check/compare.h"

namespace stickler::report {

/// Whether the file is text, and so is meant as a trace rather than as a program.
bool isSavedTrace(const std::filesystem::path& path);

/// The effects that `trace --effects --format jsonl` saved, as the reference for this candidate. What the trace was
/// made with is added to the options. Throws a UserError, now or while it is read, if it is anything else.
check::SourceFactory openSavedTrace(const std::filesystem::path& path, const image::Program& candidate,
                                    check::Options& options);

}  // namespace stickler::report
