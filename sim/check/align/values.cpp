#include "check/align/values.h"

#include <algorithm>

#include "support/bits.h"

namespace stickler::check {
namespace {

bool isNamed(const std::optional<Pointee>& pointee) { return pointee && !pointee->symbol.empty(); }

bool samePlace(const std::optional<Pointee>& a, const std::optional<Pointee>& b) {
  return isNamed(a) && isNamed(b) && a->symbol == b->symbol && a->offset == b->offset;
}

/// The start of a function, or a place in a variable. Heap blocks, literals and return addresses have no counterparts.
bool hasIdentity(const std::optional<Pointee>& pointee) {
  return isNamed(pointee) && !pointee->symbol.starts_with('(') && !pointee->symbol.starts_with('"') &&
         (!pointee->isCode || pointee->offset == 0);
}

}  // namespace

uint64_t Values::comparedBits(const Effect& effect) const {
  const uint64_t bits = (effect.isAccess() ? lowMask(8U * effect.size) : UINT64_MAX) & ~effect.timedBits;
  const std::shared_ptr<const image::Layout>& layout = subjects_[effect.subject].layout;
  if (!layout || !layout->hasVolatile || layout->isScalar()) return bits;
  // Padding holds anything, and so do plain members whose stores were dead. A plain one alone has a volatile cast.
  const image::Footprint footprint = layout->footprint({effect.offset, effect.size});
  return footprint.volatileBytes == 0 && footprint.plainBytes != 0 ? bits : bits & footprint.volatileBits;
}

Values::Verdict Values::compare(const Effect& ours, const Effect& theirs) const {
  if (ours.kind == Effect::Kind::Marker) {
    const bool mayBeImmediate = ours.isSecondIdle && ours.secondRegister == theirs.secondRegister;
    const Verdict second = compareWords(ours, theirs, ours.operands[1], theirs.operands[1], UINT64_MAX);
    return std::max(compareWords(ours, theirs, ours.operands[0], theirs.operands[0], UINT64_MAX),
                    mayBeImmediate ? std::min(second, Verdict::Unset) : second);
  }
  if (ours.value == theirs.value) return compareTargets(ours, theirs);
  return compareWords(ours, theirs, ours.value, theirs.value, comparedBits(ours) & ~theirs.timedBits);
}

Values::Verdict Values::compareTargets(const Effect& ours, const Effect& theirs) const {
  const image::Program& program = *candidateBuild_.program;
  const GuestAddress address{theirs.value};
  if (ours.kind != Effect::Kind::Write || ours.optional || ours.size < sizeof(uint32_t) || !program.holds(address) ||
      (tracesOrigins_ && (!ours.provenance.isPointer || !theirs.provenance.isPointer)))
    return Verdict::Equal;
  const auto [known, isNew] = targets_.try_emplace(ours.value, Verdict::Equal);
  if (!isNew || sameAddress(ours.value, theirs.value) || !hasIdentity(reference_.pointee(ours.value)) ||
      !hasIdentity(candidate_.pointee(theirs.value)))
    return known->second;
  // It may be meant as a label of the linker's, such as the start of .bss.
  const bool hasLabel = std::ranges::any_of(program.symbols, [&](const image::Symbol& symbol) {
    return symbol.kind == image::Symbol::Kind::Other && !symbol.local && symbol.range.base == address;
  });
  return known->second = hasLabel ? Verdict::Addresses : Verdict::Different;
}

Values::Verdict Values::compareWords(const Effect& ours, const Effect& theirs, uint64_t a, uint64_t b,
                                     uint64_t bits) const {
  const uint64_t differing = (a ^ b) & bits;
  if (differing == 0 || areNans(a, b, ours.size)) return Verdict::Equal;
  if (ours.size != 0 && ours.size < sizeof(uint32_t)) return explain(differing, ours.provenance, theirs.provenance);
  if (ours.targetLocal != 0 && ours.targetLocal == theirs.targetLocal) {
    if (ours.targetOffset == theirs.targetOffset) return Verdict::Equal;
    return ours.provenance.derivedBits != 0 ? Verdict::Addresses : Verdict::Different;
  }
  if (sameAddress(a, b)) return Verdict::Equal;
  const std::optional<Pointee> mine = reference_.pointee(a), other = candidate_.pointee(b);
  // An interrupted pc can be anywhere, and a task's saved one too.
  const Subject& subject = subjects_[ours.subject];
  const bool areInCode = mine && other && mine->isCode && other->isCode;
  const bool holdsPc =
      subject.kind == Subject::Kind::Register && (subject.name.ends_with("pc") || subject.name.ends_with("tval"));
  if (holdsPc && mine && candidateBuild_.program->holdsCode(GuestAddress{b})) return Verdict::Equal;
  const bool arePointers = theirs.provenance.isPointer && (ours.provenance.isPointer || !reference_.isTraced());
  if (!arePointers || ours.provenance.derivedBits != 0) return explain(differing, ours.provenance, theirs.provenance);
  if (hasIdentity(mine) && hasIdentity(other)) return Verdict::Different;
  return areInCode ? Verdict::Equal : Verdict::Addresses;
}

// Only the reference's provenance excuses a value: a candidate that leaks an address in place of a number is wrong.
Values::Verdict Values::explain(uint64_t differing, const Provenance& ours, const Provenance& theirs) {
  differing &= ~ours.unsetBits;
  if (differing == 0) return Verdict::Unset;
  const bool arePointers = ours.isPointer && theirs.isPointer;
  return (differing & ~ours.derivedBits) == 0 || arePointers ? Verdict::Addresses : Verdict::Different;
}

bool Values::sameAddress(uint64_t ours, uint64_t theirs) const {
  const std::optional<Pointee> mine = reference_.pointee(ours), other = candidate_.pointee(theirs);
  if (!mine || !other) return false;
  // The end of one object is the start of the next.
  if (samePlace(mine, other) || samePlace(reference_.pointee(ours - 1), candidate_.pointee(theirs - 1))) return true;
  // One build runs ahead, and may be alone in having shown that an array holds stacks.
  if (!mine->holder.empty() ? mine->holder == other->symbol : !other->holder.empty() && other->holder == mine->symbol)
    return true;
  if (mine->symbol == other->symbol && isSamePlaceInPool(ours - mine->offset, mine->offset, theirs)) return true;
  // One address may have several names: labels, and equal functions that were folded into one.
  const auto isNamedSo = [](const std::optional<Pointee>& pointee, const EffectSource& run, uint64_t value) {
    return isNamed(pointee) && run.addressOf(pointee->symbol) == GuestAddress{value - pointee->offset};
  };
  return isNamedSo(mine, candidate_, theirs) || isNamedSo(other, reference_, ours);
}

// An allocator starts at the first aligned address of its pool, which is another offset in each build:
//   static uint8_t heap[8192];  next = (heap + 15) & ~15;
bool Values::isSamePlaceInPool(uint64_t ourBase, uint64_t ourOffset, uint64_t theirs) const {
  constexpr uint64_t kLeastPool = 1024, kWidestAlignment = 64;
  const auto place = candidateBuild_.variables.staticAt(GuestAddress{theirs});
  const image::Layout* layout = place ? place->variable->layout.get() : nullptr;
  if (layout == nullptr || layout->size < kLeastPool || !layout->element || layout->element->size != 1) return false;
  for (uint64_t alignment = sizeof(uint32_t); alignment <= kWidestAlignment; alignment *= 2) {
    if (ourBase + ourOffset - alignUp(ourBase, alignment) == theirs - alignUp(theirs - place->offset, alignment))
      return true;
  }
  return false;
}

// A compiler that folds an invalid operation makes its own NaN, which need not be the hardware's.
bool Values::areNans(uint64_t ours, uint64_t theirs, uint8_t size) const {
  constexpr uint64_t kQuietSingle = 0x7fc00000, kQuietDouble = 0x7ff8000000000000;
  if (size < sizeof(float)) return false;
  const bool single = size == sizeof(float);
  const uint64_t quiet = single ? kQuietSingle : kQuietDouble, other = zeroExtend(theirs, 8U * size - 1);
  const uint64_t infinity = quiet & (quiet - 1);
  // Hexagon's own NaN is all ones, which is far more often the integer -1.
  return ours == (single ? floatRules_.defaultSingleNan : floatRules_.defaultDoubleNan) &&
         (ours == quiet ? other > infinity : other == quiet);
}

}  // namespace stickler::check
