#include <fmt/core.h>

#include <algorithm>

#include "check/pass/locator.h"
#include "check/rules/second_look.h"
#include "check/rules/source_orders.h"

// Two fences between the same two effects may become one, but not if a plain access lies between them:
//   fence();  data = 1;  fence();
// Nor may an access cross one. So both builds run the first few gaps with fences again, with plain accesses in view.
namespace stickler::check {
namespace {

/// Of the reference's, in all gaps together.
constexpr uint64_t kMostGapPackets = 2'000'000;
/// Of one in which both builds have the same fences.
constexpr uint64_t kLongestUndoubtedGap = 10'000;
constexpr size_t kMostGapFences = 1024;

/// A plain access as both builds know it: by variable and offset, or on the heap by line.
struct SharedAccess {
  std::string variable;
  uint64_t offset = 0;
  Line line;
  bool isStore = false;
  uint64_t value = 0;

  auto operator<=>(const SharedAccess&) const = default;
};

/// What one build does in a gap.
struct GapLog {
  std::vector<Fences> fences;
  /// For each time that it is made, how many of the fences came before.
  std::map<SharedAccess, std::vector<size_t>> accesses;
};

class GapProbe final : public Sampler {
 public:
  GapProbe(const std::vector<FenceGap>& gaps, Role role) : Sampler(machine::kBeforePacket | machine::kAllAccesses) {
    for (const FenceGap& gap : gaps) {
      const FenceGap::Side& side = sides_.emplace_back(gap.sides[raw(role)]);
      logs_.push_back({{side.opening}});
      sample(side.start, side.end);
    }
  }

  void beforePacket(const ir::Packet& packet) override {
    if (GapLog* log = running(); log != nullptr && run().recorder().isFence(packet))
      log->fences.push_back(Fences::of(orderingsOf(packet.synchronisation), packet.pc));
  }

  void onAccess(machine::Access& access) override {
    GapLog* log = running();
    const Build& build = run().build;
    const GuestAddress pc = run().state().pc;
    if (log == nullptr || access.device != nullptr || !build.isUsers(pc) ||
        !run().simulator.machine().memory.allows({access.address, access.size}, machine::kWritable) ||
        run().recorder().stack().holds(access.address))
      return;
    SharedAccess shared{.isStore = access.isStore, .value = access.value};
    if (const auto place = build.variables.staticAt(access.address)) {
      std::tie(shared.variable, shared.offset) = std::pair(place->variable->name, place->offset);
    } else if (run().recorder().addresses().isOnHeap(access.address)) {
      shared.line = build.lineAt(pc);
    } else {
      return;
    }
    log->accesses[shared].push_back(log->fences.size());
  }

  GapLog take(size_t index) {
    logs_[index].fences.push_back(sides_[index].closing);
    return std::move(logs_[index]);
  }

 private:
  GapLog* running() {
    const uint64_t now = run().state().retired;
    while (next_ < sides_.size() && now >= sides_[next_].end) ++next_;
    return next_ < sides_.size() && now > sides_[next_].start ? &logs_[next_] : nullptr;
  }

  std::vector<FenceGap::Side> sides_;
  std::vector<GapLog> logs_;
  size_t next_ = 0;
};

/// Where an access lies among the fences of each build.
struct FencedPlace {
  size_t ours = 0, theirs = 0;
  /// A mask of ir::Synchronisation::Accesses.
  unsigned kinds = 0;

  auto operator<=>(const FencedPlace&) const = default;
};

/// Those of the accesses that both builds make, and of the gap's two ends, each with a phrase.
std::map<FencedPlace, std::string> matchAccesses(const GapLog& ours, const GapLog& theirs, bool withHeap) {
  std::map<FencedPlace, std::string> places{
      {{0, 0, ir::Synchronisation::kEverything}, "earlier accesses"},
      {{ours.fences.size(), theirs.fences.size(), ir::Synchronisation::kEverything}, "later accesses"}};
  for (const auto& [access, mine] : ours.accesses) {
    const auto found = theirs.accesses.find(access);
    if (found == theirs.accesses.end() || (access.variable.empty() && !withHeap)) continue;
    const std::vector<size_t>& other = found->second;
    // If some of them were optimised away, nothing tells which.
    const bool areAllAlike = mine.front() == mine.back() && other.front() == other.back();
    if (mine.size() != other.size() && !areAllAlike) continue;
    const unsigned kind = access.isStore ? ir::Synchronisation::kWrites : ir::Synchronisation::kReads;
    for (size_t index = 0; index < std::min(mine.size(), other.size()); ++index) {
      places.try_emplace({mine[index], other[index], kind},
                         fmt::format("the {} {}", access.isStore ? "write to" : "read of",
                                     access.variable.empty() ? "the heap" : access.variable));
    }
  }
  return places;
}

/// The first of the fences in [first, end) that has one of these orderings, or null.
const Fences* findOrdering(const GapLog& log, size_t first, size_t end, Orderings orderings) {
  for (size_t index = first; index < end; ++index) {
    if ((log.fences[index].orderings & orderings) != 0) return &log.fences[index];
  }
  return nullptr;
}

struct LostOrder {
  Fences fence;
  Orderings orderings = 0;
  std::string earlier, later;
};

/// The nearest two accesses that only the reference orders.
std::optional<LostOrder> findLostOrder(const GapLog& ours, const GapLog& theirs, bool hasOtherFences) {
  // A block that has not escaped may cross a fence.
  const std::map<FencedPlace, std::string> places = matchAccesses(ours, theirs, hasOtherFences);
  std::optional<LostOrder> nearest;
  size_t distance = SIZE_MAX;
  for (auto earlier = places.begin(); earlier != places.end(); ++earlier) {
    for (auto later = std::next(earlier); later != places.end(); ++later) {
      const FencedPlace &a = earlier->first, &b = later->first;
      if (b.ours - a.ours >= distance) break;
      for (Orderings left = orderingsOf(a.kinds, b.kinds); left != 0; left &= left - 1) {
        const Orderings one = left & -left;
        const Fences* fence = findOrdering(ours, a.ours, b.ours, one);
        if (fence == nullptr || findOrdering(theirs, a.theirs, b.theirs, one) != nullptr) continue;
        nearest = {*fence, one, earlier->second, later->second};
        distance = b.ours - a.ours;
      }
    }
  }
  return nearest;
}

Finding describeLostOrder(const Build& reference, const FenceGap& gap, const LostOrder& lost) {
  // With the fences intact it may be an asm statement that never promised to hold plain accesses.
  return {.kind = FindingKind::Weakened,
          .severity = gap.hasOtherFences ? Severity::Error : Severity::Warning,
          .subject = "fence",
          .message = fmt::format("nothing orders {} before {} any more, as `{}` did", lost.earlier, lost.later,
                                 spell(lost.fence.orderings)),
          .help = gap.hasOtherFences
                      ? ""
                      : "an access has crossed the fence; in an asm statement, that needs a \"memory\" clobber",
          .reference = plainSite(reference, lost.fence.firstPc),
          .position = gap.position};
}

}  // namespace

void findUnorderedAccesses(const Comparison& comparison, Pass& pass) {
  std::set<std::string> unchecked;
  const auto passOver = [&](const FenceGap& gap) {
    if (gap.hasOtherFences) unchecked.emplace("fences that may have been merged, in a long stretch with no effect");
  };
  std::vector<FenceGap> gaps;
  uint64_t packets = 0;
  for (const FenceGap& gap : pass.fenceGaps) {
    const FenceGap::Side& side = gap.sides[raw(Role::Reference)];
    const uint64_t most = gap.hasOtherFences ? kMostGapPackets - packets : kLongestUndoubtedGap;
    if (side.end - side.start > most) {
      passOver(gap);
    } else {
      packets += gap.hasOtherFences ? side.end - side.start : 0;
      gaps.push_back(gap);
    }
  }
  GapProbe ours(gaps, Role::Reference), theirs(gaps, Role::Candidate);
  if (!gaps.empty()) comparison.run({.probes = {{{&ours}, {&theirs}}}, .packets = {{ours.end(), theirs.end()}}});

  const SourceOrders orders = *comparison.sourceOrders();
  std::set<GuestAddress> reported;
  for (size_t index = 0; index < gaps.size(); ++index) {
    const GapLog mine = ours.take(index), other = theirs.take(index);
    if (std::max(mine.fences.size(), other.fences.size()) > kMostGapFences) {
      passOver(gaps[index]);
      continue;
    }
    const std::optional<LostOrder> lost = findLostOrder(mine, other, gaps[index].hasOtherFences);
    if (!lost || !reported.insert(lost->fence.firstPc).second) continue;
    if (std::optional<std::string> doubt = orders.doubtAbout(lost->orderings, lost->fence.firstPc)) {
      unchecked.insert(std::move(*doubt));
      continue;
    }
    pass.report.findings.push_back(describeLostOrder(orders.reference, gaps[index], *lost));
  }
  for (const std::string& line : unchecked) {
    if (std::ranges::count(pass.report.unchecked, line) == 0) pass.report.unchecked.push_back(line);
  }
}

}  // namespace stickler::check
