#include <fmt/core.h>

#include <algorithm>

#include "check/rules/portable_value.h"
#include "check/rules/rules.h"
#include "check/rules/second_look.h"

namespace stickler::check {
namespace {

constexpr uint64_t kWatchedPackets = 20'000, kHandlerFrames = 4096;

struct Poll {
  std::string name;
  /// Nothing on the heap or a stack, where only a handler's store shows that it is what the loop waits for.
  std::optional<image::Variables::Place> place;
  Effect load;
  PortableValue value;
};

/// Withholds an interrupt, and sees whether the program goes on without it.
class Withholder final : public Sampler {
 public:
  explicit Withholder(uint64_t retired) : Sampler(machine::kBeforePacket | machine::kAllAccesses), start_(retired) {
    sample(retired, retired + kWatchedPackets);
  }

  void onStop() override {
    Sampler::onStop();
    run().simulator.engine().setInterruptible(false);
  }

  void onEffect(const Effect& effect) override {
    goesOn |= sampling() && !effect.optional && effect.kind != Effect::Kind::Interrupt;
  }

  void beforePacket(const ir::Packet& /*packet*/) override {
    if (!sampling()) return;
    const machine::CpuState& state = run().state();
    // By now, whatever led up to the loop is over.
    if (state.retired == start_ + kWatchedPackets / 2) lap_ = state;
    spins |= lap_ && state.retired != lap_->retired && state.pc == lap_->pc && state.registers == lap_->registers;
    lastRetired = state.retired;
  }

  void onAccess(machine::Access& access) override {
    loads |= lap_ && !access.isStore;
    if (!lap_ || access.device != nullptr) return;
    const bool isOnStack = run().recorder().stack().holds(access.address);
    const auto place = isOnStack ? std::nullopt : run().build.variables.staticAt(access.address);
    // Without labels, memory that has no type may well be volatile.
    if (!place && run().build.labels.empty()) return;
    if (access.isStore) {
      const auto poll = polls.find(access.address);
      counts |= !isOnStack && poll != polls.end() && poll->second.value.bits != access.value;
    } else if (!spins) {
      Effect load = run().recorder().stack().stamp();
      load.size = access.size;
      const auto local = isOnStack ? run().recorder().stack().localAt(access.address) : std::nullopt;
      const std::string name =
          place   ? place->variable->name + place->variable->layout->pathTo({place->offset, access.size})
          : local ? local->variable->name
                  : "a value behind a pointer";
      polls.insert_or_assign(access.address, Poll{name, place, load, {run(), access.value}});
    }
  }

  /// The loop itself changes a variable that it loads.
  bool counts = false;
  bool goesOn = false, spins = false, loads = false;
  uint64_t lastRetired = 0;
  std::map<GuestAddress, Poll> polls;

 private:
  const uint64_t start_;
  std::optional<machine::CpuState> lap_;
};

/// Lets the interrupt come, and sees what it changes of all that a loop polls.
class ChangeProbe final : public Sampler {
 public:
  ChangeProbe(uint64_t retired, const std::map<GuestAddress, Poll>& polls)
      : Sampler(machine::kAllAccesses), polls_(polls) {
    sample(retired, retired + kWatchedPackets);
  }

  void onEffect(const Effect& effect) override {
    if (effect.kind != Effect::Kind::Interrupt) return;
    returns_ = run().simulator.machine().trapReturns;
    stackPointer_ = run().recorder().stack().stackPointer();
  }

  void onAccess(machine::Access& access) override {
    const auto poll = polls_.find(access.address);
    if (changed != nullptr || !sampling() || !access.isStore || poll == polls_.end() ||
        access.value == poll->second.value.bits)
      return;
    // A handler's frame overwrites those of the calls that the loop has made.
    if (!poll->second.place && stackPointer_ - access.address - 1 < kHandlerFrames) return;
    isByHandler = returns_ == run().simulator.machine().trapReturns;
    if (isByHandler || poll->second.place) changed = &poll->second;
  }

  const Poll* changed = nullptr;
  bool isByHandler = false;

 private:
  const std::map<GuestAddress, Poll>& polls_;
  uint64_t returns_ = UINT64_MAX;
  GuestAddress stackPointer_{};
};

/// Sees whether the candidate's variables, at its interrupt, hold what keeps the reference waiting.
class ConditionProbe final : public Probe {
 public:
  ConditionProbe(uint64_t retired, const std::map<GuestAddress, Poll>& polls) : retired_(retired), polls_(polls) {}

  uint64_t nextStop() const override { return retired_; }
  void onStop() override {
    retired_ = UINT64_MAX;
    for (const auto& [address, poll] : polls_) {
      if (!poll.place) continue;
      const auto& statics = run().build.variables.statics;
      const auto variable = std::ranges::find(statics, poll.place->variable->name, &image::StaticVariable::name);
      if (variable == statics.end() || variable->pieces.size() != 1) continue;
      uint64_t value = 0;
      run().simulator.machine().memory.peek(GuestAddress{variable->pieces.front().displacement + poll.place->offset},
                                            {reinterpret_cast<uint8_t*>(&value), poll.load.size});
      holds &= poll.value == PortableValue(run(), value);
    }
  }

  bool holds = true;

 private:
  uint64_t retired_;
  const std::map<GuestAddress, Poll>& polls_;
};

}  // namespace

// A replay hides this: the candidate gets its interrupt before its next effect, whether or not it waits for it.
void findLostWaits(const Comparison& comparison, Pass& pass) {
  std::set<GuestAddress> reported;
  const auto isSpin = [](const Finding& finding) { return finding.subject == "termination" && finding.candidate; };
  const bool onlySpins = pass.report.count(Severity::Error) == 1 && std::ranges::any_of(pass.report.findings, isSpin);
  std::vector<Pair> interrupts = pass.earlyInterrupts;
  // A candidate that spins for ever has missed what the last one did.
  if (onlySpins && pass.lastInterrupt) interrupts.insert(interrupts.begin(), *pass.lastInterrupt);
  for (const Pair& interrupt : interrupts) {
    if (!isCheapToReach(interrupt, pass.report) && &interrupt != interrupts.data()) break;
    Withholder ours(interrupt.reference.retired), theirs(interrupt.candidate.retired);
    comparison.run({.probes = {{{&ours}, {&theirs}}}, .packets = {{ours.end(), theirs.end()}}});
    const bool ended =
        !theirs.spins && theirs.lastRetired >= interrupt.candidate.retired && theirs.lastRetired + 1 < theirs.end();
    if (!ours.spins || ours.goesOn || ours.counts || ours.polls.empty()) continue;
    const bool neverLooks = theirs.spins && !theirs.loads && (onlySpins || !hasErrorButValues(pass.report));
    if (!theirs.goesOn && !ended && !neverLooks) continue;
    ChangeProbe change(interrupt.reference.retired, ours.polls);
    ConditionProbe condition(interrupt.candidate.retired, ours.polls);
    comparison.run(
        {.probes = {{{&change}, {&condition}}}, .packets = {{change.end(), interrupt.candidate.retired + 1}}});
    // Another task may simply have got further in the candidate, and have ended the wait there.
    const auto global =
        std::ranges::find_if(ours.polls, [](const auto& poll) { return poll.second.place.has_value(); });
    if (!change.isByHandler && (!condition.holds || global == ours.polls.end())) continue;
    const Poll* changed = change.changed;
    const Poll& poll = changed != nullptr ? *changed : global->second;
    if ((changed == nullptr && !theirs.goesOn && !ended) || !reported.insert(poll.load.pc).second) continue;
    const auto spin = std::ranges::find_if(pass.report.findings, isSpin);
    if (neverLooks && spin != pass.report.findings.end()) {
      spin->help = kSharedHelp;
      spin->blame = Blame::Source;
      spin->blameReason = unprotected(poll.name);
      continue;
    }
    pass.report.findings.push_back({
        .kind = FindingKind::Diverged,
        .severity = Severity::Error,
        .subject = poll.name,
        .message = fmt::format("the reference waits in this loop until an interrupt changes {}, but the candidate {}",
                               poll.name, neverLooks ? "spins without reading it" : "does not wait"),
        .help =
            fmt::format("{}{}", neverLooks ? "" : "a loop that does nothing volatile may be deleted; ", kSharedHelp),
        .reference = plainSite(*comparison.reference, poll.load.pc, poll.load.callers),
        .blame = Blame::Source,
        .blameReason = unprotected(poll.name),
    });
  }
}

}  // namespace stickler::check
