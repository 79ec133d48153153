#include "timing/direction_predictor.h"

#include <algorithm>
#include <bit>

#include "support/bits.h"

namespace stickler::timing {

DirectionPredictor::DirectionPredictor(const model::CoreModel& core, std::span<uint8_t> counters)
    : model_(core.branches),
      counters_(counters),
      columnBits_(std::countr_zero(std::max(core.fetch.blockBytes / 2, 1U))),
      targetBuffer_(core.branches.targetBuffer, GuestAddress{UINT64_MAX}) {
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

uint8_t& DirectionPredictor::counterFor(GuestAddress pc) {
  // Outcomes for which the row number has no room are folded into the oldest for which it has.
  const auto rows = static_cast<uint32_t>(std::max<size_t>(counters_.size() >> columnBits_, 1));
  const uint32_t folded = history_ ^ (std::popcount(history_ / rows) % 2 == 0 ? 0 : rows / 2);
  return counters_[((raw(pc) >> 1) ^ (uint64_t{folded} << columnBits_)) & (counters_.size() - 1)];
}

void DirectionPredictor::remember(bool taken) {
  history_ = static_cast<uint32_t>(zeroExtend(history_ << 1 | (taken ? 1 : 0), model_.historyBits));
}

bool DirectionPredictor::predictsBranch(GuestAddress pc, bool taken) {
  if (counters_.empty()) return true;
  const bool known = isKnown(pc, taken);
  // The fetch unit does not notice a branch that it has never seen taken.
  if (!known && !taken) return true;

  uint8_t& counter = counterFor(pc);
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
