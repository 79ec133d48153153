// The vector instructions that work on registers alone.

#include "isa/riscv/vector_forms.h"
#include "isa/riscv/vector_lifter.h"

namespace stickler::isa::riscv {
namespace {

using ir::InstructionClass, ir::LaneType, ir::Value, ir::VectorFunction, ir::VectorOperand;
using Size = Elements::Size;

/// The `funct3` of the .vi and .vf forms. Below kImmediate, the `vs1` field names a vector.
constexpr unsigned kImmediate = 3, kFloatScalar = 5;

InstructionClass classOf(const VectorForm& form) {
  switch (form.function) {
    case VectorFunction::Mul:
    case VectorFunction::MulHigh:
    case VectorFunction::MulAdd:
    case VectorFunction::MulSubFrom:
    case VectorFunction::FractionalMul: return InstructionClass::VectorMultiply;
    case VectorFunction::Div:
    case VectorFunction::Rem: return InstructionClass::VectorDivide;
    case VectorFunction::Float:
    case VectorFunction::Convert:
      return form.floatOp == ir::FloatOp::Div || form.floatOp == ir::FloatOp::Sqrt ? InstructionClass::VectorDivide
                                                                                   : InstructionClass::VectorFloat;
    default: return InstructionClass::Vector;
  }
}

class ArithmeticLifter {
 public:
  ArithmeticLifter(Lifter& lift, const VectorForm& form)
      : lift_(lift), form_(form), vector_(lift, classOf(form)), op_(vector_.op) {}

  void lift() {
    describe();
    placeResult();
    placeSources();
    if (form_.order != OperandOrder::WithCarry) vector_.applyMask();
    vector_.require(!form_.has(kHighProduct) || op_.bits < 64 || lift_.profile.supports("v"),
                    "this multiplication of 64-bit elements needs the V extension");
    if (!vector_.isLegal()) return;
    if (form_.has(kFromStart)) vector_.requireStartAtZero();
    if (form_.estimate != nullptr) op_.floatFunction = form_.estimate(op_.bits);
    const bool needsLength = form_.function != VectorFunction::Extract;
    const Value value = lift_.vector(op_, scalar_, needsLength ? lift_.read(kVectorLengthSlot) : Value::None);
    if (ir::givesScalar(form_.function)) writeScalar(value);
  }

 private:
  void describe() {
    op_.function = form_.function;
    op_.inverts = form_.has(kInverts);
    op_.reduces = form_.has(kReduces);
    op_.floatOp = form_.floatOp;
    op_.roundsToOdd = form_.has(kToOdd);
    if (ir::isFloat(form_.function) && !form_.has(kExact)) {
      op_.rounding = form_.has(kTruncates) ? ir::Rounding::TowardZero : ir::Rounding::Dynamic;
    }
    bool usesFloat = false;
    for (const Elements& elements : {form_.vd, form_.vs2, form_.vs1}) {
      if (elements.size < Size::Index) op_.bits = std::max<unsigned>(op_.bits, bitsOf(elements));
      if (elements.type != LaneType::Float) continue;
      vector_.require(hasFloats(bitsOf(elements)), "the hart has no floating-point vector elements of that width");
      usesFloat = true;
    }
    if (usesFloat) lift_.requireUnit(ir::Unit::Float, true);
  }

  unsigned bitsOf(const Elements& elements) const {
    const unsigned bits = vector_.type.elementBits;
    switch (elements.size) {
      case Size::None: return 0;
      case Size::Mask: return 1;
      case Size::Index: return bits;
      case Size::Index16: return 16;
      default: return bits << (raw(elements.size) - raw(Size::Eighth)) >> 3;
    }
  }

  bool hasFloats(unsigned bits) const {
    const bool onlyConverts =
        form_.function == VectorFunction::Convert && form_.vd.type == form_.vs2.type && !form_.has(kToOdd);
    if (bits == 16) return lift_.profile.supports("zvfh") || (onlyConverts && lift_.profile.supports("zvfhmin"));
    return bits > 16 && lift_.profile.supports(bits == 32 ? "zve32f" : "zve64d");
  }

  /// With `isSingle`, only element 0 counts, and it takes one register whatever LMUL is.
  RegisterGroup groupOf(unsigned first, const Elements& elements, bool isSingle) {
    if (elements.size == Size::Mask) return {first, 1};
    const RegisterGroup single{first, bitsOf(elements)};
    // `vzext.vf8` at SEW 8 would have 1-bit elements, which must trap and not be taken for a mask.
    return isSingle || single.elementBits < 8 ? vector_.checked(single) : vector_.group(first, single.elementBits);
  }

  void placeResult() {
    if (!form_.vd.exists()) return;
    result_ = groupOf(lift_.encoding.rd(), form_.vd, op_.reduces || form_.function == VectorFunction::Insert);
    vector_.setResult(*result_, form_.vd.type);
    vector_.require(!form_.has(kApart) || !vector_.isMasked() || result_->first != 0,
                    "this instruction cannot overwrite its mask");
  }

  VectorOperand vectorSource(unsigned first, const Elements& elements, bool isSingle) {
    if (!elements.exists()) return {};
    const RegisterGroup group = groupOf(first, elements, isSingle);
    if (result_ && !op_.reduces) {
      vector_.require(!form_.has(kApart) || !result_->overlaps(group), "this instruction cannot overwrite a source");
      vector_.requireLegalOverlap(*result_, group);
    }
    return vector_.source(group, elements.type);
  }

  VectorOperand scalarSource() {
    const Encoding encoding = lift_.encoding;
    const bool isIndex = form_.vs1.size == Size::Index;
    const unsigned bits = isIndex ? 64 : bitsOf(form_.vs1);
    if (encoding.funct3() == kImmediate) {
      // A rotation takes a sixth bit from `funct6`.
      const uint64_t top = form_.function == VectorFunction::RotateRight ? bitField(encoding.bits, 26, 1) << 5 : 0;
      scalar_ = lift_.constant(form_.has(kUnsignedImmediate) ? top | encoding.rs1() : signExtend(encoding.rs1(), 5));
    } else if (encoding.funct3() == kFloatScalar) {
      scalar_ = lift_.readF(encoding.rs1());
    } else {
      scalar_ = lift_.readX(encoding.rs1());
      if (!isIndex && bits > lift_.profile.xlen()) scalar_ = lift_.signExtend(ir::Width::Bits64, scalar_, 4);
    }
    return {VectorOperand::Kind::Scalar, form_.vs1.type, static_cast<uint8_t>(bits)};
  }

  void placeSources() {
    const Encoding encoding = lift_.encoding;
    const VectorOperand vs2 = vectorSource(encoding.rs2(), form_.vs2, form_.function == VectorFunction::Extract);
    const VectorOperand vs1 = form_.vs1.exists() && encoding.funct3() >= kImmediate
                                  ? scalarSource()
                                  : vectorSource(encoding.rs1(), form_.vs1, op_.reduces);
    const auto vd = [&] { return vector_.source(*result_, form_.vd.type); };
    const auto place = [&](VectorOperand a, VectorOperand b, VectorOperand c = {}) { op_.a = a, op_.b = b, op_.c = c; };
    switch (form_.order) {
      case OperandOrder::Plain: return place(vs2, vs1);
      case OperandOrder::Swapped: return place(vs1, vs2);
      case OperandOrder::Accumulating: return place(vs1, vs2, vd());
      case OperandOrder::Overwriting: return place(vs1, vd(), vs2);
      case OperandOrder::WithCarry:
        return place(vs2, vs1, vector_.isMasked() ? vector_.source({0, 1}) : VectorOperand{});
    }
  }

  void writeScalar(Value value) {
    if (form_.vs2.type == LaneType::Float) {
      const Value box = lift_.constant(~lowMask(op_.bits));
      lift_.writeF(lift_.encoding.rd(), lift_.binary(ir::Opcode::Or, ir::Width::Bits64, value, box));
    } else {
      lift_.writeX(lift_.encoding.rd(), lift_.profile.is64() ? value : lift_.zeroExtendWord(value));
    }
  }

  Lifter& lift_;
  const VectorForm& form_;
  VectorLifter vector_;
  ir::VectorOp& op_;
  std::optional<RegisterGroup> result_;
  Value scalar_ = Value::None;
};

/// It runs while `vill` is set too, since older compilers use it before any `vsetvli`.
void liftWholeRegisterMove(Lifter& lift, const Operands& /*operands*/) {
  VectorLifter vector(lift, InstructionClass::Vector, lift.assumeMode() != kIllegalVectorType);
  ir::VectorOp& op = vector.op;
  const unsigned eighths = 8 * (lift.encoding.rs1() + 1);
  op.bits = vector.type.elementBits;
  op.a = vector.source(vector.checked({lift.encoding.rs2(), op.bits, eighths}));
  vector.setResult(vector.checked({lift.encoding.rd(), op.bits, eighths}));
  op.lanes = op.groupBytes / op.a.bytes();
  if (vector.isLegal()) lift.vector(op, Value::None, lift.constant(op.lanes));
}

constexpr SingleForm kWholeRegisterMoves[] = {
    {"VMV1R_V", liftWholeRegisterMove},
    {"VMV2R_V", liftWholeRegisterMove},
    {"VMV4R_V", liftWholeRegisterMove},
    {"VMV8R_V", liftWholeRegisterMove},
};

}  // namespace

Semantics bindVectorArithmetic(std::string_view name) {
  const VectorForm* found = findVectorForm(name);
  if (found == nullptr) return bindForm(name, kWholeRegisterMoves);
  VectorForm form = *found;
  // In the .wv, .wx and .wf forms, vs2 is as wide as the result.
  if (name.substr(name.rfind('_')).starts_with("_W")) form.vs2.size = Size::Double;
  return [form](Lifter& lift, const Operands& /*operands*/) { ArithmeticLifter(lift, form).lift(); };
}

}  // namespace stickler::isa::riscv
