// The F and D extensions.

#include "isa/riscv/extensions.h"

namespace stickler::isa::riscv {
namespace {

using ir::FloatOp, ir::Format, ir::Value;
using enum ir::Format;
using enum ir::InstructionClass;

/// Where an instruction's sources and result are.
enum class Flow : uint8_t { FloatToFloat, IntegerToFloat, FloatToInteger, FloatToWord };
using enum Flow;

/// Whether a rounding mode follows the sources.
enum class Mode : uint8_t { Rounded, Exact };
using enum Mode;

struct FloatForm {
  /// In the names of the single-precision instructions, '*' stands for S; in the others, for D.
  std::string_view name;
  FloatOp op;
  ir::InstructionClass kind;
  uint8_t sources;
  Mode mode = Rounded;
  Flow flow = FloatToFloat;
};

constexpr FloatForm kFloatForms[] = {
    {"FADD_*", FloatOp::Add, FloatAdd, 2},
    {"FSUB_*", FloatOp::Sub, FloatAdd, 2},
    {"FMUL_*", FloatOp::Mul, FloatMultiply, 2},
    {"FDIV_*", FloatOp::Div, FloatDivide, 2},
    {"FSQRT_*", FloatOp::Sqrt, FloatSqrt, 1},
    {"FMADD_*", FloatOp::MulAdd, FloatFused, 3},
    {"FMSUB_*", FloatOp::MulSub, FloatFused, 3},
    {"FNMSUB_*", FloatOp::NegatedMulAdd, FloatFused, 3},
    {"FNMADD_*", FloatOp::NegatedMulSub, FloatFused, 3},
    {"FMIN_*", FloatOp::Min, FloatCompare, 2, Exact},
    {"FMAX_*", FloatOp::Max, FloatCompare, 2, Exact},
    {"FSGNJ_*", FloatOp::CopySign, FloatMove, 2, Exact},
    {"FSGNJN_*", FloatOp::CopyNegatedSign, FloatMove, 2, Exact},
    {"FSGNJX_*", FloatOp::XorSign, FloatMove, 2, Exact},
    {"FEQ_*", FloatOp::Equal, FloatCompare, 2, Exact, FloatToInteger},
    {"FLT_*", FloatOp::Less, FloatCompare, 2, Exact, FloatToInteger},
    {"FLE_*", FloatOp::LessEqual, FloatCompare, 2, Exact, FloatToInteger},
    {"FCLASS_*", FloatOp::Classify, FloatMove, 1, Exact, FloatToInteger},
    {"FCVT_*_S", FloatOp::Convert, FloatConvert, 1},
    {"FCVT_*_D", FloatOp::Convert, FloatConvert, 1},
    {"FCVT_*_W", FloatOp::FromInt32, FloatConvert, 1, Rounded, IntegerToFloat},
    {"FCVT_*_WU", FloatOp::FromUint32, FloatConvert, 1, Rounded, IntegerToFloat},
    {"FCVT_*_L", FloatOp::FromInt64, FloatConvert, 1, Rounded, IntegerToFloat},
    {"FCVT_*_LU", FloatOp::FromUint64, FloatConvert, 1, Rounded, IntegerToFloat},
    {"FCVT_W_*", FloatOp::ToInt32, FloatConvert, 1, Rounded, FloatToWord},
    {"FCVT_WU_*", FloatOp::ToUint32, FloatConvert, 1, Rounded, FloatToWord},
    {"FCVT_L_*", FloatOp::ToInt64, FloatConvert, 1, Rounded, FloatToInteger},
    {"FCVT_LU_*", FloatOp::ToUint64, FloatConvert, 1, Rounded, FloatToInteger},
};

void useFpu(Lifter& lift, ir::InstructionClass kind, Format format, bool dirties) {
  lift.begin(kind, format == Double);
  lift.requireUnit(ir::Unit::Float, dirties);
}

template <Format Precision>
void liftFloat(Lifter& lift, const FloatForm& form, const Operands& operands) {
  useFpu(lift, form.kind, Precision, form.op != FloatOp::Classify);
  std::array sources{Value::None, Value::None, Value::None};
  for (size_t index = 0; index < form.sources; ++index) {
    sources[index] = form.flow == IntegerToFloat ? lift.readX(operands[1]) : lift.readF(operands[1 + index]);
  }
  // ir::Rounding has RISC-V's numbers, and LLVM decodes no reserved one.
  const auto rounding = static_cast<ir::Rounding>(form.mode == Rounded ? operands[1 + form.sources] : 0);
  const Value result = lift.floating(form.op, Precision, rounding, sources[0], sources[1], sources[2]);
  if (form.flow == FloatToFloat || form.flow == IntegerToFloat) {
    lift.writeF(operands[0], result);
  } else {
    writeResult(lift, form.flow == FloatToWord ? Span::Word : Span::Full, operands[0], result);
  }
}

/// The name with its first field that is just `letter` made a '*'.
std::string withWildcard(std::string_view name, char letter) {
  std::string pattern = std::string(name) + '_';
  const size_t field = pattern.find({'_', letter, '_'});
  if (field != std::string::npos) pattern[field + 1] = '*';
  pattern.pop_back();
  return pattern;
}

Semantics bindArithmetic(std::string_view name) {
  // A conversion between the two takes the format of its result, which is named first.
  const size_t single = name.find("_S");
  return single < name.find("_D") ? bindForm(withWildcard(name, 'S'), kFloatForms, liftFloat<Single>)
                                  : bindForm(withWildcard(name, 'D'), kFloatForms, liftFloat<Double>);
}

template <Format Precision>
void liftLoad(Lifter& lift, const Operands& operands) {
  useFpu(lift, Load, Precision, true);
  const ir::MemoryForm access = Precision == Single ? lift.access(4, ir::Fill::Ones) : lift.access(8);
  lift.writeF(operands[0], lift.load(lift.address(operands[1], operands[2]), access));
}

template <Format Precision>
void liftStore(Lifter& lift, const Operands& operands) {
  useFpu(lift, Store, Precision, false);
  const Lifter::Address address = lift.address(operands[1], operands[2]);
  lift.store(address, lift.access(Precision == Single ? 4 : 8), lift.readF(operands[0]));
}

template <Format Precision>
void liftMoveToInteger(Lifter& lift, const Operands& operands) {
  useFpu(lift, FloatMove, Precision, false);
  writeResult(lift, Precision == Single ? Span::Word : Span::Full, operands[0], lift.readF(operands[1]));
}

template <Format Precision>
void liftMoveFromInteger(Lifter& lift, const Operands& operands) {
  useFpu(lift, FloatMove, Precision, true);
  const Value bits = lift.readX(operands[1]);
  const Value box = lift.constant(Precision == Single ? kNanBox : 0);
  lift.writeF(operands[0], lift.binary(ir::Opcode::Or, ir::Width::Bits64, bits, box));
}

constexpr SingleForm kTransferForms[] = {
    {"FLW", liftLoad<Single>},
    {"FLD", liftLoad<Double>},
    {"FSW", liftStore<Single>},
    {"FSD", liftStore<Double>},
    {"FMV_X_W", liftMoveToInteger<Single>},
    {"FMV_X_D", liftMoveToInteger<Double>},
    {"FMV_W_X", liftMoveFromInteger<Single>},
    {"FMV_D_X", liftMoveFromInteger<Double>},
};

}  // namespace

Semantics bindFloat(std::string_view name) { return firstOf({bindForm(name, kTransferForms), bindArithmetic(name)}); }

}  // namespace stickler::isa::riscv
