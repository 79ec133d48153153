#include "engine/passes/layout.h"

#include <algorithm>

namespace stickler::engine {
namespace {

using Node = Region::Node;

/// A join waits for an edge at most this much colder, and an edge at most that much colder may go before the hottest.
constexpr uint64_t kWaitRatio = 4, kPassRatio = 8;

class BlockOrder {
 public:
  explicit BlockOrder(const std::vector<Node>& nodes) : places_(nodes.size()) {
    for (size_t from = 0; from < nodes.size(); ++from) {
      const Block& block = *nodes[from].block;
      for (timing::ExitIndex index = 0; index < block.edges.size(); ++index) {
        const Region::Edge& edge = nodes[from].edges[index];
        if (!edge.successor) continue;
        const bool jumps = block.exit(index) != nullptr && block.exit(index)->kind != ir::ExitKind::Call &&
                           block.exit(index)->kind != ir::ExitKind::Return;
        links_.push_back(
            {from, *edge.successor, edge.count, jumps && nodes[*edge.successor].block->start() <= block.last().pc});
      }
    }
    std::ranges::stable_sort(links_, std::greater{}, &Link::count);
  }

  /// Each node's place.
  std::vector<std::optional<size_t>> order() && {
    size_t placed = 0;
    for (std::optional<size_t> next = 0; next; next = choose(*next)) {
      places_[*next] = placed++;
      std::erase_if(links_, [&](const Link& link) { return link.to == next; });
    }
    return std::move(places_);
  }

 private:
  struct Link {
    size_t from, to;
    uint64_t count;
    bool closesLoop;
  };

  bool waits(const Link& link) const {
    return std::ranges::any_of(links_, [&](const Link& other) {
      return other.to == link.to && !other.closesLoop && other.count * kWaitRatio >= link.count && !places_[other.from];
    });
  }

  std::optional<size_t> choose(size_t previous) const {
    const Link* hottest = nullptr;
    const Link* ready = nullptr;
    for (const Link& link : links_) {
      if (!places_[link.from]) continue;
      if (hottest == nullptr) hottest = &link;
      if (link.count * kPassRatio < hottest->count) break;
      if (waits(link)) continue;
      if (link.from == previous) return link.to;
      if (ready == nullptr) ready = &link;
    }
    if (hottest == nullptr) return std::nullopt;
    return (ready != nullptr ? ready : hottest)->to;
  }

  std::vector<std::optional<size_t>> places_;
  /// Those that lead to unplaced nodes, hottest first.
  std::vector<Link> links_;
};

}  // namespace

std::vector<Node> layOut(std::vector<Node> nodes) {
  const std::vector<std::optional<size_t>> places = BlockOrder(nodes).order();
  std::vector<Node> ordered(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (Region::Edge& edge : nodes[index].edges) {
      if (edge.successor) edge.successor = places[*edge.successor];
    }
    ordered[*places[index]] = std::move(nodes[index]);
  }
  return ordered;
}

}  // namespace stickler::engine
