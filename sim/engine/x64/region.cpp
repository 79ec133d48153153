#include "engine/x64/region.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "engine/x64/runtime.h"

namespace stickler::engine::x64 {
namespace {

// A block joins the region if it ran once for so many runs of the root.
constexpr uint64_t kRootRunsPerMember = 200;
constexpr uint64_t kLongLoopTrips = 32;
constexpr uint8_t kMaxCopies = 6;

bool isCall(const Block& block, timing::ExitIndex index) {
  return block.exit(index) != nullptr && block.exit(index)->kind == ir::ExitKind::Call;
}

bool reachesEnd(const Block& block) { return block.compilablePackets == block.packets.size(); }

void resolveEdges(Context& context, Block& block) {
  if (!reachesEnd(block)) return;
  for (timing::ExitIndex index = 0; index < block.edges.size(); ++index) {
    context.blocks.edge(block, index);
    // What follows an unconditional exit may not be code.
    if (block.exit(index) != nullptr && !block.exit(index)->conditional()) break;
  }
}

/// The block that runs next in the same function, if the profile tells.
Block* follower(Context& context, const Block& block, timing::ExitIndex index) {
  const Edge& edge = block.edges[index];
  const ir::Exit* exit = block.exit(index);
  if (!reachesEnd(block) || !edge.resolved) return nullptr;
  if (isCall(block, index)) return context.blocks.find(block.last().next());
  if (exit == nullptr || !exit->indirect()) return edge.target;
  const bool oneTarget = exit->kind != ir::ExitKind::Return && edge.count > edge.targetChanges * 16;
  return oneTarget ? context.blocks.find(edge.lastTarget) : nullptr;
}

/// A hot edge, as blocks.
struct Link {
  Block* from;
  Block* to;
  uint64_t count;
};

std::vector<Block*> gather(Context& context, Block& root) {
  const uint64_t enough = std::max<uint64_t>(root.runs() / kRootRunsPerMember, 1);
  const auto colder = [](const Link& a, const Link& b) { return a.count < b.count; };
  std::priority_queue<Link, std::vector<Link>, decltype(colder)> frontier;
  frontier.push({nullptr, &root, 0});
  std::vector<Block*> members;
  size_t packets = 0;
  while (!frontier.empty()) {
    Block* block = frontier.top().to;
    frontier.pop();
    if (packets + block->packets.size() > kMaxRegionPackets || std::ranges::count(members, block) != 0) continue;
    members.push_back(block);
    packets += block->packets.size();
    resolveEdges(context, *block);
    for (timing::ExitIndex index = 0; index < block->edges.size(); ++index) {
      Block* next = follower(context, *block, index);
      if (next == nullptr || next->headsLongLoop || next->timesOptimised >= kMaxCopies) continue;
      if (block->edges[index].count >= enough) frontier.push({block, next, block->edges[index].count});
    }
  }
  return members;
}

/// Orders blocks along their likeliest edges. A join waits for its other hot predecessors, so that what they all know
/// is still known there.
class Layout {
 public:
  Layout(Context& context, const std::vector<Block*>& members) : unplaced_(members) {
    for (Block* block : members) {
      for (timing::ExitIndex index = 0; index < block->edges.size(); ++index) {
        Block* next = follower(context, *block, index);
        if (std::ranges::count(members, next) != 0) links_.push_back({block, next, block->edges[index].count});
      }
    }
    std::ranges::stable_sort(links_, std::greater{}, &Link::count);
  }

  std::vector<Block*> order() {
    std::vector<Block*> placed;
    for (Block* next = unplaced_.front(); next != nullptr; next = choose(next)) {
      placed.push_back(next);
      std::erase(unplaced_, next);
      std::erase_if(links_, [next](const Link& link) { return link.to == next; });
    }
    return placed;
  }

 private:
  bool isPlaced(const Block* block) const { return std::ranges::find(unplaced_, block) == unplaced_.end(); }

  bool waits(const Link& link) const {
    return std::ranges::any_of(links_, [&](const Link& other) {
      const bool closesLoop = other.to->start() <= other.from->last().pc;
      return other.to == link.to && !closesLoop && other.count * 4 >= link.count && !isPlaced(other.from);
    });
  }

  Block* choose(const Block* previous) const {
    const Link* hottest = nullptr;
    const Link* ready = nullptr;
    for (const Link& link : links_) {
      if (!isPlaced(link.from)) continue;
      if (hottest == nullptr) hottest = &link;
      if (link.count * 8 < hottest->count) break;
      if (waits(link)) continue;
      if (link.from == previous) return link.to;
      if (ready == nullptr) ready = &link;
    }
    return ready != nullptr ? ready->to : hottest != nullptr ? hottest->to : nullptr;
  }

  std::vector<Block*> unplaced_;
  /// Those that lead to unplaced blocks, hottest first.
  std::vector<Link> links_;
};

Region::Node nodeFor(Block& block) {
  return {
      .block = &block, .weight = block.runs(), .successors = decltype(Region::Node::successors)(block.edges.size())};
}

/// Fills in the edges between nodes, and gives how often control leaves other than by a call.
uint64_t connect(Context& context, Region& region) {
  std::unordered_map<const Block*, size_t> indices;
  for (const Region::Node& node : region.nodes) indices.emplace(node.block, indices.size());
  uint64_t departures = 0;
  for (size_t from = 0; from < region.nodes.size(); ++from) {
    const Block& block = *region.nodes[from].block;
    for (timing::ExitIndex index = 0; index < block.edges.size(); ++index) {
      const Edge& edge = block.edges[index];
      const auto found = indices.find(follower(context, block, index));
      departures += found == indices.end() ? edge.count : 0;
      region.crossings += found == indices.end() || isCall(block, index) ? edge.count : 0;
      if (found == indices.end()) continue;

      Region::Node& to = region.nodes[found->second];
      region.nodes[from].successors[index] = found->second;
      to.followsCheckpoint |= edge.checkpoint || isCall(block, index);
      to.isRevisited |= found->second <= from;
      if (found->second <= from && edge.count * 8 >= to.weight) to.loopEnd = from;
    }
  }
  return departures;
}

}  // namespace

Region profiledRegion(Context& context, Block& block) {
  resolveEdges(context, block);
  Region region{.tier = Tier::Profiled, .nodes = {nodeFor(block)}};
  region.nodes.front().isEntry = true;
  return region;
}

Region optimisedRegion(Context& context, Block& root) {
  Region region{.tier = Tier::Optimised};
  for (Block* block : Layout(context, gather(context, root)).order()) region.nodes.push_back(nodeFor(*block));
  const uint64_t departures = connect(context, region);
  for (Region::Node& node : region.nodes) {
    node.isEntry = node.block == &root || (node.loopEnd && node.block->compilablePackets != 0);
    node.block->headsLongLoop = node.isEntry && node.loopEnd && node.weight > departures * kLongLoopTrips;
    ++node.block->timesOptimised;
  }
  return region;
}

}  // namespace stickler::engine::x64
