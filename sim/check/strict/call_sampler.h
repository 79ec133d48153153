#pragma once

#include "check/strict/call_rules.h"

namespace stickler::check {

/// Pairs the entries and exits of each routine's first calls, and has CallRules judge them.
class CallSampler {
 public:
  static constexpr uint32_t kCalls = 100;

  explicit CallSampler(StrictContext& context) : context_(context), rules_(context) {}

  /// A mask of machine::Interest, and a gate for it.
  std::pair<uint8_t, const uint32_t*> interestIn(const ir::Packet& packet, const Routine& routine);
  /// False if the routine is sampled no more.
  bool enter(const Routine& routine);
  bool leave(const ir::Packet& packet, const Routine& routine);
  void onTrap() { forgetMillicode(); }

  /// The call of this routine that has just returned, if it was sampled.
  std::optional<Activation> takeReturned() { return std::exchange(returned_, std::nullopt); }
  /// The sampled calls that have not been seen to end.
  std::vector<const Activation*> open() const;
  /// How many routines had more calls than were sampled.
  size_t cutShort() const;

 private:
  struct Sample {
    /// One for each entry or exit. It is the routine's gate.
    uint32_t hooksLeft = 2 * kCalls;
    std::vector<Activation> open;
  };

  bool mayLeave(const ir::Packet& packet, const Routine& routine) const;
  bool hasNoFrame(GuestAddress pc) const;
  static bool spendHook(Sample& sample);
  std::optional<Activation> take(Sample& sample, bool hasFrame);
  void finish(Activation activation, const ir::Packet& packet, bool isReturn);
  void forgetMillicode();

  StrictContext& context_;
  CallRules rules_;
  std::unordered_map<const Routine*, Sample> samples_;
  /// A call whose epilogue is being run by millicode. The count is the gate of all millicode.
  std::optional<Activation> inMillicode_;
  uint32_t millicodeGate_ = 0;
  std::optional<Activation> returned_;
};

}  // namespace stickler::check
