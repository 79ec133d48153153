#include "check/pass/landmarks.h"

#include <algorithm>

namespace stickler::check {
namespace {

constexpr size_t kMostFences = 32;
constexpr size_t kMostEarlyInterrupts = 4;
constexpr uint64_t kLeastWait = 32, kWaitFactor = 4, kLongestHandler = 1000;
constexpr size_t kMostSites = 16384, kMostPauses = 16;
constexpr uint64_t kShortestPause = 256, kPauseFactor = 16;

}  // namespace

void Landmarks::noteSite(uint64_t site, const Pair& pair) {
  if (sites.size() < kMostSites && knownSites_.insert(site).second) sites.push_back(pair);
}

void Landmarks::followPause(const Effect& reference, const Effect& candidate) {
  const bool isInterrupt = reference.kind == Effect::Kind::Interrupt;
  if (open_ && reference.inHandler && !open_->before.reference.inHandler) return;
  if (open_) {
    const uint64_t length = reference.retired - lastRetired_.first;
    open_->ours += length;
    open_->theirs += candidate.retired - lastRetired_.second;
    if (length > open_->longest)
      std::tie(open_->longest, open_->middle) = std::pair(length, reference.retired - length / 2);
    if (isInterrupt) return;
  }
  if (subjects_.kindOf(reference.subject) != Subject::Kind::Device) return open_.reset();
  const auto isKnown = [&](const Pause& pause) { return isSameSite(pause.after.reference, reference); };
  if (open_ && open_->longest >= kShortestPause && open_->theirs * kPauseFactor <= open_->ours &&
      pauses.size() < kMostPauses && std::ranges::none_of(pauses, isKnown))
    pauses.push_back({open_->before, {reference, candidate}, open_->middle});
  open_ = OpenPause{.before = {reference, candidate}};
}

void Landmarks::consider(const Effect& reference, const Effect& candidate) {
  // A handler that reads the time to set the next tick does not measure the work that it has interrupted.
  if (reference.kind == Effect::Kind::Interrupt) handlerEnd_ = reference.retired + kLongestHandler;
  if (reference.isCounter && !reference.readsPending && reference.retired >= handlerEnd_ &&
      counterReads.size() < kMostFences)
    counterReads.push_back({reference, candidate});
  if ((reference.kind == Effect::Kind::Marker || (reference.isCounter && !reference.isAccess())) &&
      fences.size() < kMostFences) {
    fences.push_back({reference, candidate});
  }
  if (reference.kind != Effect::Kind::Interrupt) return;
  lastInterrupt = {reference, candidate};
  if (!firstInterrupt) firstInterrupt = lastInterrupt;
  if (comesEarly(reference, candidate)) earlyInterrupts.push_back({reference, candidate});
}

bool Landmarks::comesEarly(const Effect& reference, const Effect& candidate) const {
  const auto isKnown = [&](const Pair& pair) { return pair.reference.pc == reference.pc; };
  return earlyInterrupts.size() < kMostEarlyInterrupts &&
         reference.retired - lastRetired_.first >
             kLeastWait + kWaitFactor * (candidate.retired - lastRetired_.second) &&
         std::ranges::none_of(earlyInterrupts, isKnown);
}

}  // namespace stickler::check
