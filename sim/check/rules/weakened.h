#pragma once

#include <set>

#include "check/pass/evidence.h"
#include "check/pass/landmarks.h"
#include "check/rules/source_orders.h"

namespace stickler::check {

/// Between each two effects that are paired, the candidate must order all that the reference does. It may do so with
/// a fence or with an instruction's .aq and .rl bits.
class OrderingRule {
 public:
  /// A saved trace has no fences, and so no `orders`.
  OrderingRule(const Evidence& evidence, std::optional<SourceOrders> orders) : evidence_(evidence), orders_(orders) {}

  std::optional<Finding> seePair(const Effect& ours, const Effect& theirs) {
    const bool hasFences =
        (ours.fences.orderings | theirs.fences.orderings | wanted_.orderings | given_.orderings) != 0;
    if (hasFences || ours.isAtomic() || acquirer_ || !droppedLines_.empty() || isInterrupted_ ||
        ours.kind == Effect::Kind::Interrupt || (hasHadInterrupt_ && ours.inHandler))
      return judge(ours, theirs);
    gap_.sides[raw(Role::Reference)].start = ours.retired;
    gap_.sides[raw(Role::Candidate)].start = theirs.retired;
    return std::nullopt;
  }
  void seeUnpaired(const Effect& effect, Role role);
  /// For the fences after the last effect.
  std::optional<Finding> seeEnd(const Effect& ours, const Effect& theirs);

  std::set<std::string> unchecked;
  /// The first of each kind in which the candidate orders as much, for a look at their plain accesses.
  std::vector<FenceGap> gaps;

 private:
  std::optional<Finding> judge(const Effect& ours, const Effect& theirs);
  void openGap(const Effect& ours, const Effect& theirs);
  std::optional<Finding> closeGap(const Effect& ours, const Effect& theirs, bool isEnd);
  void keepGap();
  std::optional<Finding> findSplitUpdate(const Effect& ours, const Effect& theirs);
  std::optional<Finding> findUnreleased(const Effect& ours, const Effect& theirs, Orderings before);
  std::optional<Finding> findUnacquired(const Effect& load, const Effect& next);
  /// `what` follows "the atomic access to NAME".
  std::optional<Finding> describeAtomic(const Effect& ours, std::string_view what);
  /// Nothing, but a line in `unchecked`, if the source may not ask for those orderings.
  std::optional<Finding> describe(Orderings lost, const Site& site, std::string subject, std::string message);

  const Evidence& evidence_;
  const std::optional<SourceOrders> orders_;
  /// Since the last pair.
  FenceGap gap_;
  Fences wanted_, given_;
  /// The last pair's access, if the candidate may owe it a fence.
  std::optional<Effect> acquirer_;
  /// The lines of atomic accesses that the candidate was free to drop, and their fences with them.
  std::set<uint64_t> droppedLines_;
  /// An interrupt has come since, which the candidate may have had on the other side of a fence.
  bool isInterrupted_ = false;
  bool hasHadInterrupt_ = false;
  /// The last pair was the read of an atomic update, which the candidate makes with a mere load.
  bool hasSplitRead_ = false;
  /// The last pair was a read, and what came before it is released.
  bool hasReleasedRead_ = false;
  /// The candidate's accesses whose order has been looked up.
  std::set<GuestAddress> heldToSource_;
  /// By the places of each build's first and strongest fence.
  std::set<std::array<GuestAddress, 4>> seenGaps_;
  size_t gapsWithOtherFences_ = 0;
};

}  // namespace stickler::check
