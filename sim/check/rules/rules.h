#pragma once

// The rules that judge the two streams of effects. Each lies in the file that is named after its kind. A `find`
// function looks at the heads of the lookaheads, and a `describe` function words what was found there.

#include <map>

#include "check/align/evidence.h"

namespace stickler::check {

/// The candidate has fewer of some accesses that come in a row, and the lines say that the reference's next is a lost
/// one.
bool isElidedAmongRepeats(const Evidence& evidence);
Finding describeElided(const Evidence& evidence, Severity severity);
Finding describeInserted(const Evidence& evidence);

/// Effects whose order the language or the architecture leaves open, in another order.
std::optional<Stretch> findOpenOrder(const Evidence& evidence);
Finding describeOpenOrder(const Evidence& evidence, const Stretch& stretch);
/// `moved` has come after the effect that the reference has next to it, or else before.
Finding describeReordered(const Evidence& evidence, const Effect& moved, const Effect& crossed, bool later,
                          Severity severity);

/// One access to an aggregate, a bit-field or a misaligned scalar, made in other pieces.
std::optional<Stretch> findPieces(const Evidence& evidence);
/// Accesses that cover the same bytes with other widths.
std::optional<Stretch> findResized(const Evidence& evidence);
Finding describeResized(const Evidence& evidence, const Stretch& stretch);
/// For an access of the candidate's that has been passed over.
Finding describeNarrowed(const Evidence& evidence, const Effect& theirs);
/// The reference's next effect is a part of what the source has as one access.
bool isPiece(const Evidence& evidence);
/// How many of the reference's effects, from this one on, may be pieces of one access.
size_t piecesFrom(const Evidence& evidence, size_t first);
/// The candidate's effect has bytes of that access.
bool mayBeOfAccess(const Evidence& evidence, size_t first, const Effect& theirs);

Finding describeValue(const Evidence& evidence, const Effect& theirs);

/// For a trap at the head of the candidate's lookahead that the reference does not take.
Finding describeSpeculated(const Evidence& evidence);

/// The trap is a fault whichever build takes it: a disabled unit or an illegal packet.
bool needsNoReference(const Effect& effect);
/// For such a trap at the head of one lookahead, or of both.
Finding describeBrokenRule(const Evidence& evidence, bool inReference, bool inCandidate);

constexpr const char* kCopyHelp =
    "compilers lose `volatile` in casts and when they copy or pass a whole struct; access its members one by one";
constexpr const char* kSharedHelp = "a variable that an interrupt handler changes must be `volatile`";
constexpr const char* kUndefinedHelp =
    "no effect is out of place, so look for undefined behaviour: try -fno-strict-aliasing, -fwrapv and a sanitizer";

/// For a candidate that has stopped making effects, or makes the same ones for ever, where the reference went on.
Finding describeSpin(const Evidence& evidence, Site loop, bool proven);
std::optional<Finding> findOtherStatus(const run::Outcome& reference, const run::Outcome& candidate);
struct OtherOutput {
  Finding finding;
  /// In the reference's output; past its end if that is not known.
  OutputPlace place;
};
/// Unless both runs are `complete`, one may simply have got further.
std::optional<OtherOutput> findOtherOutput(const Matcher& matcher, const std::map<int, Output>& reference,
                                           const std::map<int, Output>& candidate, bool complete);

}  // namespace stickler::check
