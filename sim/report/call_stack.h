#pragma once

#include <map>
#include <string>
#include <vector>

#include "image/program.h"
#include "ir/packet.h"
#include "report/packet_table.h"

namespace stickler::report {

struct Function {
  std::string name;
  GuestAddress entry{};
  /// Functions are numbered from 0, as they are met.
  size_t index = 0;
};

/// Follows the guest's calls from the packets that retire. It copes with tail calls, traps, `longjmp` and exceptions,
/// so that its innermost frame is always the function that is running.
class CallStack {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    /// `site` is the packet of the enclosing frame that led here.
    virtual void enter(const Function& function, GuestAddress site) = 0;
    virtual void leave() = 0;
  };

  CallStack(const image::Program& program, Listener& listener) : program_(program), listener_(listener) {}

  /// Call it for every packet that retires. The listener hears first how the run got to this one.
  void follow(const ir::Packet& packet, GuestAddress next);
  /// A handler will be entered.
  void trap(GuestAddress pc);
  void leaveAll() { leaveDownTo(0); }

 private:
  struct Frame {
    const Function* function = nullptr;
    GuestAddress site{};
    GuestAddress returnAddress{};
  };
  /// The transfer that the latest packet made.
  struct Transfer {
    ir::ExitKind kind = ir::ExitKind::Jump;
    GuestAddress site{};
    GuestAddress returnAddress{};
  };

  const Function& functionAt(GuestAddress pc);
  void arriveAt(GuestAddress pc);
  void enter(const Frame& frame);
  void leaveDownTo(size_t depth);

  const image::Program& program_;
  Listener& listener_;
  std::map<const image::Symbol*, Function> functions_;
  PacketTable<const Function*> owners_;
  std::vector<Frame> frames_;
  Transfer transfer_;
};

}  // namespace stickler::report
