#include "bringup/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "bringup/board_file.h"
#include "bringup/controllers.h"
#include "bringup/interrupts.h"
#include "bringup/repairs.h"
#include "isa/trap_code.h"

namespace stickler::bringup {
namespace {

using Ending = BoardTrial::Ending;
using run::Dataflow;

/// A branch that goes the same way this often, with no write to a device in between, is a wait.
constexpr unsigned kWaitingRepeats = 32;
/// Tracking a value needs single steps, so it lasts for kFollowedPackets after a read. Each instruction gets that for
/// its first kFollowedReads since the last new code, or for kFollowedPolls in what looks like a wait.
constexpr uint64_t kFollowedPackets = 300, kFollowedReads = 6, kFollowedPolls = 128;

constexpr uint16_t kInterruptPendingCsr = 0x344, kVendorIdCsr = 0xf11, kImplementationIdCsr = 0xf13;

const model::PeriodicInterrupt* periodicBehind(const model::Board& board, unsigned number) {
  if (number >= model::kFirstPeriodic) return &board.interrupts.at(number - model::kFirstPeriodic);
  if (number < model::kFirstSource) return nullptr;
  const auto found =
      std::ranges::find(board.interrupts, number - model::kFirstSource, &model::PeriodicInterrupt::source);
  return found == board.interrupts.end() ? nullptr : &*found;
}

/// Watches one run.
class TrialObserver final : machine::Observer {
 public:
  TrialObserver(const Firmware& firmware, run::Simulator& simulator, const Guesses& guesses,
                const std::set<InputBranch::Key>& dismissed)
      : firmware_(firmware),
        simulator_(simulator),
        machine_(simulator.machine()),
        state_(machine_.state),
        guesses_(guesses),
        dismissed_(dismissed) {
    machine_.setObserver(this);
  }

  BoardTrial run(const TrialLimits& limits);

 private:
  struct Tally {
    InputBranch branch;
    unsigned repeats = 0;
    uint64_t writes = 0, epoch = 0;
  };

  uint8_t interestIn(const ir::Packet& packet) override;
  void beforePacket(const ir::Packet& packet) override;
  void onAccess(machine::Access& access) override;
  void onRegister(machine::RegisterAccess& access) override;
  void onTrap(const ir::Trap& trap) override;

  bool isInHandler() const { return returnsAtInterrupt_ == machine_.trapReturns; }
  void end(Ending ending, std::string problem = {});
  void noteWrite(const machine::Access& access);
  void followRead(const Dataflow::Loaded& loaded);
  void follow(const ir::Packet& packet, const std::optional<Dataflow::Loaded>& loaded);
  void noteBranch(GuestAddress pc, const run::SymbolicPointer& condition);
  void beginFinalLoop();
  void judge(const run::Outcome& outcome);
  void judgeEndlessLoop(const run::Outcome& outcome);
  std::string describeDmaWait() const;
  void judgeFinalLoop();
  void finish();

  const Firmware& firmware_;
  run::Simulator& simulator_;
  machine::Machine& machine_;
  const machine::CpuState& state_;
  const Guesses& guesses_;
  const std::set<InputBranch::Key>& dismissed_;
  BoardTrial trial_;
  bool hasEnded_ = false;

  /// Incremented whenever new code runs.
  uint64_t epoch_ = 0;
  /// Device accesses and interrupts, and the counts at the last new code.
  uint64_t events_ = 0, eventsAtDiscovery_ = 0, retiredAtDiscovery_ = 0;
  /// Outside and inside handlers.
  std::array<uint64_t, 2> writes_{};
  std::vector<BitWrite> bitWrites_;
  std::set<GuestAddress> bytesWritten_;
  /// The addresses in RAM that were written to a device, each with the register that took it.
  std::map<GuestAddress, GuestAddress> buffersGiven_;
  /// What the final loop loads from RAM, as far as it was followed.
  std::set<GuestAddress> polledMemory_;

  struct FinalLoop {
    uint64_t retired = 0, writes = 0, trapReturns = 0;
    bool readsKnownDevice = false;
  };
  std::optional<FinalLoop> finalLoop_;

  Dataflow flow_;
  bool isFollowing_ = false, isRepeating_ = false, jumpedToInput_ = false;
  uint64_t followUntil_ = 0;
  /// For each instruction: the epoch, and its reads in it.
  std::unordered_map<GuestAddress, std::pair<uint64_t, uint64_t>> followedReads_;
  std::map<InputBranch::Key, Tally> tallies_;

  std::optional<uint64_t> returnsAtInterrupt_;
  /// Null if a device raised it.
  const model::PeriodicInterrupt* lastInterrupt_ = nullptr;
  Cycles lastInterruptTime_{};
  std::map<GuestAddress, unsigned> accessedByHandler_;
};

void TrialObserver::end(Ending ending, std::string problem) {
  if (std::exchange(hasEnded_, true)) return;
  trial_.ending = ending;
  trial_.pc = state_.pc;
  trial_.problem = std::move(problem);
  machine_.requestStop();
}

/// A block is translated when it is first about to run, so this tells of all new code at no cost to the rest.
uint8_t TrialObserver::interestIn(const ir::Packet& packet) {
  const bool isNew = trial_.code.insert(packet.pc).second;
  if (isNew) {
    ++epoch_;
    eventsAtDiscovery_ = events_;
    retiredAtDiscovery_ = state_.retired;
    trial_.lastDiscovery = state_.cycles;
    trial_.inputs.clear();
    finalLoop_.reset();
  }
  if (packet.pc == firmware_.until) return machine::kBeforePacket;
  const image::Symbol* function = firmware_.program->symbolAt(packet.pc);
  if (function == nullptr || function->range.base != packet.pc || function->range.size == 0 ||
      !namesFailure(image::demangle(function->name), isInHandler())) {
    return 0;
  }
  if (isNew) ++trial_.failurePaths;
  return run::mayReturn(*function, simulator_.hart()) ? 0 : machine::kBeforePacket;
}

void TrialObserver::beforePacket(const ir::Packet& packet) {
  if (packet.pc == firmware_.until) return end(Ending::Done);
  const GuestAddress caller = GuestAddress{state_[simulator_.hart().traits().returnAddress]} - 1;
  std::string problem = "it ends in " + firmware_.describe(packet.pc);
  if (firmware_.program->symbolAt(caller) != nullptr) problem += "; the last call was in " + firmware_.describe(caller);
  end(Ending::Failed, problem);
}

void TrialObserver::onAccess(machine::Access& access) {
  if (access.device == nullptr) return;
  ++events_;
  if (isInHandler() && lastInterrupt_ != nullptr && !hasEnded_) {
    ++accessedByHandler_[access.address];
    trial_.repair = slowDown(guesses_, *lastInterrupt_, state_.cycles - lastInterruptTime_, accessedByHandler_);
    if (trial_.repair) end(Ending::Failed, "a handler takes all the time");
  }
  trial_.deviceSites.insert(state_.pc);
  if (finalLoop_) trial_.finalSites.insert(state_.pc);
  if (access.isStore) return noteWrite(access);
  const uint64_t offset = access.address - machine_.deviceAt(access.address)->range.base;
  if (access.device->isStandIn(offset)) {
    constexpr size_t kKeptReads = 32;
    trial_.inputs.insert(access.address);
    if (auto& reads = trial_.firstReads[access.address]; reads.size() < kKeptReads)
      reads.push_back({state_.retired, access.value});
    followRead(
        {access.value, run::Input{access.address, access.size}, access.device->peek(offset, access.size).value_or(0)});
  } else {
    if (finalLoop_) finalLoop_->readsKnownDevice = true;
    if (isFollowing_) follow(simulator_.engine().currentPacket(), Dataflow::Loaded{access.value});
  }
}

void TrialObserver::noteWrite(const machine::Access& access) {
  constexpr size_t kMostWritesKept = 1024;
  ++writes_[isInHandler()];
  if (buffersGiven_.size() < kMostWritesKept &&
      machine_.memory.allows({GuestAddress{access.value}, 1}, machine::kWritable))
    buffersGiven_[GuestAddress{access.value}] = access.address;
  if (isInHandler()) {
    if (lastInterrupt_ == nullptr || !isSoftwareInterrupt(*lastInterrupt_) || access.value != 0 ||
        access.size != sizeof(uint32_t) || hasEnded_)
      return;
    trial_.repair = guessSoftwareInterrupt(firmware_, access.address, bitWrites_);
    if (trial_.repair) end(Ending::Failed, trial_.repair->reason);
    return;
  }
  isRepeating_ = false;
  const BitWrite write{access.address, access.value, state_.pc};
  if (std::has_single_bit(access.value) && bitWrites_.size() < kMostWritesKept &&
      std::ranges::find(bitWrites_, write) == bitWrites_.end()) {
    bitWrites_.push_back(write);
  }
  // Start-up code may clear all of a controller's bytes, which tells nothing of where its sources begin.
  if (access.size != 1 || access.value == 0 || hasEnded_ || !bytesWritten_.insert(access.address).second) return;
  trial_.repair = guessClic(access.address, bytesWritten_, firmware_, simulator_);
  if (trial_.repair) end(Ending::Failed, trial_.repair->reason);
}

void TrialObserver::onRegister(machine::RegisterAccess& access) {
  uint32_t encoding = 0;
  if (access.isWrite || !machine_.memory.peek(state_.pc, {reinterpret_cast<uint8_t*>(&encoding), sizeof encoding}))
    return;
  const GuestAddress number{isa::csrOf(encoding).value_or(0)};
  const auto declares = [&](const Guess& guess) {
    return guess.kind == Guess::Kind::Csr && guess.range.base == number;
  };
  const bool namesChip = raw(number) >= kVendorIdCsr && raw(number) <= kImplementationIdCsr;
  // Nothing on the board will ever set a bit of `mip`.
  const bool isSilent =
      raw(number) == kInterruptPendingCsr && !isInHandler() && machine_.interrupts.nextRise(state_.cycles) == kNever;
  if (!namesChip && !isSilent && (access.isCounter || std::ranges::none_of(guesses_, declares))) return;
  ++events_;
  followRead({access.value, run::Input{number, sizeof(uint32_t), true}, access.value});
}

void TrialObserver::onTrap(const ir::Trap& trap) {
  if (trap.cause == ir::TrapCause::Interrupt) {
    ++events_;
    returnsAtInterrupt_ = machine_.trapReturns;
    lastInterrupt_ = periodicBehind(machine_.model.board, trap.value);
    trial_.interruptsTaken.insert(trap.value);
    lastInterruptTime_ = state_.cycles;
    accessedByHandler_.clear();
  } else if (!hasEnded_) {
    trial_.repair = repairFor(trap, firmware_, simulator_, jumpedToInput_);
    if (trial_.repair) end(Ending::Failed, trial_.repair->reason);
  }
}

void TrialObserver::followRead(const Dataflow::Loaded& loaded) {
  auto& [epoch, reads] = followedReads_[state_.pc];
  if (std::exchange(epoch, epoch_) != epoch_) reads = 0;
  if (++reads <= (isRepeating_ ? kFollowedPolls : kFollowedReads)) followUntil_ = state_.retired + kFollowedPackets;
  if (state_.retired >= followUntil_) return;
  if (!std::exchange(isFollowing_, true)) {
    simulator_.engine().setStopTest([this](const ir::Packet& packet) {
      if (state_.retired < followUntil_) follow(packet, std::nullopt);
      return hasEnded_ || state_.retired >= followUntil_;
    });
  }
  follow(simulator_.engine().currentPacket(), loaded);
}

/// A packet that reads a device or a CSR is postponed until the observer has the value.
void TrialObserver::follow(const ir::Packet& packet, const std::optional<Dataflow::Loaded>& loaded) {
  const auto load = [&](GuestAddress address, uint8_t size) {
    if (loaded || size == 0 || machine_.deviceAt(address) != nullptr) return loaded;
    if (finalLoop_) polledMemory_.insert(address);
    Dataflow::Loaded memory;
    machine_.memory.peek(address, {reinterpret_cast<uint8_t*>(&memory.value), size});
    return std::optional(memory);
  };
  if (!flow_.step(packet, state_, load)) return;
  for (const ir::Exit& exit : packet.exits) {
    jumpedToInput_ = flow_.symbolicOf(exit.computedTarget) != nullptr;
    if (const run::SymbolicPointer condition = flow_.symbolicOf(exit.condition)) noteBranch(packet.pc, condition);
  }
}

void TrialObserver::noteBranch(GuestAddress pc, const run::SymbolicPointer& condition) {
  const InputBranch::Key key{pc, run::shapeOf(*condition)};
  Tally& tally = tallies_[key];
  InputBranch& branch = tally.branch;
  const bool isSame = branch.condition && (branch.condition->value != 0) == (condition->value != 0);
  const uint64_t writes = writes_[isInHandler()];
  tally.repeats = isSame && tally.writes == writes && tally.epoch == epoch_ ? tally.repeats + 1 : 0;
  isRepeating_ |= tally.repeats != 0;
  tally.writes = writes;
  tally.epoch = epoch_;
  branch = {key, condition, state_.retired, branch.wentBothWays || (branch.condition && !isSame), isInHandler()};
  if (tally.repeats < kWaitingRepeats || dismissed_.contains(key) || hasEnded_) return;

  for (const auto& [otherKey, other] : tallies_) {
    if (other.epoch == epoch_ && other.writes == writes && other.repeats >= kWaitingRepeats / 2 &&
        other.branch.isInHandler == isInHandler()) {
      trial_.poll.push_back(other.branch);
    }
  }
  end(Ending::Waiting, "it waits in " + firmware_.describe(pc));
}

void TrialObserver::beginFinalLoop() {
  finalLoop_ = FinalLoop{state_.retired, writes_[0], machine_.trapReturns};
  trial_.finalSites.clear();
  polledMemory_.clear();
  ++epoch_;
}

/// For a loop that polls a descriptor: TX_LIST = &descriptor; while (descriptor.status & OWNED) {}
std::string TrialObserver::describeDmaWait() const {
  constexpr uint64_t kDescriptorBytes = 64;
  for (const auto& [buffer, deviceRegister] : buffersGiven_) {
    const auto polled = polledMemory_.lower_bound(buffer);
    if (polled == polledMemory_.end() || *polled - buffer >= kDescriptorBytes) continue;
    return fmt::format(
        "; its address went to {}, so it waits for DMA, which bringup does not guess: declare a `dma` device, or stub "
        "the function",
        firmware_.describe(deviceRegister, 0));
  }
  return {};
}

/// The simulator has proved that the loop never ends. It is a poll if it has a branch.
void TrialObserver::judgeEndlessLoop(const run::Outcome& outcome) {
  constexpr uint64_t kLongestLoop = 1024;
  bool polls = false;
  beginFinalLoop();
  isFollowing_ = true;
  followUntil_ = 0;
  simulator_.engine().setStopTest([&](const ir::Packet& packet) {
    polls |= std::ranges::any_of(packet.exits, &ir::Exit::conditional);
    follow(packet, std::nullopt);
    return false;
  });
  if (outcome.trap.cause != ir::TrapCause::EndlessWait) simulator_.run(state_.retired + kLongestLoop);
  simulator_.engine().setStopTest({});
  // A poll of a real device, such as the console, is the program's main loop.
  if (polls && finalLoop_ && !finalLoop_->readsKnownDevice)
    return end(Ending::Stuck, outcome.message + describeDmaWait());
  const auto fails = [](const image::SourceFrame& frame) { return namesFailure(frame.function); };
  if (std::ranges::any_of(firmware_.debugInfo.framesAt(state_.pc), fails) || isInHandler())
    return end(Ending::Failed, outcome.message);
  end(Ending::Idle);
}

void TrialObserver::judgeFinalLoop() {
  if (isInHandler() && machine_.trapReturns == finalLoop_->trapReturns)
    return end(Ending::Failed, "a handler does not return from " + firmware_.describe(state_.pc));
  for (const auto& [key, tally] : tallies_) {
    if (tally.branch.lastRetired >= finalLoop_->retired && !tally.branch.wentBothWays && !tally.branch.isInHandler &&
        writes_[0] == finalLoop_->writes && !finalLoop_->readsKnownDevice) {
      return end(Ending::Stuck, "no value was found that ends the poll in " + firmware_.describe(key.first));
    }
  }
  end(Ending::Running);
}

void TrialObserver::judge(const run::Outcome& outcome) {
  switch (outcome.kind) {
    case run::Outcome::Kind::Exited:
      return end(outcome.status == 0 ? Ending::Done : Ending::Failed,
                 fmt::format("it exits with status {}", outcome.status));
    case run::Outcome::Kind::Trapped: return end(Ending::Failed, outcome.message);
    case run::Outcome::Kind::Stuck: return judgeEndlessLoop(outcome);
    default: break;
  }
  if (isFollowing_ && state_.retired >= followUntil_) {
    isFollowing_ = jumpedToInput_ = false;
    simulator_.engine().setStopTest({});
    flow_.forget();
  }
}

void TrialObserver::finish() {
  for (auto& [key, tally] : tallies_) {
    tally.branch.isInFinalLoop = finalLoop_ && tally.branch.lastRetired >= finalLoop_->retired;
    trial_.branches.push_back(tally.branch);
  }
  if (trial_.repair || trial_.ending == Ending::Waiting || trial_.ending == Ending::Done) return;
  const image::Symbol* main = firmware_.program->findSymbol("main");
  if (const std::optional<run::Outcome> fault = simulator_.openFault()) {
    trial_.ending = Ending::Failed;
    trial_.problem = fault->message;
  } else if (trial_.ending >= Ending::Idle && main != nullptr && !trial_.code.contains(main->range.base) &&
             !machine_.model.board.entry) {
    // A longer run may yet leave a busy loop.
    trial_.ending = trial_.ending == Ending::Idle ? Ending::Failed : Ending::Stuck;
    trial_.problem = fmt::format("it stays in {}, before main", firmware_.describe(trial_.pc));
  }
  trial_.setsVectorTable = simulator_.hart().peekSystemRegister(isa::kVectorTableCsr).value_or(0) != 0;
  trial_.interrupts = guessInterrupts(firmware_, simulator_, trial_, bitWrites_);
  // The only interrupt whose absence makes a program fail, and not wait, is a yield.
  if (trial_.ending == Ending::Failed)
    std::erase_if(trial_.interrupts, [](const Guess& guess) { return !isSoftwareInterrupt(guess.interrupt); });
}

BoardTrial TrialObserver::run(const TrialLimits& limits) {
  constexpr uint64_t kShortestStretch = 4096, kMostExtensions = 32;
  while (!hasEnded_) {
    const run::Outcome outcome =
        simulator_.run(state_.retired + kShortestStretch + (state_.retired - retiredAtDiscovery_) / 8);
    if (!hasEnded_) judge(outcome);
    // The time since the last new code, in units of half the limit.
    const uint64_t quiet = std::max(2 * (events_ - eventsAtDiscovery_) / limits.accesses,
                                    2 * (state_.retired - retiredAtDiscovery_) / limits.instructions);
    if (hasEnded_ || quiet == 0 || (state_.cycles < limits.horizon && quiet < 2 * kMostExtensions)) continue;
    if (!finalLoop_) {
      beginFinalLoop();
    } else if (quiet >= 2 && 4 * (state_.retired - finalLoop_->retired) >= state_.retired - retiredAtDiscovery_) {
      judgeFinalLoop();
    }
  }
  finish();
  return std::move(trial_);
}

}  // namespace

BoardTrial runTrial(const Firmware& firmware, const Guesses& guesses, const std::set<InputBranch::Key>& dismissed,
                    const TrialLimits& limits) {
  // The board is made from the very text that the file will have.
  run::Options options = firmware.options;
  model::addToModel(options.model, {"the guesses", render(guesses)});
  run::Simulator simulator(firmware.program, std::move(options));
  TrialLimits enough = limits;
  for (const model::PeriodicInterrupt& interrupt : simulator.machine().model.board.interrupts)
    enough.horizon = std::max(enough.horizon, Cycles{interrupt.first + 4 * interrupt.period});
  return TrialObserver(firmware, simulator, guesses, dismissed).run(enough);
}

}  // namespace stickler::bringup
