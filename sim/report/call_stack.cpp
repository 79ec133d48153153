#include "report/call_stack.h"

#include <algorithm>
#include <utility>

#include "image/debug_info.h"

namespace stickler::report {
namespace {

using ir::ExitKind;

/// Code can call for ever and never return. Beyond this depth a call replaces the innermost frame.
constexpr size_t kMaxDepth = 1U << 16;

ExitKind kindOfTransfer(const ir::Packet& packet, GuestAddress next) {
  ExitKind kind = ExitKind::Jump;
  for (const ir::Exit& exit : packet.exits) {
    if (exit.conditional() && next == packet.next()) continue;
    if (!exit.indirect() && exit.target == next) return exit.kind;
    if (exit.indirect()) kind = exit.kind;
  }
  return kind;
}

/// Millicode returns with the registers that it saved on the stack, so a return need not restore the pointer exactly.
bool isNear(uint64_t stackPointer, uint64_t other) {
  constexpr uint64_t kSlack = 128;
  return stackPointer - other + kSlack <= 2 * kSlack;
}

}  // namespace

ShadowStack::ShadowStack(run::Simulator& simulator, Listener& listener)
    : program_(simulator.program()),
      stackPointer_(simulator.machine().state[simulator.hart().traits().stackPointer]),
      listener_(listener) {}

const TracedFunction& ShadowStack::functionAt(GuestAddress pc) {
  const TracedFunction*& owner = owners_[pc];
  if (owner == nullptr) {
    const image::Symbol* symbol = program_.symbolAt(pc);
    const TracedFunction function{symbol != nullptr ? image::demangle(symbol->name) : "(no symbol)",
                                  symbol != nullptr ? symbol->range.base : pc, functions_.size()};
    owner = &functions_.try_emplace(symbol, function).first->second;
  }
  return *owner;
}

void ShadowStack::follow(const ir::Packet& packet, GuestAddress next) {
  arriveAt(packet.pc);
  transfer_ = {kindOfTransfer(packet, next), packet.pc, packet.next(), stackPointer_};
  if (!std::ranges::any_of(packet.exits, &ir::Exit::indirect) || transfer_.kind == ExitKind::Call) return;
  transfer_.isIndirect = true;
  transfer_.returns = transfer_.kind == ExitKind::Return ||
                      std::ranges::find(packet.ops, ir::Opcode::System, &ir::Op::opcode) != packet.ops.end();
}

void ShadowStack::trap(GuestAddress pc) {
  arriveAt(pc);
  transfer_ = {ExitKind::Call, pc, pc, stackPointer_};
}

/// How many frames remain if control returns to the function with this stack pointer. 0 if it is not on this stack.
size_t ShadowStack::depthOfCaller(const std::vector<Frame>& frames, const TracedFunction& function,
                                  uint64_t stackPointer) {
  constexpr uint64_t kLargestFrame = 1U << 20;
  for (size_t depth = frames.size(); depth-- > 1;) {
    const Frame &caller = frames[depth - 1], &callee = frames[depth];
    // A longjmp may also drop what alloca has added since.
    const uint64_t frameBytes = caller.stackPointer - callee.stackPointer;
    const bool isInFrame = depth > 1 && frameBytes < kLargestFrame && stackPointer - callee.stackPointer <= frameBytes;
    if (caller.function == &function && (isNear(stackPointer, callee.stackPointer) || isInFrame)) return depth;
  }
  return 0;
}

/// A return that none of this task's frames waits for, to another stack, resumes another task or starts one.
bool ShadowStack::followSwitch(const TracedFunction& function) {
  constexpr size_t kMaxTasks = 1024;
  const uint64_t stackPointer = transfer_.stackPointer;
  const bool staysInFunction = !transfer_.returns && frames_.back().function == &function;
  if (staysInFunction || isNear(stackPointer, frames_.back().stackPointer) ||
      depthOfCaller(frames_, function, stackPointer) != 0)
    return false;
  size_t task = 0, depth = 0;
  while (task < tasks_.size() && (depth = depthOfCaller(tasks_[task], function, stackPointer)) == 0) ++task;
  // Start-up code that sets up the first stack and returns to main has not left a task behind.
  if (depth == 0 && (!transfer_.returns || (frames_.size() == 1 && task_ == 0))) return false;

  tasks_[task_] = frames_;
  leaveDownTo(0);
  if (depth == 0) {
    // A task that starts where another one once did takes its place.
    const auto isReplaced = [&](const std::vector<Frame>& frames) {
      return frames.front().function == &function && frames.front().stackPointer == stackPointer;
    };
    task = std::min<size_t>(std::ranges::find_if(tasks_, isReplaced) - tasks_.begin(), kMaxTasks - 1);
    tasks_.resize(std::max(tasks_.size(), task + 1));
    tasks_[task] = {{&function, transfer_.site, {}, stackPointer}};
  }
  listener_.switchTo(task_ = task);
  const std::vector<Frame> resumed = std::exchange(tasks_[task], {});
  for (size_t index = 0; index < std::max<size_t>(depth, 1); ++index) enter(resumed[index], depth != 0);
  return true;
}

/// Assembly may close a loop with `jal`. A recursion would have moved the stack pointer before it called from here
/// again.
void ShadowStack::leaveAbandonedCall() {
  for (size_t depth = frames_.size(); depth-- > 1;) {
    if (frames_[depth].stackPointer != transfer_.stackPointer) return;
    if (frames_[depth].site == transfer_.site && frames_[depth].returnAddress == transfer_.returnAddress)
      return leaveDownTo(depth);
  }
}

void ShadowStack::arriveAt(GuestAddress pc) {
  const TracedFunction& function = functionAt(pc);
  if (transfer_.kind == ExitKind::Call) leaveAbandonedCall();
  if (frames_.empty() || (transfer_.kind == ExitKind::Call && frames_.size() < kMaxDepth)) {
    enter({&function, transfer_.site, transfer_.returnAddress, transfer_.stackPointer});
    return;
  }
  if (transfer_.isIndirect && followSwitch(function)) return;
  const auto depthOf = [&](const auto& frame) { return static_cast<size_t>(frames_.rend() - frame); };
  if (transfer_.kind == ExitKind::Return) {
    const auto callee = std::ranges::find(frames_.rbegin(), frames_.rend() - 1, pc, &Frame::returnAddress);
    if (callee != frames_.rend() - 1) leaveDownTo(depthOf(callee) - 1);
  }
  if (frames_.back().function == &function) return;

  // A jump into the middle of a function that is on the stack unwinds to it. Any other is a tail call.
  const auto waiting = std::ranges::find(frames_.rbegin(), frames_.rend(), &function, &Frame::function);
  const bool resumes = pc != function.entry || pc == frames_.back().returnAddress;
  if (waiting != frames_.rend() && resumes) {
    leaveDownTo(depthOf(waiting));
  } else {
    Frame replacement = frames_.back();
    replacement.function = &function;
    leaveDownTo(frames_.size() - 1);
    enter(replacement);
  }
}

void ShadowStack::enter(const Frame& frame, bool isResumed) {
  frames_.push_back(frame);
  listener_.enter(*frame.function, frame.site, isResumed);
}

void ShadowStack::leaveDownTo(size_t depth) {
  for (; frames_.size() > depth; frames_.pop_back()) listener_.leave();
}

}  // namespace stickler::report
