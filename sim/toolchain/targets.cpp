#include "toolchain/targets.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;
using image::Architecture;

constexpr const char* kPicolibc = "/usr/lib/picolibc/riscv64-unknown-elf";
constexpr const char* kLibgccVersions = "/usr/lib/gcc/riscv64-unknown-elf";

/// The ABI that makes the most of an -march.
std::string abiFor(const std::string& march) {
  const std::string letters = march.substr(0, march.find_first_of("_zxs"));
  const auto has = [&](const char* any) { return letters.find_first_of(any, 4) != std::string::npos; };
  const char* suffix = has("e") ? "e" : has("gd") ? "d" : has("f") ? "f" : "";
  return (march.starts_with("rv32") ? "ilp32" : "lp64") + std::string(suffix);
}

Flags riscvFlags(const Target& target, Family family, const Flags& user) {
  const std::string abi =
      lastValue(user, "-mabi=").value_or(target.architecture == Architecture::Riscv32 ? "ilp32" : "lp64");
  const std::string base = abi.starts_with("ilp32") ? "rv32" : "rv64";
  const std::optional<std::string> chosen = lastValue(user, "-march=");
  const std::string march = chosen.value_or(base + (abi.ends_with('e') ? "emac" : "gc"));
  Flags flags{"-mcmodel=medany"};
  if (family == Family::Clang)
    flags.emplace_back(march.starts_with("rv32") ? "--target=riscv32-unknown-elf" : "--target=riscv64-unknown-elf");
  // A processor's name implies its extensions, and an -march of ours would override them.
  if (!chosen && lastValue(user, "-mcpu=")) return flags;
  if (!chosen) flags.push_back("-march=" + march);
  if (!lastValue(user, "-mabi=")) flags.push_back("-mabi=" + abiFor(march));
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

Libraries riscvLibraries(const Macros& macros) {
  Libraries libraries;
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
  return flags;
}

Libraries noLibraries(const Macros&) { return {}; }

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
