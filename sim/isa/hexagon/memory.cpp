// Scalar loads and stores, and stack frames.

#include <fmt/core.h>

#include "isa/hexagon/forms.h"
#include "support/bits.h"

namespace stickler::isa::hexagon {
namespace {

using ir::Fill;

constexpr ir::MemoryForm alignedForm(uint8_t size, Fill fill = Fill::Zeros) { return {size, fill, true}; }

struct BaseAndOffset {
  Term base;
  uint32_t offset = 0;
};

/// Steps a pointer within the circular buffer that a modifier register and its start register describe.
Term steppedInCircle(Lifter& in, Term pointer, Term step, size_t modifierSource) {
  const Term modifier = in[modifierSource];
  const Term length = modifier & lowMask(17);
  const bool isFirst = in.source(modifierSource).value == raw(Control::M0);
  // Code for cores before V4 gives the buffer's alignment in place of its start.
  const Term alignment = modifier >> 24 & 15;
  const Term isAligned = alignment | below(length, 4);
  const Term alignedStart = pointer & ~low(onesMask(alignment + 2));
  const Term start = select(isAligned, alignedStart, in.read(controlSlot(isFirst ? Control::Cs0 : Control::Cs1)));
  const Term end = select(isAligned, start | length, start + length);
  const Term next = pointer + step;
  return select(below(next, end), select(below(next, start), next + length, next), next - length);
}

/// The signed step, in elements, that is scattered over a modifier register.
Term circularStep(Term modifier) { return shiftRightSigned(modifier, 28) << 7 | (modifier >> 17 & 0x7f); }

/// The address that the sources give, in the mode that ends the name. A pointer that changes is the last result.
BaseAndOffset addressOf(Lifter& in, uint8_t size) {
  const Instruction& instruction = in.instruction();
  const auto is = [&](std::string_view mode) { return instruction.name.ends_with(mode); };
  const auto setPointer = [&](Term pointer) { in.setResult(pointer, instruction.results.size() - 1); };
  if (is("abs")) return {in[0]};
  if (is("gp")) return {in.read(controlSlot(Control::Gp)), in.source(0).value};
  if (is("_rr")) return {in[0] + (in[1] << in[2])};
  if (is("_ur")) return {(in[0] << in[1]) + in[2]};
  if (is("_ap")) {
    setPointer(in[0]);
  } else if (is("_pi") || is("_pr")) {
    setPointer(in[0] + in[1]);
  } else if (is("_pci")) {
    setPointer(steppedInCircle(in, in[0], in[1], 2));
  } else if (is("_pcr")) {
    setPointer(steppedInCircle(in, in[0], circularStep(in[1]) * size, 1));
  } else if (is("_pbr")) {
    setPointer(in[0] + in[1]);
    return {(in[0] & 0xffff0000) | reversedBits(in[0]) >> 16};
  } else {
    return {in[0], in.source(1).value};
  }
  return {in[0]};
}

Term load(Lifter& in, ir::MemoryForm form) {
  const BaseAndOffset address = addressOf(in, form.size);
  return in.load(address.base, address.offset, form);
}

struct LoadRow {
  std::string_view type;
  ir::MemoryForm form;
};

constexpr LoadRow kLoads[] = {
    {"rb", alignedForm(1, Fill::SignTo32)},
    {"rub", alignedForm(1)},
    {"rh", alignedForm(2, Fill::SignTo32)},
    {"ruh", alignedForm(2)},
    {"ri", alignedForm(4)},
    {"rd", alignedForm(8)},
};

/// Loads two or four bytes into as many halves.
void liftUnpackingLoad(Lifter& in) {
  const uint8_t count = in.result().isPair() ? 4 : 2;
  const Term bytes = load(in, alignedForm(count));
  in.setResult(pack(16, count, [&](unsigned i) { return lane(bytes, {8, in.instruction().nameHas("bsw")}, i); }));
}

/// Shifts what it loads into the top of a pair.
void liftQueueingLoad(Lifter& in) {
  const uint8_t size = in.instruction().nameHas("alignb") ? 1 : 2;
  const Term queue = in[0];
  in.dropFirstSource();
  in.setResult(queue >> (8 * size) | wide(load(in, alignedForm(size))) << (64 - 8 * size));
}

struct StoreRow {
  std::string_view type;
  std::string_view shortNames;
  uint8_t size = 0;
  unsigned shift = 0;
};

constexpr StoreRow kStores[] = {
    {"{rb,rbnew,irb}", "SS1_storeb_io SS2_storebi{0,1}", 1},
    {"{rh,rhnew,irh}", "SS2_storeh_io", 2},
    {"rf", "", 2, 16},
    {"{ri,rinew,iri}", "SS1_storew_io SS2_storew{_sp,i0,i1}", 4},
    {"rd", "SS2_stored_sp", 8},
};

void liftStore(Lifter& in, const StoreRow& row) {
  // The data is read first, so that a pointer's update cannot pass for its new value.
  const Term value = in[in.sourceCount() - 1] >> row.shift;
  const BaseAndOffset address = addressOf(in, row.size);
  in.store(address.base, address.offset, alignedForm(row.size), value);
}

struct MemoryOperation {
  std::string_view names;
  Term (*change)(Term old, Term operand);
};

constexpr MemoryOperation kMemoryOperations[] = {
    {"L4_{,i}add_memop{b,h,w}_io", [](Term old, Term operand) { return old + operand; }},
    {"L4_{,i}sub_memop{b,h,w}_io", [](Term old, Term operand) { return old - operand; }},
    {"L4_and_memop{b,h,w}_io", [](Term old, Term operand) { return old & operand; }},
    {"L4_or_memop{b,h,w}_io", [](Term old, Term operand) { return old | operand; }},
    {"L4_iand_memop{b,h,w}_io", [](Term old, Term bit) { return old & ~(old.constant(1) << bit); }},
    {"L4_ior_memop{b,h,w}_io", [](Term old, Term bit) { return old | old.constant(1) << bit; }},
};

void liftMemoryOperation(Lifter& in, const MemoryOperation& operation) {
  const Instruction& instruction = in.instruction();
  const ir::MemoryForm form = alignedForm(instruction.nameHas("memopb") ? 1 : instruction.nameHas("memoph") ? 2 : 4);
  const uint32_t offset = in.source(1).value;
  in.store(in[0], offset, form, operation.change(in.load(in[0], offset, form), in[2]));
}

Term reservationFor(Term address) { return wide(address) | uint64_t{1} << 32; }

void liftLockedLoad(Lifter& in) {
  in.builder().synchronise({.kind = ir::Synchronisation::Kind::LoadReserved});
  in.setResult(in.load(in[0], 0, alignedForm(in.result().isPair() ? 8 : 4)));
  in.update(kReservationSlot, reservationFor(in[0]));
}

void liftLockedStore(Lifter& in) {
  in.builder().synchronise({.kind = ir::Synchronisation::Kind::StoreConditional});
  const Term succeeds = equal(in.read(kReservationSlot, ir::Width::Bits64), reservationFor(in[0]));
  in.store(in[0], 0, alignedForm(in.source(1).isPair() ? 8 : 4), in[1], succeeds);
  in.setTruth(succeeds);
  in.update(kReservationSlot, in.word(0));
}

void liftAllocateFrame(Lifter& in) {
  const Term frame = in[0] - 8;
  const Term top = frame - in[1];
  in.trapIf(below(top, in.read(controlSlot(Control::FrameLimit))), ir::TrapCause::StoreFault, top,
            "allocframe takes the stack below FRAMELIMIT");
  const Term link = in.read(generalSlot(kLinkRegister)) ^ in.read(controlSlot(Control::FrameKey));
  in.store(frame, 0, alignedForm(8), join(link, in.read(generalSlot(kFramePointer))));
  in.write(generalSlot(kFramePointer), frame);
  in.setResult(top);
}

/// Returns the saved link register.
Term deallocateFrame(Lifter& in) {
  const Term saved = in.load(in[0], 0, alignedForm(8));
  const Term link = high(saved) ^ in.read(controlSlot(Control::FrameKey));
  in.setHalves(link, low(saved));
  in.write(generalSlot(kStackPointer), in[0] + 8);
  return link;
}

void liftZeroLine(Lifter& in) {
  constexpr uint32_t kLineBytes = 32;
  const Term line = in[0] & -kLineBytes;
  for (uint32_t offset = 0; offset < kLineBytes; offset += 8) in.store(line, offset, alignedForm(8), in.word(0));
}

}  // namespace

void addMemoryForms(Forms& forms) {
  for (const LoadRow& row : kLoads) {
    forms.add(fmt::format("L2_load{0}{{_io,_pi,_pr,_pbr,_pci,_pcr,gp}} L4_load{0}_{{ap,rr,ur}} PS_load{0}abs "
                          "L2_pload{0}{{t,f}}{{,new}}_{{io,pi}} L4_pload{0}{{t,f}}{{,new}}_{{rr,abs}} "
                          "SL{{1,2}}_load{0}_{{io,sp}}",
                          row.type),
              Class::Load, [&row](Lifter& in) { in.setResult(load(in, row.form)); });
  }
  forms.add("L2_loadb{s,z}w{2,4}_{io,pi,pr,pbr,pci,pcr} L4_loadb{s,z}w{2,4}_{ap,ur}", Class::Load, liftUnpackingLoad);
  forms.add("L2_loadalign{b,h}_{io,pi,pr,pbr,pci,pcr} L4_loadalign{b,h}_{ap,ur}", Class::Load, liftQueueingLoad);
  for (const StoreRow& row : kStores) {
    forms.add(fmt::format("S2_store{0}{{_io,_pi,_pr,_pbr,_pci,_pcr,gp}} S4_store{0}_{{ap,rr,ur,io}} PS_store{0}abs "
                          "S2_pstore{0}{{t,f}}{{_io,_pi,new_pi}} S4_pstore{0}{{t,f}}{{_rr,_abs,new_rr,new_abs,new_io}} "
                          "S4_store{0}{{t,f}}{{,new}}_io {1}",
                          row.type, row.shortNames),
              Class::Store, [&row](Lifter& in) { liftStore(in, row); });
  }
  for (const MemoryOperation& operation : kMemoryOperations) {
    forms.add(operation.names, Class::Store, [&operation](Lifter& in) { liftMemoryOperation(in, operation); });
  }
  forms.add("L2_loadw_locked L4_loadd_locked", Class::Atomic, liftLockedLoad);
  forms.add("S2_storew_locked S4_stored_locked", Class::Atomic, liftLockedStore);
  forms.add("S2_allocframe S6_allocframe_to_raw SS2_allocframe", Class::Store, liftAllocateFrame);
  forms.add("L2_deallocframe L6_deallocframe_map_to_raw SL2_deallocframe", Class::Load, deallocateFrame);
  forms.add(
      "L4_return L6_return_map_to_raw L4_return{,_map_to_raw}_{t,f}{,new_pt,new_pnt} SL2_return{,_t,_f,_tnew,_fnew}",
      Class::Load, [](Lifter& in) { in.branch(ir::ExitKind::Return, deallocateFrame(in)); });
  forms.add("Y2_dczeroa", Class::Store, liftZeroLine);
}

}  // namespace stickler::isa::hexagon
