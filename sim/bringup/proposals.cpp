#include "bringup/proposals.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "support/bits.h"

namespace stickler::bringup {
namespace {

using Kind = Guess::Kind;
using run::RequiredBits;

constexpr size_t kMostValues = 8, kMostReplies = 24;

const Guess* counterAt(const Guesses& board, run::Input input) {
  const auto found = std::ranges::find_if(board, [&](const Guess& guess) {
    return guess.kind == Kind::Counter && !input.isCsr && guess.range.contains(input.address);
  });
  return found == board.end() ? nullptr : &*found;
}

std::optional<run::Advance> advanceFor(const InputBranch& branch, const Guesses& board) {
  return run::solveAsCounter(*branch.condition, [&](run::Input input) {
    const Guess* counter = counterAt(board, input);
    return counter == nullptr ? std::vector{1, -1} : std::vector{counter->step > 0 ? 1 : -1};
  });
}

std::optional<Guess> guessCounter(const InputBranch& branch, const Firmware& firmware, const BoardTrial& trial,
                                  const Guesses& board) {
  // A wait is over after this many reads, so that a comparison does not spend itself on one delay.
  constexpr int64_t kReadsInWait = 16;
  const std::optional<run::Advance> advance = advanceFor(branch, board);
  if (!advance) return std::nullopt;
  const run::Input input = advance->input;
  const std::string place = firmware.describe(branch.key.first);
  if (input.isCsr)
    return Guess{
        .kind = Kind::Csr, .reason = place + " uses this CSR as a timer.", .range = {input.address, 1}, .step = 1};

  Guess guess{Kind::Counter, "", {input.address, input.size}};
  // The same loop reads the word above, so that is the count's upper half.
  if (input.size == sizeof(uint32_t) && raw(input.address) % sizeof(uint64_t) == 0 &&
      trial.inputs.contains(input.address + sizeof(uint32_t))) {
    guess.range.size = sizeof(uint64_t);
  }
  const auto countsBelow = [&](const InputBranch& other) {
    const std::optional<run::Advance> below = advanceFor(other, board);
    return below && below->input.address == input.address - sizeof(uint32_t);
  };
  if (guess.range.size == sizeof(uint32_t) && std::ranges::any_of(trial.branches, countsBelow)) {
    guess.range.size = sizeof(uint64_t);
    guess.hasUpperHalfBelow = true;
  }
  const Guess* old = counterAt(board, input);
  if (old != nullptr) guess = *old;
  const int64_t least = old != nullptr ? 2 * std::abs(old->step) : 1,
                most = int64_t{1} << std::min(input.size * 8 - 6, 40);
  if (least > most) return std::nullopt;
  guess.step = std::clamp(std::abs(advance->distance) / kReadsInWait, least, most) * (advance->distance > 0 ? 1 : -1);
  guess.reason =
      fmt::format("{} waits for {} to count {}.\nEach read moves it on, so that the longest delay takes few reads.",
                  place, firmware.describe(guess.range.base, 0), guess.step > 0 ? "up" : "down");
  return guess;
}

std::string explain(const RequiredBits& required, const InputBranch& branch, bool isWait, const Firmware& firmware) {
  const std::string subject = required.input.isCsr ? fmt::format("bits {:#x} of this CSR", required.bits)
                                                   : firmware.describe(required.input.address, required.bits);
  const std::string state = !std::has_single_bit(required.bits) ? fmt::format("{:#x}", required.value)
                            : required.value != 0               ? "set"
                                                                : "clear";
  const std::string place = firmware.describe(branch.key.first);
  return isWait ? fmt::format("{} waits for {} to be {}.", place, subject, state)
                : fmt::format("{} gets further if it finds {} to be {}.", place, subject, state);
}

/// The bits of the register that, as the program wrote them, were equal to both the earlier value and this one:
///   CFGR.SW = n; while (CFGR.SWS != n);
uint64_t findFollowedBits(const Guess& earlier, const RequiredBits& required) {
  if (earlier.values.size() != 1 || earlier.bits != required.bits || earlier.followedBits != 0) return 0;
  for (const int shift : {1, 2, 3, 4, 8, 16, -1, -2, -4, -8, -16}) {
    const uint64_t bits = std::rotr(required.bits, shift);
    const auto gives = [&](uint64_t held, uint64_t value) { return std::rotl(held & bits, shift) == value; };
    if ((bits & required.bits) == 0 && bits <= lowMask(required.input.size * 8U) &&
        gives(earlier.held, earlier.values[0]) && gives(required.held, required.value)) {
      return bits;
    }
  }
  return 0;
}

enum class ReadPattern : uint8_t { Steady, Following, InTurn };

/// False if the requirement cannot be met with this pattern of reads.
bool meet(Guesses& board, const RequiredBits& required, ReadPattern pattern, std::string reason, bool isWait) {
  const run::Input input = required.input;
  if (input.isCsr) {
    add(board, {.kind = Kind::Csr,
                .reason = std::move(reason),
                .range = {input.address, 1},
                .values = {(required.seen & ~required.bits) | required.value}});
    return pattern == ReadPattern::Steady;
  }
  if (counterAt(board, input) != nullptr) return false;
  Guess guess{.kind = Kind::Status,
              .reason = std::move(reason),
              .range = {input.address, input.size},
              .bits = required.bits,
              .values = {required.value},
              .held = required.held,
              .endsWait = isWait};
  const auto earlier = std::ranges::find_if(board, [&](const Guess& other) {
    return other.kind == Kind::Status && other.range == guess.range && (other.bits & required.bits) != 0;
  });
  if (earlier == board.end()) {
    if (pattern == ReadPattern::InTurn) guess.values = {required.seen & required.bits, required.value};
    add(board, guess);
    return pattern != ReadPattern::Following;
  }

  // Two waits need different values of the same bits.
  guess.bits |= earlier->bits;
  guess.reason = earlier->reason + '\n' + guess.reason;
  guess.values = earlier->values;
  if (pattern == ReadPattern::Following) {
    guess.followedBits = findFollowedBits(*earlier, required);
    if (guess.followedBits == 0) return false;
  }
  for (uint64_t& value : guess.values) value |= required.value & ~earlier->bits;
  const uint64_t wanted = (guess.values.back() & ~required.bits) | required.value;
  if (std::ranges::find(guess.values, wanted) == guess.values.end()) guess.values.push_back(wanted);
  const bool isNew = guess.values != earlier->values || guess.followedBits != earlier->followedBits;
  if (!isNew || guess.values.size() > kMostValues || (pattern == ReadPattern::Steady) != (guess.values.size() == 1))
    return false;
  add(board, guess);
  return true;
}

/// A reply that comes through a data register, byte by byte: the reads so far stay as they were, but for the last.
///   send(READ_ID); if (receive() != 0xef || receive() != 0x40) fail();
std::optional<Guess> guessReply(const RequiredBits& required, const InputBranch& branch, const BoardTrial& trial,
                                const Guesses& board, const std::string& reason) {
  const auto reads = trial.firstReads.find(required.input.address);
  if (required.input.isCsr || reads == trial.firstReads.end() || counterAt(board, required.input) != nullptr)
    return std::nullopt;
  Guess guess{.kind = Kind::Status, .range = {required.input.address, required.input.size}, .bits = required.bits};
  for (const Guess& earlier : board) {
    if (earlier.kind != Kind::Status || earlier.range != guess.range || (earlier.bits & required.bits) == 0) continue;
    guess.bits |= earlier.bits;
    guess.reason += earlier.reason + '\n';
  }
  guess.reason += reason;
  for (const BoardTrial::Read& read : reads->second) {
    if (read.retired <= branch.lastRetired) guess.values.push_back(read.value & guess.bits);
  }
  if (guess.values.size() < 2 || guess.values.size() > kMostReplies) return std::nullopt;
  guess.values.back() = (guess.values.back() & ~required.bits) | required.value;
  return guess;
}

/// A program may read a counter until it gets the same value twice, which one that moves at each read never gives.
std::optional<Guess> guessSlowCounter(const InputBranch& branch, const Firmware& firmware, const Guesses& board) {
  constexpr uint64_t kCyclesInTick = 256;
  const std::optional<run::Reread> reread = run::findReread(*branch.condition);
  const Guess* old = reread && reread->hasChanged ? counterAt(board, reread->input) : nullptr;
  if (old == nullptr || old->step <= 0 || old->range.size < sizeof(uint32_t)) return std::nullopt;
  Guess guess = *old;
  guess.reason = fmt::format("{}\n{} reads it until it stands still.", old->reason.substr(0, old->reason.find('\n')),
                             firmware.describe(branch.key.first));
  guess.step = 0;
  guess.divider = kCyclesInTick;
  return guess;
}

}  // namespace

bool testsCounter(const InputBranch& branch, const Guesses& board) { return advanceFor(branch, board).has_value(); }

std::vector<Guesses> proposeFor(const InputBranch& branch, bool isWait, const Firmware& firmware,
                                const BoardTrial& trial, const Guesses& board) {
  std::vector<Guesses> boards;
  if (const auto counter = isWait || branch.isInFinalLoop ? guessCounter(branch, firmware, trial, board) : std::nullopt)
    add(boards.emplace_back(board), *counter);
  if (const auto counter = isWait ? guessSlowCounter(branch, firmware, board) : std::nullopt)
    add(boards.emplace_back(board), *counter);
  const std::vector<RequiredBits> requirements = run::solve(*branch.condition);
  // Where a main loop or a handler tests a bit, alternating values let both sides of the branch run.
  const bool prefersTurns = !isWait && (branch.isInFinalLoop || branch.isInHandler);
  for (const ReadPattern pattern : {prefersTurns ? ReadPattern::InTurn : ReadPattern::Steady, ReadPattern::Following,
                                    prefersTurns ? ReadPattern::Steady : ReadPattern::InTurn}) {
    Guesses proposed = board;
    const auto isMet = [&](const RequiredBits& required) {
      return meet(proposed, required, pattern, explain(required, branch, isWait, firmware), isWait);
    };
    if (!requirements.empty() && std::ranges::all_of(requirements, isMet)) boards.push_back(std::move(proposed));
  }
  if (trial.ending == BoardTrial::Ending::Failed && requirements.size() == 1) {
    if (const auto reply =
            guessReply(requirements[0], branch, trial, board, explain(requirements[0], branch, isWait, firmware)))
      add(boards.emplace_back(board), *reply);
  }
  return boards;
}

}  // namespace stickler::bringup
