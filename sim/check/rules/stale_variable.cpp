#include <fmt/core.h>

#include <algorithm>

#include "check/rules/rules.h"
#include "check/rules/second_look.h"

namespace stickler::check {
namespace {

/// Packets that are looked at on each side of an interrupt.
constexpr uint64_t kSampled = 50'000;
constexpr uint64_t kLeastPolls = 8;

/// Notes how the variables that interrupt handlers change are read outside them.
class SharingProbe final : public Sampler {
 public:
  struct Use {
    /// Outside handlers: all of them, and those since a handler's store.
    uint64_t loads = 0, laterLoads = 0;
    bool changed = false;
    Effect load;
  };

  explicit SharingProbe(uint64_t retired) : Sampler(machine::kBeforePacket | machine::kAllAccesses) {
    sample(retired - std::min(retired, kSampled), retired + kSampled);
  }

  void onEffect(const Effect& effect) override {
    if (sampling() && effect.kind == Effect::Kind::Interrupt && !resume_) resume_ = effect.pc;
  }

  void beforePacket(const ir::Packet& packet) override {
    if (packet.pc == resume_) resume_.reset();
  }

  void onAccess(machine::Access& access) override {
    const auto place = sampling() ? run().build.variables.staticAt(access.address) : std::nullopt;
    if (!place || place->variable->layout->isVolatile) return;
    Use& use = uses[place->variable];
    use.changed |= resume_ && access.isStore;
    if (resume_ || access.isStore) return;
    ++use.loads;
    if (use.changed && use.laterLoads++ == 0) use.load = run().recorder().stack().stamp();
  }

  std::map<const image::StaticVariable*, Use> uses;

 private:
  /// While a handler runs: where it will return to.
  std::optional<GuestAddress> resume_;
};

}  // namespace

// The builds differ as if by a race, but no timing could bring the candidate to see the change.
void findStaleVariables(const Comparison& comparison, Pass& pass) {
  if (!pass.firstInterrupt || !pass.divergence.any() || pass.report.count(Severity::Error) != 0) return;
  SharingProbe ours(pass.firstInterrupt->reference.retired), theirs(pass.firstInterrupt->candidate.retired);
  comparison.run({.probes = {{{&ours}, {&theirs}}}, .packets = {{ours.end(), theirs.end()}}});
  for (const auto& [variable, use] : ours.uses) {
    const auto isStale = [&](const auto& other) {
      return other.first->name == variable->name && other.second.changed && other.second.loads <= 1 &&
             other.second.laterLoads == 0;
    };
    if (use.loads < kLeastPolls || use.laterLoads == 0 || std::ranges::none_of(theirs.uses, isStale)) continue;
    pass.report.findings.push_back({
        .kind = FindingKind::Diverged,
        .severity = Severity::Error,
        .subject = variable->name,
        .message = fmt::format("an interrupt changes {}, but the candidate does not read it again", variable->name),
        .help = kSharedHelp,
        .reference = plainSite(*comparison.reference, use.load.pc, use.load.callers),
    });
  }
}

}  // namespace stickler::check
