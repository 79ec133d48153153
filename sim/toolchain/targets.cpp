#include "toolchain/targets.h"

#include <fmt/core.h>
#include <llvm/TargetParser/RISCVISAInfo.h>
#include <llvm/TargetParser/RISCVTargetParser.h>

#include <algorithm>

#include "support/text.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;
using image::Architecture;

constexpr const char* kPicolibc = "/usr/lib/picolibc/riscv64-unknown-elf";
constexpr const char* kLibgccVersions = "/usr/lib/gcc/riscv64-unknown-elf";

/// Nothing if LLVM cannot read it, and then the compiler is left to judge.
std::unique_ptr<llvm::RISCVISAInfo> parseMarch(std::string_view march) {
  if (auto whole = llvm::expectedToOptional(llvm::RISCVISAInfo::parseArchString(march, true, false))) {
    return std::move(*whole);
  }
  // GCC takes extensions that LLVM does not know, and the single letters are enough for the ABI.
  const std::string_view letters = march.substr(0, march.find_first_of("zxs"));
  auto part = llvm::RISCVISAInfo::parseArchString(letters.substr(0, letters.find_last_not_of('_') + 1), true, false);
  return llvm::expectedToOptional(std::move(part)).value_or(nullptr);
}

/// What the flags say of the word size if they name no ISA.
bool asksFor32Bits(const Target& target, const Flags& user) {
  if (const auto abi = lastValue(user, "-mabi=")) return abi->starts_with("ilp32");
  for (const char* option : {"--target=", "-target"}) {
    if (const auto triple = lastValue(user, option)) return triple->starts_with("riscv32");
  }
  return target.architecture == Architecture::Riscv32;
}

Flags riscvFlags(const Target& target, Family family, const Flags& user) {
  const std::optional<std::string> abi = lastValue(user, "-mabi="), cpu = lastValue(user, "-mcpu=");
  std::optional<std::string> march = lastValue(user, "-march=");
  Flags flags{"-mcmodel=medany"};
  // A processor's name implies its extensions, and an -march of ours would override them.
  if (!march && cpu) march = llvm::RISCV::getMArchFromMcpu(*cpu).str();
  if (!march) {
    march = std::string(asksFor32Bits(target, user) ? "rv32" : "rv64") + (abi && abi->ends_with('e') ? "emac" : "gc");
    flags.push_back("-march=" + *march);
  }
  const std::unique_ptr<llvm::RISCVISAInfo> isa = parseMarch(*march);
  const bool is32 = isa ? isa->getXLen() == 32 : march->starts_with("rv32") || asksFor32Bits(target, user);
  if (family == Family::Clang)
    flags.emplace_back(is32 ? "--target=riscv32-unknown-elf" : "--target=riscv64-unknown-elf");
  // The ABI that makes the most of the ISA.
  if (!abi && isa) flags.push_back("-mabi=" + isa->computeDefaultABI().str());
  return flags;
}

/// Of the variants under `root`, such as rv32imac/ilp32, the richest that the program's ISA and ABI can run.
std::optional<fs::path> findVariant(const fs::path& root, const Macros& macros) {
  const bool wide = macros.defines("__riscv_xlen", "64");
  const char* suffix = macros.defines("__riscv_abi_rve")            ? "e"
                       : macros.defines("__riscv_float_abi_double") ? "d"
                       : macros.defines("__riscv_float_abi_single") ? "f"
                                                                    : "";
  const std::string abi = (wide ? "lp64" : "ilp32") + std::string(suffix);
  const auto runs = [&](const std::string& variant) {
    return std::ranges::all_of(variant.substr(4), [&](char letter) {
      return letter == 'e' || macros.defines(fmt::format("__riscv_{}", letter));
    });
  };
  // The toolchain's default variant has no folder of its own.
  if (abi == "lp64d" && runs("rv64imafdc") && fs::is_directory(root)) return root;
  std::string best;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(root, ignored)) {
    const std::string variant = entry.path().filename();
    if (!variant.starts_with("rv") || !fs::is_directory(entry.path() / abi) || !runs(variant)) continue;
    if (std::pair(variant.size(), variant) > std::pair(best.size(), best)) best = variant;
  }
  return best.empty() ? std::nullopt : std::optional(root / best / abi);
}

TargetLibraries riscvLibraries(const Macros& macros) {
  TargetLibraries libraries;
  if (fs::is_directory(kPicolibc)) libraries.headers = fs::path(kPicolibc) / "include";
  if (const auto libc = findVariant(fs::path(kPicolibc) / "lib", macros)) {
    libraries.archives = {*libc / "libc.a", *libc / "libsemihost.a"};
  } else {
    libraries.advice = libraries.headers.empty() ? "for the C library, install the package picolibc-riscv64-unknown-elf"
                                                 : "picolibc has no variant for this -march and -mabi";
  }
  std::error_code ignored;
  for (const auto& version : fs::directory_iterator(kLibgccVersions, ignored)) {
    if (const auto libgcc = findVariant(version.path(), macros)) {
      libraries.archives.push_back(*libgcc / "libgcc.a");
      return libraries;
    }
  }
  if (libraries.advice.empty()) libraries.advice = "for libgcc, install the package gcc-riscv64-unknown-elf";
  return libraries;
}

Flags hexagonFlags(const Target&, Family family, const Flags& user) {
  if (family != Family::Clang) throw UserError("GCC has no Hexagon back end", "use --cc clang-22");
  // lld cannot link small-data relocations, and QEMU 7.2 accepts nothing newer than v67.
  Flags flags{"--target=hexagon-unknown-linux-musl", "-G0", "-fno-pic"};
  if (!lastValue(user, "-mcpu=") && !lastValue(user, "-mv")) flags.emplace_back("-mcpu=hexagonv67");
  // Nothing else in the file says how long its vectors are.
  if (lastValue(user, "-mhvx")) flags.emplace_back("-frecord-command-line");
  return flags;
}

TargetLibraries noLibraries(const Macros&) { return {}; }

constexpr Target kTargets[] = {
    {"riscv64", Architecture::Riscv64, "riscv", "__riscv", true, riscvFlags, riscvLibraries},
    {"riscv32", Architecture::Riscv32, "riscv", "__riscv", true, riscvFlags, riscvLibraries},
    {"hexagon", Architecture::Hexagon, "hexagon", "__hexagon__", false, hexagonFlags, noLibraries},
};

}  // namespace

const Target& findTarget(const std::string& name) {
  std::vector<std::string> names;
  for (const Target& target : kTargets) {
    if (target.name == name) return target;
    names.emplace_back(target.name);
  }
  throw UserError(fmt::format("unknown target '{}'", name), suggest(name, names));
}

}  // namespace stickler::toolchain
