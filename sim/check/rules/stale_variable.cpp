#include <fmt/core.h>

#include <algorithm>

#include "check/rules/rules.h"
#include "check/rules/second_look.h"

namespace stickler::check {
namespace {

/// Packets that are looked at on each side of an interrupt.
constexpr uint64_t kSampledPackets = 50'000;
constexpr uint64_t kLeastPolls = 8, kMostVariables = 4;

/// How a plain variable, or a member of one, is read outside interrupt handlers.
struct VariableUse {
  /// By a handler.
  bool changed = false;
  uint64_t loads = 0;
  std::set<GuestAddress> pcs;
  /// Whether one comes before the change, and the first after it.
  bool earlier = false;
  std::optional<Effect> later;
  /// What it held before the change, as far as other code knows.
  std::optional<machine::Access> known;
};

class SharingProbe final : public Sampler {
 public:
  explicit SharingProbe(uint64_t retired) : Sampler(machine::kBeforePacket | machine::kAllAccesses) {
    sample(retired - std::min(retired, kSampledPackets), retired + kSampledPackets);
  }

  void onEffect(const Effect& effect) override {
    if (sampling() && effect.kind == Effect::Kind::Interrupt && !resume_) resume_ = place();
  }

  void beforePacket(const ir::Packet& /*packet*/) override {
    if (resume_ == place()) resume_.reset();
  }

  void onAccess(machine::Access& access) override {
    const auto within = sampling() ? run().build.variables.staticAt(access.address) : std::nullopt;
    if (!within || within->variable->layout->isVolatile) return;
    VariableUse& use = uses[within->variable->name + within->variable->layout->pathTo({within->offset, access.size})];
    if (!use.known) {
      use.known = access;
      use.known->value = run().build.initialValue(access.address, access.size);
    }
    if (!resume_ && !use.changed) use.known = access;
    use.changed |= resume_ && access.isStore;
    if (resume_ || access.isStore) return;
    ++use.loads;
    use.pcs.insert(run().state().pc);
    if (!use.changed) use.earlier = true;
    if (use.changed && !use.later) use.later = run().recorder().stack().stamp();
  }

  /// By name.
  std::map<std::string, VariableUse> uses;

 private:
  using Place = std::pair<GuestAddress, GuestAddress>;
  Place place() const { return {run().state().pc, run().recorder().stack().stackPointer()}; }

  /// While a handler runs: where it will return to.
  std::optional<Place> resume_;
};

/// Makes the reference go on seeing the value that it saw before the change.
class Freezer final : public Probe {
 public:
  Freezer(std::set<GuestAddress> pcs, const machine::Access& load) : pcs_(std::move(pcs)), load_(load) {}

  uint8_t interestIn(const ir::Packet& packet) override { return pcs_.contains(packet.pc) ? machine::kAllAccesses : 0; }

  void onAccess(machine::Access& access) override {
    if (!access.isStore && access.address == load_.address && pcs_.contains(run().state().pc))
      access.value = load_.value;
  }

 private:
  const std::set<GuestAddress> pcs_;
  const machine::Access load_;
};

/// One load is the hoisted one. A second does not count if it belongs to another line, such as one after the loop.
bool readsAgain(const Comparison& comparison, const VariableUse& ours, const VariableUse& theirs) {
  if (theirs.loads <= 1 && !theirs.later) return false;
  if (theirs.loads != 2 || !theirs.later || !theirs.earlier) return true;
  const Line second = comparison.candidate.lineAt(theirs.later->pc);
  return second.second == 0 || second == comparison.reference->lineAt(ours.later->pc);
}

/// The first difference that goes away if the reference does not see the change either. Those of other errors stay.
std::optional<uint64_t> findExplained(const Comparison& comparison, const Pass& pass, Freezer freezer) {
  const std::set<uint64_t>& differences = pass.divergence.effects;
  const uint64_t last = hasErrorButValues(pass.report) ? *differences.rbegin() : *differences.begin();
  const Pass frozen = comparison.run({.probes = {{{&freezer}, {}}}, .effects = last + kLeastPolls});
  const auto [gone, other] = std::ranges::mismatch(differences, frozen.divergence.effects);
  // One that crashes or hangs for it has not got past anything.
  if (!frozen.report.reason.empty() || gone == differences.end() || *gone > last) return std::nullopt;
  return other == frozen.divergence.effects.end() || *other > *gone ? std::optional(*gone) : std::nullopt;
}

}  // namespace

// The builds differ as if by a race, but no timing could bring the candidate to see the change.
void findStaleVariables(const Comparison& comparison, Pass& pass) {
  if (!pass.firstInterrupt || pass.divergence.effects.empty()) return;
  SharingProbe ours(pass.firstInterrupt->reference.retired), theirs(pass.firstInterrupt->candidate.retired);
  comparison.run({.probes = {{{&ours}, {&theirs}}}, .packets = {{ours.end(), theirs.end()}}});
  uint64_t suspects = 0;
  for (const auto& [name, use] : ours.uses) {
    const VariableUse& other = theirs.uses[name];
    if (!use.later || !other.changed) continue;
    const bool isPolled = use.loads >= kLeastPolls && use.earlier && !readsAgain(comparison, use, other);
    if (!isPolled && (other.loads > use.loads || pass.report.count(Severity::Error) == 0)) continue;
    if (++suspects > kMostVariables) return;
    const std::optional<uint64_t> explained = findExplained(comparison, pass, {use.pcs, *use.known});
    if (!explained) continue;
    for (Finding& finding : pass.report.findings) {
      if (finding.kind != FindingKind::Value || finding.position != *explained) continue;
      finding.blame = Blame::Source;
      finding.blameReason = unprotected(name);
    }
    if (!isPolled) continue;
    pass.report.findings.push_back({
        .kind = FindingKind::Diverged,
        .severity = Severity::Error,
        .subject = name,
        .message = fmt::format("an interrupt changes {}, but the candidate does not read it again", name),
        .help = kSharedHelp,
        .reference = plainSite(*comparison.reference, use.later->pc, use.later->callers),
        .blame = Blame::Source,
        .blameReason = unprotected(name),
    });
  }
}

}  // namespace stickler::check
