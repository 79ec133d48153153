#pragma once

// Some accesses may be plain or volatile: those to a slot that variables share, or to a word that members share. These
// tell which, from the effects around the heads of the lookaheads.

#include "check/align/evidence.h"

namespace stickler::check {

/// How far a trap may have been hoisted, and an access that may be plain.
constexpr size_t kHoistReach = 64;

/// It is to a local, or to memory without a name.
bool mayBeInFrame(const Evidence& evidence, const Effect& effect);

/// The reference must have this very effect, soon after its next one.
bool comesSoon(const Evidence& evidence, const Effect& theirs);

/// One local may stand for another, but not lightly if the reference has that very access to come.
bool isSurelySame(const Evidence& evidence, const Effect& ours, const Effect& theirs);

/// Only its width and value say that it is the reference's access.
bool isDoubtfulStandIn(const Evidence& evidence, const Effect& ours, const Effect& theirs);

/// For an access of the reference's that may be plain. It must not use up what the next volatile one needs.
bool needsNoMatch(const Evidence& evidence, const Effect& ours, const Effect* theirs);

/// The candidate's access looks like the reference's to a local, but the true one is still to come.
bool isLookalike(const Evidence& evidence, const Effect& ours, const Effect& theirs);

/// For an access to the volatile part of a local array or struct. Nothing in the reference accounts for it.
bool isUnexplained(const Evidence& evidence, const Effect& theirs);

/// For a candidate's access that may be plain. Its line may be wrong, so that counts against it only if an access with
/// the right line comes before the reference's next line does.
bool mayBePiece(const Evidence& evidence, const Effect& ours, const Effect& theirs);

}  // namespace stickler::check
