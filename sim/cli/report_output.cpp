#include "cli/report_output.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <set>

namespace stickler::cli {
namespace {

namespace fs = std::filesystem;

bool isSource(const fs::path& file) {
  static const std::set<fs::path> kExtensions{".c",   ".i",   ".cpp", ".cc",  ".cxx", ".c++", ".C",    ".ii",  ".h",
                                              ".hh",  ".hpp", ".hxx", ".inc", ".s",   ".S",   ".sx",   ".asm", ".ll",
                                              ".mir", ".bc",  ".rs",  ".zig", ".ld",  ".lds", ".toml", ".svd"};
  return kExtensions.contains(file.extension()) || kExtensions.contains(fs::canonical(file).extension());
}

std::optional<InputKind> classify(const fs::path& file) {
  std::error_code error;
  // Standard output may well be redirected to a file.
  if (file == "-" || file == "/dev/stdout" || file == "/dev/stderr") return std::nullopt;
  if (!fs::is_regular_file(file, error) || fs::is_empty(file, error)) return std::nullopt;
  if (isSource(file)) return InputKind::Source;
  // An ELF header has the file's type after 16 bytes.
  constexpr size_t kTypeOffset = 16;
  constexpr char kRelocatable = 1;
  std::string start(kTypeOffset + 1, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  if (start.starts_with("\177ELF")) return start[kTypeOffset] == kRelocatable ? InputKind::Object : InputKind::Program;
  if (start.starts_with("!<arch>")) return InputKind::Object;
  if (start.starts_with("#!")) return InputKind::Source;
  return std::nullopt;
}

}  // namespace

void refuseToReplace(const fs::path& input, const fs::path& output) {
  std::error_code ignored;
  if (fs::equivalent(output, input, ignored)) throw UserError("the output would replace '" + input.string() + "'");
}

void refuseToReplaceAnyInput(const fs::path& output, std::optional<InputKind> written) {
  constexpr std::array kNames{"source", "object file", "program"};
  const std::optional<InputKind> kind = classify(output);
  if (!kind || kind == written) return;
  throw UserError(fmt::format("the output would replace the {} '{}'", kNames.at(raw(*kind)), output.string()),
                  "an output option takes the next word as its file; if you do mean this one, remove it first");
}

std::unique_ptr<OutputFile> openReport(const std::string& path, const std::vector<fs::path>& inputs,
                                       const MachineOptions& machine) {
  for (const fs::path& input : inputs) refuseToReplace(input, path);
  for (const std::string& model : machine.models) refuseToReplace(model, path);
  refuseToReplaceAnyInput(path);
  return std::make_unique<OutputFile>(path);
}

void keepGuestOutOf(const std::string& reportPath) {
  if (reportPath == "-" || reportPath == "/dev/stdout") dup2(STDERR_FILENO, STDOUT_FILENO);
}

}  // namespace stickler::cli
