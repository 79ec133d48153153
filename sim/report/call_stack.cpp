#include "report/call_stack.h"

#include <algorithm>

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

}  // namespace

const Function& CallStack::functionAt(GuestAddress pc) {
  const Function*& owner = owners_[pc];
  if (owner == nullptr) {
    const image::Symbol* symbol = program_.symbolAt(pc);
    const Function function{symbol != nullptr ? image::demangle(symbol->name) : "(no symbol)",
                            symbol != nullptr ? symbol->range.base : pc, functions_.size()};
    owner = &functions_.try_emplace(symbol, function).first->second;
  }
  return *owner;
}

void CallStack::follow(const ir::Packet& packet, GuestAddress next) {
  arriveAt(packet.pc);
  transfer_ = {kindOfTransfer(packet, next), packet.pc, packet.next()};
}

void CallStack::trap(GuestAddress pc) {
  arriveAt(pc);
  transfer_ = {ExitKind::Call, pc, pc};
}

void CallStack::arriveAt(GuestAddress pc) {
  const Function& function = functionAt(pc);
  if (frames_.empty() || (transfer_.kind == ExitKind::Call && frames_.size() < kMaxDepth)) {
    enter({&function, transfer_.site, transfer_.returnAddress});
    return;
  }
  const auto depthOf = [&](const auto& frame) { return static_cast<size_t>(frames_.rend() - frame); };
  if (transfer_.kind == ExitKind::Return) {
    const auto callee = std::ranges::find(frames_.rbegin(), frames_.rend() - 1, pc, &Frame::returnAddress);
    if (callee != frames_.rend() - 1) leaveDownTo(depthOf(callee) - 1);
  }
  if (frames_.back().function == &function) return;

  // A jump into the middle of a function that is waiting unwinds to it. Any other is a tail call.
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

void CallStack::enter(const Frame& frame) {
  frames_.push_back(frame);
  listener_.enter(*frame.function, frame.site);
}

void CallStack::leaveDownTo(size_t depth) {
  for (; frames_.size() > depth; frames_.pop_back()) listener_.leave();
}

}  // namespace stickler::report
