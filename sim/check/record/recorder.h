#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "check/effect_source.h"
#include "check/record/frame_tracker.h"
#include "check/record/watchlist.h"

namespace stickler::check {

inline bool isFused(const ir::Op& op) {
  return op.opcode == ir::Opcode::Float && op.floatOp >= ir::FloatOp::MulAdd &&
         op.floatOp <= ir::FloatOp::NegatedMulSub;
}

/// What kinds of floating-point code a run has come near.
struct FloatUse {
  bool fuses = false;
  /// It reads the flags or sets the rounding mode.
  bool controls = false;
};

/// Where a candidate's accesses to any address count, since they may be those that the reference makes to memory which
/// has no name in the candidate.
enum class View : uint8_t {
  /// On the lines of the reference's accesses. The rest of their functions runs at full speed.
  Lines,
  Functions,
  Everything,
};

/// Turns what one machine does into effects.
class Recorder : public machine::Observer {
 public:
  /// It may replace the value of a read or a marker.
  using Sink = std::function<void(Effect&)>;

  Recorder(run::Simulator& simulator, const Build& build, Watchlist& watchlist, Role role, Sink sink);
  ~Recorder() override;

  /// For a candidate: takes up what the reference has added to the watchlist.
  void catchUp();
  void setView(View view);
  /// A load or store of this packet may be an effect, though it touches no device and no watch.
  bool mayRecord(const ir::Packet& packet);

  const CallStack& stack() const { return stack_; }
  const std::map<int, Output>& output() const { return output_; }
  FloatUse floatUse() const { return floatUse_; }
  std::optional<Pointee> pointee(uint64_t value) const;

  uint8_t interestIn(const ir::Packet& packet) override;
  const uint32_t* gateOf(const ir::Packet& packet) override;
  void beforePacket(const ir::Packet& packet) override;
  void afterPacket(const ir::Packet& packet) override;
  void onAccess(machine::Access& access) override;
  void onRegister(machine::RegisterAccess& access) override;
  void onMarker(machine::Marker& marker) override;
  void onTrap(const ir::Trap& trap) override;
  bool onWait() override;
  void onHostTransfer(machine::HostTransfer& transfer) override;

 private:
  /// One piece of a static object.
  struct Region {
    AddressRange range;
    uint64_t offset = 0;
    const Watchlist::Object* object = nullptr;
    bool hasCasts = false;
  };
  enum class Certainty : uint8_t { Plain, Maybe, Volatile };

  void watch(const Watchlist::Object& object, image::Extent extent, bool isCast);
  /// Any load or store of this packet may be an effect, wherever it goes.
  bool recordsAll(const ir::Packet& packet) const;
  bool reachesFrame(const ir::Packet& packet) const;
  void recordDevice(machine::Access& access);
  bool recordLocal(const machine::Access& access, const Effect* earlier);
  bool isInitialiser(const Effect& store, const FrameTracker::Hit& hit) const;
  bool mayPrecedeDeclaration(const image::LocalVariable& variable, GuestAddress pc);
  bool recordStatics(const machine::Access& access);
  bool recordCast(const machine::Access& access);
  void recordUnnamed(const machine::Access& access);
  Certainty certaintyOf(const Effect& effect, const image::Layout& layout);
  bool isVolatileSite(bool isStore, bool evenWhole) const;
  void notePlainAccess(const Effect& effect, const machine::Access& access, const image::Layout& layout);
  bool isSpill(const machine::Access& access);
  bool isInitialisation(const machine::Access& access) const;
  bool isTemporary(const machine::Access& access) const;
  /// The call, if the effect is made by a library without debug info.
  GuestAddress usersPc(const Effect& effect) const;
  void emit(Effect& effect);
  void noteStack();
  SubjectId subjectOf(const void* key, Subject::Kind kind, std::string_view name);

  machine::Machine& machine_;
  machine::Hart& hart_;
  const Build& build_;
  Watchlist& watchlist_;
  const Role role_;
  const Sink sink_;
  const CallStack stack_;
  FrameTracker frames_;

  std::map<GuestAddress, Region> regions_;
  std::unordered_map<const void*, SubjectId> subjectsByKey_;
  std::unordered_map<GuestAddress, bool> spills_;
  std::map<std::pair<const image::LocalVariable*, GuestAddress>, bool> beforeDeclaration_;
  const SubjectId unnamed_;
  size_t castsSeen_ = 0;
  std::set<std::string> unnamedIn_;
  std::set<std::pair<Line, Watchlist::Reach>> unnamedAt_;
  /// The packets that were found to record all their accesses.
  std::unordered_set<GuestAddress> recordingAll_;
  View view_ = View::Lines;

  const std::optional<GuestAddress> main_;
  /// Until `main`, or else until the first access to a volatile object that is no initialisation.
  bool startingUp_ = true;
  /// Stores of a packet that is still making its frame.
  std::vector<std::pair<machine::Access, Effect>> earlyStores_;
  /// By its packet and address.
  std::pair<uint64_t, GuestAddress> lastLocalStore_;
  /// Objects that the stack pointer has been in, such as a task's stack.
  std::set<const image::Symbol*> stacks_;
  uint64_t stackPage_ = 0;

  std::map<int, Output> output_;
  FloatUse floatUse_;
};

}  // namespace stickler::check
