#include "machine/machine.h"

#include <algorithm>
#include <cstring>

namespace stickler::machine {
namespace {

using WatchDepths = std::map<GuestAddress, uint32_t>;

uint32_t depthBefore(const WatchDepths& depths, WatchDepths::const_iterator position) {
  return position == depths.begin() ? 0 : std::prev(position)->second;
}

void addDepth(WatchDepths& depths, AddressRange range, int change) {
  if (range.size == 0) return;
  const auto split = [&](GuestAddress at) {
    return depths.emplace(at, depthBefore(depths, depths.upper_bound(at))).first;
  };
  const auto first = split(range.base);
  const auto end = split(std::max(range.end(), range.base));
  if (first == end) return;
  for (auto step = first; step != end; ++step) step->second += change;
  for (const auto edge : {first, end}) {
    if (edge->second == depthBefore(depths, edge)) depths.erase(edge);
  }
}

}  // namespace

Machine::Machine(model::Model hardware) : model(std::move(hardware)), state(memory.constructNear<CpuState>()) {}

void Machine::noteChange(AddressRange range) {
  // An access that starts just before the range can reach into it.
  const uint64_t reach = std::min<uint64_t>(raw(range.base), kWidestAccess - 1);
  const AddressRange affected{range.base - reach, range.size + reach};
  memory.mark(affected, kSpecial);
  changedRanges.push_back(affected);
  requests |= kMemoryChanged;
}

void Machine::attach(AddressRange range, std::shared_ptr<Device> device) {
  memory.mark(range, kHasDevice);
  devices_.insert(devices_.begin(), {range, std::move(device)});
  noteChange(range);
}

const Machine::Attachment* Machine::deviceAt(GuestAddress address) const {
  const auto found = std::ranges::find_if(devices_, [&](const Attachment& at) { return at.range.contains(address); });
  return found == devices_.end() ? nullptr : &*found;
}

void Machine::watch(AddressRange range) {
  addDepth(watchDepths_, range, 1);
  everWatched_ = true;
  noteChange(range);
}

void Machine::unwatch(AddressRange range) {
  addDepth(watchDepths_, range, -1);
  noteChange(range);
}

bool Machine::isWatched(AddressRange range) const {
  const auto after = watchDepths_.upper_bound(range.base);
  return depthBefore(watchDepths_, after) != 0 || (after != watchDepths_.end() && range.contains(after->first));
}

bool Machine::isPlain(AddressRange range) const {
  return !isWatched(range) &&
         std::ranges::none_of(devices_, [&](const Attachment& at) { return at.range.overlaps(range); });
}

void Machine::measureExcess(GuestAddress first, std::span<uint8_t> excess) const {
  const AddressRange reach{first, excess.size() + kWidestAccess - 1};
  const auto exclude = [&](GuestAddress from, GuestAddress to) {
    const uint64_t start = std::max(from, first) - first, end = std::min<uint64_t>(to - first, excess.size());
    for (uint64_t byte = start - std::min<uint64_t>(start, kWidestAccess); byte < end; ++byte)
      excess[byte] = std::max<uint64_t>(excess[byte], kWidestAccess - (start - std::min(start, byte)));
  };
  std::ranges::fill(excess, 0);
  auto step = watchDepths_.upper_bound(first);
  if (step != watchDepths_.begin()) --step;
  for (; step != watchDepths_.end() && step->first < reach.end(); ++step) {
    if (step->second != 0) exclude(step->first, std::next(step)->first);
  }
  for (const Attachment& attached : devices_) {
    if (attached.range.overlaps(reach)) exclude(attached.range.base, attached.range.end());
  }
}

bool Machine::perform(Access& access) {
  if (const Attachment* attached = deviceAt(access.address)) {
    access.device = attached->device.get();
    const uint64_t offset = access.address - attached->range.base;
    if (access.isStore) return attached->device->write(offset, access.size, access.value);
    const std::optional<uint64_t> value = attached->device->read(offset, access.size);
    access.value = value.value_or(0);
    return value.has_value();
  }
  const auto bytes =
      memory.view({access.address, access.size}, access.isStore || access.atomic ? kWritable : kReadable);
  if (!bytes) return false;
  if (access.isStore) {
    std::memcpy(bytes->data(), &access.value, access.size);
  } else {
    access.value = 0;
    std::memcpy(&access.value, bytes->data(), access.size);
  }
  return true;
}

void Machine::setObserver(Observer* observer) {
  observer_ = observer != nullptr ? observer : &deafObserver_;
  invalidateCode();
}

void Machine::exit(int status) {
  exitStatus_ = status;
  requestStop();
}

}  // namespace stickler::machine
