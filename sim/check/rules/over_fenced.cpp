#include <fmt/core.h>

#include <algorithm>

#include "check/pass/locator.h"
#include "check/rules/second_look.h"

namespace stickler::check {
namespace {

/// Packets that are looked at on each side of a counter read or marker.
constexpr uint64_t kReach = 48;
/// The size of a frame that no call frame information describes.
constexpr uint64_t kUnknownFrame = 256;

struct SampledPacket {
  GuestAddress pc{};
  Cycles end{};
  bool transfers = false, calls = false;
  /// Those to plain memory outside the function's own frame.
  std::vector<machine::Access> accesses;
};

class StepProbe final : public Sampler {
 public:
  StepProbe() : Sampler(machine::kAllAccesses | machine::kAfterPacket) {}

  void onAccess(machine::Access& access) override {
    if (!sampling() || access.atomic || !run().simulator.machine().isPlain({access.address, access.size})) return;
    const CallStack& stack = run().recorder().stack();
    const uint64_t frameBytes =
        stack.frame() >= stack.stackPointer() ? stack.frame() - stack.stackPointer() : kUnknownFrame;
    if (access.address - stack.stackPointer() >= frameBytes) steps[run().state().retired].accesses.push_back(access);
  }

  void afterPacket(const ir::Packet& packet) override {
    if (!sampling()) return;
    SampledPacket& step = steps[run().state().retired - 1];
    step.pc = packet.pc;
    step.end = run().state().cycles;
    step.transfers = !packet.exits.empty();
    step.calls =
        std::ranges::any_of(packet.exits, [](const ir::Exit& exit) { return exit.kind == ir::ExitKind::Call; });
  }

  /// By the count of packets before each.
  std::map<uint64_t, SampledPacket> steps;
};

using SampledPackets = std::map<uint64_t, SampledPacket>;

/// The store that `load` reads back, if nothing but the fence lies between that could have made a compiler forget it.
std::optional<SampledPackets::const_iterator> findStore(const Build& build, const SampledPackets& steps,
                                                        SampledPackets::const_iterator reload,
                                                        const machine::Access& load, const Effect& fence) {
  const image::Symbol* function = build.program->symbolAt(reload->second.pc);
  const image::Symbol* fenceFunction = build.program->symbolAt(fence.pc);
  unsigned calls = 0;
  for (auto step = reload; step != steps.begin();) {
    --step;
    const image::Symbol* here = build.program->symbolAt(step->second.pc);
    calls += step->second.calls ? 1 : 0;
    if (step->first + kReach < fence.retired || (here != function && here != fenceFunction) ||
        calls > (fenceFunction != function ? 1U : 0U))
      break;
    for (const machine::Access& access : step->second.accesses) {
      const bool isIt = access.address == load.address && access.size == load.size;
      if (isIt)
        return access.isStore && step->first < fence.retired && here == function ? std::optional(step) : std::nullopt;
      // Another store may alias, as far as a compiler knows; but keeping the counter's value is the fence's own doing.
      if (access.isStore && access.size == load.size && access.value != fence.value) return std::nullopt;
    }
  }
  return std::nullopt;
}

/// The load's own cycles, and those that the next packet waited for it.
uint64_t costOf(const SampledPackets& steps, SampledPackets::const_iterator reload) {
  const auto next = std::next(reload);
  const bool waits = next != steps.end() && !next->second.transfers && next->second.end > reload->second.end;
  const uint64_t waited = waits ? next->second.end - reload->second.end - 1 : 0;
  return std::max<uint64_t>(1, reload->second.end - std::prev(reload)->second.end + waited);
}

}  // namespace

void findOverFenced(const Comparison& comparison, Pass& pass) {
  StepProbe probe;
  uint64_t referenceEnd = 0;
  for (const Pair& fence : pass.fences) {
    if (!isCheapToReach(fence, pass.report)) break;
    probe.sample(fence.candidate.retired - std::min(fence.candidate.retired, kReach), fence.candidate.retired + kReach);
    referenceEnd = fence.reference.retired + 1;
  }
  if (referenceEnd == 0) return;
  comparison.run({.probes = {{{}, {&probe}}}, .packets = {{referenceEnd, probe.end()}}});

  const SampledPackets& steps = probe.steps;
  std::set<GuestAddress> reported;
  for (const auto& [ignored, fence] : pass.fences) {
    for (auto step = steps.upper_bound(fence.retired); step != steps.end() && step->first < fence.retired + kReach;
         ++step) {
      for (const machine::Access& load : step->second.accesses) {
        const auto store = load.isStore ? std::nullopt : findStore(comparison.candidate, steps, step, load, fence);
        if (!store || !reported.insert(step->second.pc).second) continue;
        const auto place = comparison.candidate.variables.staticAt(load.address);
        const std::string name =
            place ? place->variable->name + place->variable->layout->pathTo({place->offset, load.size}) : "a value";
        const uint64_t cycles = costOf(steps, step);
        pass.report.findings.push_back({
            .kind = FindingKind::OverFenced,
            .severity = Severity::Note,
            .subject = nameOf(fence, pass.subjects),
            .message = fmt::format("{} is loaded again because of the {}, which costs {} cycle{}", name,
                                   phraseOf(fence, pass.subjects), cycles, cycles == 1 ? "" : "s"),
            .help = "drop the \"memory\" clobber, or declare the intrinsic `inaccessiblememonly`",
            .candidate = plainSite(comparison.candidate, step->second.pc),
            .remarks = {{"it was stored here", plainSite(comparison.candidate, (*store)->second.pc)}},
            .cyclesLost = cycles,
        });
      }
    }
  }
}

}  // namespace stickler::check
