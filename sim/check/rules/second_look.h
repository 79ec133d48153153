#pragma once

// The rules that run the builds again. Each adds to, changes or drops the findings of a pass.

#include <algorithm>

#include "check/pass/pass.h"

namespace stickler::check {

/// If fused multiply-adds explain some of what differs, replaces the pass by one without them, and sets the comparison
/// up to go on so. It needs what this gives for as long as it does.
std::vector<std::unique_ptr<Probe>> discountContraction(Comparison& comparison, Pass& pass);

/// fp-moved, fp-elided, and flags that were speculated.
void judgeFloatingPoint(const Comparison& comparison, Pass& pass);

/// Tells a speculated trap from a plain crash, and shows the writes that switch a disabled unit.
void explainTraps(const Comparison& comparison, Pass& pass);

/// What depends on how far plain work had got at an interrupt becomes unchecked.
void discountPreemption(const Comparison& comparison, Pass& pass);
/// Plain data that a handler shares, and that has left its critical section or crossed the store that publishes it.
void findUnguarded(const Comparison& comparison, Pass& pass);

/// A loop that waits for an interrupt handler to set a plain variable, which the candidate has dropped.
void findLostWaits(const Comparison& comparison, Pass& pass);
/// A loop that does more than wait, and that the candidate runs without reading what a handler changes.
void findStaleVariables(const Comparison& comparison, Pass& pass);
/// Gives a difference in the output the line that printed it.
void locateOutput(const Comparison& comparison, Pass& pass);
/// The two sides of `stale`: what a device would read, and what it would write.
void findStaleBuffers(const Comparison& comparison, Pass& pass);
void findUnreadReplies(const Comparison& comparison, Pass& pass);
void findEscaped(const Comparison& comparison, Pass& pass);
void findOverFenced(const Comparison& comparison, Pass& pass);
void findCollapsed(const Comparison& comparison, Pass& pass);
void findUnwipedLocals(const Comparison& comparison, Pass& pass);
void findUnwipedBlocks(const Comparison& comparison, Pass& pass);
/// Plain accesses that only the reference's fences order.
void findUnorderedAccesses(const Comparison& comparison, Pass& pass);
/// Code that the program has written, and runs with no `fence.i`.
void findUnfencedCode(const Comparison& comparison, Pass& pass);
void findMisplaced(const Comparison& comparison, Pass& pass);
/// Blames the compiler for what it has done to volatile and atomic accesses on a path that both builds take.
void blameBrokenPromises(const Comparison& comparison, Pass& pass);
/// Gives wrong values, output and statuses the earliest call that has equal arguments and another outcome.
void findFirstDifference(const Comparison& comparison, Pass& pass);

/// A probe that is interested in every packet, but only for some stretches of a run.
class Sampler : public Probe {
 public:
  /// In retired packets, and in order of their starts. They may overlap.
  void sample(uint64_t first, uint64_t end) {
    if (edges_.empty() || first > edges_.back()) {
      edges_.insert(edges_.end(), {first, end});
    } else {
      edges_.back() = std::max(edges_.back(), end);
    }
  }
  uint64_t end() const { return edges_.empty() ? 0 : edges_.back(); }

  uint64_t nextStop() const final { return passed_ < edges_.size() ? edges_[passed_] : UINT64_MAX; }
  void onStop() override {
    ++passed_;
    run().simulator.machine().invalidateCode();
  }
  uint8_t interestIn(const ir::Packet& /*packet*/) final { return sampling() ? interest_ : 0; }

 protected:
  explicit Sampler(uint8_t interest) : interest_(interest) {}
  bool sampling() const { return passed_ % 2 != 0; }

 private:
  const uint8_t interest_;
  std::vector<uint64_t> edges_;
  size_t passed_ = 0;
};

/// A wrong value may only be the symptom of what a rule is looking for.
inline bool hasErrorButValues(const Report& report) {
  return std::ranges::any_of(report.findings, [](const Finding& finding) {
    return finding.severity == Severity::Error && finding.kind != FindingKind::Value;
  });
}

/// A second run to this point is cheap enough to make on mere suspicion.
inline bool isCheapToReach(const Pair& landmark, const Report& report) {
  constexpr uint64_t kAlwaysCheap = 2'000'000, kShare = 8;
  return landmark.reference.retired < std::max(kAlwaysCheap, report.referenceCounters.instructions / kShare);
}

}  // namespace stickler::check
