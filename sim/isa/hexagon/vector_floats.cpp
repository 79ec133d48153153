// The floating point that compilers use from V68 on. A qfloat is kept as the IEEE 754 number of the same width, and
// rounds to nearest. Nothing here reads or changes USR.

#include "isa/hexagon/float_functions.h"
#include "isa/hexagon/vector.h"

namespace stickler::isa::hexagon {
namespace {

using ir::FloatOp, ir::Format, ir::Rounding;

/// The scalar is the operation.
template <Format kFormat, Rounding kRounding>
void computeLanes(const ir::KernelArguments& in) {
  constexpr unsigned kBits = ir::bitsOf(kFormat);
  for (size_t i = 0; i < in.bytes * 8 / kBits; ++i) {
    const ir::FloatOperands operands{ir::readLane(in.a, kBits, i), ir::readLane(in.b, kBits, i)};
    const auto op = static_cast<FloatOp>(in.scalar);
    ir::writeLane(in.result, kBits, i, ir::evaluate(op, kFormat, operands, kRounding, kFloatRules).value);
  }
}

/// In the format of the lanes' width.
Lanes compute(Lifter& in, FloatOp op, const Lanes& a, const Lanes& b) {
  const ir::VectorKernel kernel = a.type().bits == 16      ? computeLanes<Format::Half, Rounding::NearestEven>
                                  : op == FloatOp::ToInt32 ? computeLanes<Format::Single, Rounding::TowardZero>
                                                           : computeLanes<Format::Single, Rounding::NearestEven>;
  return in.vectors().call(kernel, a.bytes(), {a, b}, in.word(raw(op))).as(a.type());
}

Lanes convert(Lifter& in, FloatOp op, const Lanes& a) { return compute(in, op, a, a); }

struct VectorFloatForm {
  std::string_view names;
  FloatOp op;
  Lane type;
};

// clang-format off
constexpr VectorFloatForm kRows[] = {
    {"vadd_{sf,qf32,qf32_mix}", FloatOp::Add, kWord}, {"vadd_{hf,qf16,qf16_mix}", FloatOp::Add, kHalf},
    {"vsub_{sf,qf32}{,_mix}", FloatOp::Sub, kWord}, {"vsub_{hf,qf16}{,_mix}", FloatOp::Sub, kHalf},
    {"vmpy_qf32{,_sf}", FloatOp::Mul, kWord}, {"vmpy_qf16{,_hf,_mix_hf}", FloatOp::Mul, kHalf},
    {"vmin_sf", FloatOp::Min, kWord}, {"vmin_hf", FloatOp::Min, kHalf},
    {"vmax_sf", FloatOp::Max, kWord}, {"vmax_hf", FloatOp::Max, kHalf},
    {"vconv_w_sf", FloatOp::ToInt32, kWord}, {"vconv_sf_w", FloatOp::FromInt32, kWord},
};
// clang-format on

void liftWideningProduct(Lifter& in) {
  const auto output = [&](unsigned odd) {
    const auto source = [&](size_t index) {
      return convert(in, FloatOp::FromHalf, vectorSource(in, index, kWord).part(kUnsignedHalf, odd));
    };
    const Lanes a = source(0);
    return compute(in, FloatOp::Mul, a, source(1));
  };
  const Lanes even = output(0);
  setPair(in, even, output(1));
}

Lanes narrowedToHalves(Lifter& in) {
  const Lanes pair = vectorSource(in, 0, kWord), even = convert(in, FloatOp::ToHalf, pair.half(0));
  return interleave(even, convert(in, FloatOp::ToHalf, pair.half(1)));
}

}  // namespace

void addVectorFloatForms(Forms& forms) {
  for (const VectorFloatForm& row : kRows) {
    addVector(forms, row.names, [&row](Lifter& in) {
      return compute(in, row.op, vectorSource(in, 0, row.type), vectorSource(in, in.sourceCount() - 1, row.type));
    });
  }
  for (const auto& [name, type] : {std::pair("vgtsf", kWord), std::pair("vgthf", kHalf)}) {
    addVectorComparison(forms, name, [lanes = type](Lifter& in) {
      return -compute(in, FloatOp::QuietLess, vectorSource(in, 1, lanes), vectorSource(in, 0, lanes));
    });
  }
  addVector(forms, "vconv_{sf_qf32,hf_qf16}", [](Lifter& in) { return vectorSource(in, 0); });
  addVector(forms, "vconv_hf_qf32", narrowedToHalves);
  forms.add("V6_vmpy_qf32_{hf,mix_hf,qf16}", Class::Vector, liftWideningProduct);
}

}  // namespace stickler::isa::hexagon
