// HVX's loads, stores, gathers and scatters.

#include <type_traits>

#include "isa/hexagon/vector.h"
#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

using ir::VectorFunction;

struct VectorTransfer {
  Lanes data;
  Term address;
  bool isStore = false;
  std::optional<Lanes> mask;
  /// For a gather or scatter, each lane's offset from the address.
  std::optional<Lanes> offsets;
};

void perform(Lifter& in, const VectorTransfer& transfer) {
  const Lanes& data = transfer.data;
  ir::VectorOp op{.bits = static_cast<uint8_t>(data.type().bits),
                  .lanes = static_cast<uint16_t>(data.count()),
                  .groupBytes = static_cast<uint16_t>(data.bytes()),
                  .addressing = transfer.offsets ? ir::Addressing::Indexed : ir::Addressing::Contiguous,
                  .reads = data.registers()};
  (transfer.isStore ? op.a : op.result) = data.operand();
  if (transfer.mask) op.mask = transfer.mask->operand();
  if (transfer.offsets) op.b = transfer.offsets->operand();
  in.builder().vectorAccess(op, {transfer.address.value(), 0, ir::Width::Bits32},
                            {static_cast<uint8_t>(data.type().bits / 8)}, ir::Value::None,
                            in.vectors().lengthOf(data.count(), in.guard()));
}

/// Also steps the pointer. `vmem` ignores the address's low bits, and `vmemu` does not.
Term vectorAddress(Lifter& in, size_t baseSource) {
  const Instruction& instruction = in.instruction();
  const unsigned bytes = in.vectors().bytes;
  const Term step = instruction.name.ends_with("_ppu") ? in[baseSource + 1] : in[baseSource + 1] * bytes;
  Term address = in[baseSource];
  if (instruction.name.ends_with("_ai")) {
    address = address + step;
  } else {
    in.setResult(address + step, instruction.results.size() - 1);
  }
  return instruction.nameHas("32Ub") ? address : address & -bytes;
}

void liftLoad(Lifter& in) {
  VectorFile& file = in.vectors();
  const unsigned number = in.result().value;
  const Lanes loaded = file.allocate(kUnsignedByte, file.bytes);
  if (in.guard()) file.copy(loaded, file.readLatest(number));
  perform(in, {loaded.as(kDoubleword), vectorAddress(in, 0)});
  const bool isTemporary = in.instruction().nameHas("_tmp_");
  if (isTemporary || in.instruction().nameHas("_cur_")) file.forward(number, loaded);
  if (isTemporary) {
    file.temporaryLoad = loaded;
  } else {
    in.noteWrite(vectorSlot(number));
    file.write(number, loaded);
  }
}

void liftVectorStore(Lifter& in) {
  const Term address = vectorAddress(in, 0);
  const auto& gathered = in.vectors().gathered;
  if (gathered && in.source(2).isNew) return perform(in, {gathered->front(), address, true, gathered->back()});
  perform(in, {vectorSource(in, 2, kDoubleword), address, true});
}

void liftMaskedStore(Lifter& in) {
  const Lanes mask = maskWhere(VectorFunction::Equal, vectorSource(in, 0), 0, in.instruction().nameHas("nqpred"));
  perform(in, {vectorSource(in, 3), vectorAddress(in, 1), true, mask});
}

/// A word for each byte of the data: its offset, or all ones if the predicate `b` leaves it out. Halfwords with wide
/// offsets take them from each vector of the pair `a` in turn. The scalar is their alignment.
template <typename Element, typename Offset>
void spreadOffsets(const ir::KernelArguments& in) {
  constexpr size_t kVectors = std::is_same_v<Element, Offset> ? 1 : 2;
  for (size_t byte = 0; byte < in.bytes; ++byte) {
    const size_t element = byte / sizeof(Element);
    const uint64_t offset = elementOf<Offset>(in.a + element % kVectors * in.bytes, element / kVectors);
    ir::writeLane(in.result, 32, byte,
                  in.b[byte] == 0 ? UINT32_MAX : alignDown(offset, in.scalar) + byte % sizeof(Element));
  }
}

/// The bytes that a gather or a scatter reaches. Those beyond the region's length are dropped.
struct GatherRange {
  unsigned elementBytes = 0;
  Term base, lastOffset;
  Lanes offsets;

  Lanes mask() const { return maskWhere(VectorFunction::Less, offsets.filledWith(lastOffset), offsets, false); }
};

/// Drops the predicate from the sources, so that a scatter's data is always source 3.
GatherRange takeRegion(Lifter& in) {
  VectorFile& file = in.vectors();
  const bool isConditional = in.instruction().name.ends_with('q');
  const Lanes selected = isConditional ? vectorSource(in, 0) : file.splat(in.word(1), kByte);
  if (isConditional) in.dropFirstSource();
  const unsigned size = in.instruction().nameHas("mw") ? 4 : 2;
  const unsigned alignment = in.instruction().nameHas("_add") ? size : 1;
  const ir::VectorKernel spread = size == 4                        ? spreadOffsets<uint32_t, uint32_t>
                                  : in.instruction().nameHas("hw") ? spreadOffsets<uint16_t, uint32_t>
                                                                   : spreadOffsets<uint16_t, uint16_t>;
  return {size, in[0] & -size, (in[1] | (size - 1)) & INT32_MAX,
          file.call(spread, 4 * file.bytes, {vectorSource(in, 2), selected}, in.word(alignment)).as(kUnsignedWord)};
}

void liftGather(Lifter& in) {
  const GatherRange region = takeRegion(in);
  const Lanes data = in.vectors().allocate(kUnsignedByte, in.vectors().bytes), mask = region.mask();
  perform(in, {data, region.base, false, mask, region.offsets});
  in.vectors().gathered = {data, mask};
}

void liftScatter(Lifter& in) {
  const GatherRange region = takeRegion(in);
  perform(in, {vectorSource(in, 3), region.base, true, region.mask(), region.offsets});
}

/// One element at a time, since several may add to the same place.
void liftScatterAdd(Lifter& in) {
  const GatherRange region = takeRegion(in);
  const ir::MemoryForm form{static_cast<uint8_t>(region.elementBytes)};
  const Lanes data = vectorSource(in, 3, {8 * region.elementBytes});
  for (unsigned index = 0; index < data.count(); ++index) {
    const Term offset = region.offsets.slice(index * region.elementBytes, 1).first();
    const Term isInside = below(offset, region.lastOffset), address = region.base + offset;
    const Term old = in.load(address, 0, form, isInside);
    in.store(address, 0, form, old + data.slice(index, 1).first(), isInside);
  }
}

}  // namespace

void addVectorMemoryForms(Forms& forms) {
  forms.add("V6_vL32b{,_nt}{,_cur,_tmp}{,_pred,_npred}_{ai,pi,ppu} V6_vL32Ub_{ai,pi,ppu}", Class::Load, liftLoad, true);
  forms.add("V6_vS32b{,_nt}{,_new}{,_pred,_npred}_{ai,pi,ppu} V6_vS32Ub{,_pred,_npred}_{ai,pi,ppu}", Class::Store,
            liftVectorStore, true);
  forms.add("V6_vS32b{,_nt}_{q,nq}pred_{ai,pi,ppu}", Class::Store, liftMaskedStore, true);
  forms.add("V6_vgatherm{w,h,hw}{,q}", Class::Load, liftGather, true);
  forms.add("V6_vscatterm{w,h,hw}{,q}", Class::Store, liftScatter, true);
  forms.add("V6_vscatterm{w,h,hw}_add", Class::Store, liftScatterAdd, true);
  // Scatters are complete at once, so a release has nothing to wait for.
  forms.add("V6_vS32b_srls_{ai,pi,ppu}", Class::Store, [](Lifter& in) { vectorAddress(in, 0); }, true);
}

}  // namespace stickler::isa::hexagon
