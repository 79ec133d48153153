// Every trial starts from reset, so a guess is judged on the whole run that it gives. First each fault is repaired and
// each wait is ended. Then the search tries interrupts, and the untaken side of each branch on a device's value, and
// keeps whatever adds coverage.

#include "bringup/search.h"

#include <algorithm>

#include "bringup/board_file.h"
#include "bringup/proposals.h"
#include "support/log.h"

namespace stickler::bringup {
namespace {

using Ending = BoardTrial::Ending;

constexpr TrialLimits kBrief{.accesses = 4'000, .instructions = 1'000'000};
constexpr TrialLimits kThorough{.accesses = 200'000, .instructions = 100'000'000};
constexpr unsigned kMostTrials = 1'000;
/// A pointer that runs wild would need one page after another.
constexpr unsigned kMostRepairs = 128;

struct Attempt {
  Guesses guesses;
  std::set<InputBranch::Key> dismissed;
  BoardTrial trial;

  bool isAlive() const { return trial.ending >= Ending::Idle; }
  bool hasController() const { return std::ranges::count(guesses, Guess::Kind::Controller, &Guess::kind) != 0; }
  bool waitsAt(const InputBranch& branch) const {
    return std::ranges::find(trial.poll, branch.key, &InputBranch::key) != trial.poll.end();
  }
  /// A guess for one wait may hold the program up at an earlier one.
  bool fallsBehind(const Attempt& waiting) const {
    return trial.ending == Ending::Waiting && trial.code.size() < waiting.trial.code.size();
  }
};

bool hasMore(const std::set<GuestAddress>& some, const std::set<GuestAddress>& than) {
  return !std::ranges::includes(than, some);
}

class Search {
 public:
  explicit Search(const Firmware& firmware) : firmware_(firmware) {}

  SearchResult run() {
    constexpr unsigned kMostRounds = 16;
    Attempt best = passWaits(attempt({}, {}));
    for (unsigned round = 0; round < kMostRounds; ++round) {
      while (improve(best)) {
      }
      // What looked like the main loop may have been a long delay, or the clearing of a display.
      if (best.trial.ending != Ending::Running && best.trial.ending != Ending::Stuck) break;
      Attempt longer = attempt(best.guesses, best.dismissed, kThorough);
      const bool isSame =
          longer.trial.ending == best.trial.ending && !hasMore(longer.trial.deviceSites, best.trial.deviceSites);
      horizon_ = std::max(horizon_, longer.trial.lastDiscovery);
      best = passWaits(std::move(longer));
      if (isSame) break;
    }
    delayAnswers(best);
    return {std::move(best.guesses), std::move(best.trial)};
  }

 private:
  /// Runs, and repairs faults as they come.
  Attempt attempt(Guesses guesses, std::set<InputBranch::Key> dismissed, TrialLimits limits = kBrief) {
    Attempt result{std::move(guesses), std::move(dismissed)};
    limits.horizon = horizon_;
    for (unsigned repairs = 0;; ++repairs) {
      ++trials_;
      result.trial = runTrial(firmware_, result.guesses, result.dismissed, limits);
      log::debug("trial {} with {} guesses ran {} instructions of the program, and ended in {}: {}", trials_,
                 result.guesses.size(), result.trial.code.size(), firmware_.describe(result.trial.pc),
                 result.trial.problem);
      if (!result.trial.repair || repairs == kMostRepairs) return result;
      add(result.guesses, *result.trial.repair);
    }
  }

  /// Of the exits from a polling loop, one that reaches more devices is better, and an error path or a timeout is
  /// worse.
  static auto merit(const Attempt& way, bool isCounter) {
    const BoardTrial& trial = way.trial;
    return std::tuple(trial.ending != Ending::Failed, -static_cast<int>(trial.failurePaths), !isCounter,
                      trial.ending == Ending::Done, trial.deviceSites.size(), trial.code.size());
  }

  /// The best board on which each branch of the poll lets the program go on, the best first.
  std::vector<Attempt> tryExits(const Attempt& waiting) {
    std::vector<std::pair<Attempt, bool>> exits;
    for (const InputBranch& branch : waiting.trial.poll) {
      const bool isCounter = testsCounter(branch, waiting.guesses);
      std::optional<Attempt> chosen;
      for (Guesses& board : proposeFor(branch, true, firmware_, waiting.trial, waiting.guesses)) {
        if (!tried_.insert(render(board)).second) continue;
        Attempt way = attempt(std::move(board), waiting.dismissed);
        const bool goesOn = hasMore(way.trial.code, waiting.trial.code);
        // A counter may have to be sped up more than once, and an earlier wait may now want its bits back.
        if (!goesOn && way.waitsAt(branch) && !isCounter) continue;
        // A counter's upper half is read twice to see that it stands still:
        //   do { high = HIGH; low = LOW; } while (high != HIGH);
        if (way.waitsAt(branch) && run::findReread(*branch.condition)) continue;
        const bool isGood = (goesOn || isCounter) && way.trial.ending != Ending::Failed;
        if (!chosen || isGood) chosen = std::move(way);
        if (isGood) break;
      }
      if (chosen) exits.emplace_back(std::move(*chosen), isCounter);
    }
    std::ranges::stable_sort(exits, std::greater(), [&](const auto& way) {
      return std::tuple(hasMore(way.first.trial.code, waiting.trial.code), !way.first.fallsBehind(waiting),
                        merit(way.first, way.second));
    });
    std::vector<Attempt> attempts;
    attempts.reserve(exits.size());
    for (auto& [way, isCounter] : exits) attempts.push_back(std::move(way));
    return attempts;
  }

  Attempt passWaits(Attempt current) {
    while (current.trial.ending == Ending::Waiting && trials_ < kMostTrials) {
      std::vector<Attempt> exits = tryExits(current);
      if (exits.empty() || exits.front().trial.ending == Ending::Failed || exits.front().fallsBehind(current)) {
        // It may be a main loop that looks out for an error, or a wait that a real timer ends.
        for (const InputBranch& branch : current.trial.poll) current.dismissed.insert(branch.key);
        Attempt left = attempt(current.guesses, current.dismissed);
        if (exits.empty() || left.trial.ending > Ending::Stuck) exits.insert(exits.begin(), std::move(left));
      }
      current = std::move(exits.front());
      std::move(exits.begin() + 1, exits.end(), std::back_inserter(runnersUp_));
    }
    return current;
  }

  /// `branch` is the one whose outcome was flipped, if any.
  static bool isBetter(const Attempt& other, const Attempt& best, const InputBranch* branch) {
    const BoardTrial &now = other.trial, &before = best.trial;
    if (now.ending == Ending::Done) return true;
    const bool reachesMore = now.deviceSites.size() > before.deviceSites.size();
    if (!best.isAlive()) {
      const bool losesNothing = before.ending == Ending::Failed || !hasMore(before.deviceSites, now.deviceSites);
      // One helper may do all the accesses, and then only the code that calls it shows progress.
      const bool failsLater = now.ending == Ending::Failed && before.ending == Ending::Failed &&
                              now.code.size() > before.code.size() && !hasMore(before.deviceSites, now.deviceSites);
      return other.isAlive() ? losesNothing : (reachesMore || failsLater) && now.failurePaths <= before.failurePaths;
    }
    if (!other.isAlive() || now.failurePaths > before.failurePaths) return false;
    if (other.hasController() && !best.hasController()) return true;
    if (branch == nullptr || branch->isInHandler)
      return now.code.size() > before.code.size() && now.deviceSites.size() >= before.deviceSites.size();
    // A test that is passed once matters only if the program then settles somewhere else, or takes interrupts.
    const bool movesOn =
        before.ending == Ending::Idle ? now.pc != before.pc : hasMore(before.finalSites, now.finalSites);
    return reachesMore &&
           (branch->isInFinalLoop || movesOn || (before.interruptsTaken.empty() && !now.interruptsTaken.empty()));
  }

  bool tryInstead(Attempt& best, Guesses board, const InputBranch* branch) {
    if (trials_ >= kMostTrials || !tried_.insert(render(board)).second) return false;
    Attempt other = passWaits(attempt(std::move(board), best.dismissed));
    while (other.trial.ending <= Ending::Stuck && best.isAlive() && trials_ < kMostTrials && tryInterrupts(other)) {
    }
    if (!isBetter(other, best, branch)) return false;
    best = std::move(other);
    return true;
  }

  bool tryInterrupts(Attempt& best) {
    for (const Guess& interrupt : Guesses(best.trial.interrupts)) {
      const size_t progress = best.isAlive() ? 0 : best.trial.deviceSites.size();
      const model::PeriodicInterrupt& raised = interrupt.interrupt;
      if (!triedInterrupts_.emplace(raised.handler, raised.cause, raised.source, raised.trigger, progress).second)
        continue;
      Guesses board = best.guesses;
      add(board, interrupt);
      // A program that polls a flag may need one handler before it gets to wait for the next.
      Attempt other = passWaits(attempt(std::move(board), best.dismissed));
      const bool staysStuck = other.trial.ending == Ending::Stuck && best.trial.ending == Ending::Stuck;
      if (!isBetter(other, best, nullptr) && !(staysStuck && hasMore(other.trial.code, best.trial.code))) continue;
      best = std::move(other);
      return true;
    }
    return false;
  }

  bool tryBranches(Attempt& best) {
    constexpr size_t kAfterFailure = 16, kOtherwise = 4, kMostWhileAlive = 24;
    std::vector<InputBranch> branches = best.trial.branches;
    std::ranges::sort(branches, std::greater(),
                      [](const InputBranch& branch) { return std::pair(branch.isInHandler, branch.lastRetired); });
    size_t others = 0;
    for (const InputBranch& branch : branches) {
      if (branch.wentBothWays && best.isAlive()) continue;
      if (!branch.isInFinalLoop && !branch.isInHandler && ++others > (best.isAlive() ? kOtherwise : kAfterFailure))
        continue;
      if (best.isAlive() && (triedBranches_.size() == kMostWhileAlive || !triedBranches_.insert(branch.key).second))
        continue;
      for (Guesses& board : proposeFor(branch, false, firmware_, best.trial, best.guesses)) {
        if (tryInstead(best, std::move(board), &branch)) return true;
        if (best.isAlive()) break;
      }
    }
    return false;
  }

  bool tryRunnersUp(Attempt& best) {
    while (!runnersUp_.empty() && (!best.isAlive() || firmware_.until)) {
      Attempt other = std::move(runnersUp_.back());
      runnersUp_.pop_back();
      other = passWaits(std::move(other));
      if (!isBetter(other, best, nullptr)) continue;
      best = std::move(other);
      return true;
    }
    return false;
  }

  bool improve(Attempt& best) {
    if (best.trial.ending == Ending::Done || trials_ >= kMostTrials) return false;
    // Start-up code may ask whether it has the CLIC before it uses it, and that is better than forcing its handlers.
    if (best.trial.setsVectorTable && !best.hasController() && tryBranches(best)) return true;
    return tryInterrupts(best) || tryRunnersUp(best) || tryBranches(best);
  }

  /// If a bit is ready at the first read, a build that has lost the loop around it behaves no differently.
  void delayAnswers(Attempt& best) {
    const auto tryFor = [&](auto isChosen) {
      Guesses board = best.guesses;
      for (size_t index = 0; index < board.size(); ++index)
        board[index].isBusyAtFirst |= board[index].endsWait && board[index].values.size() == 1 && isChosen(index);
      if (render(board) == render(best.guesses)) return true;
      const Attempt other = attempt(board, best.dismissed);
      const bool isSame = other.trial.ending == best.trial.ending && other.guesses.size() == board.size() &&
                          other.trial.failurePaths == best.trial.failurePaths &&
                          !hasMore(best.trial.deviceSites, other.trial.deviceSites);
      if (isSame) best.guesses = std::move(board);
      return isSame;
    };
    if (!best.isAlive() || tryFor([](size_t /*index*/) { return true; })) return;
    for (size_t chosen = 0; chosen < best.guesses.size(); ++chosen)
      tryFor([chosen](size_t index) { return index == chosen; });
  }

  const Firmware& firmware_;
  unsigned trials_ = 0;
  /// A long run has found new code as late as this.
  Cycles horizon_{};
  std::set<std::string> tried_;
  std::set<InputBranch::Key> triedBranches_;
  /// While the program is stuck, an interrupt is tried again at each new place.
  std::set<std::tuple<std::string, unsigned, std::optional<unsigned>, std::optional<GuestAddress>, size_t>>
      triedInterrupts_;
  /// The exits from earlier polling loops that were not chosen, for backtracking.
  std::vector<Attempt> runnersUp_;
};

}  // namespace

SearchResult search(const Firmware& firmware) { return Search(firmware).run(); }

}  // namespace stickler::bringup
