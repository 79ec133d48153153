#pragma once

#include <map>
#include <optional>

#include "check/align/evidence.h"

namespace stickler::check {

/// The reference's accesses on the stack and the heap that were matched by width, value and order alone, with no line
/// to bear the match out. A plain access may have stood in for a lost one, so the report must not vouch for them.
class Doubts {
 public:
  explicit Doubts(const Evidence& evidence) : evidence_(evidence) {}

  /// For the reference's next effect.
  void seeMatch(const Effect& ours, const Effect& theirs);
  /// What is passed over next may be the true one after all.
  void seePassed(const Effect& theirs);
  /// For a report's `unchecked`.
  std::optional<std::string> describe() const;

 private:
  struct Doubt {
    std::string access;
    uint64_t count = 0;
  };

  const Evidence& evidence_;
  std::map<GuestAddress, Doubt> bySite_;
  std::optional<Effect> latest_;
};

}  // namespace stickler::check
