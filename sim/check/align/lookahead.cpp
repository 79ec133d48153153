#include "check/align/lookahead.h"

#include <algorithm>
#include <span>

#include "check/align/matcher.h"

namespace stickler::check {
namespace {

constexpr size_t kBatch = 512;
constexpr size_t kMaxHead = 4096;
constexpr size_t kMostMiscounted = 3, kLongestHandler = 64;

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
  if (!isDue(next)) {
    ending_ = run_.produce(effects_, 1);
    return;
  }
  interrupts_.pop_front();
  preempted_ |= next.slack != 0 || size() != 0 || before(1) == nullptr || before(1)->kind != Effect::Kind::Wait;
  const uint64_t start = run_.state().retired;
  ending_ = run_.interrupt(effects_, next.line, stepsFor(next));
  stepsTaken_ += run_.state().retired - start;
}

// Out of step, the count of effects may be a little off, so the effect that the interrupt follows helps to place it.
bool CandidateLookahead::isDue(const Interrupt& interrupt) const {
  const uint64_t ahead = interrupt.position - reference_->position();
  if (size() == 0 || !guessesPlaces) return size() == 0 && ahead == 0;
  if (ahead == 0 || size() >= ahead + kMostMiscounted) return true;
  if (size() + kMostMiscounted < ahead) return false;

  const Effect &last = effects_.back(), &previous = *reference_->at(ahead - 1);
  const auto referenceHasLast = [&](size_t first, size_t end) {
    for (size_t index = first; index < end && reference_->at(index) != nullptr; ++index) {
      if (Matcher::identical(*reference_->at(index), last)) return true;
    }
    return false;
  };
  const auto isPrevious = [&](const Effect& effect) { return Matcher::identical(previous, effect); };
  if (size() < ahead)
    return isPrevious(last) && !referenceHasLast(size() - std::min(size(), kMostMiscounted + 1), ahead - 1);
  if (last.kind == previous.kind && (last.subject == previous.subject || last.optional)) return true;
  if (std::ranges::any_of(std::span(effects_).last(std::min(size(), kMostMiscounted)), isPrevious)) return true;
  // That effect is lost itself, if the candidate is already at what follows the handler.
  return size() == 1 && referenceHasLast(ahead + 1, kLongestHandler);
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
