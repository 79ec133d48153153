#pragma once

#include <vector>

#include "check/align/locator.h"
#include "check/align/lookahead.h"
#include "check/align/matcher.h"

namespace stickler::check {

/// What the rules look at where the two builds are out of step.
struct Evidence {
  Lookahead& reference;
  Lookahead& candidate;
  const Watchlist& watchlist;
  const Matcher& matcher;
  const Locator& referenceLocator;
  const Locator& candidateLocator;

  /// Where each volatile local was when it was last matched, by subject.
  struct Home {
    GuestAddress address{};
    GuestAddress frame{};
    bool operator==(const Home&) const = default;
  };
  std::vector<Home> homes;

  const Subjects& subjects() const { return watchlist.subjects; }
  std::string phrase(const Effect& effect) const { return phraseOf(effect, subjects()); }

  /// An effect of the candidate that is no fault if the reference lacks it. Temporaries share the slots of locals, so
  /// a slot is known to be a variable's only once an access to it has been matched.
  bool mayBePlain(const Effect& effect) const {
    if (effect.optional) return true;
    if (subjects().kindOf(effect.subject) != Subject::Kind::Local) return false;
    return !subjects()[effect.subject].layout->isScalar() || !isAtHome(effect);
  }
  bool isAtHome(const Effect& effect) const {
    return raw(effect.subject) < homes.size() && homes[raw(effect.subject)] == homeOf(effect);
  }
  static Home homeOf(const Effect& effect) { return {effect.address - effect.offset, effect.frame}; }

  /// These take an effect at the head of its lookahead.
  Site referenceSite(size_t index = 0) const {
    return referenceLocator.siteOf(*reference.at(index), index == 0 ? reference.before(1) : reference.at(index - 1),
                                   reference.at(index + 1));
  }
  Site candidateSite(size_t index = 0) const {
    const Effect* next = index + 1 < candidate.size() ? candidate.at(index + 1) : nullptr;
    return candidateLocator.siteOf(*candidate.at(index), index == 0 ? candidate.before(1) : candidate.at(index - 1),
                                   next);
  }

  /// A finding about the effects at the heads, with its subject and whichever sites are asked for.
  Finding about(FindingKind kind, Severity severity, bool inReference, bool inCandidate) const {
    Finding finding{kind, severity, nameOf(*(inReference ? reference : candidate).at(0), subjects())};
    if (inReference) finding.reference = referenceSite();
    if (inCandidate) finding.candidate = candidateSite();
    return finding;
  }
};

/// A stretch at the heads of both lookaheads, after which they are in step again.
struct Stretch {
  FindingKind kind{};
  Severity severity{};
  size_t referenceEffects = 0;
  size_t candidateEffects = 0;
};

}  // namespace stickler::check
