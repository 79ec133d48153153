#include <fmt/core.h>

#include <algorithm>

#include "check/pass/locator.h"
#include "check/rules/second_look.h"

namespace stickler::check {
namespace {

/// Written code is interpreted while it is watched, so only so many of its packets are.
constexpr uint64_t kMostWrittenPackets = 200'000;

/// Finds the first packet that runs between a store to its bytes and the next `fence.i`.
class FetchProbe final : public Probe {
 public:
  explicit FetchProbe(const std::vector<AddressRange>& code) : code_(code) {}

  void attach(LiveRun& run) override {
    Probe::attach(run);
    for (const AddressRange& range : code_) run.simulator.machine().watch(range);
  }

  uint8_t interestIn(const ir::Packet& packet) override {
    const auto holds = [&](const AddressRange& range) { return range.overlaps({packet.pc, packet.size}); };
    return packets_ < kMostWrittenPackets && std::ranges::any_of(code_, holds) ? machine::kBeforePacket : 0;
  }

  void onAccess(machine::Access& access) override {
    if (!access.isStore || access.device != nullptr || store) return;
    forgetFenced();
    // Start-up code copies functions to RAM before anything has been fetched from there.
    const bool isOwnCode = run().build.program->holdsCode(access.address) &&
                           access.value == run().build.initialValue(access.address, access.size);
    for (uint8_t byte = 0; byte < access.size && !isOwnCode; ++byte)
      unfenced_[access.address + byte] = run().recorder().stack().stamp();
  }

  void beforePacket(const ir::Packet& packet) override {
    if (interestIn(packet) == 0) return;
    forgetFenced();
    if (const auto byte = unfenced_.lower_bound(packet.pc); byte != unfenced_.end() && byte->first < packet.next()) {
      store = byte->second;
      address = packet.pc;
      packets_ = kMostWrittenPackets - 1;
    }
    if (++packets_ == kMostWrittenPackets) run().simulator.machine().invalidateCode();
  }

  bool isCutShort() const { return packets_ == kMostWrittenPackets && !store; }

  std::optional<Effect> store;
  GuestAddress address{};

 private:
  void forgetFenced() {
    if (std::exchange(refetches_, run().simulator.machine().refetches) != refetches_) unfenced_.clear();
  }

  const std::vector<AddressRange>& code_;
  std::map<GuestAddress, Effect> unfenced_;
  uint64_t refetches_ = 0, packets_ = 0;
};

}  // namespace

// The simulator fetches what was stored. A core with an instruction cache or a prefetcher need not.
void findUnfencedCode(const Comparison& comparison, Pass& pass) {
  const auto& [ourCode, theirCode] = pass.writtenCode;
  // A candidate that has gone astray may have jumped into its data, and a lost `fence.i` is reported where it was.
  if (theirCode.empty() || pass.report.coverage.stopped == "finding" ||
      std::ranges::count(pass.report.findings, kInstructionFence, &Finding::subject) != 0)
    return;
  FetchProbe ours(ourCode), theirs(theirCode);
  comparison.run(
      {.probes = {{{&ours}, {&theirs}}},
       .packets = {{pass.report.referenceCounters.instructions, pass.report.candidateCounters.instructions}}});
  if (theirs.isCutShort()) {
    pass.report.unchecked.push_back(
        fmt::format("code that the program writes, after the first {} instructions of it", kMostWrittenPackets));
  }
  if (!theirs.store) return;
  const bool isHexagon = comparison.candidate.program->architecture == image::Architecture::Hexagon;
  const char* fence = isHexagon ? "`icinva`" : "`fence.i`";
  Finding finding{.kind = FindingKind::Weakened,
                  .severity = Severity::Error,
                  .subject = "written code",
                  .message = fmt::format("the code that is stored here runs at {:#x} with no {} in between",
                                         raw(theirs.address), fence),
                  .help = fmt::format("call `__builtin___clear_cache`, or put {} in an asm statement with a \"memory\" "
                                      "clobber, between the stores and the jump",
                                      fence),
                  .candidate = plainSite(comparison.candidate, theirs.store->pc, theirs.store->callers)};
  if (ours.store) {
    finding.reference = plainSite(*comparison.reference, ours.store->pc, ours.store->callers);
    finding.blame = Blame::Source;
    finding.blameReason = "the unoptimised build has none either";
  }
  pass.report.findings.push_back(std::move(finding));
}

}  // namespace stickler::check
