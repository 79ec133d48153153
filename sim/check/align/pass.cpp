#include "check/align/pass.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <iterator>

#include "check/align/aligner.h"
#include "check/record/buffer_log.h"
#include "check/rules/rules.h"
#include "support/error.h"

namespace stickler::check {
namespace {

using Ending = run::Outcome::Kind;
using End = Aligner::End;

/// Firmware never ends, and must not keep its user waiting for ever to be told so.
constexpr uint64_t kDefaultEffects = 120'000'000, kDefaultPackets = 20'000'000'000;
constexpr int kAbortStatus = 128 + SIGABRT;
constexpr uint64_t kLargestComparedGlobal = 1U << 20;
constexpr const char* kLimitHelp =
    "for firmware that never exits, say where to stop with --until SYMBOL or --max-effects N";

template <typename Element>
std::set<Element> intersection(const std::set<Element>& a, const std::set<Element>& b) {
  std::set<Element> both;
  std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
  return both;
}

RunCounters countersOf(const LiveRun& run) { return {run.state().retired, run.state().cycles}; }

/// Runs one pass, and says how it ended.
class Runner {
 public:
  Runner(const Comparison& comparison, const Trial& trial, Pass& pass);
  void run();

 private:
  std::unique_ptr<LiveRun> start(Role role);
  std::optional<uint64_t> maxEffects() const { return trial_.effects ? trial_.effects : options_.maxEffects; }
  void conclude(End end);
  bool candidateArrives();
  bool hasParked(const run::Outcome& ending) const;
  void concludeReference(const run::Outcome& ending);
  void concludeCandidate(const run::Outcome& ending);
  void compareOutput(bool complete);
  void compareGlobals();
  void diverge(Finding finding);
  void giveUp(std::string reason, std::string help = {});
  void drain(LiveRun& run, const Lookahead& lookahead);
  void lookUpBuffer(Handover& handover) const;
  void collect();

  const Comparison& comparison_;
  const Options& options_;
  const Trial& trial_;
  Pass& pass_;
  Report& report_;
  const Build& candidateBuild_;
  /// The candidate stops at --until by itself, and not merely when it has matched the reference.
  bool stopsAtSymbol_ = false;
  Watchlist watchlist_;
  /// By Role.
  std::array<BufferLog, 2> buffers_;
  const std::unique_ptr<LiveRun> referenceRun_;
  const std::unique_ptr<EffectSource> savedRun_;
  EffectSource& referenceSource_;
  const std::unique_ptr<LiveRun> candidateRun_;
  CandidateLookahead candidate_;
  ReferenceLookahead reference_;
  const Matcher matcher_;
  const Locator referenceLocator_, candidateLocator_;
  Evidence evidence_;
  Journal journal_;
  Landmarks landmarks_;
  Aligner aligner_;
};

Runner::Runner(const Comparison& comparison, const Trial& trial, Pass& pass)
    : comparison_(comparison),
      options_(comparison.options),
      trial_(trial),
      pass_(pass),
      report_(pass.report),
      candidateBuild_(trial.againstItself ? *comparison.reference : comparison.candidate),
      watchlist_(comparison.reference != nullptr ? *comparison.reference : candidateBuild_, candidateBuild_,
                 pass.subjects, options_.facts ? &*options_.facts : nullptr, options_.watchedSymbols),
      referenceRun_(comparison.reference != nullptr ? start(Role::Reference) : nullptr),
      savedRun_(referenceRun_ ? nullptr : (*comparison.savedReference)(pass.subjects)),
      referenceSource_(referenceRun_ ? *referenceRun_ : *savedRun_),
      candidateRun_(start(Role::Candidate)),
      candidate_(*candidateRun_, trial.delivery),
      reference_(referenceSource_, candidate_),
      matcher_(watchlist_, referenceSource_, *candidateRun_, candidateRun_->simulator.hart().traits().floatRules),
      referenceLocator_(referenceSource_, comparison.candidate, watchlist_.facts),
      candidateLocator_(*candidateRun_, comparison.candidate, nullptr),
      evidence_{reference_, candidate_, watchlist_, matcher_, referenceLocator_, candidateLocator_},
      journal_(evidence_, options_.keepTimeline),
      landmarks_(pass.subjects, referenceSource_, *candidateRun_),
      aligner_(evidence_, reference_, candidate_, journal_, landmarks_) {
  candidate_.follow(reference_);
  candidateRun_->recorder().setView(trial.againstItself ? std::min(comparison.view, View::Functions) : comparison.view);
}

std::unique_ptr<LiveRun> Runner::start(Role role) {
  const Build& build = role == Role::Reference ? *comparison_.reference : candidateBuild_;
  LiveRun::Limits limits{options_.maxInstructions.value_or(kDefaultPackets), maxEffects().value_or(UINT64_MAX)};
  if (trial_.packets) limits.packets = std::min(limits.packets, (*trial_.packets)[raw(role)]);
  if (options_.untilSymbol && !trial_.effects) {
    limits.until = build.entryOf(*options_.untilSymbol);
    if (!limits.until && role == Role::Reference) {
      throw UserError(fmt::format("--until: the reference has no symbol '{}'", *options_.untilSymbol));
    }
    // A call that was inlined never comes to the function's own code.
    const image::Symbol* symbol = limits.until ? build.program->symbolAt(*limits.until) : nullptr;
    const bool isFunction =
        symbol != nullptr && symbol->kind == image::Symbol::Kind::Function && symbol->range.base == limits.until;
    if (role == Role::Candidate && isFunction && !build.staysOutOfLine(image::sourceName(*symbol)))
      limits.until.reset();
    stopsAtSymbol_ = limits.until.has_value();
  }
  std::vector<Probe*> probes = comparison_.probes[raw(trial_.againstItself ? Role::Reference : role)];
  std::ranges::copy(trial_.probes[raw(role)], std::back_inserter(probes));
  probes.push_back(&buffers_[raw(role)]);
  return std::make_unique<LiveRun>(build, watchlist_, role, options_.run, limits, std::move(probes));
}

void Runner::run() {
  const End end = aligner_.run(maxEffects().value_or(kDefaultEffects));
  conclude(end);
  if (trial_.packets) {
    drain(*referenceRun_, reference_);
    drain(*candidateRun_, candidate_);
  }
  collect();
  const bool keptStep = (end == End::ReferenceEnded || end == End::EffectLimit) && report_.findings.empty() &&
                        !pass_.lostLocal && !pass_.missesSymbol;
  pass_.needsWiderView = comparison_.view == View::Lines && !watchlist_.unnamedIn.empty() && !keptStep;
}

void Runner::conclude(End end) {
  switch (end) {
    case End::ReferenceEnded: concludeReference(*reference_.ending()); break;
    case End::CandidateStopped: concludeCandidate(*candidate_.ending()); break;
    case End::EffectLimit:
      report_.stoppedEarly = maxEffects().has_value();
      if (!report_.stoppedEarly)
        giveUp(fmt::format("the reference is still running after {} effects", kDefaultEffects), kLimitHelp);
      compareOutput(false);
      break;
    case End::Trapped: pass_.divergence.ending = true; break;
    case End::Runaway:
      journal_.retractGap();
      diverge(describeSpin(evidence_, candidateLocator_.siteOf(*candidate_.before(1), candidate_.before(2), nullptr),
                           false));
      pass_.divergence.ending = true;
      break;
    case End::Torn:
      giveUp(fmt::format("an interrupt came within an expression at {} whose accesses the builds order differently",
                         referenceLocator_.frameOf(*reference_.at(0)).position()),
             "give each volatile access there a statement of its own");
      break;
    case End::TooDifferent:
      report_.unchecked.push_back(fmt::format("all after effect {}: the builds differ too much", aligner_.compared()));
      break;
  }
}

// A call of the --until function may have been dropped, and then what the candidate does after it is not extra.
bool Runner::candidateArrives() {
  constexpr size_t kMostExtras = 64;
  pass_.missesSymbol = candidate_.at(kMostExtras) != nullptr ||
                       (candidate_.ending()->kind != Ending::Paused && candidate_.ending()->kind != Ending::Trapped);
  return !pass_.missesSymbol || comparison_.mustArrive;
}

// Firmware that has done its work has no more effects to give. In the handler of a crash it has none either.
bool Runner::hasParked(const run::Outcome& ending) const {
  using enum ir::TrapCause;
  if (ending.kind != Ending::Stuck || !maxEffects()) return false;
  // A handler's frames lie below that of the code which it has interrupted.
  GuestAddress highestSince = referenceRun_ ? referenceRun_->recorder().stack().stamp().frame : GuestAddress{};
  for (size_t back = 1; back <= Lookahead::kHistory && reference_.before(back) != nullptr; ++back) {
    const Effect& effect = *reference_.before(back);
    const auto cause = static_cast<ir::TrapCause>(effect.offset);
    if (effect.kind == Effect::Kind::Trap)
      return (cause != LoadFault && cause != StoreFault && cause != FetchFault) ||
             (raw(effect.frame) != 0 && highestSince >= effect.frame);
    highestSince = std::max(highestSince, effect.frame);
  }
  return true;
}

void Runner::concludeReference(const run::Outcome& ending) {
  const bool arrived = ending.kind == Ending::Paused && stopsAtSymbol_ && candidateArrives();
  const bool aborted = ending.kind == Ending::Exited && ending.status == kAbortStatus;
  if ((ending.kind == Ending::Exited && !aborted) || arrived) {
    if (referenceRun_) candidate_.allowFor(referenceRun_->state().retired);
    if (const End end = aligner_.finishCandidate(); end != End::ReferenceEnded) return conclude(end);
    report_.stoppedEarly = arrived;
    return concludeCandidate(*candidate_.ending());
  }

  // What it printed last is its complaint.
  if (aborted)
    return giveUp("the reference aborted",
                  "look for a failed assertion; if the code needs optimisation to work, try --ref-flags -Og");
  const bool parked = hasParked(ending);
  // A candidate does not sleep by itself, so it would wait again and again.
  const Effect* last = reference_.before(1);
  if (parked && (last == nullptr || last->kind != Effect::Kind::Wait)) {
    if (const End end = aligner_.finishCandidate(); end != End::ReferenceEnded) return conclude(end);
  }
  compareOutput(false);
  report_.stoppedEarly = ending.kind == Ending::Paused || parked;
  if (report_.stoppedEarly) return;
  if (ending.kind == Ending::LimitReached) {
    giveUp(fmt::format("the reference is still running after {} instructions",
                       options_.maxInstructions.value_or(kDefaultPackets)),
           kLimitHelp);
  } else if (ending.kind == Ending::Stuck) {
    giveUp("the reference cannot go on: " + ending.message, ending.help.empty() ? kLimitHelp : ending.help);
  } else if (ending.trap.cause == ir::TrapCause::Unimplemented) {
    giveUp("the reference cannot be run: " + ending.message, ending.help);
  } else {
    const bool alone = reference_.at(0) != nullptr && options_.facts;
    giveUp(fmt::format("the reference crashed{}: {}", reference_.at(0) == nullptr ? ", as the candidate did" : "",
                       ending.message),
           ending.help + (!alone ? ""
                                 : fmt::format("{}if only -O0 fails, for want of stack say, try --ref-flags -Og",
                                               ending.help.empty() ? "" : "; ")));
  }
}

void Runner::concludeCandidate(const run::Outcome& ending) {
  const bool referenceEnded = reference_.at(0) == nullptr;
  const bool atLimit = candidateRun_->state().retired >= options_.maxInstructions.value_or(kDefaultPackets);
  if (ending.kind == Ending::Trapped && ending.trap.cause == ir::TrapCause::Unimplemented) {
    giveUp("the candidate cannot be run: " + ending.message, ending.help);
  } else if (ending.kind == Ending::LimitReached && atLimit) {
    giveUp(fmt::format("the candidate is still running after {} instructions", candidateRun_->state().retired),
           kLimitHelp);
  } else if (ending.kind == Ending::LimitReached || ending.kind == Ending::Stuck) {
    const Effect here = candidateRun_->recorder().stack().stamp();
    diverge(describeSpin(evidence_, plainSite(candidateBuild_, here.pc, here.callers), ending.kind == Ending::Stuck));
    pass_.divergence.ending = true;
  } else if (!referenceEnded || ending.kind != reference_.ending()->kind) {
    const std::string how = ending.kind == Ending::Trapped ? "crashed: " + ending.message
                            : ending.kind == Ending::Exited
                                ? "exits before it reaches " + options_.untilSymbol.value_or("")
                                : "reaches " + options_.untilSymbol.value_or("");
    diverge({FindingKind::Diverged, Severity::Error, "termination", 1, "unlike the reference, the candidate " + how});
    pass_.divergence.ending = true;
  } else {
    compareOutput(ending.kind == Ending::Exited);
    if (std::optional<Finding> finding = findOtherStatus(*reference_.ending(), ending)) {
      pass_.divergence.ending = true;
      diverge(std::move(*finding));
    }
    if (referenceRun_ && referenceRun_->recorder().floatUse().controls) compareGlobals();
  }
}

void Runner::compareOutput(bool complete) {
  if (referenceSource_.output() == nullptr) return;
  if (std::optional<OtherOutput> other =
          findOtherOutput(matcher_, *referenceSource_.output(), *candidateRun_->output(), complete)) {
    pass_.divergence.output = true;
    pass_.otherOutput = other->place;
    diverge(std::move(other->finding));
  }
}

void Runner::compareGlobals() {
  for (const image::StaticVariable& variable : comparison_.reference->variables.statics) {
    const image::StaticVariable* other = watchlist_.counterpartOf(variable).value_or(nullptr);
    if (other == nullptr || variable.pieces.size() != 1) continue;
    const image::Piece& whole = variable.pieces.front();
    for (const image::Piece& piece : other->pieces) {
      const uint64_t size = std::min(piece.extent.size, kLargestComparedGlobal);
      const Snapshot ours(*referenceRun_,
                          {GuestAddress{whole.displacement + piece.extent.offset - whole.extent.offset}, size});
      if (ours.firstDifference({*candidateRun_, {GuestAddress{piece.displacement}, size}}))
        pass_.divergence.globals.insert(&variable);
    }
  }
}

void Runner::diverge(Finding finding) {
  if (finding.kind != FindingKind::Diverged) pass_.divergence.effects.insert(reference_.position());
  const bool isSpin = finding.candidate.has_value();
  if (journal_.hasError()) {
    report_.hidesResults |= !isSpin;
    if (!isSpin) return;
    // The error before it is the likelier cause.
    if (finding.kind == FindingKind::Diverged) finding.help.clear();
  }
  journal_.add(std::move(finding));
  if (isSpin && reference_.at(0) != nullptr) journal_.addRow(reference_.at(0), nullptr, true);
}

void Runner::giveUp(std::string reason, std::string help) {
  report_.reason = std::move(reason);
  report_.help = std::move(help);
}

void Runner::drain(LiveRun& run, const Lookahead& lookahead) {
  for (bool ended = lookahead.ending().has_value(); !ended;) {
    std::vector<Effect> ignored;
    ended = run.produce(ignored, Lookahead::kReach).has_value();
  }
}

void Runner::lookUpBuffer(Handover& handover) const {
  const auto seenBy = [&](Role role, Effect Pair::* side) {
    return buffers_[raw(role)].at(handover.writes.back().*side, GuestAddress{(handover.writes.front().*side).value});
  };
  const Snapshot *ours = seenBy(Role::Reference, &Pair::reference), *theirs = seenBy(Role::Candidate, &Pair::candidate);
  if (ours == nullptr) return;
  handover.bytes = ours->bytes().size();
  handover.agrees = theirs != nullptr && theirs->bytes().size() == handover.bytes && !ours->firstDifference(*theirs);
}

void Runner::collect() {
  report_.findings = journal_.findings();
  report_.timeline = journal_.timeline();
  report_.effectsCompared = aligner_.compared();
  for (size_t index = 0; index < aligner_.touched().size(); ++index) {
    if (!aligner_.touched()[index]) continue;
    using enum Subject::Kind;
    const Subject::Kind kind = pass_.subjects.kindOf(static_cast<SubjectId>(index));
    report_.objects += kind == Global || kind == Local || kind == Memory ? 1 : 0;
    report_.devices += kind == Device ? 1 : 0;
    report_.registers += kind == Register || kind == Clock ? 1 : 0;
    report_.markers += kind == Instruction ? 1 : 0;
  }
  std::ranges::copy(watchlist_.unchecked, std::back_inserter(report_.unchecked));
  if (std::optional<std::string> doubts = aligner_.doubts().describe()) report_.unchecked.push_back(std::move(*doubts));
  if (watchlist_.blind && aligner_.compared() == 0 && report_.reason.empty()) {
    giveUp("the candidate's volatile objects cannot be found", "build it with -g, and do not strip it");
  }
  if (referenceRun_) report_.referenceCounters = countersOf(*referenceRun_);
  report_.candidateCounters = countersOf(*candidateRun_);

  pass_.divergence.effects.insert(aligner_.differences().begin(), aligner_.differences().end());
  pass_.counterReads = std::move(landmarks_.counterReads);
  pass_.fences = std::move(landmarks_.fences);
  pass_.handovers = std::move(landmarks_.handovers);
  for (Handover& handover : pass_.handovers) lookUpBuffer(handover);
  pass_.earlyInterrupts = std::move(landmarks_.earlyInterrupts);
  pass_.firstInterrupt = landmarks_.firstInterrupt;
  pass_.traps = aligner_.traps();
  pass_.floatUse = candidateRun_->recorder().floatUse();
  if (referenceRun_) {
    pass_.floatUse.fuses |= referenceRun_->recorder().floatUse().fuses;
    pass_.floatUse.controls = referenceRun_->recorder().floatUse().controls;
  }
  pass_.preempted = candidate_.preempted();
  pass_.lostLocal = aligner_.lostLocal();
}

}  // namespace

Divergence Divergence::operator&(const Divergence& other) const {
  return {intersection(effects, other.effects), output && other.output, ending && other.ending,
          intersection(globals, other.globals)};
}

Divergence& Divergence::operator|=(const Divergence& other) {
  effects.insert(other.effects.begin(), other.effects.end());
  output |= other.output;
  ending |= other.ending;
  globals.insert(other.globals.begin(), other.globals.end());
  return *this;
}

Pass Comparison::run(const Trial& trial) const {
  Pass pass;
  Runner(*this, trial, pass).run();
  return pass;
}

}  // namespace stickler::check
