#include "toolchain/driver.h"

#include <fmt/core.h>

#include <algorithm>

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

/// The first lld that can relax RISC-V code, which Debian's libraries require.
constexpr unsigned kFirstRelaxingLld = 15;

/// Users ask for these out of habit. Our runtime and picolibc stand in for them all.
constexpr const char* kSuppliedLibraries[] = {"-lc", "-lm", "-lgcc", "-lnosys", "-lstdc++"};

constexpr const char* kCodeModelAdvice =
    "code that lies above 2 GB needs -mcmodel=medany, or for llc -code-model=medium";

bool namesLinkerScript(const Flags& flags) {
  return std::ranges::any_of(lldFlags(flags), [](const std::string& word) {
    const bool placesSection = word.starts_with("-Ttext") || word.starts_with("-Tdata") || word.starts_with("-Tbss");
    return word.starts_with("--script") || (word.starts_with("-T") && (!placesSection || word.ends_with(".ld")));
  });
}

}  // namespace

Driver::Driver(const std::string& compiler, const Target& target, const Flags& flags, const FolderCache& cache,
               TimeLimit limit)
    : target_(target), compiler_(findCompiler(compiler, cache, limit)), flags_(accepted(flags)), limit_(limit) {
  if (!isClang() && !Macros(compiler_, {}, cache, limit).defines(target.macro)) {
    throw UserError(fmt::format("'{}' does not compile for {}", compiler_.name, target.name),
                    "give --cc a clang, or for RISC-V a cross GCC such as riscv64-unknown-elf-gcc");
  }
  const Flags machine = target.flags(target, compiler_.family, flags_) + machineFlags(flags_);
  const Macros& macros = macros_.emplace(compiler_, machine, cache, limit);
  const bool hasSpecs = lastValue(flags_, "-specs") || lastValue(flags_, "--specs");
  if (hasSpecs || (target.hasLinuxToolchain && macros.defines("__linux__"))) return;
  libraries_ = target.libraries(macros);
  // The linker's code generator starts from the bare ISA, and would warn that it lacks the ABI's registers.
  if (usesLto(flags_) && macros.defines("__riscv_flen")) {
    ltoFlags_ = {macros.defines("__riscv_flen", "32") ? "-plugin-opt=-mattr=+f" : "-plugin-opt=-mattr=+d"};
  }
  // -G0 does not reach the linker's code generator either.
  if (usesLto(flags_) && macros.defines("__hexagon__")) ltoFlags_ = {"-mllvm", "-hexagon-small-data-threshold=0"};
  const Flags headers = libraries_.headers.empty() ? Flags{} : Flags{"-isystem", libraries_.headers};
  runtime_ = prepareRuntime(target, compiler_, machine + headers, cache, limit);
}

/// The two sides share their flags, but need not share a compiler.
Flags Driver::accepted(const Flags& flags) const {
  return isClang() ? without(flags, {"-specs", "--specs"})
                   : without(flags, {"-mllvm", "-Xclang", "--target=", "-target"});
}

Flags Driver::bareMetalFlags(Language language) const {
  Flags flags{"-ftls-model=local-exec"};
  const fs::path& headers = libraries_.headers.empty() ? runtime_->headers : libraries_.headers;
  // clang's own headers must come first, because they wrap the library's.
  if (isClang()) flags.emplace_back("-nostdlibinc");
  flags = flags + (headers.empty() ? Flags{"-ffreestanding"} : Flags{isClang() ? "-idirafter" : "-isystem", headers});
  if (language == Language::Cxx) flags = flags + Flags{"-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"};
  return flags;
}

Command Driver::command(const TranslationUnit& unit) const {
  Command words = Flags{compiler_.path} + target_.flags(target_, compiler_.family, unit.flags);
  if (isClang()) words = words + Flags{"-Qunused-arguments", "-fno-crash-diagnostics", "-Wno-override-module"};
  if (runtime_) words = words + bareMetalFlags(unit.language);
  return words + accepted(unit.flags) + Flags{"-g"};
}

std::string Driver::compile(const TranslationUnit& unit, const Flags& action, const fs::path& output) const {
  if (!isClang() && (unit.language == Language::Ir || unit.language == Language::Bitcode)) {
    throw UserError(fmt::format("{} cannot compile LLVM IR", compiler_.name), "use --cc clang-22");
  }
  const Command words = command(unit) + action + Flags{unit.source, "-o", output};
  return runStep(words, {.directory = unit.directory, .timeLimit = limit_}).err;
}

bool Driver::hasOwnLld() const { return compiler_.major >= kFirstRelaxingLld && findCompanion(compiler_, "ld.lld"); }

fs::path Driver::findLld() const {
  if (const auto lld = hasOwnLld() ? findCompanion(compiler_, "ld.lld") : findNewest("ld.lld")) return *lld;
  throw UserError("cannot find the linker 'ld.lld'",
                  fmt::format("on Debian, install the package lld-{}",
                              compiler_.major >= kFirstRelaxingLld ? compiler_.major : 22));
}

/// lld is run directly, because starting clang only to start it would take as long again.
Command Driver::bareMetalLink(const Flags& objects) const {
  Flags user = without(flags_, {"-x", "-fuse-ld"});
  std::erase_if(user, [](const std::string& word) { return std::ranges::count(kSuppliedLibraries, word) != 0; });
  Flags archives = runtime_->archive;
  for (const fs::path& archive : libraries_.archives) {
    archives.push_back(archive);
    // GNU ld goes back to an earlier archive only after the last, and what ours defines must win.
    if (!isClang()) archives = archives + runtime_->archive;
  }
  Flags layout{"-static"};
  if (!namesLinkerScript(flags_)) {
    layout = layout + Flags{"-T", runtime_->linkerScript};
    if (libraries_.advice.empty()) layout = layout + Flags{"-u", "exit"};
  }
  if (isClang())
    return Flags{findLld(), "--threads=1", "--discard-locals"} + ltoFlags_ + layout + objects + lldFlags(user) +
           archives;
  return Flags{compiler_.path, "-nostdlib", "-g"} + target_.flags(target_, Family::Gcc, flags_) + layout + objects +
         user + Flags{"-Wl,--start-group"} + archives + Flags{"-lgcc", "-Wl,--end-group"};
}

std::string Driver::link(const Flags& objects, bool hasCxx, const fs::path& output) const {
  Command words;
  if (runtime_) {
    words = bareMetalLink(objects);
  } else {
    // A static program starts sooner, and needs no sysroot.
    const bool isAskedToMove = std::ranges::count(flags_, "-pie") + std::ranges::count(flags_, "-static-pie") != 0;
    words = Flags{compiler_.path, "-g"} + (isAskedToMove ? Flags{} : Flags{"-static"}) +
            target_.flags(target_, compiler_.family, flags_) + objects + without(flags_, {"-x"}) +
            (hasCxx ? Flags{"-lstdc++", "-lm"} : Flags{"-lm"});
    if (isClang()) words = words + Flags{"-Qunused-arguments", "--ld-path=" + findLld().string()};
  }
  try {
    return runStep(words + Flags{"-o", output}, {.timeLimit = limit_}).err;
  } catch (const BuildError& error) {
    const auto says = [&](const char* text) {
      return std::string_view(error.what()).find(text) != std::string_view::npos;
    };
    throw BuildError(error.cause(), error.what(),
                     says("undefined")      ? libraries_.advice
                     : says("R_RISCV_HI20") ? kCodeModelAdvice
                                            : "");
  }
}

}  // namespace stickler::toolchain
