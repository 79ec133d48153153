#pragma once

#include <filesystem>
#include <memory>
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
  /// A stack and Linux's system-call numbers, some with the older meanings that newlib gives them.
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
  uint64_t fileOffset = 0;
};

struct Symbol {
  enum class Kind : uint8_t { Function, Object, Other };

  /// As in the file: not demangled.
  std::string name;
  AddressRange range;
  Kind kind = Kind::Other;
  bool local = false;
};

class Libraries;

/// An ELF executable or shared library. Every address is that of run time.
struct Program {
  std::filesystem::path path;
  Architecture architecture{};
  /// The ISA extensions that the file names, as LLVM features: "+m", "+zba", "+hvxv67".
  std::vector<std::string> features;
  /// How much of a floating-point register the calling convention uses: none if it is the soft-float one.
  uint8_t floatAbiBytes = 0;
  /// In bytes, if the file states it.
  std::optional<unsigned> stackAlignment;
  Environment environment{};
  /// What was added to the file's own addresses. It is the same for every position-independent program of a target.
  uint64_t loadBias = 0;
  /// The dynamic loader that the file asks for, if any.
  std::string interpreter;
  GuestAddress entry{};
  /// Where the ELF program headers are loaded; empty if they are not.
  AddressRange headerTable;
  std::vector<Segment> segments;
  /// Sorted by address.
  std::vector<Symbol> symbols;
  /// What its runs have mapped so far. Null unless it is a Linux program.
  std::shared_ptr<Libraries> libraries;

  /// Whether a segment has the address.
  bool holds(GuestAddress address) const;
  /// Whether an executable segment has it, of the program or of a library.
  bool holdsCode(GuestAddress address) const;
  /// The library at the address, or else this program.
  const Program& imageAt(GuestAddress address) const;
  const Symbol* findSymbol(std::string_view name) const;
  /// The function or object that holds the address, or else the label that code at the address follows. It may be a
  /// library's.
  const Symbol* symbolAt(GuestAddress address) const;
};

/// Throws a UserError that says why, if the file is not a program that we can run.
Program loadProgram(const std::filesystem::path& path);
/// The same for a library whose code, from this offset in the file on, is mapped at the address.
Program loadLibrary(const std::filesystem::path& path, uint64_t offset, GuestAddress address);

}  // namespace stickler::image
