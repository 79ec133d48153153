// Zcmp, Zcmt and Zilsd, whose instructions each stand for several.

#include <vector>

#include "isa/riscv/extensions.h"

namespace stickler::isa::riscv {
namespace {

using ir::InstructionClass, ir::Opcode, ir::Value;

constexpr unsigned kFirstArgument = 10;

/// The number of s0, s1, s2 and so on.
unsigned savedRegister(uint64_t index) { return static_cast<unsigned>(index < 2 ? 8 + index : 16 + index); }

/// The stack frame of `cm.push` and `cm.pop`.
struct PushedFrame {
  /// From the highest address down.
  std::vector<unsigned> registers;
  uint8_t wordBytes = 0;
  int64_t bytes = 0;
};

PushedFrame frameOf(const Lifter& lift) {
  const uint64_t list = bitField(lift.encoding.bits, 4, 4);
  PushedFrame frame{.wordBytes = static_cast<uint8_t>(lift.profile.xlen() / 8)};
  // s10 comes only with s11.
  for (uint64_t index = list == 15 ? 12 : list - 4; index-- > 0;) frame.registers.push_back(savedRegister(index));
  frame.registers.push_back(kRa);
  frame.bytes = static_cast<int64_t>(alignUp(frame.registers.size() * frame.wordBytes, 16) +
                                     16 * bitField(lift.encoding.bits, 2, 2));
  return frame;
}

void liftPush(Lifter& lift, const Operands& /*operands*/) {
  const PushedFrame frame = frameOf(lift);
  lift.begin(InstructionClass::Store, lift.profile.is64());
  Lifter::Address address = lift.address(kSp);
  for (const unsigned number : frame.registers) {
    address.offset -= frame.wordBytes;
    lift.store(address, lift.access(frame.wordBytes), lift.readX(number));
  }
  lift.writeX(kSp, lift.apply(Opcode::Add, address.base, -frame.bytes));
}

enum class AfterPop : uint8_t { GoOn, Return, ReturnZero };

template <AfterPop Then>
void liftPop(Lifter& lift, const Operands& /*operands*/) {
  const PushedFrame frame = frameOf(lift);
  lift.begin(InstructionClass::Load, lift.profile.is64());
  Lifter::Address address = lift.address(kSp, frame.bytes);
  std::vector<Value> values(frame.registers.size());
  for (Value& value : values) {
    address.offset -= frame.wordBytes;
    value = lift.load(address, lift.access(frame.wordBytes));
  }
  for (size_t index = 0; index < values.size(); ++index) lift.writeX(frame.registers[index], values[index]);
  if (Then == AfterPop::ReturnZero) lift.writeX(kFirstArgument, lift.constant(0));
  lift.writeX(kSp, lift.apply(Opcode::Add, address.base, frame.bytes));
  if (Then != AfterPop::GoOn) lift.exit(ir::ExitKind::Return, lift.apply(Opcode::And, values.back(), ~uint64_t{1}));
}

void liftSaveArguments(Lifter& lift, const Operands& operands) {
  lift.begin(InstructionClass::Alu);
  for (const unsigned index : {0, 1}) lift.writeX(operands[index], lift.readX(kFirstArgument + index));
}

void liftRestoreArguments(Lifter& lift, const Operands& operands) {
  lift.begin(InstructionClass::Alu);
  for (const unsigned index : {0, 1}) lift.writeX(kFirstArgument + index, lift.readX(operands[index]));
}

template <ir::ExitKind Kind>
void liftTableJump(Lifter& lift, const Operands& operands) {
  const auto size = static_cast<uint8_t>(lift.profile.xlen() / 8);
  lift.begin(InstructionClass::IndirectJump);
  const Lifter::Address entry{lift.read(kJumpTableSlot), static_cast<int32_t>(operands[0] * size), lift.profile.width};
  const Value target = lift.apply(Opcode::And, lift.load(entry, {.size = size}), ~uint64_t{1});
  if (Kind == ir::ExitKind::Call) lift.writeX(kRa, lift.pcPlus(lift.encoding.size()));
  lift.exit(Kind, target);
}

// A pair moves as two words, as on the 32-bit bus of such a core.

void liftLoadPair(Lifter& lift, const Operands& operands) {
  lift.begin(InstructionClass::Load);
  liftLoads(lift, {operands[0], upperOfPair(operands[0])}, lift.address(operands[1], operands[2]), lift.access(4));
}

void liftStorePair(Lifter& lift, const Operands& operands) {
  lift.begin(InstructionClass::Store);
  liftStores(lift, {operands[0], upperOfPair(operands[0])}, lift.address(operands[1], operands[2]), lift.access(4));
}

constexpr SingleForm kCodeSizeForms[] = {
    {"CM_PUSH", liftPush},
    {"CM_POP", liftPop<AfterPop::GoOn>},
    {"CM_POPRET", liftPop<AfterPop::Return>},
    {"CM_POPRETZ", liftPop<AfterPop::ReturnZero>},
    {"CM_MVSA01", liftSaveArguments},
    {"CM_MVA01S", liftRestoreArguments},
    {"CM_JT", liftTableJump<ir::ExitKind::Jump>},
    {"CM_JALT", liftTableJump<ir::ExitKind::Call>},
    {"LD_RV32", liftLoadPair},
    {"SD_RV32", liftStorePair},
};

}  // namespace

void liftLoads(Lifter& lift, std::array<int64_t, 2> registers, Lifter::Address address, ir::MemoryForm form) {
  const Value first = lift.load(address, form);
  address.offset += form.size;
  const Value second = lift.load(address, form);
  lift.writeX(registers[0], first);
  lift.writeX(registers[1], second);
}

void liftStores(Lifter& lift, std::array<int64_t, 2> registers, Lifter::Address address, ir::MemoryForm form) {
  for (const int64_t number : registers) {
    lift.store(address, form, lift.readX(number));
    address.offset += form.size;
  }
}

Semantics bindCodeSize(std::string_view name) { return bindForm(name, kCodeSizeForms); }

}  // namespace stickler::isa::riscv
