#include "toolchain/custom_build.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/files.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr const char* kShellWords[] = {";", "||", "&", ">", ">>", "<", "2>", "2>&1"};

std::string substitute(std::string word, std::string_view placeholder, const std::string& value) {
  for (size_t at = word.find(placeholder); at != std::string::npos; at = word.find(placeholder, at + value.size())) {
    word.replace(at, placeholder.size(), value);
  }
  return word;
}

const char* extensionFor(std::string_view contents) {
  if (!contents.starts_with(ELFMAG) || contents.size() < sizeof(Elf32_Ehdr)) return ".s";
  return contents[offsetof(Elf32_Ehdr, e_type)] == ET_REL ? ".o" : ".elf";
}

}  // namespace

CustomOutput runCustomBuild(const std::string& command, const Flags& inputs, const fs::path& folder, TimeLimit limit) {
  const fs::path output = folder / "output";
  fs::remove(output);
  CustomOutput built;
  Command step;
  std::string piped;
  std::string printed;
  for (const std::string& word : splitCommand(command) + Flags{"&&"}) {
    if (std::ranges::count(kShellWords, word) != 0) {
      throw UserError(fmt::format("a build command runs without a shell, so '{}' has no meaning in: {}", word, command),
                      "join steps with && or |, or put them in a script");
    }
    if (word == "{in}") {
      step = std::move(step) + inputs;
    } else if (word != "&&" && word != "|") {
      step.push_back(substitute(substitute(word, "{out}", output), "{tmp}", folder));
    } else if (step.empty()) {
      throw UserError(fmt::format("the build command has an empty step: {}", command));
    } else {
      const ProcessResult result = runStep(std::exchange(step, {}), {.input = piped, .timeLimit = limit});
      built.diagnostics += result.err;
      printed = result.out;
      piped = word == "|" ? printed : "";
    }
  }

  const std::string contents = fs::exists(output) ? readFile(output) : printed;
  const bool looksBuilt = contents.starts_with(ELFMAG) || contents.find("\t.") != std::string::npos;
  if (!fs::exists(output) && (command.find("{out}") != std::string::npos || !looksBuilt)) {
    throw UserError(
        fmt::format("the build command wrote no program: {}", command),
        "make it write an executable, an object or assembly to {out}, as in 'make && cp firmware.elf {out}'");
  }
  built.file = fs::path(output).replace_extension(extensionFor(contents));
  writeFile(built.file, contents);
  return built;
}

}  // namespace stickler::toolchain
