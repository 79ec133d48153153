#include "machine/machine.h"

#include <algorithm>
#include <cstring>

#include "model/register_map.h"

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
  addDeviceBuilder([this, range, device = std::move(device)] { place(range, device); });
}

void Machine::addDeviceBuilder(std::function<void()> build) { deviceBuilders_.emplace_back(std::move(build))(); }

void Machine::place(AddressRange range, std::shared_ptr<Device> device, bool fillsGaps) {
  memory.mark(range, kHasDevice);
  devices_.add({range, std::move(device)}, fillsGaps);
  noteChange(range);
}

void Machine::resetDevices() {
  devices_.clear();
  interrupts.disconnectAll();
  receivers.clear();
  for (const std::function<void()>& build : deviceBuilders_) build();
}

std::string Machine::registerName(GuestAddress address, uint64_t bits) const {
  if (!model.board.registers) return {};
  const std::string name = model.board.registers->nameOf(address, bits);
  const Attachment* attached = name.empty() ? deviceAt(address) : nullptr;
  const auto canonical =
      attached != nullptr ? attached->device->canonicalAddress(address - attached->range.base) : std::nullopt;
  return canonical ? model.board.registers->nameOf(*canonical, bits) : name;
}

void Machine::guard(AddressRange range) {
  uint64_t covered = 0;
  guards_.forEachIn(
      range, [&](AddressRange run) { covered += std::min(run.end(), range.end()) - std::max(run.base, range.base); });
  if (covered == range.size) return;
  if (!hasDevicesOrWatches()) invalidateCode();
  guards_.add({range, nullptr}, false);
  noteChange(range);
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
  return !isWatched(range) && !devices_.overlaps(range) && !guards_.overlaps(range);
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
  for (const DeviceMap* ranges : {&devices_, &guards_})
    ranges->forEachIn(reach, [&](AddressRange run) { exclude(run.base, run.end()); });
}

/// Each timer read skips a quarter of the time waited so far, but never past an interrupt.
void Machine::fastForward(const Attachment& attached, const Access& access) {
  constexpr uint64_t kReadsBeforeSkipping = 16;
  const uint64_t offset = access.address - attached.range.base;
  if (!access.isStore && attached.device->isSteady(offset)) return;
  if (access.isStore || !attached.device->dependsOnTime(offset)) {
    timerReads_ = 0;
  } else if (timerReads_++ == 0) {
    waitingSince_ = state.cycles;
  } else if (timerReads_ > kReadsBeforeSkipping) {
    constexpr uint64_t kLongestLeap = 1U << 26;
    const uint64_t leap = std::min((state.cycles - waitingSince_) / 4, kLongestLeap);
    state.cycles = std::min(state.cycles + leap, interrupts.nextRise(state.cycles));
  }
}

bool Machine::perform(Access& access) { return (!permits || permits(access)) && transfer(access); }

bool Machine::transfer(Access& access) {
  if (const Attachment* attached = deviceAt(access.address)) {
    access.device = attached->device.get();
    if (shortensWaits) fastForward(*attached, access);
    const uint64_t offset = access.address - attached->range.base;
    if (access.isStore) {
      ++deviceWrites;
      return attached->device->write(offset, access.size, access.value);
    }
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
  observer_ = observer != nullptr ? observer : &nullObserver_;
  invalidateCode();
}

void Machine::exit(int status) {
  exitStatus_ = status;
  requestStop();
}

}  // namespace stickler::machine
