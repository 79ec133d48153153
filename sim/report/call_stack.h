#pragma once

#include <map>
#include <string>
#include <vector>

#include "image/program.h"
#include "ir/packet.h"
#include "report/packet_table.h"
#include "run/simulator.h"

namespace stickler::report {

struct TracedFunction {
  std::string name;
  GuestAddress entry{};
  /// Functions are numbered from 0, as they are met.
  size_t index = 0;
};

/// Follows the guest's calls from the packets that retire. It copes with tail calls, traps, `longjmp` and exceptions,
/// so that its innermost frame is always the function that is running. Each task of an RTOS has its own frames.
class ShadowStack {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    /// `site` is the packet of the enclosing frame that led here. A frame is resumed when its task is.
    virtual void enter(const TracedFunction& function, GuestAddress site, bool isResumed) = 0;
    virtual void leave() = 0;
    /// Every frame has been left, and those of this task follow. Tasks are numbered from 0, as they are met.
    virtual void switchTo(size_t /*task*/) {}
  };

  ShadowStack(run::Simulator& simulator, Listener& listener);

  /// Call it for every packet that retires. The listener hears first how the run got to this one.
  void follow(const ir::Packet& packet, GuestAddress next);
  /// A handler will be entered.
  void trap(GuestAddress pc);
  void leaveAll() { leaveDownTo(0); }

 private:
  struct Frame {
    const TracedFunction* function = nullptr;
    GuestAddress site{};
    GuestAddress returnAddress{};
    /// As it was at the call.
    uint64_t stackPointer = 0;
  };
  /// The transfer that the latest packet made.
  struct Transfer {
    ir::ExitKind kind = ir::ExitKind::Jump;
    GuestAddress site{};
    GuestAddress returnAddress{};
    uint64_t stackPointer = 0;
    bool isIndirect = false;
    /// From a function or from a trap.
    bool returns = false;
  };

  static size_t depthOfCaller(const std::vector<Frame>& frames, const TracedFunction& function, uint64_t stackPointer);
  bool followSwitch(const TracedFunction& function);
  const TracedFunction& functionAt(GuestAddress pc);
  void leaveAbandonedCall();
  void arriveAt(GuestAddress pc);
  void enter(const Frame& frame, bool isResumed = false);
  void leaveDownTo(size_t depth);

  const image::Program& program_;
  const uint64_t& stackPointer_;
  Listener& listener_;
  std::map<const image::Symbol*, TracedFunction> functions_;
  PacketTable<const TracedFunction*> owners_;
  std::vector<Frame> frames_;
  Transfer transfer_;
  /// The frames of each task, as they were when it last stopped running.
  std::vector<std::vector<Frame>> tasks_{1};
  size_t task_ = 0;
};

}  // namespace stickler::report
