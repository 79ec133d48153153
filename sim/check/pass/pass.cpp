#include "check/pass/pass.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "check/pass/runner.h"
#include "support/error.h"

namespace stickler::check {
namespace {

template <typename Element>
std::set<Element> intersection(const std::set<Element>& a, const std::set<Element>& b) {
  std::set<Element> both;
  std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
  return both;
}

RunCounters countersOf(const LiveRun& run) { return {run.state().retired, run.state().cycles}; }

bool isSameCode(const image::Program& a, const image::Program& b) {
  return &a == &b || std::ranges::equal(a.segments, b.segments, [](const image::Segment& x, const image::Segment& y) {
    return x.virtualRange == y.virtualRange && x.bytes == y.bytes;
  });
}

Delivery deliveryFor(const Comparison& comparison, const Trial& trial) {
  const bool isSame = comparison.reference != nullptr && !trial.againstItself &&
                      isSameCode(*comparison.reference->program, *comparison.candidate.program);
  return isSame ? Delivery::Exactly : trial.delivery;
}

}  // namespace

Runner::Runner(const Comparison& comparison, const Trial& trial, Pass& pass)
    : comparison_(comparison),
      options_(comparison.options),
      trial_(trial),
      pass_(pass),
      report_(pass.report),
      candidateBuild_(trial.againstItself ? *comparison.reference : comparison.candidate),
      watchlist_(comparison.reference != nullptr ? *comparison.reference : candidateBuild_, candidateBuild_,
                 pass.subjects, options_.watchedSymbols, options_.facts.value_or(SourceFacts{}).volatileGlobals),
      referenceRun_(comparison.reference != nullptr ? start(Role::Reference) : nullptr),
      savedRun_(referenceRun_ ? nullptr : (*comparison.savedReference)(pass.subjects)),
      referenceSource_(referenceRun_ ? *referenceRun_ : *savedRun_),
      candidateRun_(start(Role::Candidate)),
      candidate_(*candidateRun_, deliveryFor(comparison, trial)),
      reference_(referenceSource_, candidate_),
      referenceLocator_(referenceSource_, comparison.candidate, options_.facts.value_or(SourceFacts{}).order),
      candidateLocator_(*candidateRun_, comparison.candidate),
      values_(pass.subjects, referenceSource_, *candidateRun_, candidateBuild_,
              candidateRun_->simulator.hart().traits().floatRules, comparison.tracing.has_value()),
      matcher_(watchlist_, referenceLocator_, candidateLocator_, values_),
      groups_(reference_, candidate_, matcher_, referenceLocator_, watchlist_),
      evidence_{reference_, candidate_,        watchlist_,        matcher_,
                groups_,    referenceLocator_, candidateLocator_, options_.facts ? &*options_.facts : nullptr},
      journal_(evidence_, options_.keepTimeline),
      landmarks_(pass.subjects),
      orderings_(evidence_, comparison.sourceOrders()),
      judge_(evidence_, journal_, landmarks_, orderings_, maxEffects().value_or(kDefaultEffects)),
      aligner_(reference_, candidate_, matcher_, groups_, referenceLocator_, judge_) {
  candidateRun_->recorder().memory().setView(trial.againstItself ? std::min(comparison.view, View::Functions)
                                                                 : comparison.view);
}

std::unique_ptr<LiveRun> Runner::start(Role role) {
  const Build& build = role == Role::Reference ? *comparison_.reference : candidateBuild_;
  LiveRun::Limits limits{maxPackets(), maxEffects().value_or(UINT64_MAX)};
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
  probes.push_back(role == Role::Reference ? &referenceTransfers_ : &candidateTransfers_);
  if (isStrict()) probes.insert(probes.end(), {&strict_[raw(role)], &code_[raw(role)]});
  if (comparison_.tracing && !trial_.againstItself && !trial_.packets) {
    const Build* other = role == Role::Reference ? &candidateBuild_ : comparison_.reference;
    probes.push_back(&tracers_[raw(role)].emplace((*comparison_.tracing)[raw(role)], other));
  }
  return std::make_unique<LiveRun>(build, watchlist_, role, options_.run, limits, std::move(probes));
}

void Runner::run() {
  conclude(aligner_.run());
  noteRefusals();
  if (trial_.packets) {
    drain(*referenceRun_, reference_);
    drain(*candidateRun_, candidate_);
  }
  collect();
  planTracing();
  if (isStrict() && referenceRun_) collectCode();
  if (isStrict()) applyStrictRules();
}

void Runner::applyStrictRules() {
  StrictProbe &reference = strict_[raw(Role::Reference)], &candidate = strict_[raw(Role::Candidate)];
  const std::optional<run::Outcome>& ending = candidate_.ending();
  const bool ranTooLong = pass_.divergence.ending && ending && ending->kind == run::Outcome::Kind::LimitReached;
  if (ranTooLong || (reference.hasOverflowed() && !ending)) candidate.awaitOverflow();
  addStrictFindings(reference, candidate, journal_, pass_);
}

void Runner::planTracing() {
  const bool differsAtEnd = pass_.divergence.output || pass_.divergence.ending;
  const std::array ends{report_.referenceCounters.instructions, report_.candidateCounters.instructions};
  for (size_t role = 0; role < ends.size(); ++role) {
    const auto [first, last] = judge_.differing[role];
    pass_.tracing[role] = {std::min(first, ends[role]), differsAtEnd || last == 0 ? ends[role] : last};
  }
  for (const auto& [subject, since] : judge_.spoilt)
    pass_.tracing[raw(Role::Reference)].spoilt.emplace(pass_.subjects[subject].name, since);
}

void Runner::drain(LiveRun& run, const Lookahead& lookahead) {
  for (bool ended = lookahead.ending().has_value(); !ended;) {
    std::vector<Effect> ignored;
    ended = run.produce(ignored, Lookahead::kReach).has_value();
  }
}

void Runner::collect() {
  report_.findings = journal_.findings();
  report_.timeline = journal_.timeline();
  report_.effectsCompared = judge_.compared;
  for (size_t index = 0; index < judge_.touched.size(); ++index) {
    if (!judge_.touched[index]) continue;
    using enum Subject::Kind;
    const Subject::Kind kind = pass_.subjects.kindOf(static_cast<SubjectId>(index));
    report_.objects += kind == Global || kind == Local || kind == Memory ? 1 : 0;
    report_.devices += kind == Device ? 1 : 0;
    report_.registers += kind == Register || kind == Clock ? 1 : 0;
    report_.markers += kind == Instruction ? 1 : 0;
  }
  std::ranges::copy(watchlist_.unchecked, std::back_inserter(report_.unchecked));
  for (const auto& lines :
       {judge_.unchecked(), journal_.omissions(), {orderings_.unchecked.begin(), orderings_.unchecked.end()}})
    std::ranges::copy(lines, std::back_inserter(report_.unchecked));
  if (referenceLocator_.lackedSource() && judge_.sawGroup)
    report_.unchecked.emplace_back("the order of effects on one line: the source could not be read");
  report_.hidesResults |= judge_.consequences() != 0;
  if (journal_.isFull() && report_.reason.empty()) giveUp("there are too many findings");
  if (watchlist_.blind && judge_.compared == 0 && report_.reason.empty()) {
    giveUp("the candidate's volatile objects cannot be found", "build it with -g, and do not strip it");
  }
  if (referenceRun_) report_.referenceCounters = countersOf(*referenceRun_);
  report_.candidateCounters = countersOf(*candidateRun_);

  pass_.divergence.effects.insert(judge_.differences.begin(), judge_.differences.end());
  pass_.counterReads = std::move(landmarks_.counterReads);
  pass_.fences = std::move(landmarks_.fences);
  pass_.sites = std::move(landmarks_.sites);
  pass_.pauses = std::move(landmarks_.pauses);
  pass_.fenceGaps = std::move(orderings_.gaps);
  pass_.earlyInterrupts = std::move(landmarks_.earlyInterrupts);
  pass_.firstInterrupt = landmarks_.firstInterrupt;
  pass_.lastInterrupt = landmarks_.lastInterrupt;
  pass_.traps = judge_.traps;
  pass_.floatUse = candidateRun_->recorder().floatUse();
  if (referenceRun_) {
    pass_.floatUse.fuses |= referenceRun_->recorder().floatUse().fuses;
    pass_.floatUse.controls = referenceRun_->recorder().floatUse().controls;
  }
  pass_.preempted = candidate_.preempted();
  pass_.lostUnnamed = judge_.lostUnnamed;
  if (!pass_.lostUnnamed && reference_.at(0) != nullptr && pass_.divergence.ending && !watchlist_.unnamedIn.empty())
    pass_.lostUnnamed = judge_.compared;
  pass_.reached = std::move(judge_.reached);
}

void Runner::collectCode() {
  const CodeLog& code = code_[raw(Role::Reference)];
  pass_.writtenCode = {code.writtenCode(), code_[raw(Role::Candidate)].writtenCode()};
  pass_.frees = code.hasRun(referenceRun_->build.entryOf("free").value_or(GuestAddress{UINT64_MAX}));
  if (referenceRun_->build.program->environment != image::Environment::BareMetal) return;
  pass_.handlersNotRun = referenceRun_->simulator.handlers();
  std::erase_if(pass_.handlersNotRun, [&](const run::Handler& handler) { return code.hasRun(handler.address); });
}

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

std::optional<SourceOrders> Comparison::sourceOrders() const {
  if (reference == nullptr) return std::nullopt;
  return SourceOrders{*reference, candidate, options.facts ? &*options.facts : nullptr};
}

Pass Comparison::run(const Trial& trial) const {
  Pass pass;
  Runner(*this, trial, pass).run();
  return pass;
}

}  // namespace stickler::check
