#pragma once

#include <set>
#include <unordered_set>

#include "check/align/lookahead.h"
#include "check/compare.h"
#include "check/pass/landmarks.h"
#include "check/record/tracer.h"
#include "check/record/transfers.h"
#include "check/rules/source_orders.h"

namespace stickler::check {

/// Where two runs differ in what the program does.
struct Divergence {
  /// The first few, as positions among the reference's effects.
  std::set<uint64_t> effects;
  bool output = false;
  /// In the exit status, or in whether it ends at all.
  bool ending = false;
  /// Of the reference. Only for programs that use the FP controls.
  std::set<const image::StaticVariable*> globals;

  bool any() const { return !effects.empty() || output || ending || !globals.empty(); }
  Divergence operator&(const Divergence& other) const;
  Divergence& operator|=(const Divergence& other);
};

/// What one run of both builds has shown.
struct Pass {
  /// Its findings are in no order, and it has no verdict yet.
  Report report;
  Divergence divergence;
  Subjects subjects;
  std::vector<Pair> counterReads, fences, earlyInterrupts, sites;
  std::vector<Pause> pauses;
  std::vector<FenceGap> fenceGaps;
  std::optional<Pair> firstInterrupt, lastInterrupt;
  Transfers transfers;
  /// By Role: the first trap that was reported.
  std::array<std::optional<Effect>, 2> traps;
  /// The first byte of the reference's output that the candidate does not have.
  std::optional<OutputPlace> otherOutput;
  /// By Role: what a pass should trace, to learn whether the differences are faults.
  std::array<Tracer::Plan, 2> tracing;
  /// The reference's places that made an effect.
  std::unordered_set<GuestAddress> reached;
  std::vector<run::Handler> handlersNotRun;
  /// By Role: code that has run, and that the program itself may have written.
  std::array<std::vector<AddressRange>, 2> writtenCode;
  /// The reference has called `free`.
  bool frees = false;
  FloatUse floatUse;
  bool preempted = false;
  /// After so many effects, an access to a local or to unnamed memory was not found. A wider view of the candidate may
  /// put that right.
  std::optional<uint64_t> lostUnnamed;
  /// The reference has reached --until, and the candidate is not about to.
  bool missesSymbol = false;
};

/// How a further pass differs from the first.
struct Trial {
  /// The reference stands in for the candidate, to see what a probe or another delivery changes.
  bool againstItself = false;
  /// By Role.
  std::array<std::vector<Probe*>, 2> probes;
  /// With these, each build runs to its limit, whatever the other does.
  std::optional<std::array<uint64_t, 2>> packets;
  Delivery delivery = Delivery::AfterAsMuchWork;
  /// In place of the user's --until and --max-effects.
  std::optional<uint64_t> effects;
};

/// Two builds, ready to be run side by side as often as the rules need. Runs are deterministic.
struct Comparison {
  /// Null if the reference is a saved trace.
  const Build* reference = nullptr;
  const SourceFactory* savedReference = nullptr;
  const Build& candidate;
  const Options& options;

  // What earlier passes have shown that all later ones need.
  View view = View::Lines;
  /// The candidate has not merely dropped the call of the --until function.
  bool mustArrive = false;
  /// By Role, as are the probes.
  std::optional<std::array<Tracer::Plan, 2>> tracing;
  std::array<std::vector<Probe*>, 2> probes;

  Pass run(const Trial& trial = {}) const;
  /// Nothing for a saved trace.
  std::optional<SourceOrders> sourceOrders() const;
  const Build& build(Role role) const { return role == Role::Reference ? *reference : candidate; }
};

}  // namespace stickler::check
