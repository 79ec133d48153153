#include "check/strict/heap_blocks.h"

#include <algorithm>

namespace stickler::check {
namespace {

struct Allocator {
  std::string_view name;
  /// A bit for each argument that is a factor of the size.
  unsigned factors = 0;
  bool freesFirst = false;
};

constexpr Allocator kAllocators[] = {{"malloc", 1},       {"calloc", 3},           {"realloc", 2, true},
                                     {"free", 0, true},   {"aligned_alloc", 2},    {"memalign", 2},
                                     {"pvPortMalloc", 1}, {"vPortFree", 0, true},  {"__libc_malloc", 1},
                                     {"cfree", 0, true},  {"__libc_free", 0, true}};

const Allocator* allocatorAt(GuestAddress pc, const Routine* routine) {
  if (routine == nullptr || routine->entry() != pc) return nullptr;
  const Allocator* found = std::ranges::find(kAllocators, routine->symbol->name, &Allocator::name);
  return found != std::end(kAllocators) ? found : nullptr;
}

}  // namespace

bool HeapBlocks::hears(const ir::Packet& packet, const Routine* routine) const {
  if (calls_ > mostCalls_) return false;
  if (allocatorAt(packet.pc, routine) != nullptr) return true;
  const auto call = context_.calls.find(packet.pc);
  if (call == context_.calls.end() || !call->second.target) return false;
  const Allocator* called = allocatorAt(*call->second.target, context_.routines.at(*call->second.target));
  return called != nullptr && called->factors != 0;
}

bool HeapBlocks::before(const ir::Packet& packet, const Routine* routine) {
  if (calls_ > mostCalls_) return false;
  recent_ = {};
  const auto argument = [&](size_t index) { return context_.addressIn(context_.convention.arguments[index]->slot); };
  if (const Allocator* allocator = allocatorAt(packet.pc, routine)) {
    if (allocator->freesFirst) blocks_.erase(argument(0));
    uint64_t size = 1;
    for (size_t index = 0; allocator->factors >> index != 0; ++index) {
      if ((allocator->factors >> index & 1) != 0) size *= raw(argument(index));
    }
    if (allocator->factors != 0)
      requests_[{context_.returnAddress(), context_.stackPointer()}] = {size, ++allocations_};
    if (++calls_ > mostCalls_) blocks_.clear();
  } else if (const auto request = requests_.extract({packet.pc, context_.stackPointer()})) {
    if (raw(argument(0)) == 0 || request.mapped().size == 0) return true;
    forget({argument(0), request.mapped().size});
    blocks_[argument(0)] = request.mapped();
  }
  return true;
}

void HeapBlocks::forget(AddressRange range) {
  if (const std::optional<AddressRange> holder = blockAt(range.base)) blocks_.erase(holder->base);
  blocks_.erase(blocks_.lower_bound(range.base), blocks_.lower_bound(std::max(range.base, range.end())));
}

std::optional<AddressRange> HeapBlocks::blockAt(GuestAddress address) const {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return std::nullopt;
  const AddressRange block{std::prev(after)->first, std::prev(after)->second.size};
  return block.contains(address) ? std::optional(block) : std::nullopt;
}

HeapPlace HeapBlocks::placeOf(GuestAddress address) {
  if (!recent_.contains(address)) {
    const std::optional<AddressRange> block = blockAt(address);
    if (!block) return {};
    std::tie(recent_, recentNumber_) = std::pair(*block, blocks_.at(block->base).number);
    persevere();
  }
  return {recentNumber_, allocations_, static_cast<uint32_t>(address - recent_.base)};
}

GuestAddress HeapBlocks::endBelow(GuestAddress address) const {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin() || blockAt(address)) return {};
  return std::prev(after)->first + std::prev(after)->second.size;
}

void HeapBlocks::persevere() { mostCalls_ = 200'000; }

}  // namespace stickler::check
