#pragma once

#include <map>
#include <set>

#include "bringup/firmware.h"
#include "bringup/guess.h"

namespace stickler::bringup {

/// A branch of the program that tests what it read from a register whose behaviour is not known.
struct InputBranch {
  /// Its address and the shape of its condition, since one helper function may test many flags.
  using Key = std::pair<GuestAddress, uint64_t>;

  Key key;
  /// As of its latest execution.
  run::SymbolicPointer condition;
  uint64_t lastRetired = 0;
  bool wentBothWays = false;
  bool isInHandler = false;
  /// It is part of the loop in which the run ended.
  bool isInFinalLoop = false;
};

/// One run of the program on a board with some guesses.
struct BoardTrial {
  /// From worst to best.
  enum class Ending : uint8_t {
    /// In a fault, an error handler, or an exit with a failure.
    Failed,
    /// In a poll that no guess has ended.
    Stuck,
    /// In a poll for which no guess has been tried yet.
    Waiting,
    /// In an empty loop, or asleep.
    Idle,
    /// In a loop that does something, and finds no new code.
    Running,
    /// At an exit with status 0, or at the goal.
    Done,
  };

  Ending ending{};
  GuestAddress pc{};
  /// For Failed and Stuck.
  std::string problem;
  /// What the board lacks, if that is what stopped the run.
  std::optional<Guess> repair;

  std::vector<InputBranch> branches;
  /// For Waiting: the branches of the poll.
  std::vector<InputBranch> poll;
  /// The interrupts that the program is ready for, and that never came.
  Guesses interrupts;
  /// The numbers of those that did.
  std::set<unsigned> interruptsTaken;
  /// It has written `mtvt`, so the chip has a CLIC.
  bool setsVectorTable = false;

  /// Coverage: the instructions that ran, those that accessed a device, and those that did so in the final loop.
  std::set<GuestAddress> code, deviceSites, finalSites;
  /// The registers that it has read since the last new code.
  std::set<GuestAddress> inputs;
  struct Read {
    uint64_t retired = 0, value = 0;
  };
  /// The first few reads of each register.
  std::map<GuestAddress, std::vector<Read>> firstReads;
  /// The functions that it entered which are named for a failure.
  unsigned failurePaths = 0;
  Cycles lastDiscovery{};
};

struct TrialLimits {
  /// A run ends once this many device accesses, or instructions, have found no new code.
  uint64_t accesses = 0, instructions = 0;
  /// But not before this time.
  Cycles horizon{};
};

/// A loop at one of the `dismissed` branches does not end the run as Waiting.
BoardTrial runTrial(const Firmware& firmware, const Guesses& guesses, const std::set<InputBranch::Key>& dismissed,
                    const TrialLimits& limits);

}  // namespace stickler::bringup
