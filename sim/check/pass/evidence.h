#pragma once

#include "check/align/groups.h"
#include "check/source_facts.h"

namespace stickler::check {

/// An effect, and where the report should point for it.
struct Sighting {
  Effect effect;
  Site site;
};

/// What the rules may consult to word a difference.
struct Evidence {
  /// Their heads are the first effects that have not been aligned yet.
  Lookahead& reference;
  Lookahead& candidate;
  const Watchlist& watchlist;
  const Matcher& matcher;
  const GroupFinder& groups;
  const Locator& referenceLocator;
  const Locator& candidateLocator;
  /// Null if there is no source.
  const SourceFacts* facts;

  const Subjects& subjects() const { return watchlist.subjects; }
  Subject::Kind kindOf(const Effect& effect) const { return subjects().kindOf(effect.subject); }
  std::string phrase(const Effect& effect) const { return phraseOf(effect, subjects()); }

  /// A finding with its subject and sites. Either may be null.
  Finding about(FindingKind kind, Severity severity, const Sighting* ours, const Sighting* theirs) const;
};

}  // namespace stickler::check
