#include "isa/hexagon/forms.h"

#include "isa/hexagon/packet_rules.h"

namespace stickler::isa::hexagon {
namespace {

using Kind = Operand::Kind;
using Status = DecodedPacket::Status;

template <typename Visit>
void forEachPart(std::string_view text, char separator, Visit visit) {
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    visit(text.substr(start, end - start));
    start = end + 1;
  }
}

bool isControl(const Operand& operand) { return operand.kind >= Kind::Control && operand.kind <= Kind::SystemPair; }
bool accessesMemory(const Instruction& instruction) {
  return instruction.grouping.loads || instruction.grouping.stores;
}
bool forwardsLoad(const Instruction& instruction) {
  return instruction.nameHas("_cur_") || instruction.nameHas("_tmp_");
}

/// Instructions are lifted by stage, and within one in packet order. Memory is always accessed in packet order.
enum class Stage : uint8_t {
  /// Control registers are read before a floating-point operation changes the flags.
  First,
  /// Predicates may be used as `.new` anywhere in the packet.
  Predicates,
  /// A `.cur` or `.tmp` load feeds instructions that stand before it.
  Forwarding,
  Ordinary,
  /// Writes to USR and SSR act at once.
  Last,
};

Stage stageOf(const Instruction& instruction, bool packetForwards) {
  if (accessesMemory(instruction)) {
    return packetForwards && !instruction.usesNewValue() && !(instruction.isVector() && instruction.grouping.stores)
               ? Stage::Forwarding
               : Stage::Ordinary;
  }
  if (std::ranges::any_of(instruction.results, isControl)) return Stage::Last;
  const bool setsPredicate = std::ranges::count(instruction.results, Kind::Predicate, &Operand::kind) != 0;
  if (std::ranges::any_of(instruction.sources, isControl)) return Stage::First;
  return setsPredicate ? Stage::Predicates : Stage::Ordinary;
}

void liftInstruction(Lifter& lift, const Instruction& instruction, size_t position) {
  const Form* form = allForms().find(instruction.name);
  lift.begin(instruction, position, form != nullptr ? form->timing : ir::Instruction{Class::Nop});
  if (instruction.isVector()) lift.builder().requireUnit(ir::Unit::Vector, false);
  if (form != nullptr) {
    form->lift(lift);
  } else {
    lift.builder().trap(ir::TrapCause::Unimplemented, 0, std::string(instruction.name));
  }
}

}  // namespace

void Forms::bind(std::string& name, std::string_view rest) {
  const size_t length = name.size();
  const size_t open = rest.find('{');
  name += rest.substr(0, open);
  if (open == std::string_view::npos) {
    byName_.emplace(name, &forms_.back());
  } else {
    const size_t close = rest.find('}');
    forEachPart(rest.substr(open + 1, close - open - 1), ',', [&](std::string_view alternative) {
      name.resize(length + open);
      bind(name += alternative, rest.substr(close + 1));
    });
  }
  name.resize(length);
}

void Forms::add(std::string_view names, Class kind, std::function<void(Lifter&)> lift, bool wide) {
  forms_.push_back({{kind, wide}, std::move(lift)});
  std::string name;
  forEachPart(names, ' ', [&](std::string_view pattern) { bind(name, pattern); });
}

void Forms::addResults(Class kind, std::span<const FormulaRow> rows) {
  for (const FormulaRow& row : rows) {
    add(row.names, kind, [formula = row.formula](Lifter& lift) { lift.setResult(formula(lift)); });
  }
}

void Forms::addTruths(Class kind, std::span<const FormulaRow> rows) {
  for (const FormulaRow& row : rows) {
    add(row.names, kind, [formula = row.formula](Lifter& lift) { lift.setTruth(formula(lift)); });
  }
}

void Forms::addAccumulating(std::string_view names, Class kind, ir::Opcode accumulate,
                            std::function<Term(Lifter&)> formula) {
  add(names, kind, [accumulate, formula = std::move(formula)](Lifter& lift) {
    const Term accumulator = lift[0];
    lift.dropFirstSource();
    lift.setResult(apply(accumulate, accumulator, formula(lift)));
  });
}

const Form* Forms::find(std::string_view name) const {
  const auto found = byName_.find(std::string(name));
  return found == byName_.end() ? nullptr : found->second;
}

const Forms& allForms() {
  static const Forms kForms = [] {
    Forms forms;
    for (const auto addFamily :
         {addArithmeticForms, addPredicateForms, addShiftAndBitForms, addMultiplyForms, addSimdForms, addMemoryForms,
          addBranchForms, addFloatForms, addSystemForms, addVectorArithmeticForms, addVectorMoveForms}) {
      addFamily(forms);
    }
    return forms;
  }();
  return kForms;
}

ir::Packet trappingPacket(GuestAddress pc, uint32_t size, ir::TrapCause cause, uint64_t value, std::string detail) {
  ir::Builder builder(pc, size);
  builder.beginInstruction(Class::Nop);
  builder.trap(cause, value, std::move(detail));
  return std::move(builder).finish();
}

ir::Packet liftPacket(const DecodedPacket& packet, GuestAddress pc) {
  using ir::TrapCause;
  if (packet.status == Status::Truncated)
    return trappingPacket(pc, kWordBytes, TrapCause::FetchFault, raw(pc) + packet.size);
  if (packet.status == Status::Undefined)
    return trappingPacket(pc, packet.size, TrapCause::IllegalInstruction, packet.badWord);

  Lifter lift(pc, packet.size);
  const bool forwards = std::ranges::any_of(packet.instructions, forwardsLoad);
  for (const Stage stage : {Stage::First, Stage::Predicates, Stage::Forwarding, Stage::Ordinary, Stage::Last}) {
    for (size_t position = 0; position < packet.instructions.size(); ++position) {
      const Instruction& instruction = packet.instructions[position];
      if (stageOf(instruction, forwards) == stage) liftInstruction(lift, instruction, position);
    }
  }
  if (packet.endsInnerLoop || packet.endsOuterLoop) liftLoopEnd(lift, packet.endsInnerLoop, packet.endsOuterLoop);
  lift.end();

  // An instruction that we cannot lift writes nothing, so the rules about writes cannot be judged.
  const bool judged = std::ranges::all_of(
      packet.instructions, [](const Instruction& instruction) { return allForms().find(instruction.name) != nullptr; });
  if (packet.status == Status::Legal && (lift.brokenRule().empty() || !judged)) return std::move(lift).finish();
  const bool blamesWrites = judged && !lift.brokenRule().empty() && packet.status <= Status::Rejected;
  return trappingPacket(pc, packet.size, TrapCause::IllegalPacket, 0,
                        blamesWrites ? lift.brokenRule() : brokenGroupingRule(packet));
}

}  // namespace stickler::isa::hexagon
