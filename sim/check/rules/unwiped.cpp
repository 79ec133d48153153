#include "check/rules/unwiped.h"

#include <fmt/core.h>

#include "check/pass/locator.h"
#include "check/record/packets.h"

namespace stickler::check {
namespace {

/// How far below the stack pointer an object's remains are looked for.
constexpr uint64_t kDeadStack = 8192;
/// The packets of each function, and of all, that are followed.
constexpr uint64_t kPacketsInFunction = 10'000, kPacketsFollowed = 100'000;

struct Wipe {
  const image::LocalVariable* variable = nullptr;
  Bytes secret;
  GuestAddress pc{};
};

bool mayHoldSecret(const image::LocalVariable& variable) {
  return !variable.layout->isScalar() && !variable.layout->hasVolatile && variable.pieces.size() == 1 &&
         variable.layout->size >= kLeastSecret;
}

/// Whether the frames that have just been left hold these bytes.
bool remainsOnStack(LiveRun& run, const Bytes& secret) {
  const CallStack& stack = run.recorder().stack();
  const GuestAddress top = std::max(stack.stackPointer(), stack.frame());
  for (uint64_t depth = kDeadStack; depth >= secret.size(); depth /= 2) {
    Bytes dead(depth);
    if (run.simulator.machine().memory.peek(top - depth, dead)) return !std::ranges::search(dead, secret).empty();
  }
  return false;
}

/// Finds the reference's locals that are filled, then cleared whole or array by array, and left so until their function
/// returns.
class WipeProbe final : public Probe {
 public:
  uint8_t interestIn(const ir::Packet& packet) override {
    const image::Function* function = run().build.variables.functionAt(packet.pc);
    const bool follows = function != nullptr && total_ < kPacketsFollowed && followed_[function] < kPacketsInFunction &&
                         !run().build.isLibrary(*function) && std::ranges::any_of(function->locals, mayHoldSecret);
    return follows ? machine::kBeforePacket : 0;
  }

  void beforePacket(const ir::Packet& packet) override {
    if (interestIn(packet) == 0) return;
    const Build& build = run().build;
    const image::Function& function = *build.variables.functionAt(packet.pc);
    if (++total_ == kPacketsFollowed || ++followed_[&function] == kPacketsInFunction)
      run().simulator.machine().invalidateCode();
    const GuestAddress frame = run().recorder().stack().frame();
    if (packet.pc == function.entry) calls_.erase(frame);
    if (raw(frame) == 0 || build.isInPrologue(packet.pc)) return;
    const auto [call, isNew] = calls_.try_emplace(frame);
    if (isNew) place(function, frame, call->second);
    const bool returns = has(packet, ir::ExitKind::Return);
    const image::SourceFrame &now = build.debug.framesAt(packet.pc).front(),
                             &last = build.debug.framesAt(call->second.pc).front();
    if (returns || now.line != last.line || now.column != last.column) {
      for (Object& object : call->second.objects) look(object, call->second.pc, last);
      call->second.pc = packet.pc;
    }
    if (!returns) return;
    for (const Object& object : call->second.objects) judge(object);
    calls_.erase(call);
  }

  std::vector<Wipe> wipes;

 private:
  struct Object {
    Wipe wipe;
    GuestAddress address{};
    Bytes now;
    /// How many bytes each line and column has cleared.
    std::map<std::pair<uint32_t, uint32_t>, ptrdiff_t> clearingPlaces;
  };
  struct Call {
    /// Where the running expression began.
    GuestAddress pc{};
    std::vector<Object> objects;
  };

  void place(const image::Function& function, GuestAddress frame, Call& call) const {
    const CallStack& stack = run().recorder().stack();
    call.pc = function.entry;
    for (const image::LocalVariable& variable : function.locals) {
      if (!mayHoldSecret(variable)) continue;
      const image::Piece& piece = variable.pieces.front();
      const std::optional<ir::Register> base = stack.slotOf(piece.dwarfRegister);
      const bool isInFrame = piece.base == image::Piece::Base::Frame;
      if (!isInFrame && !base) continue;
      Object object{.wipe = {&variable},
                    .address = (isInFrame ? frame : GuestAddress{stack.addressIn(*base)}) + piece.displacement,
                    .now = Bytes(std::min(variable.layout->size, kLongestSecret))};
      if (run().simulator.machine().memory.peek(object.address, object.now)) call.objects.push_back(std::move(object));
    }
  }

  void look(Object& object, GuestAddress pc, const image::SourceFrame& place) const {
    const Bytes before = object.now;
    if (!run().simulator.machine().memory.peek(object.address, object.now) || object.now == before) return;
    if (onlyClears(before, object.now)) {
      object.clearingPlaces[{place.line, place.column}] += countSet(before) - countSet(object.now);
      object.wipe.pc = pc;
    } else {
      object.wipe.secret = object.now;
      object.clearingPlaces.clear();
    }
  }

  void judge(const Object& object) {
    const Wipe& wipe = object.wipe;
    const auto isSame = [&](const Wipe& other) { return other.variable == wipe.variable; };
    // To reset scalars one by one is no wipe.
    const auto clearsArray = [](const auto& place) { return place.second > std::ptrdiff_t{sizeof(uint64_t)}; };
    const auto& places = object.clearingPlaces;
    if ((places.size() == 1 || (!places.empty() && std::ranges::all_of(places, clearsArray))) &&
        countSet(object.now) == 0 && countSet(wipe.secret) >= kLeastSecret && std::ranges::none_of(wipes, isSame) &&
        !remainsOnStack(run(), wipe.secret))
      wipes.push_back(wipe);
  }

  std::map<GuestAddress, Call> calls_;
  std::map<const image::Function*, uint64_t> followed_;
  uint64_t total_ = 0;
};

/// Looks for the secrets whenever the candidate returns from a function that has, or has inlined, their owner.
class RemainsProbe final : public Probe {
 public:
  explicit RemainsProbe(const std::vector<Wipe>& wipes) : wipes_(wipes) {}

  uint8_t interestIn(const ir::Packet& packet) override {
    const auto leaves = [&](const Wipe& wipe) { return leavesOwner(packet, wipe); };
    return std::ranges::any_of(wipes_, leaves) ? machine::kBeforePacket : 0;
  }

  void beforePacket(const ir::Packet& packet) override {
    constexpr unsigned kMostReturns = 16;
    for (const Wipe& wipe : wipes_) {
      if (leavesOwner(packet, wipe) && ++looks_[&wipe] <= kMostReturns && remainsOnStack(run(), wipe.secret))
        left.try_emplace(&wipe, packet.pc);
    }
  }

  std::map<const Wipe*, GuestAddress> left;

 private:
  bool leavesOwner(const ir::Packet& packet, const Wipe& wipe) const {
    const image::Function* function =
        has(packet, ir::ExitKind::Return) ? run().build.variables.functionAt(packet.pc) : nullptr;
    return function != nullptr && function->instances.contains(wipe.variable->function);
  }

  const std::vector<Wipe>& wipes_;
  std::map<const Wipe*, unsigned> looks_;
};

}  // namespace

Finding describeUnwiped(std::string subject, std::string message, Site wipe, Site remains) {
  return {.kind = FindingKind::Unwiped,
          .severity = Severity::Warning,
          .subject = std::move(subject),
          .message = std::move(message),
          .help = "clear it with `explicit_bzero` or `memset_explicit`, or through a pointer to `volatile`",
          .reference = std::move(wipe),
          .candidate = std::move(remains),
          .blame = Blame::Source,
          .blameReason = "nothing reads the zeros, so a compiler may drop their stores"};
}

void findUnwipedLocals(const Comparison& comparison, Pass& pass) {
  const Build& reference = *comparison.reference;
  const auto hasObject = [&](const image::Function& function) {
    return !reference.isLibrary(function) && std::ranges::any_of(function.locals, mayHoldSecret);
  };
  if (std::ranges::none_of(reference.variables.functions, hasObject)) return;
  const uint64_t ours = std::min(pass.report.referenceCounters.instructions, kWipeStretch),
                 theirs = std::min(pass.report.candidateCounters.instructions, kWipeStretch);
  WipeProbe wiping;
  comparison.run({.probes = {{{&wiping}, {}}}, .packets = {{ours, 1}}});
  if (wiping.wipes.empty()) return;
  RemainsProbe remains(wiping.wipes);
  comparison.run({.probes = {{{}, {&remains}}}, .packets = {{ours, theirs}}});

  for (const auto& [wipe, pc] : remains.left) {
    const image::LocalVariable& variable = *wipe->variable;
    pass.report.findings.push_back(
        describeUnwiped(variable.name,
                        fmt::format("{} is no longer cleared, and its bytes stay on the stack after {} returns",
                                    variable.name, variable.function),
                        plainSite(reference, wipe->pc), plainSite(comparison.candidate, pc)));
  }
}

}  // namespace stickler::check
