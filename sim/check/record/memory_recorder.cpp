#include "check/record/memory_recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "check/record/packets.h"
#include "support/bits.h"

namespace stickler::check {
namespace {

using image::Label;

/// How many untyped addresses are watched for plain accesses, and for how many of those each.
constexpr size_t kMostPlainUses = 1024;
constexpr unsigned kMostPlainAccesses = 256;

/// An access that starts in the range keeps its width, so that one that sticks out shows. Of another, only the bytes
/// in the range count. The range starts `offset` bytes into the subject.
void placeIn(Effect& effect, AddressRange range, uint64_t offset) {
  if (effect.address < range.base) {
    const uint64_t before = range.base - effect.address;
    effect.size = std::min<uint64_t>(effect.size - before, range.size);
    effect.value = bitField(effect.value, 8 * before, 8U * effect.size);
    effect.address = range.base;
  }
  effect.offset = offset + (effect.address - range.base);
}

}  // namespace

MemoryRecorder::MemoryRecorder(run::Simulator& simulator, const Build& build, Watchlist& watchlist, Role role,
                               const CallStack& stack, const AddressMap& addresses, std::function<void(Effect&)> emit)
    : machine_(simulator.machine()),
      stackPointer_(simulator.hart().traits().stackPointer),
      build_(build),
      watchlist_(watchlist),
      role_(role),
      stack_(stack),
      addresses_(addresses),
      emit_(std::move(emit)),
      frames_(simulator, build, stack, role == Role::Reference),
      unnamed_(watchlist.subjects.intern({Subject::Kind::Memory, "unnamed memory"})),
      main_(watchlist.bothCallMain ? build.entryOf("main") : std::nullopt) {
  for (const Watchlist::Object* object : watchlist.typed) {
    for (const image::Extent& extent : object->layout->volatileExtents()) watch(*object, extent, false);
  }
}

void MemoryRecorder::watch(const Watchlist::Object& object, image::Extent extent, bool isCast) {
  const image::StaticVariable* variable = object.variables[raw(role_)];
  if (variable == nullptr) return;
  for (const image::Piece& piece : variable->pieces) {
    const uint64_t first = std::max(extent.offset, piece.extent.offset);
    const uint64_t end = std::min(extent.offset + extent.size, piece.extent.offset + piece.extent.size);
    const GuestAddress base{piece.displacement};
    if (first >= end || raw(base) + piece.extent.size > machine::Memory::kAddressLimit) continue;
    const WatchedPiece watched{{base, piece.extent.size}, piece.extent.offset, &object};
    pieces_.emplace(base, watched).first->second.hasCasts |= isCast;
    machine_.watch({base + (first - piece.extent.offset), end - first});
  }
}

void MemoryRecorder::catchUp() {
  for (; castsSeen_ < watchlist_.casts.size(); ++castsSeen_) {
    watch(*watchlist_.casts[castsSeen_].object, watchlist_.casts[castsSeen_].extent, true);
  }
  if (unnamedIn_.size() != watchlist_.unnamedIn.size() ||
      (view_ == View::Lines && unnamedAt_.size() != watchlist_.unnamedAt.size())) {
    unnamedAt_ = watchlist_.unnamedAt;
    unnamedIn_.insert(watchlist_.unnamedIn.begin(), watchlist_.unnamedIn.end());
    if (view_ != View::Lines || build_.labels.empty()) machine_.invalidateCode();
  }
}

void MemoryRecorder::setView(View view) {
  view_ = view;
  machine_.invalidateCode();
}

bool MemoryRecorder::reachesFrame(const ir::Packet& packet) const {
  const image::FrameRule* rule = build_.callFrames.ruleAt(packet.pc);
  return std::ranges::any_of(packet.ops, [&](const ir::Op& op) {
    return op.opcode == ir::Opcode::Read &&
           (op.reg == stackPointer_ || (rule != nullptr && op.reg == stack_.slotOf(rule->baseRegister)));
  });
}

bool MemoryRecorder::isInView(const ir::Packet& packet) const {
  const GuestAddress pc = packet.pc;
  if (view_ == View::Everything && (build_.labels.empty() || build_.labels.at(pc, false) == Label::Unknown ||
                                    build_.labels.at(pc, true) == Label::Unknown)) {
    return true;
  }
  if (unnamedIn_.empty()) return false;
  if (view_ == View::Lines) {
    if (!build_.labels.empty()) return false;
    const Line line = build_.lineAt(pc);
    if (!unnamedAt_.contains({line, Watchlist::Reach::Anywhere}) &&
        !(unnamedAt_.contains({line, Watchlist::Reach::Frame}) && reachesFrame(packet))) {
      return false;
    }
  }
  const image::Function* function = build_.variables.functionAt(pc);
  if (function == nullptr) return unnamedIn_.contains(unqualified(build_.debug.framesAt(pc).back().function));
  return std::ranges::any_of(unnamedIn_, [&](const std::string& name) { return function->instances.contains(name); });
}

const MemoryRecorder::CodeSite& MemoryRecorder::siteAt(GuestAddress pc) {
  auto& [recentPc, recent] = recentSites_[raw(pc) / 2 % recentSites_.size()];
  if (recent != nullptr && recentPc == pc) return *recent;
  const auto [known, isNew] = sites_.try_emplace(pc);
  if (isNew) known->second.labels = {build_.labelAt(pc, false), build_.labelAt(pc, true)};
  std::tie(recentPc, recent) = std::pair(pc, &known->second);
  return known->second;
}

bool MemoryRecorder::mayRecord(const ir::Packet& packet) {
  return (interestIn(packet) & machine::kAllAccesses) != 0 || frames_.accessesFixedSlot(packet.pc);
}

uint8_t MemoryRecorder::interestIn(const ir::Packet& packet) {
  watchlist_.blursScopes |= packet.instructions.size() > 1;
  uint8_t interest = frames_.interestIn(packet) | (packet.pc == main_ ? machine::kBeforePacket : 0);
  if (!accessesMemory(packet)) return interest;
  CodeSite site{{build_.labelAt(packet.pc, false), build_.labelAt(packet.pc, true)}};
  // A library's atomics are the same in both builds. Without labels in the reference, nothing tells which may be
  // dropped.
  if (packet.synchronisation.isAtomicAccess()) {
    site.synchronisation = packet.synchronisation;
    for (Label& label : site.labels) {
      if (label != Label::Volatile && watchlist_.comparesAtomics && build_.isUsers(packet.pc)) label = Label::Atomic;
    }
  }
  site.loadsVector = has(packet, ir::Opcode::VectorLoad);
  site.isInView = role_ == Role::Candidate && isInView(packet);
  if (site.isFlagged(false) || site.isFlagged(true)) interest |= machine::kAllAccesses | machine::kAsIfWatched;
  if (site.isInView) interest |= machine::kAllAccesses;
  if ((interest & machine::kAllAccesses) != 0 || packet.synchronisation.isAtomicAccess() || site.loadsVector)
    sites_[packet.pc] = site;
  return interest;
}

const uint32_t* MemoryRecorder::gateOf(const ir::Packet& packet) {
  const bool isOnlyForFrames = packet.pc != main_ && (interestIn(packet) & machine::kAllAccesses) == 0;
  return isOnlyForFrames ? frames_.gateOf(packet) : nullptr;
}

void MemoryRecorder::beforePacket(const ir::Packet& packet) {
  if (packet.pc == main_) startingUp_ = false;
  frames_.beforePacket(packet);
}

void MemoryRecorder::afterPacket(const ir::Packet& packet) {
  frames_.afterPacket(packet);
  for (const auto& [access, effect] : std::exchange(earlyStores_, {})) {
    if (effect.pc == packet.pc) recordLocal(access, &effect);
  }
}

void MemoryRecorder::onAccess(machine::Access access) {
  const CodeSite& site = siteAt(machine_.state.pc);
  if (site.synchronisation.isAtomicAccess() && !narrowAtomic(access)) return;
  if (recordLocal(access, nullptr) || recordStatics(access)) return;
  if (site.isFlagged(access.isStore) || site.isInView) return recordUntyped(access);
  if (role_ == Role::Reference) trackPlainUse(access, false);
  if (access.isStore && access.address < stack_.stackPointer()) {
    if (!earlyStores_.empty() && earlyStores_.back().second.retired != machine_.state.retired) earlyStores_.clear();
    earlyStores_.emplace_back(access, effectOf(access));
  }
}

// An atomic operation on a byte loads and stores the whole word around it, with whatever the linker put there:
//   atomic_char count;  count++;
// Its effect is the store, to the scalar that it changes.
bool MemoryRecorder::narrowAtomic(machine::Access& access) {
  const auto scalarAt = [&](GuestAddress address) -> std::optional<AddressRange> {
    const auto place = build_.variables.staticAt(address);
    if (!place || place->variable->unit == nullptr) return std::nullopt;
    const image::Extent scalar = place->variable->layout->scalarAt(place->offset);
    return AddressRange{address - (place->offset - scalar.offset), scalar.size};
  };
  const auto holdsNarrowScalar = [&](uint8_t byte) {
    const std::optional<AddressRange> scalar = scalarAt(access.address + byte);
    return scalar && scalar->size < access.size;
  };
  if (access.size != sizeof(uint32_t) || std::ranges::none_of(std::array<uint8_t, 4>{0, 1, 2, 3}, holdsNarrowScalar))
    return true;
  const uint64_t changed = std::exchange(lastAtomicLoad_, access.value) ^ access.value;
  const auto own =
      access.isStore && changed != 0 ? scalarAt(access.address + std::countr_zero(changed) / 8) : std::nullopt;
  if (!own || own->base < access.address || own->end() > access.address + access.size) return false;
  access.value = bitField(access.value, 8 * (own->base - access.address), 8 * own->size);
  access.address = own->base;
  access.size = own->size;
  return true;
}

Effect MemoryRecorder::effectOf(const machine::Access& access) {
  const CodeSite& site = siteAt(machine_.state.pc);
  Effect effect = stack_.stamp();
  effect.kind = access.isStore ? Effect::Kind::Write : Effect::Kind::Read;
  effect.address = access.address;
  effect.size = access.size;
  effect.value = access.value;
  effect.label = site.labels[access.isStore];
  effect.isAtomicInstruction = site.synchronisation.isAtomicAccess();
  effect.reserves = site.synchronisation.kind == ir::Synchronisation::Kind::LoadReserved;
  effect.acquires = site.synchronisation.acquire;
  effect.releases = site.synchronisation.release;
  return effect;
}

MemoryRecorder::Certainty MemoryRecorder::certaintyOf(const Effect& effect, const image::Layout& layout) {
  if (effect.label == Label::Volatile) return Certainty::Must;
  if (layout.isScalar() || (layout.isVolatile && layout.element && layout.element->isScalar())) {
    return layout.isVolatile ? Certainty::Must : Certainty::Plain;
  }
  const image::Footprint footprint = layout.footprint({effect.offset, effect.size});
  if (footprint.volatileBytes == 0) return footprint.plainBytes == 0 ? Certainty::May : Certainty::Plain;
  if (layout.isVolatile) return Certainty::Must;
  if (role_ == Role::Candidate) {
    return footprint.plainBytes == 0 && !watchlist_.isCopied(effect.subject) ? Certainty::Must : Certainty::May;
  }
  // Of a union's views, only the volatile one has this width.
  const bool fitsVolatileView =
      footprint.fitsVolatileScalar && !footprint.fitsPlainScalar && effect.label != Label::Plain;
  if (fitsVolatileView && build_.isUsers(effect.pc)) return Certainty::Must;
  if (effect.label == Label::MaybeVolatile) return footprint.onlyVolatile() != 0 ? Certainty::Must : Certainty::May;
  if (footprint.onlyVolatile() == 0) {
    if (effect.label == Label::Unknown && build_.isUsers(effect.pc)) {
      watchlist_.unchecked.insert(fmt::format("bytes of {} that have both a volatile and a plain view",
                                              watchlist_.subjects[effect.subject].name));
    }
    return Certainty::Plain;
  }
  // A library's memset of a whole object knows nothing of its volatile members.
  if (build_.variables.functionAt(effect.pc) == nullptr) {
    watchlist_.addCopy(effect.subject);
    return Certainty::May;
  }
  // A compiler may load a plain member with the whole word around it.
  const bool mayBeNeighbour = footprint.hasBitField || !footprint.isPiece || effect.kind == Effect::Kind::Read;
  return footprint.plainBytes != 0 && mayBeNeighbour ? Certainty::May : Certainty::Must;
}

bool MemoryRecorder::recordLocal(const machine::Access& access, const Effect* earlier) {
  const std::optional<FrameTracker::Hit> hit = frames_.find({access.address, access.size});
  if (!hit) return false;
  const image::LocalVariable& variable = *hit->variable;
  const image::Layout& layout = *variable.layout;
  Effect effect = earlier != nullptr ? *earlier : effectOf(access);
  const bool isFlagged = effect.label > Label::Plain;
  const bool fits = hit->range.contains(access.address) && hit->range.contains(access.address + (access.size - 1U));
  const bool passesArgument = variable.isParameter && build_.isInPrologue(effect.pc);
  if (role_ == Role::Reference && ((!hit->certain && !isFlagged) || (passesArgument && !access.isStore))) return false;
  // It is to another variable, which has the slot now.
  const bool isInDoubt = !hit->certain || watchlist_.blursScopes;
  if (role_ == Role::Candidate && isFlagged && !fits && isInDoubt && earlier == nullptr) return false;

  placeIn(effect, hit->range, hit->offset);
  effect.subject = watchlist_.subjectOf(variable, role_);
  effect.area = Effect::Area::Stack;
  const Certainty certainty = certaintyOf(effect, layout);
  const bool initialises = access.isStore && isInitialiser(effect, *hit);
  if (role_ == Role::Reference) {
    if (certainty == Certainty::Plain) return false;
    // An initialiser is no access to volatile members, and clang makes it with plain stores for a volatile struct too.
    const bool isFree = initialises && !(layout.isVolatile && (layout.isScalar() || isFlagged));
    effect.optional = certainty != Certainty::Must || !fits || passesArgument || isFree;
    if (!layout.isScalar() &&
        (initialises || effect.optional || effect.label == Label::Plain || !build_.isUsers(effect.pc)))
      watchlist_.addCopy(effect.subject);
    if (watchlist_.isUnnamed(effect.subject)) {
      const bool isDirect = layout.isScalar() && hit->pc == effect.pc;
      watchlist_.addUnnamedLine(usersPc(effect), isDirect ? Watchlist::Reach::Frame : Watchlist::Reach::Anywhere);
    }
  } else {
    // One packet may hold the last access of one variable and the first of the next that has its slot.
    const std::pair place(effect.retired, effect.address);
    const bool sharesPacket = access.isStore && std::exchange(lastLocalStore_, place) == place;
    effect.hasDoubtfulName = !hit->certain || !fits || sharesPacket || mayPrecedeDeclaration(variable, hit->pc);
    const bool isSure =
        effect.label == Label::Volatile || (effect.label == Label::Unknown && certainty == Certainty::Must &&
                                            !effect.hasDoubtfulName && !watchlist_.isCopied(effect.subject));
    effect.optional = !isSure || (variable.isParameter && access.isStore) || (initialises && !layout.isScalar());
  }
  emit_(effect);
  // An access that sticks out may be to another variable, which has the slot now.
  return role_ == Role::Reference || fits || isFlagged;
}

// A callee may make it too, by copying its result into the variable.
bool MemoryRecorder::isInitialiser(const Effect& store, const FrameTracker::Hit& hit) const {
  const auto declares = [&](GuestAddress pc) { return build_.debug.framesAt(pc).front().line == hit.variable->line; };
  const bool isCopy = store.label == Label::Plain || store.label == Label::MaybeVolatile;
  return declares(usersPc(store)) || (!hit.variable->layout->isVolatile && isCopy && declares(hit.pc));
}

// A scope begins at its brace, but until a variable is declared its slot may be another's, and the debug info need not
// say whose. Code that was merged from several blocks has no line.
bool MemoryRecorder::mayPrecedeDeclaration(const image::LocalVariable& variable, GuestAddress pc) {
  const auto [known, isNew] = beforeDeclaration_.try_emplace({&variable, pc});
  if (!isNew) return known->second;
  known->second = std::ranges::any_of(build_.debug.framesAt(pc), [&](const image::SourceFrame& frame) {
    return frame.line == 0 ||
           (frame.line < variable.line && !variable.isParameter && unqualified(frame.function) == variable.function);
  });
  return known->second;
}

bool MemoryRecorder::recordStatics(const machine::Access& access) {
  const AddressRange bytes{access.address, access.size};
  auto entry = pieces_.upper_bound(access.address);
  if (entry != pieces_.begin() && std::prev(entry)->second.range.contains(access.address)) --entry;
  bool recorded = false;
  for (; entry != pieces_.end() && entry->first < bytes.end(); ++entry) {
    const WatchedPiece& piece = entry->second;
    Effect effect = effectOf(access);
    placeIn(effect, piece.range, piece.offset);
    effect.subject = piece.object->subject;
    const Certainty certainty = certaintyOf(effect, *piece.object->layout);
    const bool isTyped = piece.object->layout->hasVolatile;
    const bool isCast = role_ == Role::Candidate && piece.hasCasts && machine_.isWatched(bytes);
    if ((certainty == Certainty::Plain && !isCast) || (!isTyped && effect.address != access.address && recorded))
      continue;
    if (isStartUpStore(access)) return true;
    startingUp_ &= main_.has_value() || certainty != Certainty::Must;
    // A load of a packed struct, a string's last word or a vector takes in whatever the linker put beside it.
    const bool isVectorsElement = role_ == Role::Candidate && watchlist_.candidateHasLabels &&
                                  effect.label != Label::Volatile && siteAt(effect.pc).loadsVector;
    const bool strays = !access.isStore && (effect.address != access.address || isVectorsElement);
    effect.optional = certainty != Certainty::Must || strays;
    // A plain member behind a volatile cast has no watch yet.
    if (role_ == Role::Reference && effect.label == Label::Volatile && !piece.object->layout->isVolatile &&
        piece.object->layout->footprint({effect.offset, effect.size}).volatileBytes == 0)
      watchlist_.addCast(*piece.object, {effect.offset, effect.size});
    emit_(effect);
    recorded = true;
  }
  return recorded;
}

// Memory whose type says nothing: a cast on a plain object, the heap, or a local that the debug info does not place.
void MemoryRecorder::recordUntyped(const machine::Access& access) {
  if (isStartUpStore(access)) return;
  Effect effect = effectOf(access);
  const auto place = build_.variables.staticAt(access.address);
  const bool isOnStack = stack_.holds(access.address) || addresses_.isOnStack(access.address);
  const Watchlist::Object* object = place && !isOnStack ? watchlist_.objectOf(*place->variable, role_) : nullptr;
  effect.subject = object != nullptr ? object->subject : unnamed_;
  effect.offset = object != nullptr ? place->offset : raw(access.address);
  effect.area = isOnStack ? Effect::Area::Stack : place ? Effect::Area::Other : Effect::Area::Heap;
  effect.optional = effect.label != Label::Volatile;
  if (role_ == Role::Reference) {
    // The doubtful side of a copy is a struct, so a scalar is surely meant. An atomic that no other code can reach may
    // go.
    const bool isScalar = object != nullptr && object->layout->isScalar();
    effect.optional &= !(effect.label == Label::Atomic ? object != nullptr : isScalar);
    if (object != nullptr && !effect.optional) watchlist_.addCast(*object, {effect.offset, effect.size});
    if (object == nullptr && !effect.optional) watchlist_.addUnnamedAccess(effect.pc);
    // A labelled candidate's plain accesses to the heap are not in view, so there is nothing to hold against them.
    const bool seesPlainUse = !isOnStack && (place || !watchlist_.candidateHasLabels);
    if (seesPlainUse && effect.label == Label::Volatile) trackPlainUse(access, true);
  }
  emit_(effect);
}

void MemoryRecorder::trackPlainUse(const machine::Access& access, bool isVolatile) {
  auto& uses = watchlist_.plainUses;
  const AddressRange bytes{access.address, access.size};
  if (isVolatile) {
    if (uses.size() < kMostPlainUses && uses.try_emplace(access.address, Watchlist::PlainUse{access.size}).second)
      machine_.watch(bytes);
    return;
  }
  for (auto use = uses.lower_bound(access.address - (machine::kWidestAccess - 1U));
       use != uses.end() && use->first < bytes.end(); ++use) {
    auto& [address, plain] = *use;
    if (!bytes.overlaps({address, plain.size}) || plain.count == kMostPlainAccesses) continue;
    (access.isStore ? plain.stores : plain.loads) = true;
    if (++plain.count != kMostPlainAccesses) continue;
    plain.stores = plain.loads = true;
    machine_.unwatch({address, plain.size});
  }
}

bool MemoryRecorder::isStartUpStore(const machine::Access& access) const {
  // Start-up code clears and copies sections in the order that the linker chose, with any width.
  return startingUp_ && access.isStore && build_.variables.staticAt(access.address) &&
         access.value == build_.initialValue(access.address, access.size);
}

GuestAddress MemoryRecorder::usersPc(const Effect& effect) const {
  return build_.variables.functionAt(effect.pc) != nullptr ? effect.pc : effect.callers[0];
}

}  // namespace stickler::check
