#include "check/align/lookahead.h"

namespace stickler::check {
namespace {

constexpr size_t kBatch = 512;
constexpr size_t kMaxHead = 4096;

/// A candidate may run this much longer than the reference before it counts as never ending.
constexpr uint64_t kPatienceFactor = 16, kPatiencePackets = 500'000'000;

/// Running up to an interrupt takes single steps, so after the first few each gets less of them.
constexpr uint64_t kLongApproach = 100'000, kShortApproach = 64, kLongApproachBudget = 2'000'000;

}  // namespace

Lookahead::Lookahead() { effects_.reserve(kMaxHead + 4 * kReach); }

void Lookahead::tidy() {
  if (head_ < kMaxHead) return;
  effects_.erase(effects_.begin(), effects_.begin() + static_cast<ptrdiff_t>(head_ - kHistory));
  head_ = kHistory;
}

void ReferenceLookahead::fetch(size_t wanted) {
  const size_t first = effects_.size();
  ending_ = source_.produce(effects_, std::max(wanted, kBatch));
  for (size_t index = first; index < effects_.size(); ++index) follower_.learn(effects_[index]);
  if (!effects_.empty()) follower_.allowFor(effects_.back().retired);
}

void CandidateLookahead::learn(const Effect& effect) {
  if (effect.timedBits != 0 && effect.kind != Effect::Kind::Write) run_.replay(effect);
  if (effect.kind == Effect::Kind::Interrupt) {
    const uint64_t slack = effect.retired > lastRetired_ ? effect.retired - lastRetired_ - 1 : 0;
    interrupts_.push_back({learned_, static_cast<unsigned>(effect.offset % machine::InterruptLines::kLines), slack});
  }
  lastRetired_ = effect.retired;
  ++learned_;
}

void CandidateLookahead::allowFor(uint64_t referenceRetired) {
  run_.setPatience(kPatiencePackets + kPatienceFactor * referenceRetired);
}

void CandidateLookahead::fetch(size_t wanted) {
  while (!interrupts_.empty() && interrupts_.front().position < reference_->position()) interrupts_.pop_front();
  if (interrupts_.empty()) {
    // Past the reference's last effect, nothing is known to be worth running for.
    ending_ = run_.produce(
        effects_, std::max(wanted, std::min(kBatch, reference_->size() - std::min(size(), reference_->size()))));
    return;
  }
  const Interrupt next = interrupts_.front();
  if (next.position > reference_->position() + size() || (size() != 0 && !guessesPlaces)) {
    ending_ = run_.produce(effects_, 1);
    return;
  }
  interrupts_.pop_front();
  preempted_ |= next.slack != 0 || size() != 0 || before(1) == nullptr || before(1)->kind != Effect::Kind::Wait;
  const uint64_t start = run_.state().retired;
  ending_ = run_.interrupt(effects_, next.line, stepsFor(next));
  stepsTaken_ += run_.state().retired - start;
}

uint64_t CandidateLookahead::stepsFor(const Interrupt& interrupt) const {
  const uint64_t most = stepsTaken_ < kLongApproachBudget ? kLongApproach : kShortApproach;
  switch (delivery_) {
    case Delivery::AfterAsMuchWork: return std::min(interrupt.slack, most);
    case Delivery::Earliest: return 0;
    case Delivery::Latest: break;
  }
  return std::min(4 * interrupt.slack + kShortApproach, most);
}

}  // namespace stickler::check
