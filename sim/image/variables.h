#pragma once

#include <map>
#include <string>
#include <vector>

#include "image/debug_info.h"
#include "image/layout.h"

namespace stickler::image {

/// Where some bytes of a variable are kept. An optimiser may split one into several pieces.
struct Piece {
  enum class Base : uint8_t {
    Absolute,
    /// The stack pointer at the function's entry.
    Frame,
    Register,
  };

  Base base{};
  uint16_t dwarfRegister = 0;
  /// From the base, in two's complement.
  uint64_t displacement = 0;
  Extent extent;

  bool samePlace(const Piece& other) const {
    return base == other.base && dwarfRegister == other.dwarfRegister && displacement == other.displacement;
  }
};

struct Unit {
  std::string name;
  std::string producer;
  /// False if it has little more than line tables.
  bool hasTypes = false;
};

struct StaticVariable {
  std::string name;
  /// Null if the symbol table alone knows it.
  const Unit* unit = nullptr;
  bool external = false;
  bool threadLocal = false;
  uint32_t line = 0;
  std::shared_ptr<const Layout> layout;
  /// Absolute; none if it is thread-local.
  std::vector<Piece> pieces;
};

struct LocalVariable {
  std::string name;
  /// The function that declares it, which may have been inlined into another.
  std::string function;
  std::shared_ptr<const Layout> layout;
  /// None if it is not known to be in the frame.
  std::vector<Piece> pieces;
  std::vector<AddressRange> scope;
  uint32_t line = 0;
  bool isParameter = false;
};

struct Function {
  std::string name;
  const Unit* unit = nullptr;
  GuestAddress entry{};
  std::vector<AddressRange> code;
  /// Those with a volatile part, and the plain ones that stay in one place in the frame.
  std::vector<LocalVariable> locals;
  /// How often each function's body occurs in this one: its own, and those that were inlined.
  std::map<std::string, unsigned> instances;
  /// Its debug info has an entry for each call that it makes.
  bool describesCalls = false;
};

bool anyContains(const std::vector<AddressRange>& ranges, GuestAddress address);

/// A program's variables and functions, from its DWARF and then from its symbols. Names are not mangled.
class Variables {
 public:
  Variables(const Program& program, const DebugInfo& debug);
  Variables(const Variables&) = delete;

  std::vector<std::unique_ptr<const Unit>> units;
  std::vector<StaticVariable> statics;
  std::vector<Function> functions;
  /// Volatile objects that the debug info declares, and that no symbol with a size or DWARF entry defines.
  std::vector<std::string> unlocated;

  struct Place {
    const StaticVariable* variable = nullptr;
    uint64_t offset = 0;
  };
  std::optional<Place> staticAt(GuestAddress address) const;
  const Function* functionAt(GuestAddress pc) const;

 private:
  void addSymbols(const Program& program);
  void index(size_t variable);

  std::map<GuestAddress, std::pair<size_t, Extent>> staticPieces_;
  std::map<GuestAddress, std::pair<size_t, uint64_t>> functionRanges_;
};

/// Without what compilers append to keep local symbols apart: "count.0" and "count.lto_priv.0" give "count".
std::string sourceName(const Symbol& symbol);

}  // namespace stickler::image
