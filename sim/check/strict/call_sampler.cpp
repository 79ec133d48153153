#include "check/strict/call_sampler.h"

#include <algorithm>

#include "check/record/packets.h"

namespace stickler::check {

using ir::ExitKind;

bool CallSampler::hasNoFrame(GuestAddress pc) const {
  const image::FrameRule* rule = context_.build.callFrames.ruleAt(pc);
  return rule != nullptr && rule->offset == 0 && rule->baseRegister == raw(context_.convention.stackPointer);
}

bool CallSampler::mayLeave(const ir::Packet& packet, const Routine& routine) const {
  return std::ranges::any_of(packet.exits, [&](const ir::Exit& exit) {
    if (exit.kind != ExitKind::Jump) return exit.kind == ExitKind::Return;
    if (routine.described == nullptr && !routine.isMillicode) return false;
    // An interpreter's `switch` would use up the sample before the function has returned once.
    return exit.indirect() ? hasNoFrame(packet.pc) : !routine.contains(exit.target);
  });
}

std::pair<uint8_t, const uint32_t*> CallSampler::interestIn(const ir::Packet& packet, const Routine& routine) {
  if (routine.isMillicode) return {mayLeave(packet, routine) ? machine::kAfterPacket : 0, &millicodeGate_};
  const Sample& sample = samples_[&routine];
  if (sample.hooksLeft == 0) return {};
  return {(packet.pc == routine.entry() ? machine::kBeforePacket : 0) |
              (mayLeave(packet, routine) ? machine::kAfterPacket : 0),
          &sample.hooksLeft};
}

/// An exit is matched to an entry by the stack pointer, which is sound only while every entry is heard.
bool CallSampler::spendHook(Sample& sample) {
  if (sample.hooksLeft == 0) {
    sample.open.clear();
    return false;
  }
  --sample.hooksLeft;
  return true;
}

bool CallSampler::enter(const Routine& routine) {
  Sample& sample = samples_.at(&routine);
  if (!spendHook(sample)) return false;
  Activation activation(context_, routine);
  // A loop has come back to the entry, or the last call on this frame was left by an exception or a `longjmp`.
  if (const auto earlier = std::ranges::find(sample.open, activation.stackPointer, &Activation::stackPointer);
      earlier != sample.open.end()) {
    // Or else it is still to return, because coroutines take turns to be copied to one stack.
    if (earlier->stackSwitches != activation.stackSwitches) sample.hooksLeft = 0;
    sample.open.erase(earlier);
  } else {
    const auto caller = samples_.find(context_.routines.at(activation.returnAddress - 1));
    const bool isKnown = caller != samples_.end() && caller->second.hooksLeft != 0 && !caller->second.open.empty();
    rules_.checkCall(activation, isKnown ? &caller->second.open.back() : nullptr);
  }
  sample.open.push_back(std::move(activation));
  return true;
}

std::optional<Activation> CallSampler::take(Sample& sample, bool hasFrame) {
  // Each thread may have a call under way, and this one's frame ends nearest above the stack pointer.
  const auto height = [&](const Activation& call) { return call.stackPointer - context_.stackPointer(); };
  auto found = hasFrame ? std::ranges::min_element(sample.open, {}, height)
                        : std::ranges::find(sample.open, context_.stackPointer(), &Activation::stackPointer);
  if (hasFrame && found != sample.open.end() && found->stackSwitches != context_.stackSwitches &&
      found->stackPointer != context_.stackPointer())
    return std::nullopt;
  if (found == sample.open.end()) {
    // The stack pointer is wrong.
    if (sample.open.empty() || sample.open.back().stackSwitches != context_.stackSwitches) return std::nullopt;
    --found;
  }
  Activation activation = std::move(*found);
  sample.open.erase(found);
  return activation;
}

bool CallSampler::leave(const ir::Packet& packet, const Routine& routine) {
  if (routine.isMillicode ? !inMillicode_ : !spendHook(samples_.at(&routine))) return false;
  const GuestAddress target = context_.state.pc;
  // A jump through the other link register is no return. A VLIW packet may have other exits, or take none.
  const bool isReturn = has(packet, ExitKind::Return) && target == context_.returnAddress() &&
                        (target != packet.next() || !routine.contains(target));
  const Routine* next = isReturn || routine.contains(target) ? nullptr : context_.routines.at(target);
  const bool isCall = has(packet, ExitKind::Call);
  if (!isReturn && (next == nullptr || isCall || (!next->isMillicode && next->entry() != target))) return true;

  const bool toMillicode = next != nullptr && next->isMillicode;
  std::optional<Activation> activation = routine.isMillicode ? inMillicode_ : take(samples_.at(&routine), toMillicode);
  forgetMillicode();
  if (!activation) return true;
  if (!routine.isMillicode) activation->exit = packet.pc;
  if (toMillicode) {
    inMillicode_ = std::move(activation);
    millicodeGate_ = 1;
  } else {
    finish(std::move(*activation), packet, isReturn);
  }
  return true;
}

void CallSampler::finish(Activation activation, const ir::Packet& packet, bool isReturn) {
  if (isReturn) {
    rules_.checkExit(activation, true);
    returned_ = std::move(activation);
  } else if (activation.stackPointer == context_.stackPointer() || hasNoFrame(packet.pc)) {
    // With its frame still up, it is a jump to what never returns, such as a boot loader's to its application.
    rules_.checkExit(activation, false);
  }
}

void CallSampler::forgetMillicode() {
  inMillicode_.reset();
  millicodeGate_ = 0;
}

std::vector<const Activation*> CallSampler::open() const {
  std::vector<const Activation*> activations;
  for (const auto& [routine, sample] : samples_) {
    if (sample.hooksLeft == 0) continue;
    for (const Activation& activation : sample.open) activations.push_back(&activation);
  }
  return activations;
}

size_t CallSampler::cutShort() const {
  return std::ranges::count_if(
      samples_, [](const auto& entry) { return entry.second.hooksLeft == 0 && entry.first->described != nullptr; });
}

}  // namespace stickler::check
