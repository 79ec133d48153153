#include "check/record/transfers.h"

#include <algorithm>
#include <set>

namespace stickler::check {
namespace {

constexpr size_t kMostHandovers = 64, kMostHandoversFromOneSite = 4, kMostTransfers = 8, kMostBuffers = 16;
constexpr size_t kMostReceptions = 32, kMostKeptBytes = 8U << 20;
/// How many effects may set one transfer up, and how many accesses to a buffer are heard after it.
constexpr unsigned kSetUpEffects = 10, kWatchedAccesses = 1024;
/// A register this near to the one with the address belongs to the same peripheral.
constexpr uint64_t kPeripheralBytes = 0x400;
/// A block on the heap has no known end, so addresses are looked for in only so much of it.
constexpr uint64_t kHeapDescriptorBytes = 64;

/// To the end of the innermost array that the offset lies in, if that is a member or a row; otherwise of the object.
uint64_t extentFrom(const image::Layout& layout, uint64_t offset) {
  if (layout.element && layout.element->element && layout.element->size != 0)
    return extentFrom(*layout.element, offset % layout.element->size);
  for (const image::Layout::Member& member : layout.members) {
    if (member.layout->element && offset - member.extent.offset < member.extent.size)
      return extentFrom(*member.layout, offset - member.extent.offset);
  }
  return layout.size - std::min(offset, layout.size);
}

/// It clears a register that has had bits set for this handover.
bool switchesOff(const Handover& handover, const Effect& write) {
  const auto setsBits = [&](const Kick& kick) {
    return kick.write[0].offset == write.offset && kick.write[0].value != 0;
  };
  return write.value == 0 && std::ranges::any_of(handover.transfers, [&](const std::vector<Kick>& transfer) {
           return std::ranges::any_of(transfer, setsBits);
         });
}

uint64_t mappedBytes(LiveRun& run, GuestAddress address, uint64_t size) {
  const machine::Memory& memory = run.simulator.machine().memory;
  if (memory.allows({address, size}, machine::kMapped)) return size;
  const uint64_t inPage = std::min(size, machine::Memory::kPageSize - raw(address) % machine::Memory::kPageSize);
  return memory.allows({address, inPage}, machine::kMapped) ? inPage : 0;
}

/// Nothing says which way a transfer goes. A buffer to be filled is cleared or marked; one to be sent holds data.
bool mayBeFilled(const Buffer& buffer) {
  const Snapshot& contents = buffer.contents[raw(Role::Reference)];
  if (buffer.storage != Buffer::Storage::Static || !contents.addresses().empty()) return true;
  std::set<std::array<uint8_t, sizeof(uint32_t)>> words{{}};
  for (size_t at = 0; at + sizeof(uint32_t) <= contents.bytes().size() && words.size() <= 2; at += sizeof(uint32_t))
    words.insert({contents.bytes()[at], contents.bytes()[at + 1], contents.bytes()[at + 2], contents.bytes()[at + 3]});
  return words.size() <= 2;
}

}  // namespace

void TransferLog::onEffect(const Effect& effect) {
  const bool isDevice = isAtDevice(run(), effect);
  deviceAccesses_ += isDevice ? 1 : 0;
  if (!effect.optional && !transfers_.handovers.empty()) followWaits(effect, isDevice);
  if (isDevice && effect.kind == Effect::Kind::Write) leader_ != nullptr ? follow(effect) : lead(effect);
}

// One read may be half of `control |= start`, but a second one is a poll for the end.
void TransferLog::followWaits(const Effect& effect, bool isDevice) {
  const bool isWrite = effect.kind == Effect::Kind::Write, polls = isDevice && !isWrite && justRead_;
  if (!isWrite) earlierWaitEnd_ = std::exchange(waitEnd_, deviceAccesses_);
  if (isWrite && isDevice && justRead_ == effect.offset) waitEnd_ = earlierWaitEnd_;
  justRead_ = isDevice && !isWrite ? std::optional(effect.offset) : std::nullopt;
  const auto isBeside = [&](const Effect& other) {
    return isDevice && (effect.offset ^ other.offset) < kPeripheralBytes;
  };
  for (auto [entry, end] = kicks_.equal_range(deviceAccesses_ - 1); entry != end && !isWrite; ++entry) {
    const auto [handover, transfer, number] = entry->second;
    Kick& kick = transfers_.handovers[handover].transfers[transfer][number];
    kick.isAwaited |= isBeside(kick.write[0]);
  }
  for (Watch& watch : watches_) {
    const bool isOwn = isBeside(transfers_.receptions[watch.reception].handover);
    if (isOwn || (!isDevice && !isWrite)) watch.ownWaitEnd = isOwn && !isWrite ? std::optional(waitEnd_) : std::nullopt;
  }
  for (auto& [address, channel] : channels_)
    channel.effectsLeft -= polls ? channel.effectsLeft : channel.effectsLeft != 0;
}

void TransferLog::lead(const Effect& write) {
  channels_.erase(write.offset);
  if (mayHandOver(write)) {
    channels_[write.offset] = {transfers_.handovers.size()};
    transfers_.handovers.push_back({{write}});
  }
  for (auto channel = channels_.begin(); channel != channels_.end();)
    channel = addKick(channel->second, write) ? std::next(channel) : channels_.erase(channel);
}

bool TransferLog::mayHandOver(const Effect& write) const {
  const auto isFromHere = [&](const Handover& handover) { return isSameSite(handover.write[0], write); };
  return write.size >= sizeof(uint32_t) && write.value >= kLeastLikelyAddress && !write.setsTime &&
         transfers_.handovers.size() < kMostHandovers && run().pointee(write.value) &&
         std::cmp_less(std::ranges::count_if(transfers_.handovers, isFromHere), kMostHandoversFromOneSite) &&
         bufferAt(GuestAddress{write.value});
}

/// False once the channel is of no more interest.
bool TransferLog::addKick(Channel& channel, const Effect& write) {
  Handover& handover = transfers_.handovers[channel.handover];
  const Effect& first = handover.write[0];
  if (write.subject != first.subject || switchesOff(handover, write)) return true;
  const auto isRepeated = [&](const Kick& kick) {
    const Effect& earlier = kick.write[0];
    return earlier.offset == write.offset && (earlier.value == write.value || isSameSite(earlier, write));
  };
  const bool isNewTransfer = channel.effectsLeft == 0 || std::ranges::any_of(handover.transfers.back(), isRepeated);
  if (isNewTransfer) {
    // A handler may have come in the middle of other code's stores to the buffer.
    const bool isNear = write.offset - first.offset + kPeripheralBytes < 2 * kPeripheralBytes;
    channel.effectsLeft = 0;
    if (!handover.transfers.empty() && (!isNear || write.inHandler)) return true;
    if (handover.transfers.size() == kMostTransfers) return false;
    channel.effectsLeft = kSetUpEffects;
  }
  Kick kick{{write}, reach(GuestAddress{first.value})};
  // The frame that held it may be gone.
  if (kick.buffers.empty() || bytesKept_ > kMostKeptBytes ||
      (!handover.transfers.empty() && kick.buffers.front().local != handover.transfers[0][0].buffers.front().local))
    return false;
  for (const Buffer& buffer : kick.buffers) {
    bytesKept_ += buffer.contents[0].bytes().size();
    pointees_[buffer.address[0]] = run().pointee(raw(buffer.address[0])).value_or(Pointee{});
  }
  if (isNewTransfer) handover.transfers.emplace_back();
  expectReplies(handover, kick);
  kicks_.emplace(deviceAccesses_,
                 Place{channel.handover, handover.transfers.size() - 1, handover.transfers.back().size()});
  handover.transfers.back().push_back(std::move(kick));
  return true;
}

std::vector<Buffer> TransferLog::reach(GuestAddress root) const {
  std::vector<Buffer> buffers;
  if (std::optional<Buffer> buffer = bufferAt(root)) buffers.push_back(std::move(*buffer));
  for (size_t parent = 0; parent < buffers.size(); ++parent) {
    const bool isOnHeap = buffers[parent].storage == Buffer::Storage::Heap;
    for (const auto& [offset, address] : std::map(buffers[parent].contents[0].addresses())) {
      const auto isKnown = [&, address = address](const Buffer& known) {
        const bool isBounded = known.storage != Buffer::Storage::Heap;
        return address - known.address[0] < (isBounded ? known.contents[0].bytes().size() : 1);
      };
      if (buffers.size() == kMostBuffers || (isOnHeap && offset >= kHeapDescriptorBytes)) break;
      std::optional<Buffer> child = std::ranges::any_of(buffers, isKnown) ? std::nullopt : bufferAt(address);
      if (!child) continue;
      child->parent = parent;
      child->offset = offset;
      buffers.push_back(std::move(*child));
    }
  }
  return buffers;
}

std::optional<Buffer> TransferLog::bufferAt(GuestAddress address) const {
  const CallStack& stack = run().recorder().stack();
  Buffer buffer{.name = nameAt(address), .address = {address}};
  uint64_t size = 0;
  if (const auto local = stack.localAt(address)) {
    buffer.storage = Buffer::Storage::Stack;
    buffer.local = local->variable;
    buffer.layout = local->variable->layout.get();
    buffer.start = address - local->range.base;
  } else if (const auto place = run().build.variables.staticAt(address); place && !stack.holds(address)) {
    buffer.layout = place->variable->layout.get();
    buffer.start = place->offset;
  } else if (!place && run().recorder().addresses().isOnHeap(address)) {
    buffer.storage = Buffer::Storage::Heap;
    buffer.name = "a buffer on the heap";
    size = kComparedBufferBytes;
  }
  if (buffer.layout != nullptr) size = extentFrom(*buffer.layout, buffer.start);
  size = mappedBytes(run(), address, std::min(size, kComparedBufferBytes));
  if (size == 0) return std::nullopt;
  if (const std::string before = nameAt(address - 1); before != buffer.name) buffer.endOf = before;
  buffer.contents[0] = {run(), {address, size}};
  return buffer;
}

void TransferLog::expectReplies(const Handover& handover, const Kick& kick) {
  for (const Buffer& buffer : kick.buffers) {
    const auto isWatched = [&](const Watch& watch) { return watch.range.base == buffer.address[0]; };
    if (transfers_.receptions.size() == kMostReceptions || std::ranges::any_of(watches_, isWatched) ||
        !mayBeFilled(buffer))
      continue;
    receptionsAt_[{deviceAccesses_, buffer.address[0]}] = transfers_.receptions.size();
    transfers_.receptions.push_back({buffer, handover.write[0]});
    watch(transfers_.receptions.size() - 1);
  }
}

void TransferLog::follow(const Effect& write) {
  for (auto [entry, end] = leader_->kicks_.equal_range(deviceAccesses_); entry != end; ++entry) {
    const auto [index, transfer, number] = entry->second;
    Handover& handover = transfers_.handovers[index];
    Kick& kick = handover.transfers[transfer][number];
    // After an error, the builds may be out of step.
    if (kick.write[0].offset != write.offset) continue;
    kick.write[1] = write;
    if (transfer + number == 0) handover.write[1] = write;
    for (Buffer& buffer : kick.buffers) {
      if (!buffer.parent) {
        locate(buffer, GuestAddress{handover.write[1].value});
      } else if (const auto& addresses = kick.buffers[*buffer.parent].contents[1].addresses();
                 addresses.contains(buffer.offset)) {
        locate(buffer, addresses.at(buffer.offset));
      }
      const auto reception = leader_->receptionsAt_.find({deviceAccesses_, buffer.address[0]});
      if (reception == leader_->receptionsAt_.end() || buffer.contents[1].bytes().empty()) continue;
      transfers_.receptions[reception->second].buffer = buffer;
      watch(reception->second);
    }
  }
}

void TransferLog::locate(Buffer& buffer, GuestAddress address) const {
  const std::optional<Pointee> theirs = run().pointee(raw(address));
  const Pointee& ours = leader_->pointees_.at(buffer.address[0]);
  // The address is the end of one variable in both builds, and only by chance the start of another.
  if (!theirs || (!buffer.endOf.empty() && nameAt(address - 1) == buffer.endOf && nameAt(address) != buffer.name))
    return;
  if (ours.symbol != theirs->symbol || (buffer.storage == Buffer::Storage::Static && ours.offset != theirs->offset)) {
    // Constants may be merged, and a task's stack may be known for one in only one build.
    const auto holds = [&](const image::Segment& segment) {
      return segment.writable && segment.virtualRange.contains(address);
    };
    buffer.isElsewhere = buffer.storage == Buffer::Storage::Static && nameAt(address) == theirs->symbol &&
                         std::ranges::any_of(run().build.program->segments, holds);
    return;
  }
  buffer.address[1] = address;
  buffer.contents[1] = {run(), {address, mappedBytes(run(), address, buffer.contents[0].bytes().size())}};
}

std::string TransferLog::nameAt(GuestAddress address) const {
  if (const auto local = run().recorder().stack().localAt(address)) return local->variable->name;
  const auto place = run().build.variables.staticAt(address);
  return place ? place->variable->name : "";
}

void TransferLog::watch(size_t reception) {
  const Buffer& buffer = transfers_.receptions[reception].buffer;
  const AddressRange range{buffer.address[raw(role())], buffer.contents[raw(role())].bytes().size()};
  watches_.push_back({reception, range, kWatchedAccesses, std::vector(range.size, deviceAccesses_ - 1)});
  run().simulator.machine().watch(range);
}

void TransferLog::onAccess(machine::Access& access) {
  for (Watch& watch : watches_) {
    if (!watch.range.overlaps({access.address, access.size})) continue;
    Reception& reception = transfers_.receptions[watch.reception];
    const uint64_t first = std::max(access.address, watch.range.base) - watch.range.base;
    const uint64_t end = std::min(access.address + access.size, watch.range.end()) - watch.range.base;
    const std::span storedAt = std::span(watch.storedAt).subspan(first, end - first);
    const auto isOwn = [&] {
      const auto local = run().recorder().stack().localAt(access.address);
      return leader_ != nullptr || reception.buffer.local == (local ? local->variable : nullptr);
    };
    const uint64_t waitEnd = watch.ownWaitEnd.value_or(waitEnd_);
    if (access.isStore) {
      std::ranges::fill(storedAt, deviceAccesses_);
    } else if (std::ranges::min(storedAt) < waitEnd && isOwn()) {
      Effect load = run().recorder().stack().stamp();
      load.offset = first;
      load.size = end - first;
      load.value = access.value;
      reception.loads[raw(role())].push_back({load, waitEnd});
    }
    if (--watch.accessesLeft == 0) run().simulator.machine().unwatch(watch.range);
  }
  std::erase_if(watches_, [](const Watch& watch) { return watch.accessesLeft == 0; });
}

}  // namespace stickler::check
