#pragma once

#include "check/fences.h"
#include "check/record/build.h"
#include "check/source_facts.h"

namespace stickler::check {

/// What is known of the memory orders that the source asks for.
struct SourceOrders {
  const Build& reference;
  const Build& candidate;
  /// Null if there is no source.
  const SourceFacts* facts = nullptr;

  /// Those of the builtins on the line of the reference's pc.
  MemoryOrders at(GuestAddress pc) const;
  /// It has some, each is at least this one, and the candidate's architecture does not give that for free.
  bool needsFenceFor(std::memory_order least, GuestAddress pc) const;
  /// Why the source may not ask for these orderings, though the reference has them at this pc. For `unchecked`.
  std::optional<std::string> doubtAbout(Orderings orderings, GuestAddress pc) const;
};

}  // namespace stickler::check
