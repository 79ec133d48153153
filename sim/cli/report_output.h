#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/machine_options.h"
#include "support/error.h"
#include "support/files.h"

namespace stickler::cli {

void refuseToReplace(const std::filesystem::path& input, const std::filesystem::path& output);

/// Files that users give as operands. If the name after an output option is forgotten, one of these takes its place:
///   stickler check --html a.c b.c
enum class InputKind : uint8_t { Source, Object, Program };

/// Throws a UserError if such a file is there, unless it is of the kind that the command itself writes.
void refuseToReplaceAnyInput(const std::filesystem::path& output, std::optional<InputKind> written = {});

/// Opens a file that tells of a run. Do so before the run, so that a bad path does not waste it. It may replace no
/// input, model, source, object file or program.
std::unique_ptr<OutputFile> openReport(const std::string& path, const std::vector<std::filesystem::path>& inputs,
                                       const MachineOptions& machine);

/// Call it once the report's own file is open. If that is standard output, the guest's goes to standard error instead,
/// so that the two do not mix.
void keepGuestOutOf(const std::string& reportPath);

}  // namespace stickler::cli
