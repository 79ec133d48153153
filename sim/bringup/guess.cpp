#include "bringup/guess.h"

#include <algorithm>

#include "machine/interrupts.h"

namespace stickler::bringup {
namespace {

using Kind = Guess::Kind;

bool contradicts(const Guess& guess, const Guess& other) {
  const bool overlaps = guess.range.overlaps(other.range);
  switch (guess.kind) {
    case Kind::Memory: return overlaps && other.kind == Kind::Registers;
    case Kind::Counter: return overlaps && (other.kind == Kind::Counter || other.kind == Kind::Status);
    case Kind::Status:
      return other.kind == Kind::Status && other.range == guess.range && (other.bits & guess.bits) != 0;
    case Kind::Csr: return overlaps && other.kind == Kind::Csr;
    case Kind::Interrupt: return other.kind == Kind::Interrupt && other.interrupt.hasSameTarget(guess.interrupt);
    case Kind::SoftwareInterrupt: return other.kind == Kind::Interrupt && isSoftwareInterrupt(other.interrupt);
    // It brings the CSRs in its values, and decides which handlers run.
    case Kind::Controller:
      return (other.kind == Kind::Csr && std::ranges::count(guess.values, raw(other.range.base)) != 0) ||
             (other.kind == Kind::Interrupt && !other.interrupt.handler.empty());
    default: return false;
  }
}

bool joins(const Guess& guess, const Guess& other) {
  const AddressRange grown{guess.range.base, guess.range.size + 1}, otherGrown{other.range.base, other.range.size + 1};
  return guess.kind == other.kind && (guess.kind == Kind::Memory || guess.kind == Kind::Registers) &&
         guess.name == other.name && grown.overlaps(otherGrown);
}

}  // namespace

bool isSoftwareInterrupt(const model::PeriodicInterrupt& interrupt) {
  return interrupt.handler.empty() && interrupt.source.value_or(interrupt.cause) == machine::InterruptLines::kSoftware;
}

void add(Guesses& guesses, const Guess& guess) {
  std::erase_if(guesses, [&](const Guess& other) { return contradicts(guess, other); });
  const auto neighbour = std::ranges::find_if(guesses, [&](const Guess& other) { return joins(guess, other); });
  if (neighbour == guesses.end()) return guesses.push_back(guess);
  const GuestAddress base = std::min(guess.range.base, neighbour->range.base);
  neighbour->range = {base, std::max(guess.range.end(), neighbour->range.end()) - base};
  neighbour->fillsGaps |= guess.fillsGaps;
}

}  // namespace stickler::bringup
