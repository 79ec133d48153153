#include "timing/direction_predictor.h"

#include <algorithm>
#include <bit>

#include "support/bits.h"

namespace stickler::timing {

DirectionPredictor::DirectionPredictor(const model::BranchModel& branches, std::span<uint8_t> counters)
    : model_(branches), counters_(counters), targetBuffer_(branches.targetBuffer, GuestAddress{UINT64_MAX}) {
  std::ranges::fill(counters_, 1);
}

bool DirectionPredictor::isKnown(GuestAddress pc, bool taken) {
  if (targetBuffer_.empty()) return true;
  const size_t sets = targetBuffer_.size() / model_.targetBufferWays;
  const auto ways =
      std::span(targetBuffer_).subspan((raw(pc) >> 2) % sets * model_.targetBufferWays, model_.targetBufferWays);
  const auto found = std::ranges::find(ways, pc);
  const bool known = found != ways.end();
  if (known || taken) {
    std::shift_right(ways.begin(), known ? found + 1 : ways.end(), 1);
    ways.front() = pc;
  }
  return known;
}

void DirectionPredictor::remember(bool taken) {
  history_ = static_cast<uint32_t>(zeroExtend(history_ << 1 | (taken ? 1 : 0), model_.historyBits));
}

bool DirectionPredictor::predictsBranch(GuestAddress pc, bool taken) {
  if (counters_.empty()) return true;
  const bool known = isKnown(pc, taken);
  // The fetch unit does not notice a branch that it has never seen taken.
  if (!known && !taken) return true;

  const unsigned historyShift = std::countr_zero(counters_.size()) - model_.historyBits;
  uint8_t& counter = counters_[((raw(pc) >> 1) ^ (history_ << historyShift)) & (counters_.size() - 1)];
  const bool predicted = known && counter >= 2;
  counter = static_cast<uint8_t>(std::clamp(counter + (taken ? 1 : -1), 0, 3));
  remember(taken);
  return predicted == taken;
}

bool DirectionPredictor::predictsJump(GuestAddress pc) {
  if (targetBuffer_.empty()) return true;
  remember(true);
  return isKnown(pc, true);
}

}  // namespace stickler::timing
