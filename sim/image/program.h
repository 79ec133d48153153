#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/types.h"

namespace stickler::image {

enum class Architecture : uint8_t { Riscv32, Riscv64, Hexagon };

/// What the program expects around it.
enum class Environment : uint8_t {
  BareMetal,
  /// A stack and Linux's system-call numbers, as newlib and programs with no C library do.
  ProxyKernel,
  Linux,
};

struct Segment {
  AddressRange virtualRange;
  GuestAddress physicalAddress{};
  /// May be shorter than the range; the rest is zero.
  std::vector<uint8_t> bytes;
  bool writable = false;
  bool executable = false;
};

struct Symbol {
  enum class Kind : uint8_t { Function, Object, Other };

  /// As in the file: not demangled.
  std::string name;
  AddressRange range;
  Kind kind = Kind::Other;
  bool local = false;
};

/// A statically linked ELF executable.
struct Program {
  std::filesystem::path path;
  Architecture architecture{};
  /// The ISA extensions that the file names, as LLVM features: "+m", "+zba", "+hvxv67".
  std::vector<std::string> features;
  Environment environment{};
  GuestAddress entry{};
  /// Where the ELF program headers are loaded; empty if they are not.
  AddressRange headerTable;
  std::vector<Segment> segments;
  /// Sorted by address.
  std::vector<Symbol> symbols;

  const Symbol* findSymbol(std::string_view name) const;
  /// The function or object that holds the address, or else the label that code at the address follows.
  const Symbol* symbolAt(GuestAddress address) const;
};

/// Throws a UserError that says why, if the file is not a program that we can run.
Program loadProgram(const std::filesystem::path& path);

}  // namespace stickler::image
