// Vector loads and stores on AVX-512. A fault goes to the interpreter, which does the op again from kVectorStart.

#include "engine/x64/emit_memory.h"
#include "engine/x64/vector_code.h"

namespace stickler::engine::x64 {
namespace {

namespace Inst = x86::Inst;
using namespace asmjit::x86::regs;
using Kind = Location::Kind;
using Step = VectorCode::Step;
using x86::Vec;

constexpr LaneForms kStoreLane = {Inst::kIdVpextrb, Inst::kIdVpextrw, Inst::kIdVpextrd, Inst::kIdVpextrq};
constexpr LaneForms kInsertLane = {Inst::kIdVpinsrb, Inst::kIdVpinsrw, Inst::kIdVpinsrd, Inst::kIdVpinsrq};
constexpr LaneForms kMaskToLanes = {Inst::kIdVpmovm2b, Inst::kIdVpmovm2w, Inst::kIdVpmovm2d, Inst::kIdVpmovm2q};
constexpr unsigned kMaxUnrolledLanes = 32;

bool isStore(const VectorCode& v) { return v.op.opcode == ir::Opcode::VectorStore; }
unsigned laneBytes(const VectorCode& v) { return v.vector.data().bytes() * v.vector.fields; }

asmjit::Operand operandAt(const VectorCode& v, const Location& location) {
  if (location.is(Kind::Gpr)) return gprOf(location);
  if (location.is(Kind::Near)) return x86::qword_ptr(kBase, static_cast<int32_t>(location.number));
  return fitsImmediate(location.number) ? asmjit::Operand(asmjit::imm(location.number)) : v.splat(64, location.number);
}

void testAddress(VectorCode& v, const x86::Gp& address, bool isBounded, const Label& failed) {
  if (v.op.width == ir::Width::Bits64 && !isBounded) {
    v.code.cmp(address, v.code.constant(v.code.runtime.context.memory.addressLimit()));
    v.code.jae(failed);
  }
  if (v.op.memory.aligned) {
    v.code.test(address.r8(), v.op.memory.size - 1);
    v.code.jnz(failed);
  }
}

/// Times the line of the address that `locate` puts in rcx. One with a watch in it goes to the plain loop.
void admitLine(VectorCode& v, Service service, const std::function<void()>& locate) {
  const Label admitted = v.code.newLabel();
  locate();
  const x86::Mem entry = filterEntry(v.code, rcx);
  const Label unusual = v.code.cold([=, &code = v.code, site = v.site, thunk = v.missThunk, mixed = v.fallback] {
    const bool hasWatches = code.runtime.mode.hasWatches;
    if (hasWatches) {
      code.cmp(entry, 0);
      code.jl(mixed);
    }
    locate();
    code.request(service, site, thunk);
    if (hasWatches) {
      locate();
      code.cmp(filterEntry(code, rcx), 0);
      code.jl(mixed);
    }
    code.jmp(admitted);
  });
  v.code.j(testLine(v.code, entry, isStore(v)), unusual);
  v.code.bind(admitted);
}

void admitLines(VectorCode& v, const x86::Gp& base) {
  Assembly& code = v.code;
  const int32_t lineBytes = 1 << code.runtime.context.memory.dataLineBits();
  const auto size = static_cast<int32_t>(laneBytes(v));
  const int32_t last = static_cast<int32_t>(v.limit()) * size - 1;
  const auto at = [&code, base](int32_t offset) { return [=, &code] { code.lea(rcx, x86::ptr(base, offset)); }; };
  const Label end = code.newLabel();
  for (int32_t offset = 0; offset < last; offset += lineBytes) {
    if (!v.length && offset != 0) {
      code.emit(Inst::kIdCmp, operandAt(v, v.arguments.length), offset / size);
      code.jbe(end);
    }
    admitLine(v, Service::VectorLine, at(offset));
  }
  code.bind(end);
  if (v.length) return admitLine(v, Service::VectorLine, at(last));
  admitLine(v, Service::VectorLine, [=, &code, length = operandAt(v, v.arguments.length)] {
    code.emit(Inst::kIdImul, rcx, length, size);
    code.lea(rcx, x86::ptr(base, rcx, 0, -1));
  });
  code.move(locationOf(rcx), v.arguments.length);
}

x86::Mem guestBytes(const VectorCode& v, const x86::Gp& base, unsigned offset) {
  return v.code.guest(base, static_cast<int32_t>(offset));
}

/// The size of the step's access, if one without a mask can do it.
std::optional<unsigned> wholeBytes(const VectorCode& v, const Step& step) {
  if (!v.length || v.vector.mask.exists()) return std::nullopt;
  const unsigned bytes = std::min(*v.length - step.first, step.lanes) * step.bits / 8;
  return bytes >= 4 && std::has_single_bit(bytes) ? std::optional(bytes) : std::nullopt;
}

void emitContiguousLoad(VectorCode& v) {
  const x86::Gp base = admitContiguous(v);
  v.writeLanes(v.vector.bits, [&](const Step& step) {
    const x86::Mem bytes = guestBytes(v, base, step.first * laneBytes(v));
    const std::optional<unsigned> whole = wholeBytes(v, step);
    const std::optional<x86::KReg> active = whole ? std::nullopt : v.activeLanes(step);
    noteGuestAccess(v);
    if (whole) return v.loadBytes(bytes, *whole);
    const Vec value = v.temporary(step);
    v.code.k(*active).z().emit(formFor(kMoveLanes, step.bits), value, bytes);
    return value;
  });
}

void emitContiguousStore(VectorCode& v) {
  const x86::Gp base = admitContiguous(v);
  v.forEachStep(v.vector.bits, [&](const Step& step) {
    const x86::Mem bytes = guestBytes(v, base, step.first * laneBytes(v));
    const Vec value = v.load(v.vector.a, step);
    const std::optional<unsigned> whole = wholeBytes(v, step);
    const std::optional<x86::KReg> active = whole ? std::nullopt : v.activeLanes(step);
    noteGuestAccess(v);
    if (whole) return v.storeBytes(bytes, value, *whole);
    v.code.k(*active).emit(formFor(kMoveLanes, step.bits), bytes, value);
  });
}

/// The memory of one step of a segment access, in host registers' worth.
class Segments {
 public:
  Segments(VectorCode& v, const Step& step, const x86::Gp& base)
      : v_(v),
        base_(base),
        size_(step.bits / 8),
        start_(step.first * laneBytes(v)),
        total_(std::min(v.limit() - step.first, step.lanes) * laneBytes(v)),
        width_(std::clamp(std::bit_ceil(total_), step.bytesAt(step.bits), 64U)),
        step_(step) {}

  /// It reads inactive lanes too. If one of those faults, the interpreter does the access again without them.
  void load() {
    std::vector<Vec> parts;
    for (unsigned offset = 0; offset < total_; offset += width_) {
      parts.push_back(v_.temporary(width_));
      if (loadBodyBytes(offset)) v_.code.k(k2).z();
      noteGuestAccess(v_);
      v_.code.vmovdqu8(parts.back(), guestBytes(v_, base_, start_ + offset));
    }
    for (unsigned field = 0; field < v_.vector.fields; ++field) {
      const auto source = [&](unsigned byte) {
        return (byte / size_ * v_.vector.fields + field) * size_ + byte % size_;
      };
      v_.commit(step_, shuffle(parts, source, [&](unsigned byte) { return source(byte) / width_; }), field);
      v_.nextTemporary -= 2;
    }
  }

  void store() {
    std::vector<Vec> fields(v_.vector.fields);
    for (unsigned field = 0; field < fields.size(); ++field) fields[field] = v_.load(v_.vector.a, step_, field);
    std::optional<Vec> active;
    if (v_.vector.mask.exists()) {
      v_.loadMask(k3, v_.vector.mask, step_);
      v_.code.emit(formFor(kMaskToLanes, step_.bits), *(active = v_.temporary(width_)), k3);
    }
    for (unsigned offset = 0; offset < total_; offset += width_) {
      const auto placeOf = [&](unsigned byte) { return (offset + byte) / laneBytes(v_) * size_ + byte % size_; };
      if (active) v_.code.vpmovb2m(k4, shuffle({*active}, placeOf, {}));
      const Vec part = shuffle(fields, placeOf, [&](unsigned byte) { return (offset + byte) % laneBytes(v_) / size_; });
      const bool isPartial = loadBodyBytes(offset);
      if (isPartial && active) v_.code.kandq(k4, k4, k2);
      noteGuestAccess(v_);
      if (isPartial || active) v_.code.k(active ? k4 : k2);
      v_.code.vmovdqu8(guestBytes(v_, base_, start_ + offset), part);
      v_.nextTemporary -= active ? 4 : 2;
    }
  }

 private:
  /// If not all of a part's bytes are in the body, it puts those that are in k2.
  bool loadBodyBytes(unsigned offset) {
    const bool isPartial = !v_.length || offset + width_ > total_;
    if (!v_.length) {
      x86::Mem entry = v_.lowBits(-static_cast<int>(start_ + offset));
      entry.setIndex(rcx, 3);
      v_.code.imul(rcx, rcx, laneBytes(v_));
      v_.code.kmovq(k2, entry);
      v_.code.move(locationOf(rcx), v_.arguments.length);
    } else if (isPartial) {
      v_.code.kmovq(k2, v_.lowBits(static_cast<int>(total_ - offset)));
    }
    return isPartial;
  }

  /// Each byte of the result comes from some place in one of the sources. It takes two temporaries.
  Vec shuffle(const std::vector<Vec>& sources, const std::function<uint64_t(unsigned)>& placeOf,
              const std::function<unsigned(unsigned)>& sourceOf) {
    const Vec places = v_.loadBytes(v_.constant(8, placeOf), width_);
    const Vec result = v_.temporary(width_);
    for (unsigned index = 0; index < sources.size(); ++index) {
      if (index != 0) {
        v_.code.kmovq(k3, v_.constant(1, [&](unsigned byte) { return sourceOf(byte) == index ? 1 : 0; }));
        v_.code.k(k3);
      }
      v_.code.vpermb(result, places, resized(sources[index], width_));
    }
    return result;
  }

  VectorCode& v_;
  const x86::Gp base_;
  const unsigned size_, start_, total_, width_;
  const Step step_;
};

void emitSegments(VectorCode& v) {
  const x86::Gp base = admitContiguous(v);
  v.forEachStep(v.vector.bits, [&](const Step& step) {
    Segments segments(v, step, base);
    isStore(v) ? segments.store() : segments.load();
  });
  for (unsigned field = 0; !isStore(v) && field < v.vector.fields; ++field) v.finishGroup(field);
}

/// The lane whose number is in rcx.
x86::Mem currentLane(const VectorCode& v, const ir::VectorOperand& operand, unsigned field = 0) {
  x86::Mem lane = v.lanesOf(operand, 0, field);
  lane.setIndex(rcx, std::countr_zero(operand.bytes()));
  lane.setSize(operand.bytes());
  return lane;
}

void addToAddress(VectorCode& v, const Location& amount) {
  v.code.emit(Inst::kIdAdd, rax, operandAt(v, amount));
  if (v.op.width == ir::Width::Bits32) v.code.mov(eax, eax);
}

void locateIndexed(VectorCode& v, const x86::Mem& offset) {
  v.code.emit(offset.size() < 4 ? Inst::kIdMovzx : Inst::kIdMov, holding(rax, 8 * offset.size()), offset);
  addToAddress(v, v.arguments.scalar);
}

/// Moves the elements of the lane in rcx, whose address is in rax.
void emitLane(VectorCode& v, const x86::Mem& counter, const Label& leave) {
  const ir::VectorOperand& data = v.vector.data();
  testAddress(v, rax, false, leave);
  for (unsigned field = 0; field < v.vector.fields; ++field) {
    const auto offset = static_cast<int32_t>(field * data.bytes());
    if (v.code.runtime.context.memory.filtersData()) {
      admitLine(v, Service::Access, [&code = v.code, offset] { code.lea(rcx, x86::ptr(rax, offset)); });
      v.code.mov(rcx, counter);
    }
    x86::Mem element = guestBytes(v, rax, offset);
    element.setSize(data.bytes());
    const x86::Mem lane = currentLane(v, data, field);
    if (!isStore(v)) noteGuestAccess(v);
    v.code.emit(formFor(kBroadcastLane, data.bits), xmm16, isStore(v) ? lane : element);
    if (isStore(v)) noteGuestAccess(v);
    v.code.emit(formFor(kStoreLane, data.bits), isStore(v) ? element : lane, xmm16, 0);
  }
}

/// kVectorStart is the loop's counter, so the interpreter can take over at any lane.
void emitLaneLoop(VectorCode& v) {
  Assembly& code = v.code;
  const ir::VectorOp& vector = v.vector;
  const bool isStrided = vector.addressing == ir::Addressing::Strided;
  const x86::Mem counter = code.near(code.runtime.context.state[ir::kVectorStart]);
  v.forwarded = {};
  const Label again = code.newLabel(), inactive = code.newLabel(), next = code.newLabel();
  if (isStrided) code.move(locationOf(rax), v.arguments.scalar);
  code.xor_(ecx, ecx);
  code.bind(again);
  if (vector.mask.exists()) {
    code.bt(v.lanesOf(vector.mask), ecx);
    code.jnc(inactive);
  }
  if (!isStrided) locateIndexed(v, currentLane(v, vector.b));
  emitLane(v, counter, code.coldRequest(Service::Leave, v.site));
  const bool fills = vector.mask.exists() && vector.fillsInactive && !isStore(v);
  if (fills) code.jmp(next);
  code.bind(inactive);
  for (unsigned field = 0; fills && field < vector.fields; ++field) code.mov(currentLane(v, vector.result, field), -1);
  code.bind(next);
  if (isStrided) addToAddress(v, v.arguments.stride);
  code.inc(ecx);
  code.mov(counter, rcx);
  code.emit(Inst::kIdCmp, rcx, v.length ? asmjit::imm(*v.length) : operandAt(v, v.arguments.length));
  code.jb(again);
  code.mov(counter, 0);

  if (isStore(v) || !vector.fillsTail || v.length == vector.groupBytes / vector.result.bytes()) return;
  v.vector.mask = {};
  for (unsigned field = 0; field < vector.fields; ++field) {
    v.forEachStep(vector.bits, [&](const Step& step) { v.commit(step, v.load(vector.result, step, field), field); });
    v.finishGroup(field);
  }
}

/// Puts the lane's address in rax, and gives its element. It goes to `missed` unless that would hit.
x86::Mem locateHit(VectorCode& v, unsigned lane, const Label& missed) {
  if (v.vector.addressing == ir::Addressing::Indexed) {
    x86::Mem offset = v.lanesOf(v.vector.b, lane);
    offset.setSize(v.vector.b.bytes());
    locateIndexed(v, offset);
  } else {
    lane == 0 ? v.code.move(locationOf(rax), v.arguments.scalar) : addToAddress(v, v.arguments.stride);
  }
  testAddress(v, rax, false, missed);
  if (v.code.runtime.context.memory.filtersData()) {
    v.code.j(testLine(v.code, filterEntry(v.code, rax), isStore(v)), missed);
  }
  return v.code.guest(rax, 0, laneBytes(v));
}

void emitUnrolledLoad(VectorCode& v, const Label& missed) {
  v.writeLanes(v.vector.bits, [&](const Step& step) {
    const Vec value = v.temporary(step), part = v.temporary(16);
    const unsigned partLanes = 128 / step.bits, lanes = std::min(step.lanes, *v.length - step.first);
    for (unsigned lane = 0; lane < lanes; ++lane) {
      const x86::Mem element = locateHit(v, step.first + lane, missed);
      const Vec target = lane < partLanes ? value.xmm() : part.xmm();
      noteGuestAccess(v);
      lane % partLanes == 0 ? v.code.emit(formFor(kBroadcastLane, step.bits), target, element)
                            : v.code.emit(formFor(kInsertLane, step.bits), target, target, element, lane % partLanes);
      const bool endsPart = (lane + 1) % partLanes == 0 || lane + 1 == lanes;
      if (lane >= partLanes && endsPart) v.code.vinserti32x4(value, value, part, lane / partLanes);
    }
    return value;
  });
}

void emitUnrolledStore(VectorCode& v, const Label& missed) {
  const x86::Gp views[] = {cl, cx, ecx, rcx};
  for (unsigned lane = 0; lane < *v.length; ++lane) {
    const x86::Mem element = locateHit(v, lane, missed);
    const x86::Gp value = views[std::countr_zero(element.size())];
    v.code.mov(value, v.lanesOf(v.vector.a, lane));
    noteGuestAccess(v);
    v.code.mov(element, value);
  }
}

/// A short access is unrolled. Cache hits change no timing state, so at the first miss the loop can start from lane 0.
void emitScattered(VectorCode& v) {
  const bool maySpoilOffsets = v.vector.b.exists() && !isStore(v) && v.limit() * laneBytes(v) > 64;
  if (!v.length || *v.length > kMaxUnrolledLanes || v.vector.mask.exists() || v.vector.fields > 1 || maySpoilOffsets) {
    return emitLaneLoop(v);
  }
  const Label missed = v.code.cold([loop = v]() mutable {
    emitLaneLoop(loop);
    loop.code.jmp(loop.rejoin);
  });
  isStore(v) ? emitUnrolledStore(v, missed) : emitUnrolledLoad(v, missed);
}

}  // namespace

void noteGuestAccess(VectorCode& v) { v.code.mayFault(v.site); }

x86::Gp admitContiguous(VectorCode& v) {
  const Location& address = v.arguments.scalar;
  const x86::Gp base = address.is(Kind::Gpr) ? gprOf(address) : rax;
  v.code.move(locationOf(base), address);
  testAddress(v, base, v.addressIsBounded, v.fallback);
  if (v.code.runtime.context.memory.filtersData()) admitLines(v, base);
  return base;
}

VectorEmitter accessEmitter(const ir::VectorOp& vector, const Runtime& runtime) {
  // An observer hears of all of an access or of none, so it must not be broken off at a watched lane.
  if (vector.addressing != ir::Addressing::Contiguous) return runtime.mode.hasWatches ? nullptr : emitScattered;
  if (vector.fields > 1) return emitSegments;
  return vector.result.exists() ? emitContiguousLoad : emitContiguousStore;
}

}  // namespace stickler::engine::x64
