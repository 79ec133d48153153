#include <fmt/core.h>

#include "check/pass/locator.h"
#include "check/rules/second_look.h"

namespace stickler::check {
namespace {

/// Packets that are looked at in the middle of a pause, and on each side of its end.
constexpr uint64_t kLoopSample = 128;
/// A delay has a few counters and limits, all near the stack pointer.
constexpr size_t kMostCounters = 8;
constexpr uint64_t kNearStack = 4096;

class DelayProbe final : public Sampler {
 public:
  DelayProbe() : Sampler(machine::kAllAccesses) {}

  struct Use {
    machine::Access access;
    GuestAddress pc{};
    bool isOnStack = false;
  };

  void onAccess(machine::Access& access) override {
    if (!sampling()) return;
    const bool isOnStack = access.address - run().recorder().stack().stackPointer() < kNearStack;
    uses.emplace(run().state().retired, Use{access, run().state().pc, isOnStack});
  }

  /// By the count of packets before each.
  std::multimap<uint64_t, Use> uses;
};

uint64_t middleOf(const Pause& pause) { return pause.middle - kLoopSample / 2; }

/// A store in the loop, if all that it does is to count, and nothing after it uses the count.
std::optional<GuestAddress> findIdleLoop(const DelayProbe& probe, const Pause& pause) {
  const uint64_t middle = middleOf(pause), end = pause.after.reference.retired;
  std::set<GuestAddress> loop, touched;
  std::map<GuestAddress, uint64_t> counters;
  std::optional<GuestAddress> step;
  int evidence = 0;
  uint64_t lastChange = 0;
  for (auto use = probe.uses.lower_bound(middle); use != probe.uses.lower_bound(middle + kLoopSample); ++use) {
    const auto& [access, pc, isOnStack] = use->second;
    loop.insert(pc);
    touched.insert(access.address);
    if (!isOnStack || touched.size() > kMostCounters) return std::nullopt;
    if (!access.isStore) continue;
    const auto [counter, isNew] = counters.try_emplace(access.address, access.value);
    const uint64_t change = access.value - std::exchange(counter->second, access.value);
    // A lone variable may count in any steps. Beside a counter, it would be the loop's result.
    const bool isSteady = std::exchange(lastChange, change) == change && change != 0 && counters.size() == 1;
    const bool counts = change == 1 || change == UINT64_MAX || isSteady;
    if (counts) step = pc;
    // An inner counter starts again now and then.
    if (!isNew && change != 0) evidence += counts ? 1 : -3;
  }
  if (evidence <= 0) return std::nullopt;
  std::set<GuestAddress> reused;
  for (auto use = probe.uses.lower_bound(std::max(middle, end - kLoopSample));
       use != probe.uses.lower_bound(end + kLoopSample); ++use) {
    const auto& [access, pc, isOnStack] = use->second;
    if (!counters.contains(access.address) || loop.contains(pc)) continue;
    if (access.isStore) reused.insert(access.address);
    if (!reused.contains(access.address)) return std::nullopt;
  }
  return step;
}

}  // namespace

void findCollapsed(const Comparison& comparison, Pass& pass) {
  std::erase_if(pass.pauses, [&](const Pause& pause) { return !isCheapToReach(pause.before, pass.report); });
  if (pass.pauses.empty()) return;
  DelayProbe probe;
  for (const Pause& pause : pass.pauses) {
    const uint64_t middle = middleOf(pause), end = pause.after.reference.retired;
    probe.sample(middle, middle + kLoopSample);
    probe.sample(std::max(middle, end - kLoopSample), end + kLoopSample);
  }
  comparison.run({.probes = {{{&probe}, {}}}, .packets = {{probe.end(), 1}}});

  std::set<GuestAddress> reported;
  for (const Pause& pause : pass.pauses) {
    const std::optional<GuestAddress> loop = findIdleLoop(probe, pause);
    if (!loop || !reported.insert(*loop).second) continue;
    const auto& [before, after, middle] = pause;
    pass.report.findings.push_back({
        .kind = FindingKind::Collapsed,
        .severity = Severity::Warning,
        .subject = nameOf(after.reference, pass.subjects),
        .message = fmt::format("the delay between the {} and the {} is gone: {} cycles became {}",
                               phraseOf(before.reference, pass.subjects), phraseOf(after.reference, pass.subjects),
                               raw(after.reference.cycles) - raw(before.reference.cycles),
                               raw(after.candidate.cycles) - raw(before.candidate.cycles)),
        .help = "wait on a timer, or put `__asm__ volatile(\"\")` in the loop",
        .reference = plainSite(*comparison.reference, *loop),
        .candidate = plainSite(comparison.candidate, after.candidate.pc),
        .blame = Blame::Source,
        .blameReason = "the loop only counts, and a compiler may delete such a loop",
    });
  }
}

}  // namespace stickler::check
