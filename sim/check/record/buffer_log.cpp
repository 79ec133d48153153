#include "check/record/buffer_log.h"

#include <algorithm>

namespace stickler::check {

void BufferLog::onEffect(const Effect& effect) {
  if (effect.kind != Effect::Kind::Write || !effect.isAccess() ||
      run().simulator.machine().deviceAt(effect.address) == nullptr) {
    return;
  }
  const auto isFromHere = [&](const Buffer& buffer) {
    return buffer.handover.pc == effect.pc && buffer.handover.callers == effect.callers;
  };
  if (buffers_.size() < kMostHandovers && mayHandOver(effect) &&
      std::cmp_less(std::ranges::count_if(buffers_, isFromHere), kMostHandoversFromOneSite) &&
      run().pointee(effect.value) && bytesFrom(GuestAddress{effect.value}) != 0) {
    buffers_.push_back({effect});
  }
  for (Buffer& buffer : buffers_) {
    if (buffer.writesLeft == 0 || buffer.handover.subject != effect.subject) continue;
    --buffer.writesLeft;
    const GuestAddress address{buffer.handover.value};
    const AddressRange bytes{address, std::min<uint64_t>(bytesFrom(address), kComparedBufferBytes)};
    if (bytes.size != 0) snapshots_[{effect.retired, address}] = {run(), bytes};
  }
}

const Snapshot* BufferLog::at(const Effect& write, GuestAddress buffer) const {
  const auto found = snapshots_.find({write.retired, buffer});
  return found != snapshots_.end() ? &found->second : nullptr;
}

uint64_t BufferLog::bytesFrom(GuestAddress address) const {
  if (const auto local = run().recorder().stack().localAt(address)) return local->range.end() - address;
  const auto place = run().build.variables.staticAt(address);
  return place ? place->variable->layout->size - std::min(place->offset, place->variable->layout->size) : 0;
}

}  // namespace stickler::check
