#include "toolchain/compiler.h"

#include <fmt/core.h>

#include <cstdlib>
#include <ranges>

#include "support/text.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr std::pair<std::string_view, const char*> kPackages[] = {
    {"riscv64-unknown-elf-", "gcc-riscv64-unknown-elf"},
    {"riscv64-linux-gnu-g++", "g++-riscv64-linux-gnu"},
    {"riscv64-linux-gnu-", "gcc-riscv64-linux-gnu"},
    {"clang-", nullptr},
    {"clang", "clang-22"},
};

[[noreturn]] void failMissing(const std::string& name) {
  std::string help = "give --cc the name or path of a clang or a cross GCC";
  for (const auto& [prefix, package] : kPackages) {
    if (!name.starts_with(prefix)) continue;
    help = fmt::format("on Debian, install the package {}", package != nullptr ? package : name);
    break;
  }
  throw UserError(fmt::format("cannot find the compiler '{}'", name), help);
}

unsigned leadingNumber(std::string_view text) {
  return parseNumber(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0);
}

Compiler identify(const std::string& name, const FolderCache& cache, TimeLimit limit) {
  const auto path = findProgram(name);
  if (!path) failMissing(name);
  Compiler compiler{.name = name, .path = *path};
  compiler.identity = fmt::format("{} {} {} {}", path->string(), fs::canonical(*path).string(), fs::file_size(*path),
                                  fs::last_write_time(*path).time_since_epoch().count());
  const std::string banner = cache.text("version " + compiler.identity,
                                        [&] { return runStep({*path, "--version"}, {.timeLimit = limit}).out; });
  compiler.version = banner.substr(0, banner.find('\n'));
  constexpr std::string_view kClang = "clang version ";
  if (const size_t at = banner.find(kClang); at != std::string::npos) {
    compiler.major = leadingNumber(std::string_view(banner).substr(at + kClang.size()));
  } else if (banner.find("Free Software Foundation") != std::string::npos) {
    compiler.family = Family::Gcc;
  } else {
    throw UserError(fmt::format("'{}' is neither clang nor GCC: its --version says '{}'", name, compiler.version),
                    "to run other tools, give a whole command with --build and --ref-build");
  }
  return compiler;
}

Compiler newestClang(const FolderCache& cache, TimeLimit limit) {
  const auto numbered = findNewest("clang");
  if (!numbered) failMissing("clang");
  Compiler newest = identify(numbered->filename(), cache, limit);
  if (!findProgram("clang")) return newest;
  // A compiler engineer's own build has no number in its name.
  Compiler plain = identify("clang", cache, limit);
  return plain.major >= newest.major ? plain : newest;
}

}  // namespace

Compiler findCompiler(const std::string& name, const FolderCache& cache, TimeLimit limit) {
  return name.empty() ? newestClang(cache, limit) : identify(name, cache, limit);
}

std::optional<fs::path> findCompanion(const Compiler& clang, const std::string& tool) {
  if (auto beside = findProgram(fs::canonical(clang.path).replace_filename(tool))) return beside;
  return findProgram(fmt::format("{}-{}", tool, clang.major));
}

std::optional<fs::path> findNewest(const std::string& tool) {
  const char* variable = std::getenv("PATH");
  const std::string_view folders = variable != nullptr ? variable : "";
  const std::string prefix = tool + "-";
  std::optional<fs::path> newest;
  uint64_t highest = 0;
  for (const auto folder : std::views::split(folders, ':')) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(fs::path(folder.begin(), folder.end()), ignored)) {
      const std::string name = entry.path().filename();
      const uint64_t number = name.starts_with(prefix) ? parseNumber(name.substr(prefix.size())).value_or(0) : 0;
      if (number <= highest || !findProgram(name)) continue;
      highest = number;
      newest = findProgram(name);
    }
  }
  return newest ? newest : findProgram(tool);
}

Macros::Macros(const Compiler& compiler, const Flags& flags, const FolderCache& cache, TimeLimit limit) {
  const Command command = Flags{compiler.path} + flags + Flags{"-dM", "-E", "-x", "c", "/dev/null"};
  definitions_ =
      cache.text(compiler.identity + quoteCommand(command), [&] { return runStep(command, {.timeLimit = limit}).out; });
}

bool Macros::defines(std::string_view name) const {
  return definitions_.find(fmt::format("#define {} ", name)) != std::string::npos;
}

bool Macros::defines(std::string_view name, std::string_view value) const {
  return definitions_.find(fmt::format("#define {} {}\n", name, value)) != std::string::npos;
}

}  // namespace stickler::toolchain
