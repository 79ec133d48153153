#include "image/variables.h"

#include <llvm/DebugInfo/DWARF/LowLevel/DWARFExpression.h>

#include <algorithm>

#include "image/dwarf_types.h"

namespace stickler::image {
namespace {

using namespace llvm::dwarf;
using llvm::DWARFDie;

constexpr unsigned kMaxNesting = 200;

struct VariableLocation {
  std::vector<Piece> pieces;
  bool threadLocal = false;
};

/// The parts of a location expression that name memory by a base and a constant. A frame base reads in the same way.
VariableLocation readLocation(llvm::ArrayRef<uint8_t> bytes, llvm::DWARFUnit& unit,
                              const std::optional<Piece>& frameBase, uint64_t size) {
  const uint8_t addressBytes = unit.getAddressByteSize();
  const llvm::DWARFExpression expression({bytes, true, addressBytes}, addressBytes, unit.getFormat());
  VariableLocation location;
  std::optional<Piece> piece;
  bool atStart = true;
  uint64_t offset = 0;
  const auto finish = [&](uint64_t pieceSize) {
    if (piece && offset < size) {
      piece->extent = {offset, std::min(pieceSize, size - offset)};
      location.pieces.push_back(*piece);
    }
    offset += pieceSize;
    piece.reset();
  };
  for (const llvm::DWARFExpression::Operation& op : expression) {
    if (op.isError()) return {};
    const uint8_t code = op.getCode();
    const uint64_t operand = op.getNumOperands() != 0 ? op.getRawOperand(0) : 0;
    const bool first = std::exchange(atStart, code == DW_OP_piece);
    location.threadLocal |= code == DW_OP_form_tls_address || code == DW_OP_GNU_push_tls_address;
    if (code == DW_OP_piece) {
      finish(operand);
    } else if (piece && code == DW_OP_plus_uconst) {
      piece->displacement += operand;
    } else if (first && code == DW_OP_addr) {
      piece = {.displacement = operand};
    } else if (first && (code == DW_OP_addrx || code == DW_OP_GNU_addr_index)) {
      if (const auto address = unit.getAddrOffsetSectionItem(operand)) piece = {.displacement = address->Address};
    } else if (first && code == DW_OP_fbreg && frameBase) {
      piece = frameBase;
      piece->displacement += operand;
    } else if (first && code >= DW_OP_breg0 && code <= DW_OP_breg31) {
      piece = {Piece::Base::Register, static_cast<uint16_t>(code - DW_OP_breg0), operand};
    } else {
      piece.reset();
    }
  }
  finish(size);
  return location;
}

std::optional<Piece> readFrameBase(const DWARFDie& subprogram) {
  const auto bytes = toBlock(subprogram.find(DW_AT_frame_base));
  if (!bytes || bytes->size() != 1) return std::nullopt;
  const uint8_t code = bytes->front();
  if (code == DW_OP_call_frame_cfa) return Piece{Piece::Base::Frame};
  if (code < DW_OP_reg0 || code > DW_OP_reg31) return std::nullopt;
  return Piece{Piece::Base::Register, static_cast<uint16_t>(code - DW_OP_reg0)};
}

std::vector<AddressRange> readRanges(const DWARFDie& die, uint64_t bias) {
  std::vector<AddressRange> ranges;
  for (const auto& range : ifValid(die.getAddressRanges()).value_or(llvm::DWARFAddressRangesVector{})) {
    if (range.LowPC < range.HighPC) ranges.push_back({GuestAddress{range.LowPC + bias}, range.HighPC - range.LowPC});
  }
  return ranges;
}

uint32_t lineOf(const DWARFDie& die) {
  return static_cast<uint32_t>(toUnsigned(withAttribute(die, DW_AT_decl_line).find(DW_AT_decl_line), 0));
}

class VariableReader {
 public:
  VariableReader(const Program& program, llvm::DWARFContext& context, Variables& result)
      : program_(program), types_(context), result_(result) {}

  void visit(const DWARFDie& die, const std::string& owner, const std::vector<AddressRange>& scope, unsigned depth) {
    if (!die || depth > kMaxNesting) return;
    for (const DWARFDie& child : die.children()) {
      switch (child.getTag()) {
        case DW_TAG_subprogram: visitSubprogram(child, depth + 1); break;
        case DW_TAG_inlined_subroutine:
          if (function_ != nullptr) ++function_->instances[nameOf(child)];
          visit(child, nameOf(child), readRanges(child, program_.loadBias), depth + 1);
          break;
        case DW_TAG_lexical_block: {
          const std::vector<AddressRange> ranges = readRanges(child, program_.loadBias);
          visit(child, owner, ranges.empty() ? scope : ranges, depth + 1);
          break;
        }
        case DW_TAG_namespace:
        case DW_TAG_class_type:
        case DW_TAG_structure_type: visit(child, owner, scope, depth + 1); break;
        case DW_TAG_variable:
        case DW_TAG_formal_parameter: visitVariable(child, owner, scope); break;
        default: break;
      }
    }
  }

  /// Volatile objects that assembly, a linker script or a file without debug info may define.
  std::vector<StaticVariable> declared;

 private:
  const Unit* unitOf(const DWARFDie& die) {
    // After link-time optimisation, an entry lies in another unit than the one that it came from.
    const DWARFDie declaration = withAttribute(die, DW_AT_name);
    const DWARFDie root = (declaration ? declaration : die).getDwarfUnit()->getUnitDIE(false);
    const Unit*& unit = units_[root.getOffset()];
    if (unit == nullptr) {
      const bool hasTypes = llvm::any_of(root.children(), [](const DWARFDie& child) { return isType(child.getTag()); });
      unit =
          result_.units.emplace_back(new Unit{nameOf(root), toString(root.find(DW_AT_producer), ""), hasTypes}).get();
    }
    return unit;
  }

  /// Linkers give what they discard the address 0 or -1 in the debug info.
  bool survives(GuestAddress address, const std::string& name) const {
    const Symbol* symbol = program_.symbolAt(address);
    return program_.holds(address) &&
           (raw(address) != program_.loadBias || (symbol != nullptr && symbol->name.find(name) != std::string::npos));
  }

  void visitSubprogram(const DWARFDie& die, unsigned depth) {
    Function function{.name = nameOf(die), .code = readRanges(die, program_.loadBias)};
    const bool hasCode = !function.code.empty() && survives(function.code.front().base, function.name);
    Function* const outer = std::exchange(function_, hasCode ? &function : nullptr);
    const std::optional<Piece> outerBase = std::exchange(frameBase_, readFrameBase(die));
    visit(die, function.name, function.code, depth);
    function_ = outer;
    frameBase_ = outerBase;
    if (!hasCode) return;
    function.unit = unitOf(die);
    function.describesCalls = die.find({DW_AT_call_all_calls, DW_AT_GNU_all_call_sites}).has_value();
    function.entry = function.code.front().base;
    ++function.instances[function.name];
    result_.functions.push_back(std::move(function));
  }

  void visitVariable(const DWARFDie& die, const std::string& owner, const std::vector<AddressRange>& scope) {
    if (die.find(DW_AT_declaration)) return noteDeclaration(die);
    // A static anonymous union has a place and no name.
    if (nameOf(die).empty() && (function_ != nullptr || !die.find(DW_AT_location))) return;
    const auto bytes = toBlock(die.find(DW_AT_location));
    if (!bytes && function_ == nullptr) {
      // GCC gives a thread-local variable no place.
      if (die.find(DW_AT_external) && types_.typeOf(die)->hasVolatile) result_.unlocated.push_back(qualified(die));
      return;
    }
    const std::shared_ptr<const Layout> layout = types_.typeOf(die);
    VariableLocation location;
    if (bytes) location = readLocation(*bytes, *die.getDwarfUnit(), frameBase_, layout->size);

    if (location.threadLocal || (!location.pieces.empty() && location.pieces.front().base == Piece::Base::Absolute)) {
      if (die.getTag() == DW_TAG_variable) addStatic(die, layout, std::move(location));
    } else if (function_ != nullptr && (layout->hasVolatile || !location.pieces.empty())) {
      if (!bytes) location.pieces = readLocationList(die, layout->size);
      function_->locals.push_back({nameOf(die), owner, layout, std::move(location.pieces), scope, lineOf(die),
                                   die.getTag() == DW_TAG_formal_parameter});
    }
  }

  void noteDeclaration(const DWARFDie& die) {
    const image::Symbol* symbol = die.find(DW_AT_external)
                                      ? program_.findSymbol(die.getName(llvm::DINameKind::LinkageName) != nullptr
                                                                ? die.getName(llvm::DINameKind::LinkageName)
                                                                : "")
                                      : nullptr;
    const std::shared_ptr<const Layout> layout = symbol != nullptr ? types_.typeOf(die) : nullptr;
    if (!layout || !layout->hasVolatile) return;
    if (layout->size == 0) return result_.unlocated.push_back(qualified(die));
    declared.push_back({.name = qualified(die),
                        .unit = unitOf(die),
                        .external = true,
                        .layout = layout,
                        .pieces = {{.displacement = raw(symbol->range.base), .extent = {0, layout->size}}}});
  }

  std::vector<Piece> readLocationList(const DWARFDie& die, uint64_t size) const {
    std::vector<Piece> pieces;
    for (const auto& entry :
         ifValid(die.getLocations(DW_AT_location)).value_or(llvm::DWARFLocationExpressionsVector{})) {
      for (const Piece& piece : readLocation(entry.Expr, *die.getDwarfUnit(), frameBase_, size).pieces) {
        const bool known = std::ranges::any_of(pieces, [&](const Piece& other) { return other.samePlace(piece); });
        if (!known && piece.base != Piece::Base::Absolute) pieces.push_back(piece);
      }
    }
    return pieces;
  }

  void addStatic(const DWARFDie& die, std::shared_ptr<const Layout> layout, VariableLocation location) {
    const std::string name = nameOf(die);
    for (Piece& piece : location.pieces) piece.displacement += program_.loadBias;
    std::erase_if(location.pieces, [&](const Piece& piece) {
      return piece.base != Piece::Base::Absolute || !survives(GuestAddress{piece.displacement}, name);
    });
    if (location.pieces.empty() && !location.threadLocal) return;
    result_.statics.push_back({
        .name = name.empty() ? "(anonymous)" : qualified(die),
        .unit = unitOf(die),
        .external = withAttribute(die, DW_AT_external).isValid(),
        .threadLocal = location.threadLocal,
        .line = lineOf(die),
        .layout = std::move(layout),
        .pieces = std::move(location.pieces),
    });
  }

  static std::string qualified(const DWARFDie& die) {
    std::string name = nameOf(die);
    for (DWARFDie scope = withAttribute(die, DW_AT_name).getParent(); scope; scope = scope.getParent()) {
      const Tag tag = scope.getTag();
      if (tag != DW_TAG_namespace && tag != DW_TAG_class_type && tag != DW_TAG_structure_type) break;
      if (const std::string outer = nameOf(scope); !outer.empty()) name.insert(0, outer + "::");
    }
    return name;
  }

  const Program& program_;
  TypeReader types_;
  Variables& result_;
  std::map<uint64_t, const Unit*> units_;
  Function* function_ = nullptr;
  std::optional<Piece> frameBase_;
};

}  // namespace

bool anyContains(const std::vector<AddressRange>& ranges, GuestAddress address) {
  return std::ranges::any_of(ranges, [&](const AddressRange& range) { return range.contains(address); });
}

Variables::Variables(const Program& program, const DebugInfo& debug) {
  if (llvm::DWARFContext* context = debug.dwarf().context()) {
    VariableReader reader(program, *context, *this);
    for (const auto& unit : context->compile_units()) reader.visit(unit->getUnitDIE(false), {}, {}, 0);
    std::ranges::move(reader.declared, std::back_inserter(statics));
  }
  // Every unit that uses an inline variable describes it, and so may every inlined copy of a function's static.
  for (StaticVariable& variable : std::exchange(statics, {})) {
    if (!variable.threadLocal && staticPieces_.contains(GuestAddress{variable.pieces.front().displacement})) continue;
    statics.push_back(std::move(variable));
    index(statics.size() - 1);
  }
  addSymbols(program);
  for (size_t function = 0; function < functions.size(); ++function) {
    for (const AddressRange& range : functions[function].code) functionRanges_[range.base] = {function, range.size};
  }
}

void Variables::index(size_t variable) {
  for (const Piece& piece : statics[variable].pieces) {
    staticPieces_[GuestAddress{piece.displacement}] = {variable, piece.extent};
  }
}

void Variables::addSymbols(const Program& program) {
  for (const Symbol& symbol : program.symbols) {
    if (symbol.kind != Symbol::Kind::Object || symbol.range.size == 0 || staticAt(symbol.range.base)) continue;
    statics.push_back({
        .name = sourceName(symbol),
        .external = !symbol.local,
        .layout = std::make_shared<Layout>(Layout{.size = symbol.range.size}),
        .pieces = {{.displacement = raw(symbol.range.base), .extent = {0, symbol.range.size}}},
    });
    index(statics.size() - 1);
  }
}

std::optional<Variables::Place> Variables::staticAt(GuestAddress address) const {
  const auto after = staticPieces_.upper_bound(address);
  if (after == staticPieces_.begin()) return std::nullopt;
  const auto& [base, entry] = *std::prev(after);
  const auto& [variable, extent] = entry;
  if (address - base >= extent.size) return std::nullopt;
  return Place{&statics[variable], extent.offset + (address - base)};
}

const Function* Variables::functionAt(GuestAddress pc) const {
  const auto after = functionRanges_.upper_bound(pc);
  if (after == functionRanges_.begin()) return nullptr;
  const auto& [base, entry] = *std::prev(after);
  return pc - base < entry.second ? &functions[entry.first] : nullptr;
}

std::string sourceName(const Symbol& symbol) {
  std::string name = symbol.name;
  for (size_t dot = name.rfind('.'); dot != std::string::npos && dot != 0; dot = name.rfind('.')) {
    const std::string suffix = name.substr(dot + 1);
    const bool isNumber = suffix.find_first_not_of("0123456789") == std::string::npos;
    constexpr std::string_view kClones[] = {"lto_priv", "llvm", "constprop", "isra", "part", "cold", "specialized"};
    if (!isNumber && std::ranges::find(kClones, suffix) == std::end(kClones)) break;
    name.resize(dot);
  }
  return demangle(name);
}

}  // namespace stickler::image
