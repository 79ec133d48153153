#pragma once

#include <filesystem>
#include <vector>

#include "check/source_facts.h"

namespace stickler::toolchain {

/// The stretches of C and C++ source within which the language may leave the order of evaluation open. It reads
/// tokens, not a syntax tree, and in doubt makes a stretch longer: that turns an error into a warning, never the
/// reverse.
std::vector<check::Expression> findExpressions(const std::vector<std::filesystem::path>& files);

/// The prerequisites in the Make rule that a compiler's -MMD wrote.
std::vector<std::filesystem::path> parseDependencies(std::string_view rule);

}  // namespace stickler::toolchain
