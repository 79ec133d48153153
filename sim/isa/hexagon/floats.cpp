// Floating point, which lives in the general registers.

#include "isa/hexagon/float_functions.h"
#include "isa/hexagon/forms.h"
#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

using ir::FloatOp;
using ir::Format;
using ir::Rounding;
using ir::Value;

Format formatOf(const Operand& operand) { return operand.isPair() ? Format::Double : Format::Single; }

Term asResult(Lifter& in, Value value) {
  return {in.builder(), value, in.result().isPair() ? ir::Width::Bits64 : ir::Width::Bits32};
}

/// The IR's operands: the sources, with an accumulator moved to the end.
std::array<Value, 3> operandsOf(Lifter& in) {
  const size_t count = in.sourceCount();
  if (count >= 3) return {in[1].value(), in[2].value(), in[0].value()};
  return {in[0].value(), count == 2 ? in[1].value() : Value::None, Value::None};
}

struct StandardRow {
  std::string_view single;
  std::string_view wide;
  Class kind;
  FloatOp op;
};

constexpr StandardRow kArithmetic[] = {
    {"F2_sfadd", "F2_dfadd", Class::FloatAdd, FloatOp::Add},
    {"F2_sfsub", "F2_dfsub", Class::FloatAdd, FloatOp::Sub},
    {"F2_sfmpy", "", Class::FloatMultiply, FloatOp::Mul},
    {"F2_sffma", "", Class::FloatFused, FloatOp::MulAdd},
    {"F2_sffms", "", Class::FloatFused, FloatOp::NegatedMulAdd},
    {"F2_sfmin", "F2_dfmin", Class::FloatCompare, FloatOp::Min},
    {"F2_sfmax", "F2_dfmax", Class::FloatCompare, FloatOp::Max},
};

/// The IR has only "less", so the operands change places.
constexpr std::pair<std::string_view, FloatOp> kFloatComparisons[] = {
    {"F2_{s,d}fcmpeq", FloatOp::Equal},
    {"F2_{s,d}fcmpgt", FloatOp::QuietLess},
    {"F2_{s,d}fcmpge", FloatOp::QuietLessEqual},
    {"F2_{s,d}fcmpuo", FloatOp::Unordered},
};

constexpr std::pair<std::string_view, FloatOp> kFloatConversions[] = {
    {"F2_conv_{sf2df,df2sf}", FloatOp::Convert},    {"F2_conv_w2{s,d}f", FloatOp::FromInt32},
    {"F2_conv_uw2{s,d}f", FloatOp::FromUint32},     {"F2_conv_d2{s,d}f", FloatOp::FromInt64},
    {"F2_conv_ud2{s,d}f", FloatOp::FromUint64},     {"F2_conv_{s,d}f2w{,_chop}", FloatOp::ToInt32},
    {"F2_conv_{s,d}f2d{,_chop}", FloatOp::ToInt64},
};

void liftConversion(Lifter& in, FloatOp op) {
  const Format format = formatOf(op >= FloatOp::ToInt32 ? in.source(0) : in.result());
  const Rounding rounding = in.instruction().nameHas("chop") ? Rounding::TowardZero : Rounding::Dynamic;
  in.setResult(asResult(in, in.builder().floating(op, format, rounding, in[0].value())));
}

void liftFunction(Lifter& in, ir::FloatFunction function) {
  const auto [a, b, c] = operandsOf(in);
  in.setResult(asResult(in, in.builder().floating(function, formatOf(in.source(0)), a, b, c)));
}

struct FunctionRow {
  std::string_view names;
  Class kind;
  ir::FloatFunction function;
  /// Computes the predicate, if the instruction also writes one.
  ir::PureFunction predicate = nullptr;
};

constexpr FunctionRow kFunctions[] = {
    {"F2_sfrecipa", Class::FloatMultiply, approximateReciprocal, quotientScale},
    {"F2_sfinvsqrta", Class::FloatMultiply, approximateInverseRoot, rootScale},
    {"F2_sffixupn", Class::FloatMultiply, fixNumerator},
    {"F2_sffixupd", Class::FloatMultiply, fixDenominator},
    {"F2_sffixupr", Class::FloatMultiply, fixRadicand},
    {"F2_sffma_lib", Class::FloatFused, multiplyAddQuietly},
    {"F2_dfmpyhh", Class::FloatFused, finishProduct},
};

void liftFusedSingle(Lifter& in, ir::FloatFunction function, Term factor, Term accumulator) {
  in.setResult(asResult(
      in, in.builder().floating(function, Format::Single, factor.value(), in[2].value(), accumulator.value())));
}

/// The immediate has a bit each for zero, normal, subnormal, infinite and NaN.
void liftClassTest(Lifter& in) {
  constexpr uint32_t kIrClasses[] = {0x018, 0x042, 0x024, 0x081, 0x300};
  uint32_t wanted = 0;
  for (unsigned bit = 0; bit < std::size(kIrClasses); ++bit)
    wanted |= bitField(in.source(1).value, bit, 1) * kIrClasses[bit];
  const Value found =
      in.builder().floating(FloatOp::Classify, formatOf(in.source(0)), Rounding::NearestEven, in[0].value());
  in.setTruth(differ(asResult(in, found) & wanted, 0));
}

/// The immediate has four bits of exponent, counted from 2^-6, and six of fraction.
Term madeFromImmediate(Lifter& in) {
  const bool isDouble = in.result().isPair();
  const unsigned fractionBits = isDouble ? 52 : 23;
  const uint64_t smallest = uint64_t{isDouble ? 1023U - 6 : 127U - 6} << fractionBits;
  const uint64_t sign = in.instruction().name.ends_with('n') ? uint64_t{1} << (isDouble ? 63 : 31) : 0;
  return (wide(in[0]) << (fractionBits - 6)) + (smallest | sign);
}

/// The partial products of two doubles' significands, in units of 2^31 with a sticky bit 0.
constexpr FormulaRow kProductSteps[] = {
    {"F2_dfmpyfix", [](Lifter& in) { return call(fixFactor, in[0], in[1]); }},
    {"F2_dfmpyll",
     [](Lifter& in) {
       const Term product = wide(low(in[0])) * low(in[1]);
       return product >> 32 << 1 | differ(low(product), 0);
     }},
    {"F2_dfmpylh", [](Lifter& in) { return in[0] + (wide(low(in[1])) * ((high(in[2]) & 0xfffff) | 0x100000) << 1); }},
};

}  // namespace

void addFloatForms(Forms& forms) {
  for (const StandardRow& row : kArithmetic) {
    const auto lift = [&row](Lifter& in) {
      const auto [a, b, c] = operandsOf(in);
      in.setResult(asResult(in, in.builder().floating(row.op, formatOf(in.result()), Rounding::Dynamic, a, b, c)));
    };
    forms.add(row.single, row.kind, lift);
    forms.add(row.wide, row.kind, lift, true);
  }
  for (const auto& [names, comparison] : kFloatComparisons) {
    forms.add(names, Class::FloatCompare, [op = comparison](Lifter& in) {
      const Value b = in[1].value();
      in.setTruth(
          asResult(in, in.builder().floating(op, formatOf(in.source(0)), Rounding::NearestEven, b, in[0].value())));
    });
  }
  for (const auto& [names, conversion] : kFloatConversions) {
    forms.add(names, Class::FloatConvert, [op = conversion](Lifter& in) { liftConversion(in, op); });
  }
  forms.add("F2_conv_{s,d}f2u{w,d}{,_chop}", Class::FloatConvert, [](Lifter& in) {
    liftFunction(in,
                 unsignedConversion(formatOf(in.source(0)), in.result().isPair(), in.instruction().nameHas("chop")));
  });
  for (const FunctionRow& row : kFunctions) {
    forms.add(row.names, row.kind, [&row](Lifter& in) {
      liftFunction(in, row.function);
      if (row.predicate != nullptr) in.setResult(call(row.predicate, in[0], in[in.sourceCount() - 1]), 1);
    });
  }
  forms.add("F2_sffms_lib", Class::FloatFused,
            [](Lifter& in) { liftFusedSingle(in, multiplyAddQuietly, in[1] ^ 0x80000000, in[0]); });
  forms.add("F2_sffma_sc", Class::FloatFused,
            [](Lifter& in) { liftFusedSingle(in, multiplyAddScaled, in[1], join(in[3], in[0])); });
  forms.add("F2_{s,d}fclass", Class::FloatCompare, liftClassTest);
  forms.add("F2_{s,d}fimm_{p,n}", Class::FloatMove, [](Lifter& in) { in.setResult(madeFromImmediate(in)); });
  forms.addResults(Class::Multiply, kProductSteps);
}

}  // namespace stickler::isa::hexagon
