// Instructions that a core with one hart and coherent memory has little to do for: Zicbom, Zicbop, Zicboz, Zawrs, Zimop
// and Zcmop. The other hints are base instructions that write x0.

#include "isa/riscv/extensions.h"

namespace stickler::isa::riscv {
namespace {

using ir::InstructionClass;

void liftNop(Lifter& lift, const Operands& /*operands*/) { lift.begin(InstructionClass::Nop); }

void liftMayBeOperation(Lifter& lift, const Operands& /*operands*/) {
  lift.begin(InstructionClass::Alu);
  lift.writeX(lift.encoding.rd(), lift.constant(0));
}

/// The profiles fix the size of a block (Zic64b).
void liftZeroBlock(Lifter& lift, const Operands& operands) {
  constexpr int32_t kBlockBytes = 64;
  lift.begin(InstructionClass::Store, true);
  const ir::Value block = lift.apply(ir::Opcode::And, lift.readX(operands[0]), ~uint64_t{kBlockBytes - 1});
  for (int32_t offset = 0; offset < kBlockBytes; offset += 8) {
    lift.store({block, offset, lift.profile.width}, {.size = 8}, lift.constant(0));
  }
}

constexpr SingleForm kHintForms[] = {
    {"PREFETCH_I", liftNop},
    {"PREFETCH_R", liftNop},
    {"PREFETCH_W", liftNop},
    {"CBO_CLEAN", liftNop},
    {"CBO_FLUSH", liftNop},
    {"CBO_INVAL", liftNop},
    {"CBO_ZERO", liftZeroBlock},
    // A wait for a reservation may end at any time.
    {"WRS_NTO", liftNop},
    {"WRS_STO", liftNop},
    // Zicfiss uses encodings of Zimop and Zcmop, and keeps their meaning while the shadow stack is off.
    {"SSPUSH", liftNop},
    {"SSPOPCHK", liftNop},
    {"SSRDP", liftMayBeOperation},
};

}  // namespace

Semantics bindHint(std::string_view name) {
  if (name.starts_with("MOP_R")) return liftMayBeOperation;
  // What C_MOP_1 to C_MOP_15 expand to.
  if (name.starts_with("MOP_")) return liftNop;
  return bindForm(name, kHintForms);
}

}  // namespace stickler::isa::riscv
