// The F, D, Zfh and Zfa extensions, and Zfinx, Zdinx and Zhinx, which keep the same values in the integer registers.

#include <bit>
#include <limits>

#include "ir/soft_float.h"
#include "isa/riscv/extensions.h"

namespace stickler::isa::riscv {
namespace {

using ir::FloatOp, ir::Format, ir::Opcode, ir::Value, ir::Width;
using enum ir::Format;
using enum ir::InstructionClass;

/// Where an instruction's sources and result are.
enum class Flow : uint8_t { FloatToFloat, IntegerToFloat, FloatToInteger, FloatToWord };
using enum Flow;

/// Whether a rounding mode follows the sources.
enum class RoundingUse : uint8_t { Rounded, Exact };
using enum RoundingUse;

struct FloatForm {
  /// '*' stands for the format: S, D or H.
  std::string_view name;
  FloatOp op;
  ir::InstructionClass kind;
  uint8_t sources;
  RoundingUse mode = Rounded;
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
    {"FMINM_*", FloatOp::Minimum, FloatCompare, 2, Exact},
    {"FMAXM_*", FloatOp::Maximum, FloatCompare, 2, Exact},
    {"FSGNJ_*", FloatOp::CopySign, FloatMove, 2, Exact},
    {"FSGNJN_*", FloatOp::CopyNegatedSign, FloatMove, 2, Exact},
    {"FSGNJX_*", FloatOp::XorSign, FloatMove, 2, Exact},
    {"FEQ_*", FloatOp::Equal, FloatCompare, 2, Exact, FloatToInteger},
    {"FLT_*", FloatOp::Less, FloatCompare, 2, Exact, FloatToInteger},
    {"FLE_*", FloatOp::LessEqual, FloatCompare, 2, Exact, FloatToInteger},
    {"FLTQ_*", FloatOp::QuietLess, FloatCompare, 2, Exact, FloatToInteger},
    {"FLEQ_*", FloatOp::QuietLessEqual, FloatCompare, 2, Exact, FloatToInteger},
    {"FCLASS_*", FloatOp::Classify, FloatMove, 1, Exact, FloatToInteger},
    {"FROUND_*", FloatOp::RoundToIntegral, FloatConvert, 1},
    {"FROUNDNX_*", FloatOp::RoundToIntegralExact, FloatConvert, 1},
    {"FCVT_*_W", FloatOp::FromInt32, FloatConvert, 1, Rounded, IntegerToFloat},
    {"FCVT_*_WU", FloatOp::FromUint32, FloatConvert, 1, Rounded, IntegerToFloat},
    {"FCVT_*_L", FloatOp::FromInt64, FloatConvert, 1, Rounded, IntegerToFloat},
    {"FCVT_*_LU", FloatOp::FromUint64, FloatConvert, 1, Rounded, IntegerToFloat},
    {"FCVT_W_*", FloatOp::ToInt32, FloatConvert, 1, Rounded, FloatToWord},
    {"FCVT_WU_*", FloatOp::ToUint32, FloatConvert, 1, Rounded, FloatToWord},
    {"FCVT_L_*", FloatOp::ToInt64, FloatConvert, 1, Rounded, FloatToInteger},
    {"FCVT_LU_*", FloatOp::ToUint64, FloatConvert, 1, Rounded, FloatToInteger},
    {"FCVTMOD_W_*", FloatOp::ToInt32Modular, FloatConvert, 1, Rounded, FloatToWord},
};

constexpr uint8_t bytesOf(Format format) { return static_cast<uint8_t>(ir::bitsOf(format) / 8); }
constexpr uint64_t boxOf(Format format) { return ~lowMask(ir::bitsOf(format)); }

void useFpu(Lifter& lift, ir::InstructionClass kind, Format format, bool dirties) {
  lift.begin(kind, format == Double);
  lift.requireFpu(dirties);
}

bool takesPair(const Lifter& lift, Format format) { return ir::bitsOf(format) > lift.profile.xlen(); }

Value readFloat(Lifter& lift, Format format, int64_t number) {
  if (!lift.profile.floatsInIntegers) return lift.readF(number);
  return takesPair(lift, format) ? lift.readHalves(upperOfPair(number), number) : lift.readX(number);
}

/// In an integer register, a narrow value is sign-extended.
void writeBits(Lifter& lift, Format format, int64_t number, Value value) {
  lift.writeX(number, format == Double ? value : lift.signExtend(lift.profile.width, value, bytesOf(format)));
}

void writeFloat(Lifter& lift, Format format, int64_t number, Value value) {
  if (!lift.profile.floatsInIntegers) return lift.writeF(number, value);
  if (!takesPair(lift, format)) return writeBits(lift, format, number, value);
  lift.writeX(number, lift.zeroExtendWord(value));
  lift.writeX(upperOfPair(number), lift.upperHalf(value));
}

/// ir::Rounding has RISC-V's numbers, and LLVM decodes no reserved one.
ir::Rounding roundingOf(int64_t operand) { return static_cast<ir::Rounding>(operand); }

template <Format Precision>
void liftFloat(Lifter& lift, const FloatForm& form, const Operands& operands) {
  useFpu(lift, form.kind, Precision, form.op != FloatOp::Classify);
  std::array sources{Value::None, Value::None, Value::None};
  for (size_t index = 0; index < form.sources; ++index) {
    sources[index] =
        form.flow == IntegerToFloat ? lift.readX(operands[1]) : readFloat(lift, Precision, operands[1 + index]);
  }
  const ir::Rounding rounding = roundingOf(form.mode == Rounded ? operands[1 + form.sources] : 0);
  const Value result = lift.floating(form.op, Precision, rounding, sources[0], sources[1], sources[2]);
  if (form.flow == FloatToFloat || form.flow == IntegerToFloat) {
    writeFloat(lift, Precision, operands[0], result);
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

template <Format To, Format From>
void liftConvert(Lifter& lift, const Operands& operands) {
  const FloatOp op = To == Half ? FloatOp::ToHalf : From == Half ? FloatOp::FromHalf : FloatOp::Convert;
  const Format format = To == Half ? From : To;
  useFpu(lift, FloatConvert, format, true);
  const Value source = readFloat(lift, From, operands[1]);
  writeFloat(lift, To, operands[0], lift.floating(op, format, roundingOf(operands[2]), source));
}

template <Format Precision>
void liftLoad(Lifter& lift, const Operands& operands) {
  useFpu(lift, Load, Precision, true);
  const ir::MemoryForm access = lift.access(bytesOf(Precision), Precision == Double ? ir::Fill::Zeros : ir::Fill::Ones);
  lift.writeF(operands[0], lift.load(lift.address(operands[1], operands[2]), access));
}

template <Format Precision>
void liftStore(Lifter& lift, const Operands& operands) {
  useFpu(lift, Store, Precision, false);
  const Lifter::Address address = lift.address(operands[1], operands[2]);
  lift.store(address, lift.access(bytesOf(Precision)), lift.readF(operands[0]));
}

template <Format Precision>
void liftMoveToInteger(Lifter& lift, const Operands& operands) {
  useFpu(lift, FloatMove, Precision, false);
  writeBits(lift, Precision, operands[0], lift.readF(operands[1]));
}

template <Format Precision>
void liftMoveFromInteger(Lifter& lift, const Operands& operands) {
  useFpu(lift, FloatMove, Precision, true);
  const Value bits = lift.readX(operands[1]);
  lift.writeF(operands[0], lift.binary(Opcode::Or, Width::Bits64, bits, lift.constant(boxOf(Precision))));
}

void liftMoveUpperHalf(Lifter& lift, const Operands& operands) {
  useFpu(lift, FloatMove, Double, false);
  lift.writeX(operands[0], lift.upperHalf(lift.readF(operands[1])));
}

void liftMoveFromHalves(Lifter& lift, const Operands& operands) {
  useFpu(lift, FloatMove, Double, true);
  lift.writeF(operands[0], lift.readHalves(operands[2], operands[1]));
}

/// What `fli` loads, as doubles. The second is each format's least normal number.
constexpr auto kConstants =
    std::bit_cast<std::array<uint64_t, 32>>(std::array<double, 32>{-1,
                                                                   0,
                                                                   0x1p-16,
                                                                   0x1p-15,
                                                                   0x1p-8,
                                                                   0x1p-7,
                                                                   0.0625,
                                                                   0.125,
                                                                   0.25,
                                                                   0.3125,
                                                                   0.375,
                                                                   0.4375,
                                                                   0.5,
                                                                   0.625,
                                                                   0.75,
                                                                   0.875,  //
                                                                   1,
                                                                   1.25,
                                                                   1.5,
                                                                   1.75,
                                                                   2,
                                                                   2.5,
                                                                   3,
                                                                   4,
                                                                   8,
                                                                   16,
                                                                   128,
                                                                   256,
                                                                   0x1p15,
                                                                   0x1p16,
                                                                   std::numeric_limits<double>::infinity(),
                                                                   std::numeric_limits<double>::quiet_NaN()});

template <Format Precision>
void liftLoadConstant(Lifter& lift, const Operands& operands) {
  useFpu(lift, FloatMove, Precision, true);
  const ir::SoftFloat soft(Precision, ir::Rounding::NearestEven, kFloatRules);
  const ir::FloatNumber number =
      operands[1] == 1 ? ir::FloatNumber{ir::FloatNumber::Kind::Finite, false, soft.minExponent(), uint64_t{1} << 63}
                       : ir::SoftFloat(Double, {}, kFloatRules).unpack(kConstants.at(operands[1]));
  lift.writeF(operands[0], lift.constant(soft.round(number).value | boxOf(Precision)));
}

constexpr SingleForm kSingleForms[] = {
    {"FLH", liftLoad<Half>},
    {"FLW", liftLoad<Single>},
    {"FLD", liftLoad<Double>},
    {"FSH", liftStore<Half>},
    {"FSW", liftStore<Single>},
    {"FSD", liftStore<Double>},
    {"FMV_X_H", liftMoveToInteger<Half>},
    {"FMV_X_W", liftMoveToInteger<Single>},
    {"FMV_X_D", liftMoveToInteger<Double>},
    {"FMV_H_X", liftMoveFromInteger<Half>},
    {"FMV_W_X", liftMoveFromInteger<Single>},
    {"FMV_D_X", liftMoveFromInteger<Double>},
    {"FMVH_X_D", liftMoveUpperHalf},
    {"FMVP_D_X", liftMoveFromHalves},
    {"FLI_H", liftLoadConstant<Half>},
    {"FLI_S", liftLoadConstant<Single>},
    {"FLI_D", liftLoadConstant<Double>},
    {"FCVT_H_S", liftConvert<Half, Single>},
    {"FCVT_H_D", liftConvert<Half, Double>},
    {"FCVT_S_H", liftConvert<Single, Half>},
    {"FCVT_S_D", liftConvert<Single, Double>},
    {"FCVT_D_H", liftConvert<Double, Half>},
    {"FCVT_D_S", liftConvert<Double, Single>},
};

}  // namespace

Semantics bindFloat(std::string_view name) {
  // Zfinx's names end in _INX or _IN32X.
  name = name.substr(0, name.find("_IN"));
  return firstOf({bindForm(name, kSingleForms), bindForm(withWildcard(name, 'S'), kFloatForms, liftFloat<Single>),
                  bindForm(withWildcard(name, 'D'), kFloatForms, liftFloat<Double>),
                  bindForm(withWildcard(name, 'H'), kFloatForms, liftFloat<Half>)});
}

}  // namespace stickler::isa::riscv
