#include <fmt/core.h>

#include <algorithm>

#include "check/align/locator.h"
#include "check/rules/second_look.h"

namespace stickler::check {
namespace {

constexpr uint64_t kWatchedPackets = 20'000;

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
    const auto place = lap_ && !access.isStore ? run().build.variables.staticAt(access.address) : std::nullopt;
    if (!place || spins) return;
    polled = place->variable->name + place->variable->layout->pathTo({place->offset, access.size});
    poll = run().recorder().stack().stamp();
  }

  bool goesOn = false, spins = false;
  uint64_t lastRetired = 0;
  std::string polled;
  Effect poll;

 private:
  const uint64_t start_;
  std::optional<machine::CpuState> lap_;
};

}  // namespace

// A replay hides this: the candidate gets its interrupt before its next effect, whether or not it waits for it.
void findLostWaits(const Comparison& comparison, Pass& pass) {
  std::set<GuestAddress> reported;
  for (const Pair& interrupt : pass.earlyInterrupts) {
    if (!isCheapToReach(interrupt, pass.report) && &interrupt != pass.earlyInterrupts.data()) break;
    Withholder ours(interrupt.reference.retired), theirs(interrupt.candidate.retired);
    comparison.run({.probes = {{{&ours}, {&theirs}}}, .packets = {{ours.end(), theirs.end()}}});
    const bool ended =
        !theirs.spins && theirs.lastRetired >= interrupt.candidate.retired && theirs.lastRetired + 1 < theirs.end();
    if (!ours.spins || ours.goesOn || ours.polled.empty() || !(theirs.goesOn || ended) ||
        !reported.insert(ours.poll.pc).second)
      continue;
    pass.report.findings.push_back({
        .kind = FindingKind::Diverged,
        .severity = Severity::Error,
        .subject = ours.polled,
        .message = fmt::format(
            "the reference waits in this loop until an interrupt changes {}, but the candidate does not wait",
            ours.polled),
        .help = "a loop that does nothing volatile may be deleted; a variable that an interrupt handler changes must "
                "be `volatile`",
        .reference = plainSite(*comparison.reference, ours.poll.pc, ours.poll.callers),
    });
  }
}

}  // namespace stickler::check
