#include "isa/riscv/vector_forms.h"

#include <algorithm>

#include "isa/riscv/vector_estimates.h"

namespace stickler::isa::riscv {
namespace {

using ir::FloatOp, ir::LaneType;
using enum ir::VectorFunction;
using enum OperandOrder;
using Size = Elements::Size;

constexpr Elements kNone{}, kMask{LaneType::Unsigned, Size::Mask}, kIndex{LaneType::Unsigned, Size::Index};
constexpr Elements kU{LaneType::Unsigned, Size::Single}, kWideU{LaneType::Unsigned, Size::Double};
constexpr Elements kS{LaneType::Signed, Size::Single}, kWideS{LaneType::Signed, Size::Double};
constexpr Elements kF{LaneType::Float, Size::Single}, kWideF{LaneType::Float, Size::Double};

constexpr VectorForm kForms[] = {
    // Integers
    {"VADD", Add, kU, kU, kU},
    {"VSUB", Sub, kU, kU, kU},
    {"VAND", And, kU, kU, kU},
    {"VOR", Or, kU, kU, kU},
    {"VXOR", Xor, kU, kU, kU},
    {"VMUL", Mul, kU, kU, kU},
    {"VRSUB", Sub, kU, kU, kU, Swapped},
    {"VMIN", Min, kS, kS, kS},
    {"VMINU", Min, kU, kU, kU},
    {"VMAX", Max, kS, kS, kS},
    {"VMAXU", Max, kU, kU, kU},
    {"VDIV", Div, kS, kS, kS},
    {"VDIVU", Div, kU, kU, kU},
    {"VREM", Rem, kS, kS, kS},
    {"VREMU", Rem, kU, kU, kU},
    {"VSLL", ShiftLeft, kU, kU, kU, Plain, kUnsignedImmediate},
    {"VSRL", ShiftRight, kU, kU, kU, Plain, kUnsignedImmediate},
    {"VSRA", ShiftRight, kS, kS, kU, Plain, kUnsignedImmediate},
    {"VNSRL", ShiftRight, kU, kWideU, kU, Plain, kUnsignedImmediate},
    {"VNSRA", ShiftRight, kS, kWideS, kU, Plain, kUnsignedImmediate},
    {"VMULH", MulHigh, kS, kS, kS, Plain, kHighProduct},
    {"VMULHU", MulHigh, kU, kU, kU, Plain, kHighProduct},
    {"VMULHSU", MulHigh, kS, kS, kU, Plain, kHighProduct},
    {"VMACC", MulAdd, kU, kU, kU, Accumulating},
    {"VNMSAC", MulSubFrom, kU, kU, kU, Accumulating},
    {"VMADD", MulAdd, kU, kU, kU, Overwriting},
    {"VNMSUB", MulSubFrom, kU, kU, kU, Overwriting},
    {"VWADD", Add, kWideS, kS, kS},
    {"VWADDU", Add, kWideU, kU, kU},
    {"VWSUB", Sub, kWideS, kS, kS},
    {"VWSUBU", Sub, kWideU, kU, kU},
    {"VWMUL", Mul, kWideS, kS, kS},
    {"VWMULU", Mul, kWideU, kU, kU},
    {"VWMULSU", Mul, kWideS, kS, kU},
    {"VWMACC", MulAdd, kWideU, kS, kS, Accumulating},
    {"VWMACCU", MulAdd, kWideU, kU, kU, Accumulating},
    {"VWMACCSU", MulAdd, kWideU, kU, kS, Accumulating},
    {"VWMACCUS", MulAdd, kWideU, kS, kU, Accumulating},
    {"VZEXT_VF2", Move, kU, {LaneType::Unsigned, Size::Half}},
    {"VSEXT_VF2", Move, kS, {LaneType::Signed, Size::Half}},
    {"VZEXT_VF4", Move, kU, {LaneType::Unsigned, Size::Quarter}},
    {"VSEXT_VF4", Move, kS, {LaneType::Signed, Size::Quarter}},
    {"VZEXT_VF8", Move, kU, {LaneType::Unsigned, Size::Eighth}},
    {"VSEXT_VF8", Move, kS, {LaneType::Signed, Size::Eighth}},
    {"VADC", AddWithCarry, kU, kU, kU, WithCarry},
    {"VSBC", SubWithBorrow, kU, kU, kU, WithCarry},
    {"VMADC", CarryOut, kMask, kU, kU, WithCarry},
    {"VMSBC", BorrowOut, kMask, kU, kU, WithCarry},
    {"VMERGE", Select, kU, kU, kU, WithCarry},
    {"VMV_V", Move, kU, kNone, kU, Swapped},
    {"VMSEQ", Equal, kMask, kU, kU},
    {"VMSNE", Equal, kMask, kU, kU, Plain, kInverts},
    {"VMSLT", Less, kMask, kS, kS},
    {"VMSGT", Less, kMask, kS, kS, Swapped},
    {"VMSLE", Less, kMask, kS, kS, Swapped, kInverts},
    {"VMSLTU", Less, kMask, kU, kU},
    {"VMSGTU", Less, kMask, kU, kU, Swapped},
    {"VMSLEU", Less, kMask, kU, kU, Swapped, kInverts},

    // Zvbb
    {"VANDN", AndNot, kU, kU, kU},
    {"VROL", RotateLeft, kU, kU, kU},
    {"VROR", RotateRight, kU, kU, kU, Plain, kUnsignedImmediate},
    {"VWSLL", ShiftLeft, kWideU, kU, kU, Plain, kUnsignedImmediate},
    {"VBREV_V", ReverseBits, kU, kU},
    {"VBREV8_V", ReverseBitsInBytes, kU, kU},
    {"VREV8_V", SwapBytes, kU, kU},
    {"VCLZ_V", CountLeadingZeros, kU, kU},
    {"VCTZ_V", CountTrailingZeros, kU, kU},
    {"VCPOP_V", CountOnes, kU, kU},

    // Fixed point
    {"VSADD", SaturatingAdd, kS, kS, kS},
    {"VSADDU", SaturatingAdd, kU, kU, kU},
    {"VSSUB", SaturatingSub, kS, kS, kS},
    {"VSSUBU", SaturatingSub, kU, kU, kU},
    {"VAADD", AveragingAdd, kS, kS, kS},
    {"VAADDU", AveragingAdd, kU, kU, kU},
    {"VASUB", AveragingSub, kS, kS, kS},
    {"VASUBU", AveragingSub, kU, kU, kU},
    {"VSMUL", FractionalMul, kS, kS, kS, Plain, kHighProduct},
    {"VSSRL", RoundingShift, kU, kU, kU, Plain, kUnsignedImmediate},
    {"VSSRA", RoundingShift, kS, kS, kU, Plain, kUnsignedImmediate},
    {"VNCLIPU", RoundingShift, kU, kWideU, kU, Plain, kUnsignedImmediate},
    {"VNCLIP", RoundingShift, kS, kWideS, kU, Plain, kUnsignedImmediate},

    // Floating point
    {"VFADD", Float, kF, kF, kF, Plain, 0, FloatOp::Add},
    {"VFSUB", Float, kF, kF, kF, Plain, 0, FloatOp::Sub},
    {"VFMUL", Float, kF, kF, kF, Plain, 0, FloatOp::Mul},
    {"VFDIV", Float, kF, kF, kF, Plain, 0, FloatOp::Div},
    {"VFRSUB", Float, kF, kF, kF, Swapped, 0, FloatOp::Sub},
    {"VFRDIV", Float, kF, kF, kF, Swapped, 0, FloatOp::Div},
    {"VFWADD", Float, kWideF, kF, kF, Plain, 0, FloatOp::Add},
    {"VFWSUB", Float, kWideF, kF, kF, Plain, 0, FloatOp::Sub},
    {"VFWMUL", Float, kWideF, kF, kF, Plain, 0, FloatOp::Mul},
    {"VFMACC", Float, kF, kF, kF, Accumulating, 0, FloatOp::MulAdd},
    {"VFWMACC", Float, kWideF, kF, kF, Accumulating, 0, FloatOp::MulAdd},
    {"VFMADD", Float, kF, kF, kF, Overwriting, 0, FloatOp::MulAdd},
    {"VFMSAC", Float, kF, kF, kF, Accumulating, 0, FloatOp::MulSub},
    {"VFWMSAC", Float, kWideF, kF, kF, Accumulating, 0, FloatOp::MulSub},
    {"VFMSUB", Float, kF, kF, kF, Overwriting, 0, FloatOp::MulSub},
    {"VFNMSAC", Float, kF, kF, kF, Accumulating, 0, FloatOp::NegatedMulAdd},
    {"VFWNMSAC", Float, kWideF, kF, kF, Accumulating, 0, FloatOp::NegatedMulAdd},
    {"VFNMSUB", Float, kF, kF, kF, Overwriting, 0, FloatOp::NegatedMulAdd},
    {"VFNMACC", Float, kF, kF, kF, Accumulating, 0, FloatOp::NegatedMulSub},
    {"VFWNMACC", Float, kWideF, kF, kF, Accumulating, 0, FloatOp::NegatedMulSub},
    {"VFNMADD", Float, kF, kF, kF, Overwriting, 0, FloatOp::NegatedMulSub},
    {"VFMIN", Float, kF, kF, kF, Plain, kExact, FloatOp::Min},
    {"VFMAX", Float, kF, kF, kF, Plain, kExact, FloatOp::Max},
    {"VFSGNJ", Float, kF, kF, kF, Plain, kExact, FloatOp::CopySign},
    {"VFSGNJN", Float, kF, kF, kF, Plain, kExact, FloatOp::CopyNegatedSign},
    {"VFSGNJX", Float, kF, kF, kF, Plain, kExact, FloatOp::XorSign},
    {"VFSQRT_V", Float, kF, kF, kNone, Plain, 0, FloatOp::Sqrt},
    {"VFCLASS_V", Float, kU, kF, kNone, Plain, kExact, FloatOp::Classify},
    {"VFREC7_V", Float, kF, kF, kNone, Plain, 0, FloatOp::Custom, reciprocalEstimate},
    {"VFRSQRT7_V", Float, kF, kF, kNone, Plain, kExact, FloatOp::Custom, reciprocalRootEstimate},
    {"VMFEQ", Float, kMask, kF, kF, Plain, kExact, FloatOp::Equal},
    {"VMFNE", Float, kMask, kF, kF, Plain, kExact | kInverts, FloatOp::Equal},
    {"VMFLT", Float, kMask, kF, kF, Plain, kExact, FloatOp::Less},
    {"VMFGT", Float, kMask, kF, kF, Swapped, kExact, FloatOp::Less},
    {"VMFLE", Float, kMask, kF, kF, Plain, kExact, FloatOp::LessEqual},
    {"VMFGE", Float, kMask, kF, kF, Swapped, kExact, FloatOp::LessEqual},
    {"VFMERGE", Select, kF, kF, kF, WithCarry},
    {"VFMV_V", Move, kF, kNone, kF, Swapped},
    {"VFCVT_X_F", Convert, kS, kF},
    {"VFCVT_RTZ_X_F", Convert, kS, kF, kNone, Plain, kTruncates},
    {"VFCVT_F_X", Convert, kF, kS},
    {"VFCVT_XU_F", Convert, kU, kF},
    {"VFCVT_RTZ_XU_F", Convert, kU, kF, kNone, Plain, kTruncates},
    {"VFCVT_F_XU", Convert, kF, kU},
    {"VFWCVT_X_F", Convert, kWideS, kF},
    {"VFWCVT_RTZ_X_F", Convert, kWideS, kF, kNone, Plain, kTruncates},
    {"VFWCVT_F_X", Convert, kWideF, kS, kNone, Plain, kExact},
    {"VFWCVT_XU_F", Convert, kWideU, kF},
    {"VFWCVT_RTZ_XU_F", Convert, kWideU, kF, kNone, Plain, kTruncates},
    {"VFWCVT_F_XU", Convert, kWideF, kU, kNone, Plain, kExact},
    {"VFNCVT_X_F", Convert, kS, kWideF},
    {"VFNCVT_RTZ_X_F", Convert, kS, kWideF, kNone, Plain, kTruncates},
    {"VFNCVT_F_X", Convert, kF, kWideS},
    {"VFNCVT_XU_F", Convert, kU, kWideF},
    {"VFNCVT_RTZ_XU_F", Convert, kU, kWideF, kNone, Plain, kTruncates},
    {"VFNCVT_F_XU", Convert, kF, kWideU},
    {"VFWCVT_F_F", Convert, kWideF, kF, kNone, Plain, kExact},
    {"VFNCVT_F_F", Convert, kF, kWideF},
    {"VFNCVT_ROD_F_F", Convert, kF, kWideF, kNone, Plain, kTruncates | kToOdd},

    // Reductions. The unordered sums are done in order too.
    {"VREDSUM", Add, kU, kU, kU, Plain, kReduces | kFromStart},
    {"VREDAND", And, kU, kU, kU, Plain, kReduces | kFromStart},
    {"VREDOR", Or, kU, kU, kU, Plain, kReduces | kFromStart},
    {"VREDXOR", Xor, kU, kU, kU, Plain, kReduces | kFromStart},
    {"VREDMIN", Min, kS, kS, kS, Plain, kReduces | kFromStart},
    {"VREDMINU", Min, kU, kU, kU, Plain, kReduces | kFromStart},
    {"VREDMAX", Max, kS, kS, kS, Plain, kReduces | kFromStart},
    {"VREDMAXU", Max, kU, kU, kU, Plain, kReduces | kFromStart},
    {"VWREDSUM", Add, kWideS, kS, kWideS, Plain, kReduces | kFromStart},
    {"VWREDSUMU", Add, kWideU, kU, kWideU, Plain, kReduces | kFromStart},
    {"VFREDOSUM", Float, kF, kF, kF, Plain, kReduces | kFromStart, FloatOp::Add},
    {"VFWREDOSUM", Float, kWideF, kF, kWideF, Plain, kReduces | kFromStart, FloatOp::Add},
    {"VFREDUSUM", Float, kF, kF, kF, Plain, kReduces | kFromStart, FloatOp::Add},
    {"VFWREDUSUM", Float, kWideF, kF, kWideF, Plain, kReduces | kFromStart, FloatOp::Add},
    {"VFREDMIN", Float, kF, kF, kF, Plain, kReduces | kFromStart | kExact, FloatOp::Min},
    {"VFREDMAX", Float, kF, kF, kF, Plain, kReduces | kFromStart | kExact, FloatOp::Max},

    // Masks
    {"VMAND", And, kMask, kMask, kMask},
    {"VMNAND", And, kMask, kMask, kMask, Plain, kInverts},
    {"VMOR", Or, kMask, kMask, kMask},
    {"VMNOR", Or, kMask, kMask, kMask, Plain, kInverts},
    {"VMXOR", Xor, kMask, kMask, kMask},
    {"VMXNOR", Xor, kMask, kMask, kMask, Plain, kInverts},
    {"VMANDN", AndNot, kMask, kMask, kMask},
    {"VMORN", AndNot, kMask, kMask, kMask, Swapped, kInverts},
    {"VCPOP_M", CountSet, kNone, kMask, kNone, Plain, kFromStart},
    {"VFIRST_M", FindFirst, kNone, kMask, kNone, Plain, kFromStart},
    {"VMSBF_M", BeforeFirst, kMask, kMask, kNone, Plain, kApart | kFromStart},
    {"VMSIF_M", UpToFirst, kMask, kMask, kNone, Plain, kApart | kFromStart},
    {"VMSOF_M", OnlyFirst, kMask, kMask, kNone, Plain, kApart | kFromStart},
    {"VIOTA_M", CountBelow, kU, kMask, kNone, Plain, kApart | kFromStart},
    {"VID_V", Index, kU},

    // Permutations
    {"VMV_X_S", Extract, kNone, kS},
    {"VFMV_F_S", Extract, kNone, kF},
    {"VMV_S_X", Insert, kU, kNone, kU, Swapped},
    {"VFMV_S_F", Insert, kF, kNone, kF, Swapped},
    {"VSLIDEUP", SlideUp, kU, kU, kIndex, Plain, kApart | kUnsignedImmediate},
    {"VSLIDEDOWN", SlideDown, kU, kU, kIndex, Plain, kUnsignedImmediate},
    {"VSLIDE1UP", ShiftIn, kU, kU, kU, Plain, kApart},
    {"VSLIDE1DOWN", ShiftOut, kU, kU, kU},
    {"VFSLIDE1UP", ShiftIn, kF, kF, kF, Plain, kApart},
    {"VFSLIDE1DOWN", ShiftOut, kF, kF, kF},
    {"VRGATHER", Gather, kU, kU, kIndex, Plain, kApart | kUnsignedImmediate},
    {"VRGATHEREI16", Gather, kU, kU, {LaneType::Unsigned, Size::Index16}, Plain, kApart},
    {"VCOMPRESS", Compress, kU, kU, kMask, Plain, kApart | kFromStart},
};

}  // namespace

const VectorForm* findVectorForm(std::string_view name) {
  for (const std::string_view key : {name, name.substr(0, name.rfind('_'))}) {
    const VectorForm* form = std::ranges::find(kForms, key, &VectorForm::name);
    if (form != std::end(kForms)) return form;
  }
  return nullptr;
}

}  // namespace stickler::isa::riscv
