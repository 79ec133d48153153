// Status 0 promises that the program did its work in both builds, so each way for a run to end is judged here.

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "check/pass/runner.h"
#include "check/rules/rules.h"

namespace stickler::check {
namespace {

using Ending = run::Outcome::Kind;

constexpr int kAbortStatus = 128 + SIGABRT;
constexpr uint64_t kLargestComparedGlobal = 1U << 20;
/// How long a poll or a fault's handler may go on past the last effect that is compared.
constexpr uint64_t kGracePackets = 2'000'000, kGraceStep = 2000;
constexpr const char* kLimitHelp =
    "for firmware that never exits, say where to stop with --until SYMBOL or --max-effects N";
constexpr const char* kPollHelp = "give the register a behaviour in a board file; `stickler bringup` writes one";

/// Reads that give the same again and again.
class PollDetector {
 public:
  /// False if the effect is progress.
  bool see(const Effect& effect, Subject::Kind kind) {
    hasHandlers_ |= effect.inHandler || effect.kind == Effect::Kind::Interrupt;
    if (effect.optional || effect.inHandler || effect.kind == Effect::Kind::Interrupt) return true;
    if (effect.kind != Effect::Kind::Read || (effect.isCounter && !effect.readsPending)) return false;
    if (!poll_ || kind == Subject::Kind::Device) poll_ = effect;
    pollsDevice_ |= kind == Subject::Kind::Device || effect.readsPending;
    return values_.try_emplace({effect.subject, effect.offset}, effect.value).first->second == effect.value &&
           values_.size() <= kMostPlaces;
  }

  /// A main loop may well wait for a flag for ever while its handlers do the work.
  std::optional<Effect> poll() const { return pollsDevice_ || !hasHandlers_ ? poll_ : std::nullopt; }

 private:
  static constexpr size_t kMostPlaces = 16;

  std::map<std::pair<SubjectId, uint64_t>, uint64_t> values_;
  std::optional<Effect> poll_;
  bool hasHandlers_ = false, pollsDevice_ = false;
};

}  // namespace

void Runner::conclude(Aligner::End end) {
  judge_.finish();
  switch (end) {
    case Aligner::End::ReferenceEnded: return concludeReference(*reference_.ending());
    case Aligner::End::CandidateStopped: return concludeCandidate(*candidate_.ending());
    case Aligner::End::MissedInterrupt: return concludeMissedInterrupt();
    case Aligner::End::ListenerIsDone: return conclude(*judge_.stop);
  }
}

void Runner::conclude(Judge::Stop stop) {
  switch (stop) {
    case Judge::Stop::EffectLimit: return concludeAtLimit();
    case Judge::Stop::ReferenceCrashes: return concludeReference(*reference_.ending());
    case Judge::Stop::Trapped:
      pass_.divergence.ending = true;
      report_.coverage.stopped = "finding";
      return;
    case Judge::Stop::Runaway:
      judge_.retractGap();
      return diverge(describeSpin(
          evidence_, candidateLocator_.siteOf(*candidate_.before(1), candidate_.before(2), nullptr), false));
    case Judge::Stop::BranchedOnAddresses:
      return giveUp(fmt::format("after effect {}, the program branches on addresses, which differ between builds",
                                judge_.compared));
    case Judge::Stop::TooDifferent:
      return giveUp(fmt::format("after effect {}, the builds differ too much", judge_.compared));
  }
}

void Runner::concludeAtLimit() {
  compareOutput(false);
  if (!maxEffects())
    return giveUp(fmt::format("the reference is still running after {} effects", kDefaultEffects), kLimitHelp);
  if (givesUpForPoll() || givesUpForFault()) return;
  report_.stoppedEarly = true;
  report_.coverage.stopped = "max-effects";
}

void Runner::concludeMissedInterrupt() {
  const Effect* next = candidate_.at(0);
  const std::optional<Effect>& lost = judge_.lastLost;
  const bool isTorn = lost && reference_.at(0) != nullptr &&
                      (referenceLocator_.sameAccess(*lost, {.size = 1,
                                                            .pc = reference_.at(0)->pc,
                                                            .callers = reference_.at(0)->callers,
                                                            .frame = reference_.at(0)->frame}) ||
                       (next != nullptr && matcher_.onSameLine(*lost, *next) &&
                        referenceLocator_.mayShareExpression(*lost, *reference_.at(0))));
  if (!isTorn)
    return giveUp(fmt::format("the interrupt after effect {} has no place in the candidate", judge_.compared));
  judge_.retractGap();
  giveUp(fmt::format("an interrupt came within an expression at {} whose accesses the builds order differently",
                     referenceLocator_.frameOf(*lost).position()),
         "give each volatile access there a statement of its own");
}

bool Runner::givesUpForPoll() {
  PollDetector detector;
  const auto goesOn = [&](const Effect& effect) { return detector.see(effect, pass_.subjects.kindOf(effect.subject)); };
  // A poll that begins only after the limit has hidden nothing that was asked for.
  for (size_t back = 1; !detector.poll() || back <= 2; ++back) {
    if (reference_.before(back) == nullptr || !goesOn(*reference_.before(back))) return false;
  }
  for (size_t index = 0; index < reference_.size(); ++index) {
    if (!goesOn(*reference_.at(index))) return false;
  }
  std::optional<run::Outcome> ending = reference_.ending();
  for (uint64_t step = 0; referenceRun_ && (!ending || ending->kind == Ending::LimitReached) && step < kGracePackets;
       step += kGraceStep) {
    std::vector<Effect> effects;
    ending = referenceRun_->runOn(effects, kGraceStep);
    if (!std::ranges::all_of(effects, goesOn)) return false;
  }
  const std::optional<Effect> poll = detector.poll();
  if (!poll || (ending && ending->kind != Ending::Stuck && ending->kind != Ending::LimitReached)) return false;
  const Site site = referenceLocator_.siteOf(*poll, nullptr, nullptr);
  giveUp(fmt::format("the reference polls {} for ever{}{}", nameOf(*poll, pass_.subjects),
                     site.source.line != 0 ? ", at " : "", site.source.position()),
         pass_.subjects.kindOf(poll->subject) == Subject::Kind::Device ? kPollHelp : "nothing in this run changes it");
  return true;
}

bool Runner::givesUpForFault() {
  if (!judge_.sawFault || !referenceRun_) return false;
  std::optional<run::Outcome> fault, ending = reference_.ending();
  for (uint64_t step = 0; (fault = referenceRun_->simulator.openFault()); step += kGraceStep) {
    if (step >= kGracePackets || (ending && ending->kind != Ending::LimitReached)) break;
    std::vector<Effect> effects;
    ending = referenceRun_->runOn(effects, kGraceStep);
  }
  if (fault) giveUp("the reference took a fault whose handler does not return: " + fault->message, fault->help);
  return fault.has_value();
}

// A call of the --until function may have been dropped, and then what the candidate does after it is not extra.
bool Runner::candidateArrives() {
  constexpr size_t kMostExtras = 64;
  pass_.missesSymbol = candidate_.at(kMostExtras) != nullptr ||
                       (candidate_.ending()->kind != Ending::Paused && candidate_.ending()->kind != Ending::Trapped);
  return !pass_.missesSymbol || comparison_.mustArrive;
}

void Runner::concludeReference(const run::Outcome& ending) {
  const auto finishCandidate = [&] {
    if (referenceRun_) candidate_.allowFor(referenceRun_->state().retired);
    const Aligner::End end = aligner_.run(true);
    judge_.finish();
    if (end == Aligner::End::ListenerIsDone) conclude(*judge_.stop);
    return end != Aligner::End::ListenerIsDone;
  };
  if (ending.kind == Ending::Exited) {
    // What it printed last is its complaint.
    if (ending.status == kAbortStatus) {
      return giveUp("the reference aborted",
                    "look for a failed assertion; if the code needs optimisation to work, try --ref-flags -Og");
    }
    if (finishCandidate()) concludeCandidate(*candidate_.ending());
    return;
  }
  if (ending.kind == Ending::Paused) {
    report_.stoppedEarly = true;
    report_.coverage.stopped = "until";
    if (!stopsAtSymbol_ || !candidateArrives()) return compareOutput(false);
    if (finishCandidate()) concludeCandidate(*candidate_.ending());
    return;
  }
  // Firmware that has done its work parks itself. A candidate does not sleep by itself, so it would wait again and
  // again.
  const bool hasParked = ending.kind == Ending::Stuck && maxEffects() && !ending.polls;
  const Effect* last = reference_.before(1);
  if (hasParked && givesUpForFault()) return;
  if (hasParked && (last == nullptr || last->kind != Effect::Kind::Wait) && !finishCandidate()) return;
  compareOutput(false);
  if (hasParked) {
    report_.stoppedEarly = true;
    report_.coverage.stopped = "parked";
  } else if (ending.kind == Ending::LimitReached) {
    giveUp(fmt::format("the reference is still running after {} instructions", maxPackets()), kLimitHelp);
  } else if (ending.kind == Ending::Stuck) {
    giveUp("the reference cannot go on: " + ending.message, ending.help.empty() ? kLimitHelp : ending.help);
  } else if (ending.trap.cause == ir::TrapCause::Unimplemented) {
    giveUp("the reference cannot be run: " + ending.message, ending.help);
  } else {
    report_.referenceCrashed = true;
    const Effect* theirs = candidate_.size() != 0 ? candidate_.at(0) : nullptr;
    const bool isAlone = reference_.at(0) != nullptr && (theirs == nullptr || !theirs->isFault());
    const std::string advice =
        isAlone && options_.facts ? "if only -O0 fails, for want of stack say, try --ref-flags -Og" : "";
    giveUp(fmt::format("the reference crashed{}: {}", reference_.at(0) == nullptr ? ", as the candidate did" : "",
                       ending.message),
           ending.help + (ending.help.empty() || advice.empty() ? "" : "; ") + advice);
  }
}

void Runner::concludeCandidate(const run::Outcome& ending) {
  if (ending.kind == Ending::Trapped && ending.trap.cause == ir::TrapCause::Unimplemented) {
    giveUp("the candidate cannot be run: " + ending.message, ending.help);
  } else if (ending.kind == Ending::LimitReached && candidateRun_->state().retired >= maxPackets()) {
    giveUp(fmt::format("the candidate is still running after {} instructions", candidateRun_->state().retired),
           kLimitHelp);
  } else if (ending.kind == Ending::Stuck && ending.polls && candidate_.preempted() && !journal_.hasError() &&
             candidateRun_->simulator.hart().enabledInterrupts() != 0) {
    // It still reads what it waits for, so a later interrupt might well end the wait.
    giveUp(
        fmt::format("after effect {}, the builds wait for different interrupts, since they had got differently far "
                    "in their plain work at an earlier one",
                    judge_.compared));
  } else if (ending.kind == Ending::LimitReached || ending.kind == Ending::Stuck) {
    const Effect here = candidateRun_->recorder().stack().stamp();
    diverge(describeSpin(evidence_, plainSite(candidateBuild_, here.pc, here.callers), ending.kind == Ending::Stuck));
  } else if (reference_.at(0) != nullptr || ending.kind != reference_.ending()->kind) {
    const std::string symbol = options_.untilSymbol.value_or("");
    const std::string how = ending.kind == Ending::Trapped  ? "crashed: " + ending.message
                            : ending.kind == Ending::Exited ? "exits before it reaches " + symbol
                                                            : "reaches " + symbol;
    diverge({FindingKind::Diverged, Severity::Error, "termination", 1, "unlike the reference, the candidate " + how});
  } else {
    concludeExit(ending);
  }
}

void Runner::concludeExit(const run::Outcome& ending) {
  const bool hasExited = ending.kind == Ending::Exited;
  if (hasExited) report_.coverage.stopped = "exit";
  compareOutput(hasExited);
  if (std::optional<Finding> finding = findOtherStatus(*reference_.ending(), ending)) {
    const std::optional<Tracer>& tracer = tracers_[raw(referenceRun_ ? Role::Reference : Role::Candidate)];
    const Provenance status = tracer ? tracer->status() : Provenance{};
    pass_.divergence.ending = true;
    if (status.followsError && journal_.hasError()) {
      report_.hidesResults = true;
    } else if (status.derivedBits != 0 || status.isPointer) {
      report_.unchecked.emplace_back("the exit status: it depends on addresses, which differ between builds");
    } else {
      journal_.add(std::move(*finding));
    }
  }
  if (!referenceRun_) return;
  if (std::optional<Finding> finding =
          orderings_.seeEnd(referenceRun_->recorder().now(), candidateRun_->recorder().now()))
    journal_.add(std::move(*finding));
  if (referenceRun_->recorder().floatUse().controls) compareGlobals();
  // A handler that exits with success has meant to end the program.
  if (hasExited && ending.status != 0 && referenceRun_->build.program->environment == image::Environment::BareMetal)
    givesUpForFault();
}

void Runner::noteRefusals() {
  const LiveRun& run = referenceRun_ ? *referenceRun_ : *candidateRun_;
  for (const host::Notice& notice : run.simulator.notices()) {
    if (notice.isRefusal() && report_.reason.empty()) {
      giveUp("the program could not do all of its work: " + notice.message, notice.help);
    } else if (notice.kind != host::Notice::Kind::Other) {
      report_.unchecked.push_back("what the program would have done otherwise: " + notice.message);
    }
  }
  if (run.simulator.startedThreads())
    report_.unchecked.emplace_back("other schedules of the program's threads: they ran one at a time, in one order");
}

void Runner::compareOutput(bool complete) {
  OutputVerdict verdict = compareOutputs(values_, referenceSource_.outputs(), candidateRun_->outputs(), complete);
  std::ranges::move(verdict.unchecked, std::back_inserter(report_.unchecked));
  report_.hidesResults |= verdict.hasConsequences;
  pass_.divergence.output = !verdict.findings.empty() || verdict.hasConsequences;
  for (auto& [finding, place] : verdict.findings) {
    if (!pass_.otherOutput) pass_.otherOutput = place;
    // What goes to a UART is an effect as well.
    const bool isReported = std::ranges::any_of(judge_.spoilt, [&](const auto& spoilt) {
      return pass_.subjects.kindOf(spoilt.first) == Subject::Kind::Device;
    });
    if (isReported) {
      report_.hidesResults = true;
    } else {
      journal_.add(std::move(finding));
    }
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
  pass_.divergence.ending = true;
  report_.coverage.stopped = "finding";
  if (finding.kind != FindingKind::Diverged) pass_.divergence.effects.insert(reference_.position());
  // The error before it is the likelier cause.
  if (journal_.hasError() && finding.kind == FindingKind::Diverged) finding.help.clear();
  if (finding.candidate && reference_.at(0) != nullptr)
    journal_.addRow(Journal::Entry::State::Lost, reference_.at(0), nullptr, reference_.position());
  journal_.add(std::move(finding));
}

void Runner::giveUp(std::string reason, std::string help) {
  report_.reason = std::move(reason);
  report_.help = std::move(help);
  report_.coverage.stopped = "unfinished";
  report_.stoppedEarly = false;
}

}  // namespace stickler::check
