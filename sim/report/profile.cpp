#include "report/profile.h"

#include <algorithm>

namespace stickler::report {
namespace {

/// Folded stacks grow with the square of their depth, so deeper frames all hang from the last one that fits.
constexpr size_t kMaxStackDepth = 256;

}  // namespace

Costs& Costs::operator+=(const Costs& other) {
  cycles += other.cycles;
  for (size_t index = 0; index < events.size(); ++index) events[index] += other.events[index];
  return *this;
}

Costs Costs::operator-(const Costs& other) const {
  Costs difference{.cycles = cycles - other.cycles};
  for (size_t index = 0; index < events.size(); ++index) difference.events[index] = events[index] - other.events[index];
  return difference;
}

Profiler::Profiler(run::Simulator& simulator) : machine_(simulator.machine()), calls_(simulator, *this) {
  machine_.state.countsEvents = true;
  machine_.setObserver(this);
}

Profiler::~Profiler() { machine_.setObserver(nullptr); }

void Profiler::afterPacket(const ir::Packet& packet) {
  calls_.follow(packet, machine_.state.pc);
  charge(packet.pc);
}

void Profiler::onTrap(const ir::Trap& trap) {
  calls_.trap(trap.pc);
  charge(trap.pc);
}

void Profiler::charge(GuestAddress pc) {
  RunProfile::Place& place = profile_.places[pc];
  place.function = frames_.back().function;
  lastPc_ = pc;

  // An edge's cost can be negative, to cancel a stall in the next block. A counter may so fall for a moment, and then
  // nothing is charged until it has caught up.
  const auto gain = [](uint64_t counter, uint64_t& charged) {
    const auto amount = static_cast<uint64_t>(std::max<int64_t>(static_cast<int64_t>(counter - charged), 0));
    charged += amount;
    return amount;
  };
  const uint64_t cycles = gain(raw(machine_.state.cycles), profile_.total.cycles);
  place.costs.cycles += cycles;
  profile_.stacks[frames_.back().stack].cycles += cycles;
  for (size_t index = 0; index < model::kEvents; ++index) {
    place.costs.events[index] += gain(machine_.state.events[index], profile_.total.events[index]);
  }
}

void Profiler::enter(const TracedFunction& function, GuestAddress site, bool isResumed) {
  if (function.index >= activations_.size()) {
    activations_.resize(function.index + 1);
    profile_.functions.resize(function.index + 1);
  }
  ++activations_[function.index];
  profile_.functions[function.index].function = &function;
  if (!isResumed) ++profile_.functions[function.index].calls;

  Frame frame{.function = &function, .atEntry = profile_.total};
  size_t parent = 0;
  if (!frames_.empty()) {
    frame.arc = &profile_.arcs[{site, function.index}];
    frame.arc->callee = &function;
    if (!isResumed) ++frame.arc->calls;
    parent = frames_[std::min(frames_.size(), kMaxStackDepth) - 1].stack;
  }
  const auto [found, isNew] = stackIndices_.try_emplace({parent, function.index}, profile_.stacks.size());
  if (isNew) profile_.stacks.push_back({parent, &function});
  frame.stack = found->second;
  frames_.push_back(frame);
}

void Profiler::leave() {
  const Frame& frame = frames_.back();
  const Costs inclusive = profile_.total - frame.atEntry;
  if (frame.arc != nullptr) frame.arc->inclusive += inclusive;
  const size_t index = frame.function->index;
  if (--activations_[index] == 0) profile_.functions[index].inclusiveCycles += inclusive.cycles;
  frames_.pop_back();
}

const RunProfile& Profiler::finish() {
  if (!frames_.empty()) charge(lastPc_);
  calls_.leaveAll();
  return profile_;
}

}  // namespace stickler::report
