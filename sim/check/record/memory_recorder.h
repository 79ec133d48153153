#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "check/record/address_map.h"
#include "check/record/frame_tracker.h"

namespace stickler::check {

/// Where a candidate's accesses without a volatile label count, since they may be those that the reference makes to
/// memory which has no name in the candidate.
enum class View : uint8_t {
  /// Unlabelled ones on the lines of the reference's accesses. The rest of their functions runs at full speed.
  Lines,
  Functions,
  Everything,
};

/// Turns loads and stores of memory into effects. It names each by object and offset, and says from its label and the
/// object's type whether the other build must have it too, or only may.
class MemoryRecorder {
 public:
  MemoryRecorder(run::Simulator& simulator, const Build& build, Watchlist& watchlist, Role role, const CallStack& stack,
                 const AddressMap& addresses, std::function<void(Effect&)> emit);

  /// For a candidate: takes up what the reference has added to the watchlist.
  void catchUp();
  void setView(View view);

  /// A load or store of this packet may be an effect, though it touches no watch.
  bool mayRecord(const ir::Packet& packet);
  /// Of the running packet.
  image::Label labelOf(bool isStore) { return siteAt(machine_.state.pc).labels[isStore]; }

  // These are the observer's hooks.
  uint8_t interestIn(const ir::Packet& packet);
  const uint32_t* gateOf(const ir::Packet& packet);
  void beforePacket(const ir::Packet& packet);
  void afterPacket(const ir::Packet& packet);
  void onAccess(machine::Access access);

 private:
  /// What is known of a packet before it runs.
  struct CodeSite {
    /// For its loads, and its stores.
    std::array<image::Label, 2> labels{};
    ir::Synchronisation synchronisation;
    bool isInView = false, loadsVector = false;
    /// The access of the running packet may be volatile or atomic wherever it goes.
    bool isFlagged(bool isStore) const { return labels[isStore] > image::Label::Plain; }
  };
  /// One piece of a static object.
  struct WatchedPiece {
    AddressRange range;
    uint64_t offset = 0;
    const Watchlist::Object* object = nullptr;
    bool hasCasts = false;
  };
  enum class Certainty : uint8_t { Plain, May, Must };

  const CodeSite& siteAt(GuestAddress pc);
  void watch(const Watchlist::Object& object, image::Extent extent, bool isCast);
  bool isInView(const ir::Packet& packet) const;
  bool reachesFrame(const ir::Packet& packet) const;

  bool narrowAtomic(machine::Access& access);
  Effect effectOf(const machine::Access& access);
  bool recordLocal(const machine::Access& access, const Effect* earlier);
  bool recordStatics(const machine::Access& access);
  void recordUntyped(const machine::Access& access);
  void trackPlainUse(const machine::Access& access, bool isVolatile);

  Certainty certaintyOf(const Effect& effect, const image::Layout& layout);
  bool isInitialiser(const Effect& store, const FrameTracker::Hit& hit) const;
  bool mayPrecedeDeclaration(const image::LocalVariable& variable, GuestAddress pc);
  bool isStartUpStore(const machine::Access& access) const;
  /// The call, if the effect is made by a library without debug info.
  GuestAddress usersPc(const Effect& effect) const;

  machine::Machine& machine_;
  const ir::Register stackPointer_;
  const Build& build_;
  Watchlist& watchlist_;
  const Role role_;
  const CallStack& stack_;
  const AddressMap& addresses_;
  const std::function<void(Effect&)> emit_;
  FrameTracker frames_;

  std::unordered_map<GuestAddress, CodeSite> sites_;
  /// Every access asks for its site, and most for one of a few.
  std::array<std::pair<GuestAddress, const CodeSite*>, 64> recentSites_{};
  std::map<GuestAddress, WatchedPiece> pieces_;
  std::map<std::pair<const image::LocalVariable*, GuestAddress>, bool> beforeDeclaration_;
  const SubjectId unnamed_;
  size_t castsSeen_ = 0;
  std::set<std::string> unnamedIn_;
  std::set<std::pair<Line, Watchlist::Reach>> unnamedAt_;
  View view_ = View::Lines;

  const std::optional<GuestAddress> main_;
  /// Until `main`, or else until the first access to a volatile object that is no initialisation.
  bool startingUp_ = true;
  /// Stores of a packet that is still making its frame.
  std::vector<std::pair<machine::Access, Effect>> earlyStores_;
  /// By its packet and address.
  std::pair<uint64_t, GuestAddress> lastLocalStore_;
  uint64_t lastAtomicLoad_ = 0;
};

}  // namespace stickler::check
