#include <algorithm>
#include <map>
#include <optional>

#include "check/record/packets.h"
#include "image/debug_info.h"
#include "isa/code_reader.h"
#include "toolchain/labels/dump.h"

namespace stickler::toolchain {
namespace {

using image::Label;

struct LinkedAccess {
  GuestAddress pc{};
  bool isStore = false;
  /// How many of a packet's instructions make one.
  uint32_t count = 1;
};

std::vector<LinkedAccess> accessesIn(AddressRange code, const isa::CodeReader& reader, image::Labels& labels) {
  std::vector<LinkedAccess> accesses;
  reader.forEachPacket(code, [&](const ir::Packet& packet) {
    const bool isControlTransfer =
        !packet.exits.empty() || packet.synchronisation.kind != ir::Synchronisation::Kind::None;
    if (check::has(packet, ir::Opcode::System) && !isControlTransfer && !check::has(packet, ir::Opcode::TrapIf))
      labels.packets[packet.pc].usesSystem = true;
    // An illegal packet is not lifted, so it may have either kind of access.
    const bool isIllegal = std::ranges::any_of(packet.ops, [&](const ir::Op& op) {
      return op.opcode == ir::Opcode::TrapIf && op.cause == ir::TrapCause::IllegalPacket &&
             packet.ops[raw(op.a)].opcode == ir::Opcode::Constant;
    });
    for (const bool isStore : {false, true}) {
      const auto count =
          std::ranges::count(packet.ops, isStore ? ir::Opcode::Store : ir::Opcode::Load, &ir::Op::opcode) +
          (check::has(packet, isStore ? ir::Opcode::VectorStore : ir::Opcode::VectorLoad) ? 1 : 0);
      if (isIllegal || check::accessesMemory(packet, isStore))
        accesses.push_back({packet.pc, isStore, packet.instructions.size() > 1 ? static_cast<uint32_t>(count) : 1});
    }
  });
  return accesses;
}

// The code has more accesses than the dump where there is inline assembly, say. So the dump is fitted into the code
// from the front and from the back, and an access is known if both give it the same place.
std::optional<std::vector<Label>> fit(const std::vector<DumpedAccess>& dumped, const std::vector<LinkedAccess>& linked,
                                      const image::DebugInfo* lines) {
  const auto fits = [&](size_t index, size_t place) {
    const DumpedAccess& access = dumped[index];
    return access.isStore == linked[place].isStore &&
           (lines == nullptr || access.line == 0 || access.line == lines->framesAt(linked[place].pc).front().line);
  };
  std::vector<size_t> earliest;
  for (size_t place = 0; place < linked.size() && earliest.size() < dumped.size(); ++place) {
    if (fits(earliest.size(), place)) earliest.push_back(place);
  }
  if (earliest.size() != dumped.size()) return std::nullopt;

  std::vector<Label> labels(linked.size(), Label::Unknown);
  size_t latest = linked.size();
  for (size_t index = dumped.size(); index-- != 0;) {
    do --latest;
    while (!fits(index, latest));
    for (size_t place = earliest[index]; place <= latest; ++place) {
      // The dump has no operand for some accesses, such as `deallocframe`, and they may share a packet with others.
      const bool isWhole = linked[place].count <= dumped[index].count;
      const Label label = isWhole ? dumped[index].label : merged(dumped[index].label, Label::Plain);
      if (fits(index, place)) labels[place] = earliest[index] == latest ? label : merged(labels[place], label);
    }
  }
  return labels;
}

// Several files may have a function of one name. A short one fits into a long one somehow, so only those count that fit
// as closely as any does.
std::optional<std::vector<Label>> fitNamesakes(const std::vector<const DumpedFunction*>& namesakes,
                                               const std::vector<LinkedAccess>& linked, const image::DebugInfo& debug) {
  struct Test {
    bool byLines, byCount;
  };
  for (const auto [byLines, byCount] : {Test{true, true}, {false, true}, {true, false}, {false, false}}) {
    // Lines are slow to look up, and add nothing here.
    if (byLines && byCount && namesakes.size() == 1) continue;
    std::optional<std::vector<Label>> agreed;
    for (const DumpedFunction* function : namesakes) {
      if (byCount && function->accesses.size() != linked.size()) continue;
      const std::optional<std::vector<Label>> fitted = fit(function->accesses, linked, byLines ? &debug : nullptr);
      if (fitted && agreed) std::ranges::transform(*fitted, *agreed, agreed->begin(), merged);
      if (!agreed) agreed = fitted;
    }
    if (agreed) return agreed;
  }
  return std::nullopt;
}

}  // namespace

image::Labels placeLabels(const Dump& dump, const image::Program& program) {
  std::map<std::string_view, std::vector<const DumpedFunction*>> bySymbol;
  for (const DumpedFunction& function : dump) {
    std::vector<const DumpedFunction*>& namesakes = bySymbol[function.symbol];
    if (std::ranges::none_of(namesakes, [&](const DumpedFunction* other) { return *other == function; }))
      namesakes.push_back(&function);
  }
  const image::DebugInfo debug(program);
  const isa::CodeReader reader(program);
  image::Labels labels;
  for (const image::Symbol& symbol : program.symbols) {
    const auto namesakes = bySymbol.find(symbol.name);
    if (symbol.kind != image::Symbol::Kind::Function || namesakes == bySymbol.end()) continue;
    const std::vector<LinkedAccess> linked = accessesIn(symbol.range, reader, labels);
    const std::optional<std::vector<Label>> agreed = fitNamesakes(namesakes->second, linked, debug);
    if (!agreed) continue;
    labels.functions[symbol.range.base] = symbol.range.size;
    for (size_t index = 0; index < linked.size(); ++index) {
      if ((*agreed)[index] == Label::Plain) continue;
      image::Labels::Packet& packet = labels.packets[linked[index].pc];
      (linked[index].isStore ? packet.stores : packet.loads) = (*agreed)[index];
    }
  }
  return labels;
}

}  // namespace stickler::toolchain
