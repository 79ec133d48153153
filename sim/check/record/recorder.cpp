#include "check/record/recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "ir/trap_name.h"
#include "support/bits.h"

namespace stickler::check {
namespace {

using Kind = Effect::Kind;

constexpr unsigned kStackPageBits = 8;

bool accessesMemory(const ir::Packet& packet) {
  return std::ranges::any_of(
      packet.ops, [](const ir::Op& op) { return op.opcode == ir::Opcode::Load || op.opcode == ir::Opcode::Store; });
}

bool isAtomic(const ir::Packet& packet) {
  return std::ranges::count(packet.instructions, ir::InstructionClass::Atomic, &ir::Instruction::kind) != 0;
}

/// Fills in the part of the access that falls in `range`, which starts `offset` bytes into the subject.
void clip(Effect& effect, const machine::Access& access, AddressRange range, uint64_t offset) {
  effect.kind = access.isStore ? Kind::Write : Kind::Read;
  effect.address = std::max(access.address, range.base);
  effect.size = std::min(access.address + access.size, range.end()) - effect.address;
  effect.offset = offset + (effect.address - range.base);
  effect.value = bitField(access.value, 8 * (effect.address - access.address), 8U * effect.size);
}

void fill(Effect& effect, const machine::Access& access, uint64_t offset) {
  clip(effect, access, {access.address, access.size}, offset);
}

}  // namespace

Recorder::Recorder(run::Simulator& simulator, const Build& build, Watchlist& watchlist, Role role, Sink sink)
    : machine_(simulator.machine()),
      hart_(simulator.hart()),
      build_(build),
      watchlist_(watchlist),
      role_(role),
      sink_(std::move(sink)),
      stack_(simulator, build),
      frames_(simulator, build, stack_, role == Role::Reference),
      unnamed_(watchlist.subjects.intern({Subject::Kind::Memory, "unnamed memory"})),
      main_(watchlist.bothCallMain ? build.entryOf("main") : std::nullopt) {
  for (const Watchlist::Object* object : watchlist.typed) {
    for (const image::Extent& extent : object->layout->volatileExtents()) watch(*object, extent, false);
  }
  machine_.setObserver(this);
}

Recorder::~Recorder() { machine_.setObserver(nullptr); }

void Recorder::watch(const Watchlist::Object& object, image::Extent extent, bool isCast) {
  const image::StaticVariable* variable = object.variables[raw(role_)];
  if (variable == nullptr) return;
  for (const image::Piece& piece : variable->pieces) {
    const uint64_t first = std::max(extent.offset, piece.extent.offset);
    const uint64_t end = std::min(extent.offset + extent.size, piece.extent.offset + piece.extent.size);
    const GuestAddress base{piece.displacement};
    if (first >= end || raw(base) + piece.extent.size > machine::Memory::kAddressLimit) continue;
    regions_.emplace(base, Region{{base, piece.extent.size}, piece.extent.offset, &object}).first->second.hasCasts |=
        isCast;
    machine_.watch({base + (first - piece.extent.offset), end - first});
  }
}

void Recorder::catchUp() {
  for (; castsSeen_ < watchlist_.casts.size(); ++castsSeen_) {
    watch(*watchlist_.casts[castsSeen_].object, watchlist_.casts[castsSeen_].extent, true);
  }
  if (unnamedIn_.size() != watchlist_.unnamedIn.size() ||
      (view_ == View::Lines && unnamedAt_.size() != watchlist_.unnamedAt.size())) {
    unnamedAt_ = watchlist_.unnamedAt;
    unnamedIn_.insert(watchlist_.unnamedIn.begin(), watchlist_.unnamedIn.end());
    machine_.invalidateCode();
  }
}

void Recorder::setView(View view) {
  view_ = view;
  machine_.invalidateCode();
}

bool Recorder::reachesFrame(const ir::Packet& packet) const {
  const image::FrameRule* rule = build_.callFrames.ruleAt(packet.pc);
  return std::ranges::any_of(packet.ops, [&](const ir::Op& op) {
    return op.opcode == ir::Opcode::Read &&
           (op.reg == hart_.traits().stackPointer || (rule != nullptr && op.reg == stack_.slotOf(rule->baseRegister)));
  });
}

bool Recorder::recordsAll(const ir::Packet& packet) const {
  const GuestAddress pc = packet.pc;
  if (view_ == View::Everything || unnamedIn_.empty()) return view_ == View::Everything;
  if (view_ == View::Lines) {
    const Line line = build_.lineAt(pc);
    const bool isInView = unnamedAt_.contains({line, Watchlist::Reach::Anywhere}) ||
                          (unnamedAt_.contains({line, Watchlist::Reach::Frame}) && reachesFrame(packet));
    if (!isInView) return false;
  }
  const image::Function* function = build_.variables.functionAt(pc);
  if (function == nullptr) return unnamedIn_.contains(unqualified(build_.debug.framesAt(pc).back().function));
  return std::ranges::any_of(unnamedIn_, [&](const std::string& name) { return function->instances.contains(name); });
}

bool Recorder::mayRecord(const ir::Packet& packet) {
  return recordingAll_.contains(packet.pc) || frames_.accessesFixedSlot(packet.pc);
}

uint8_t Recorder::interestIn(const ir::Packet& packet) {
  for (const ir::Op& op : packet.ops) {
    floatUse_.fuses |= isFused(op);
    floatUse_.controls |= !build_.runtime.contains(packet.pc) &&
                          ((op.opcode == ir::Opcode::ReadFloatControl && op.control == ir::FloatControl::Flags) ||
                           (op.opcode == ir::Opcode::WriteFloatControl && op.control == ir::FloatControl::Rounding));
  }
  watchlist_.blursScopes |= packet.instructions.size() > 1;
  uint8_t interest = frames_.interestIn(packet);
  if (packet.pc == main_) interest |= machine::kBeforePacket;
  if (accessesMemory(packet)) {
    if (role_ == Role::Candidate && recordsAll(packet)) recordingAll_.insert(packet.pc);
    const bool mayBeCast =
        role_ == Role::Reference ? watchlist_.siteAt(packet.pc) != nullptr : recordingAll_.contains(packet.pc);
    if (mayBeCast) interest |= machine::kAllAccesses;
  }
  return interest;
}

const uint32_t* Recorder::gateOf(const ir::Packet& packet) {
  const bool isOnlyForFrames = packet.pc != main_ && (Recorder::interestIn(packet) & machine::kAllAccesses) == 0;
  return isOnlyForFrames ? frames_.gateOf(packet) : nullptr;
}

void Recorder::beforePacket(const ir::Packet& packet) {
  if (packet.pc == main_) startingUp_ = false;
  frames_.beforePacket(packet);
}

void Recorder::afterPacket(const ir::Packet& packet) {
  frames_.afterPacket(packet);
  for (const auto& [access, effect] : earlyStores_) {
    if (effect.pc == packet.pc) recordLocal(access, &effect);
  }
  earlyStores_.clear();
}

void Recorder::onAccess(machine::Access& access) {
  if (access.device != nullptr) return recordDevice(access);
  if (recordLocal(access, nullptr) || recordStatics(access)) return;
  if (role_ == Role::Reference ? isVolatileSite(access.isStore, false) : recordingAll_.contains(machine_.state.pc)) {
    if (role_ == Role::Candidate || !(isInitialisation(access) || recordCast(access) || isSpill(access)))
      recordUnnamed(access);
    if (role_ == Role::Reference) return;
  }
  if (access.isStore && access.address < stack_.stackPointer()) {
    if (!earlyStores_.empty() && earlyStores_.back().second.retired != machine_.state.retired) earlyStores_.clear();
    earlyStores_.emplace_back(access, stack_.stamp());
  }
}

void Recorder::recordDevice(machine::Access& access) {
  const uint64_t offset = access.address - machine_.deviceAt(access.address)->range.base;
  Effect effect = stack_.stamp();
  fill(effect, access, raw(access.address));
  effect.subject = subjectOf(access.device, Subject::Kind::Device, access.device->name());
  if (const std::optional<GuestAddress> canonical = access.device->canonicalAddress(offset)) {
    // Each build has its own layout behind an alias of RAM.
    if (const auto place = build_.variables.staticAt(*canonical)) {
      effect.subject =
          watchlist_.subjects.intern({Subject::Kind::Global, place->variable->name, access.device->name()});
      effect.offset = place->offset;
    } else if (stack_.holds(*canonical)) {
      effect.subject = unnamed_;
    }
  }
  (access.isStore ? effect.setsTime : effect.isCounter) = access.device->dependsOnTime(offset);
  effect.timedBits = effect.isCounter ? UINT64_MAX : 0;
  emit(effect);
  access.value = zeroExtend(effect.value, 8U * access.size);
}

bool Recorder::recordLocal(const machine::Access& access, const Effect* earlier) {
  const std::optional<FrameTracker::Hit> hit = frames_.find({access.address, access.size});
  if (!hit) return false;
  const image::LocalVariable& variable = *hit->variable;
  Effect effect = earlier != nullptr ? *earlier : stack_.stamp();
  clip(effect, access, hit->range, hit->offset);
  if (role_ == Role::Reference) {
    effect.passesArgument = variable.isParameter && build_.isInPrologue(effect.pc);
    if (effect.passesArgument && !access.isStore) return false;
    if (!hit->certain && !isVolatileSite(access.isStore, true)) return false;
  }
  effect.subject = watchlist_.subjectOf(variable, role_);
  if (role_ == Role::Reference && watchlist_.isUnnamed(effect.subject))
    watchlist_.addUnnamedLine(usersPc(effect), variable.layout->isScalar() && hit->pc == effect.pc
                                                   ? Watchlist::Reach::Frame
                                                   : Watchlist::Reach::Anywhere);
  const Certainty certainty = certaintyOf(effect, *variable.layout);
  effect.optional = certainty != Certainty::Volatile || effect.size != access.size;
  if (role_ == Role::Candidate) {
    // The reference may use an argument where its caller left it. An early store may be on record as unnamed already.
    effect.optional |= !hit->certain || (variable.isParameter && access.isStore) ||
                       (earlier != nullptr && recordingAll_.contains(effect.pc));
    // One packet may hold the last access of one variable and the first of the next that has its slot.
    const std::pair place(effect.retired, effect.address);
    effect.optional |= access.isStore && std::exchange(lastLocalStore_, place) == place;
    effect.optional |= mayPrecedeDeclaration(variable, hit->pc);
  } else if (certainty == Certainty::Plain) {
    return false;
  } else {
    const bool initialises = access.isStore && isInitialiser(effect, *hit);
    // An initialiser is no access to volatile members, and clang makes it with plain stores for a volatile struct too.
    effect.optional |=
        initialises &&
        (!variable.layout->isVolatile ||
         (!variable.layout->isScalar() && watchlist_.siteAt(usersPc(effect)) == nullptr && !variable.isParameter));
    if (!initialises && !effect.passesArgument && earlier == nullptr) notePlainAccess(effect, access, *variable.layout);
    if (!variable.layout->isScalar() && (initialises || effect.optional || watchlist_.isCopyOrPlain(effect.pc)))
      watchlist_.addCopy(effect.subject);
  }
  emit(effect);
  // An access that sticks out may be to another variable, which has the slot now.
  return role_ == Role::Reference || effect.size == access.size;
}

// A callee may make it too, by copying its result into the variable.
bool Recorder::isInitialiser(const Effect& store, const FrameTracker::Hit& hit) const {
  const auto declares = [&](GuestAddress pc) { return build_.debug.framesAt(pc).front().line == hit.variable->line; };
  return declares(usersPc(store)) ||
         (!hit.variable->layout->isVolatile && watchlist_.isCopyOrPlain(store.pc) && declares(hit.pc));
}

// A scope begins at its brace, but until a variable is declared its slot may be another's, and the debug info need not
// say whose. Code that was merged from several blocks has no line.
bool Recorder::mayPrecedeDeclaration(const image::LocalVariable& variable, GuestAddress pc) {
  const auto [known, isNew] = beforeDeclaration_.try_emplace({&variable, pc});
  if (!isNew) return known->second;
  known->second = std::ranges::any_of(build_.debug.framesAt(pc), [&](const image::SourceFrame& frame) {
    return frame.line == 0 ||
           (frame.line < variable.line && !variable.isParameter && unqualified(frame.function) == variable.function);
  });
  return known->second;
}

bool Recorder::recordStatics(const machine::Access& access) {
  const AddressRange bytes{access.address, access.size};
  auto entry = regions_.upper_bound(access.address);
  if (entry != regions_.begin() && std::prev(entry)->second.range.contains(access.address)) --entry;
  bool recorded = false;
  for (; entry != regions_.end() && entry->first < bytes.end(); ++entry) {
    const Region& region = entry->second;
    Effect effect = stack_.stamp();
    clip(effect, access, region.range, region.offset);
    effect.subject = region.object->subject;
    const Certainty certainty = certaintyOf(effect, *region.object->layout);
    if (certainty == Certainty::Plain && !(region.hasCasts && machine_.isWatched(bytes))) continue;
    if (isInitialisation(access)) return true;
    startingUp_ &= main_.has_value() || certainty != Certainty::Volatile;
    // An atomic operation on a byte, or a load of a packed struct, takes in whatever the linker put beside it.
    const bool strays = (!access.isStore && effect.address != access.address) ||
                        (effect.size != access.size && isAtomic(hart_.lift(effect.pc)));
    effect.optional = certainty != Certainty::Volatile || strays;
    if (!region.object->watched) notePlainAccess(effect, access, *region.object->layout);
    emit(effect);
    recorded = true;
  }
  return recorded;
}

Recorder::Certainty Recorder::certaintyOf(const Effect& effect, const image::Layout& layout) {
  if (layout.isScalar() || (layout.isVolatile && layout.element && layout.element->isScalar())) {
    return layout.isVolatile ? Certainty::Volatile : Certainty::Plain;
  }
  const image::Footprint footprint = layout.footprint({effect.offset, effect.size});
  if (footprint.volatileBytes == 0) return footprint.plainBytes == 0 ? Certainty::Maybe : Certainty::Plain;
  if (layout.isVolatile) return Certainty::Volatile;
  if (role_ == Role::Candidate) return footprint.plainBytes == 0 ? Certainty::Volatile : Certainty::Maybe;

  if (footprint.onlyVolatile() == 0) {
    if (isVolatileSite(effect.kind == Kind::Write, false)) return Certainty::Volatile;
    if (!watchlist_.knowsVolatileSites()) {
      watchlist_.unchecked.insert(fmt::format("bytes of {} that have both a volatile and a plain view",
                                              watchlist_.subjects[effect.subject].name));
    }
    return Certainty::Plain;
  }
  // A library's memset of a whole object knows nothing of its volatile members, and neither need an inlined one.
  const bool inLibrary =
      build_.variables.functionAt(effect.pc) == nullptr && watchlist_.siteAt(effect.callers[0]) == nullptr;
  // A compiler may also load a plain member with the whole word around it.
  const bool mayBeNeighbour = footprint.hasBitField || !footprint.isPiece || effect.kind == Kind::Read;
  const bool mayBePlain = inLibrary || (footprint.plainBytes != 0 && mayBeNeighbour);
  return mayBePlain && !isVolatileSite(effect.kind == Kind::Write, true) ? Certainty::Maybe : Certainty::Volatile;
}

bool Recorder::isVolatileSite(bool isStore, bool evenWhole) const {
  const VolatileSite* site = role_ == Role::Reference ? watchlist_.siteAt(machine_.state.pc) : nullptr;
  return site != nullptr && (isStore ? site->writes : site->reads) && (evenWhole || !site->whole);
}

// Compilers lose `volatile` in their own copies of a struct even at -O0, and that is no fault of the program's.
void Recorder::notePlainAccess(const Effect& effect, const machine::Access& access, const image::Layout& layout) {
  if (role_ == Role::Candidate || !watchlist_.knowsVolatileSites()) return;
  if (effect.optional || access.atomic || isVolatileSite(access.isStore, true)) return;
  const image::Layout* element = &layout;
  while (element->element) element = element->element.get();
  if (element->members.empty() && watchlist_.siteAt(effect.callers[0]) == nullptr) watchlist_.addPlainAccess(effect);
}

// A site holds the code that prepares its access too, and that may spill and reload registers.
bool Recorder::isSpill(const machine::Access& access) {
  if (access.atomic || access.address < stack_.stackPointer() || access.address >= stack_.frame()) return false;
  const auto [known, isNew] = spills_.try_emplace(machine_.state.pc);
  if (!isNew) return known->second;
  const VolatileSite& site = *watchlist_.siteAt(machine_.state.pc);
  const auto isAlike = [&](const ir::Op& op) {
    return op.opcode == (access.isStore ? ir::Opcode::Store : ir::Opcode::Load);
  };
  known->second = site.reads && site.writes;
  for (ir::Packet packet = hart_.lift(machine_.state.pc); packet.size != 0 && site.code.contains(packet.next());) {
    packet = hart_.lift(packet.next());
    known->second |= std::ranges::any_of(packet.ops, isAlike);
  }
  return known->second;
}

bool Recorder::isInitialisation(const machine::Access& access) const {
  // Start-up code clears and copies sections in the order that the linker chose, with any width.
  return startingUp_ && access.isStore && access.value == build_.initialValue(access.address, access.size);
}

// GCC builds a struct's value, for an initialiser or to return it, in a temporary that it then takes for volatile too.
bool Recorder::isTemporary(const machine::Access& access) const {
  const image::Function* function = build_.variables.functionAt(machine_.state.pc);
  if (function == nullptr || access.address < stack_.stackPointer() || access.address >= stack_.frame()) return false;
  const auto hasNoFixedPlace = [](const image::LocalVariable& variable) { return variable.pieces.empty(); };
  return std::ranges::none_of(function->locals, hasNoFixedPlace) && !stack_.localAt(access.address);
}

GuestAddress Recorder::usersPc(const Effect& effect) const {
  return build_.variables.functionAt(effect.pc) != nullptr ? effect.pc : effect.callers[0];
}

bool Recorder::recordCast(const machine::Access& access) {
  const auto place = build_.variables.staticAt(access.address);
  if (!place || place->offset + access.size > place->variable->layout->size || stack_.holds(access.address))
    return false;
  const Watchlist::Object* object = watchlist_.addCast(*place->variable, {place->offset, access.size});
  if (object == nullptr) return false;
  Effect effect = stack_.stamp();
  fill(effect, access, place->offset);
  effect.subject = object->subject;
  emit(effect);
  return true;
}

void Recorder::recordUnnamed(const machine::Access& access) {
  if (role_ == Role::Reference) watchlist_.addUnnamedAccess(machine_.state.pc);
  Effect effect = stack_.stamp();
  fill(effect, access, raw(access.address));
  effect.subject = unnamed_;
  effect.optional = role_ == Role::Candidate || isTemporary(access);
  emit(effect);
}

void Recorder::onRegister(machine::RegisterAccess& access) {
  Effect effect = stack_.stamp();
  effect.kind = access.isWrite ? Kind::Write : Kind::Read;
  effect.subject = subjectOf(access.name.data(), Subject::Kind::Register, access.name);
  effect.value = access.value;
  effect.isCounter = access.isCounter && !access.isWrite;
  effect.timedBits = effect.isCounter ? UINT64_MAX : access.hardwareBits;
  emit(effect);
  access.value = effect.value;
}

void Recorder::onMarker(machine::Marker& marker) {
  Effect effect = stack_.stamp();
  effect.kind = Kind::Marker;
  effect.subject = subjectOf(marker.name.data(), Subject::Kind::Instruction, marker.name);
  effect.offset = marker.encoding;
  effect.operands = marker.operands;
  effect.value = marker.result;
  effect.isCounter = marker.resultIsCounter;
  effect.timedBits = effect.isCounter ? UINT64_MAX : 0;
  emit(effect);
  marker.result = effect.value;
}

void Recorder::onTrap(const ir::Trap& trap) {
  const bool isInterrupt = trap.cause == ir::TrapCause::Interrupt;
  const std::string name =
      isInterrupt ? fmt::format("interrupt {}", trap.value) : std::string(ir::kTrapNames[raw(trap.cause)]);
  // These end the run, and are no act of the program's.
  using enum ir::TrapCause;
  if (trap.cause == Unimplemented || trap.cause == EndlessWait || trap.cause == Semihosting) return;
  Effect effect = stack_.stamp();
  effect.kind = isInterrupt ? Kind::Interrupt : Kind::Trap;
  effect.subject = watchlist_.subjects.intern({Subject::Kind::Event, name});
  effect.offset = isInterrupt ? trap.value : raw(trap.cause);
  effect.address = GuestAddress{trap.value};
  sink_(effect);
}

bool Recorder::onWait() {
  Effect effect = stack_.stamp();
  effect.kind = Kind::Wait;
  effect.subject = watchlist_.subjects.intern({Subject::Kind::Event, "wait"});
  emit(effect);
  return role_ == Role::Reference;
}

void Recorder::onHostTransfer(machine::HostTransfer& transfer) {
  if (transfer.kind == machine::HostTransfer::Kind::Output) output_[transfer.stream].append(transfer.bytes);
  if (transfer.kind != machine::HostTransfer::Kind::Clock) return;
  for (size_t offset = 0; offset < transfer.bytes.size(); offset += sizeof(uint64_t)) {
    const size_t size = std::min(sizeof(uint64_t), transfer.bytes.size() - offset);
    Effect effect = stack_.stamp();
    effect.subject = watchlist_.subjects.intern({Subject::Kind::Clock, "clock"});
    effect.offset = offset;
    effect.isCounter = true;
    effect.timedBits = UINT64_MAX;
    std::memcpy(&effect.value, &transfer.bytes[offset], size);
    sink_(effect);
    std::memcpy(&transfer.bytes[offset], &effect.value, size);
  }
}

void Recorder::emit(Effect& effect) {
  if (build_.runtime.contains(effect.pc)) return;
  if (raw(stack_.stackPointer()) >> kStackPageBits != stackPage_) noteStack();
  sink_(effect);
}

void Recorder::noteStack() {
  stackPage_ = raw(stack_.stackPointer()) >> kStackPageBits;
  stacks_.insert(build_.program->symbolAt(stack_.stackPointer()));
}

SubjectId Recorder::subjectOf(const void* key, Subject::Kind kind, std::string_view name) {
  const auto [known, isNew] = subjectsByKey_.try_emplace(key);
  if (isNew) known->second = watchlist_.subjects.intern({kind, std::string(name)});
  return known->second;
}

std::optional<Pointee> Recorder::pointee(uint64_t value) const {
  // A 32-bit address is sign-extended in a 64-bit register.
  const GuestAddress address{signExtend(value, 32) == static_cast<int64_t>(value) ? zeroExtend(value, 32) : value};
  const auto isMapped = [&](GuestAddress at) { return (machine_.memory.flagsAt(at) & machine::kMapped) != 0; };
  if (!isMapped(address) && !isMapped(address - 1)) return std::nullopt;
  const image::Symbol* symbol = build_.program->symbolAt(address);
  if (symbol == nullptr || stacks_.contains(symbol)) return Pointee{};
  const bool isCode = symbol->kind == image::Symbol::Kind::Function;
  if (const auto place = isCode ? std::nullopt : build_.variables.staticAt(address); place) {
    if (watchlist_.pools.contains(place->variable)) return Pointee{};
    if (place->variable->unit != nullptr) return Pointee{place->variable->name, place->offset};
  }
  return Pointee{image::sourceName(*symbol), address - symbol->range.base, isCode};
}

}  // namespace stickler::check
