#include "check/rules/unguarded_survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace stickler::check {
namespace {

/// Packets that are looked at on each side of the first interrupt.
constexpr uint64_t kSurveyedBefore = 100'000, kSurveyedAfter = 400'000;
/// How many marks an access is followed across, and how many of its occurrences are kept.
constexpr size_t kMostCrossed = 3, kMostOccurrences = 3;

/// The accesses of one kind to one address between two marks. It stands for the first.
struct Touch {
  Effect access;
  size_t marks = 0;
  bool isStore() const { return access.kind == Effect::Kind::Write; }
};

struct HandlerTouch {
  Effect access;
  unsigned interrupt = 0;
};

/// Notes the marks of a sample, and who touches which static memory between them.
class SharingSurvey final : public Sampler {
 public:
  explicit SharingSurvey(uint64_t interrupt)
      : Sampler(machine::kAllAccesses), start(interrupt - std::min(interrupt, kSurveyedBefore)) {
    sample(start, interrupt + kSurveyedAfter);
  }

  void annotate(Effect& effect, const Subjects& subjects) override {
    std::optional<Mark> mark = counter_.count(run(), effect, subjects);
    if (!sampling()) return;
    if (effect.kind == Effect::Kind::Interrupt) {
      lastInterrupt_ = effect;
      lastOfItsKind.reset();
    }
    if (mark || effect.kind == Effect::Kind::Interrupt) {
      if (const auto stack = run().build.variables.staticAt(run().recorder().stack().stackPointer() - 1))
        stacks.insert(stack->variable);
    }
    if (!mark) return;
    mark->name = nameOf(effect, subjects);
    wasEnabled_ |= mark->enabled != 0;
    marks.push_back(std::move(*mark));
  }

  void onAccess(machine::Access& access) override {
    if (!sampling() || access.device != nullptr) return;
    const MarkCounter::Handler* handler = counter_.handler(run());
    if (handler == nullptr && lastInterrupt_) {
      if (!run().simulator.acceptsInterrupt(lastInterrupt_->offset)) lastOfItsKind = lastInterrupt_->retired;
      lastInterrupt_.reset();
    }
    if (!run().build.variables.staticAt(access.address)) return;
    if (handler != nullptr) {
      const std::pair key(access.address, access.isStore);
      if (handler->interrupt && !byHandlers.contains(key)) byHandlers[key] = {effectOf(access), *handler->interrupt};
      return;
    }
    // Start-up code clears and copies every variable.
    if (!wasEnabled_ && access.isStore && access.value == run().build.initialValue(access.address, access.size)) return;
    std::vector<Touch>& known = touches[access.address];
    for (auto touch = known.rbegin(); touch != known.rend() && touch->marks == marks.size(); ++touch) {
      if (touch->isStore() == access.isStore && touch->access.size >= access.size) return;
    }
    known.push_back({effectOf(access), marks.size()});
  }

  /// By a handler, to any of the bytes.
  const HandlerTouch* handlerTouch(AddressRange bytes, bool isStore) const {
    for (auto entry = byHandlers.lower_bound({bytes.base - (machine::kWidestAccess - 1U), false});
         entry != byHandlers.end() && entry->first.first < bytes.end(); ++entry) {
      const Effect& access = entry->second.access;
      if (entry->first.second == isStore && bytes.overlaps({access.address, access.size})) return &entry->second;
    }
    return nullptr;
  }

  /// By other code, to any of the bytes, in order of time.
  std::vector<const Touch*> touchesOf(AddressRange bytes) const {
    std::vector<const Touch*> found;
    for (auto entry = touches.lower_bound(bytes.base - (machine::kWidestAccess - 1U));
         entry != touches.end() && entry->first < bytes.end(); ++entry) {
      for (const Touch& touch : entry->second) {
        if (bytes.overlaps({entry->first, touch.access.size})) found.push_back(&touch);
      }
    }
    std::ranges::stable_sort(found, {}, [](const Touch* touch) { return touch->access.retired; });
    return found;
  }

  const uint64_t start;
  std::vector<Mark> marks;
  std::map<GuestAddress, std::vector<Touch>> touches;
  /// By address, and whether it is a store.
  std::map<std::pair<GuestAddress, bool>, HandlerTouch> byHandlers;
  /// Variables that hold a task's stack.
  std::set<const image::StaticVariable*> stacks;
  /// When the last interrupt came, if its handler switched it off.
  std::optional<uint64_t> lastOfItsKind;

 private:
  Effect effectOf(const machine::Access& access) const {
    Effect effect = run().recorder().stack().stamp();
    effect.kind = access.isStore ? Effect::Kind::Write : Effect::Kind::Read;
    effect.address = access.address;
    effect.size = access.size;
    effect.isAtomicInstruction = access.atomic;
    return effect;
  }

  MarkCounter counter_;
  std::optional<Effect> lastInterrupt_;
  bool wasEnabled_ = false;
};

/// Holds two surveys against each other. A boundary is a mark of both builds that may change what a handler can do,
/// and span n is the code between boundaries n - 1 and n.
class SpanComparison {
 public:
  SpanComparison(const Comparison& comparison, const SharingSurvey& sharing, const SharingSurvey& ours,
                 const SharingSurvey& theirs, uint64_t positions)
      : reference_(*comparison.reference),
        watchlist_(reference_, comparison.candidate, subjects_, {}),
        sharing_(sharing),
        surveys_{&ours, &theirs} {
    std::map<Mark::Id, const Mark*> others;
    for (const Mark& mark : theirs.marks) others[mark.id] = &mark;
    uint32_t enabled = ours.start == 0 ? 0 : UINT32_MAX;
    for (const Mark& mark : ours.marks) {
      const uint32_t before = std::exchange(enabled, mark.enabled);
      const auto other = others.find(mark.id);
      if ((before | enabled) == 0 || mark.write.optional || other == others.end() || mark.position >= positions)
        continue;
      if (!boundaries_.empty() && other->second->write.retired <= boundaries_.back().marks[1]->write.retired) continue;
      const bool switches = before != enabled && before != UINT32_MAX;
      if (switches || mark.kind != Subject::Kind::Global ||
          sharing.handlerTouch({mark.write.address, mark.write.size}, false) != nullptr)
        boundaries_.push_back(
            {{&mark, other->second}, switches && (before & ~enabled) != 0, switches && (enabled & ~before) != 0});
    }
  }

  std::vector<MovedAccess> run() {
    for (const auto& [address, touches] : surveys_[0]->touches) examine(address, touches);
    return std::move(found_);
  }

 private:
  struct Boundary {
    /// By Role.
    std::array<const Mark*, 2> marks;
    bool masks = false, unmasks = false;
  };
  /// The first access in each span, by whether it is a store.
  using Spans = std::array<std::map<size_t, const Effect*>, 2>;

  size_t spanOf(size_t role, const Effect& access) const {
    const auto isBefore = [&](const Boundary& boundary) {
      return boundary.marks[role]->write.retired < access.retired;
    };
    return std::ranges::partition_point(boundaries_, isBefore) - boundaries_.begin();
  }

  Spans spansOf(size_t role, AddressRange bytes) const {
    Spans spans;
    for (const Touch* touch : surveys_[role]->touchesOf(bytes))
      spans[touch->isStore()].emplace(spanOf(role, touch->access), &touch->access);
    return spans;
  }

  /// Both builds were watched throughout, and no handler ran, which might have switched tasks.
  bool isWhole(size_t span) const {
    if (span == boundaries_.size()) return false;
    if (span == 0) return surveys_[0]->start == 0 && surveys_[1]->start == 0;
    return boundaries_[span - 1].marks[0]->traps == boundaries_[span].marks[0]->traps;
  }

  /// The name and the bytes in both builds, if the access is to plain data that a handler shares.
  std::optional<MovedAccess> describe(const Effect& access) {
    const bool isStore = access.kind == Effect::Kind::Write;
    const AddressRange bytes{access.address, access.size};
    const HandlerTouch* shared = sharing_.handlerTouch(bytes, !isStore);
    if (shared == nullptr) shared = sharing_.handlerTouch(bytes, true);
    if (shared == nullptr || access.isAtomic() || reference_.labelAt(access.pc, isStore) > image::Label::Plain)
      return std::nullopt;
    const auto place = reference_.variables.staticAt(access.address);
    const image::StaticVariable& variable = *place->variable;
    const image::Extent extent{place->offset, access.size};
    if (sharing_.stacks.contains(&variable) || variable.layout->footprint(extent).volatileBytes != 0)
      return std::nullopt;
    const Watchlist::Object* object = watchlist_.objectOf(variable, Role::Reference);
    if (object == nullptr || object->variables[1] == nullptr) return std::nullopt;
    for (const image::Piece& piece : object->variables[1]->pieces) {
      if (extent.offset < piece.extent.offset || extent.offset + extent.size > piece.extent.offset + piece.extent.size)
        continue;
      return MovedAccess{
          .name = variable.name + variable.layout->pathTo(extent),
          .isStore = isStore,
          .bytes = {bytes, {GuestAddress{piece.displacement + extent.offset - piece.extent.offset}, extent.size}},
          .interrupt = shared->interrupt,
          .handlerAccess = shared->access};
    }
    return std::nullopt;
  }

  void examine(GuestAddress address, const std::vector<Touch>& touches) {
    const AddressRange widest{address, machine::kWidestAccess};
    if (sharing_.handlerTouch(widest, false) == nullptr && sharing_.handlerTouch(widest, true) == nullptr) return;
    std::map<std::tuple<GuestAddress, bool, uint8_t>, std::optional<MovedAccess>> sites;
    std::map<uint8_t, std::array<Spans, 2>> bySize;
    for (const Touch& touch : touches) {
      const Effect& access = touch.access;
      const auto [site, isNew] = sites.try_emplace({access.pc, touch.isStore(), access.size});
      if (isNew) site->second = describe(access);
      if (!site->second) continue;
      if (!bySize.contains(access.size))
        bySize[access.size] = {spansOf(0, site->second->bytes[0]), spansOf(1, site->second->bytes[1])};
      const auto& [ours, theirs] = bySize[access.size];
      const size_t span = spanOf(0, access);
      if (!isWhole(span) || theirs[touch.isStore()].contains(span)) continue;
      // A load of what the same span has stored needs no memory.
      const auto store = ours[true].find(span);
      if (!touch.isStore() && store != ours[true].end() && store->second->retired < access.retired) continue;
      site->second->access[0] = access;
      follow(*site->second, span, ours, theirs);
    }
  }

  /// Looks for the candidate's access in both directions.
  void follow(MovedAccess moved, size_t span, const Spans& ours, const Spans& theirs) {
    const auto& same = theirs[moved.isStore];
    const auto isAdded = [&](size_t other) { return !ours[moved.isStore].contains(other); };
    // A store may be merged with a later one, but a later load that the reference makes too is no moved one.
    if (const auto later = same.upper_bound(span); later != same.end() && (moved.isStore || isAdded(later->first))) {
      moved.sinks = true;
      moved.addsLoad = !moved.isStore;
      moved.access[1] = *later->second;
      for (size_t index = span; index < std::min(later->first, span + kMostCrossed); ++index) {
        add(moved, index);
        if (boundaries_[index].unmasks) break;
      }
    }
    // Likewise, a load may be replaced by the value of any earlier access.
    const auto lastIn = [&](const auto& spans) {
      const auto after = spans.lower_bound(span);
      return after == spans.begin() ? nullptr : &*std::prev(after);
    };
    const auto *earlier = lastIn(same), *store = lastIn(theirs[true]);
    if (!moved.isStore && earlier == nullptr) earlier = store;
    if (earlier == nullptr || (moved.isStore && !isAdded(earlier->first))) return;
    moved.sinks = false;
    moved.addsLoad = earlier != store && !moved.isStore && isAdded(earlier->first);
    moved.access[1] = *earlier->second;
    for (size_t index = span; index > earlier->first && span - index < kMostCrossed; --index) {
      add(moved, index - 1);
      if (boundaries_[index - 1].masks) break;
    }
  }

  void add(MovedAccess moved, size_t index) {
    const Boundary& boundary = boundaries_[index];
    // No handler can run on the far side.
    if (moved.sinks ? boundary.masks : boundary.unmasks) return;
    const Effect& write = boundary.marks[0]->write;
    if (++occurrences_[{moved.access[0].pc, write.pc, write.callers[0], moved.sinks}] > kMostOccurrences) return;
    moved.crossed = {*boundary.marks[0], *boundary.marks[1]};
    moved.leavesSection = boundary.masks || boundary.unmasks;
    if (index + 1 < boundaries_.size()) moved.next = boundaries_[index + 1].marks[0]->id;
    found_.push_back(std::move(moved));
  }

  const Build& reference_;
  Subjects subjects_;
  Watchlist watchlist_;
  /// The reference's survey in which the handlers ran.
  const SharingSurvey& sharing_;
  const std::array<const SharingSurvey*, 2> surveys_;
  std::vector<Boundary> boundaries_;
  std::map<std::tuple<GuestAddress, GuestAddress, GuestAddress, bool>, size_t> occurrences_;
  std::vector<MovedAccess> found_;
};

}  // namespace

const MarkCounter::Handler* MarkCounter::handler(LiveRun& run) {
  // A kernel starts its first task by a return from no trap.
  for (; returns_ < run.simulator.machine().trapReturns; ++returns_) {
    if (!handlers_.empty()) handlers_.pop_back();
  }
  return handlers_.empty() ? nullptr : &handlers_.back();
}

std::optional<Mark> MarkCounter::count(LiveRun& run, const Effect& effect, const Subjects& subjects) {
  const uint64_t position = effects_++;
  const bool isInHandler = handler(run) != nullptr;
  if (effect.kind == Effect::Kind::Interrupt || effect.kind == Effect::Kind::Trap) {
    ++traps_;
    handlers_.push_back(
        effect.kind == Effect::Kind::Trap ? Handler{} : Handler{static_cast<unsigned>(effect.offset), ++interrupts_});
  }
  if (isInHandler || effect.kind != Effect::Kind::Write) return std::nullopt;
  using enum Subject::Kind;
  const Subject& subject = subjects[effect.subject];
  if (subject.kind != Global && subject.kind != Device && subject.kind != Register) return std::nullopt;
  const uint64_t target = std::hash<std::string>()(subject.name) + effect.offset;
  return Mark{.id = {target, writes_[target]++},
              .write = effect,
              .kind = subject.kind,
              .enabled = run.simulator.hart().enabledInterrupts(),
              .position = position,
              .interrupts = interrupts_,
              .traps = traps_};
}

std::vector<MovedAccess> findMovedAccesses(const Comparison& comparison, Pass& pass) {
  const uint64_t first = pass.firstInterrupt->reference.retired, otherFirst = pass.firstInterrupt->candidate.retired;
  const uint64_t positions = pass.report.stoppedEarly ? pass.report.effectsCompared : UINT64_MAX;
  SharingSurvey ours(first), theirs(otherFirst);
  const std::array ends{ours.end(), theirs.end()};
  comparison.run({.probes = {{{&ours}, {&theirs}}}, .packets = ends});
  std::vector<MovedAccess> found = SpanComparison(comparison, ours, ours, theirs, positions).run();
  if (ours.start != 0 || ours.end() < pass.report.referenceCounters.instructions) {
    pass.report.unchecked.push_back(
        fmt::format("plain data that a handler shares, except from {} instructions before the first interrupt to {} "
                    "after it",
                    kSurveyedBefore, kSurveyedAfter));
  }

  // An interrupt that comes only once might as well have come later.
  if (ours.lastOfItsKind && !ours.byHandlers.empty()) {
    SharingSurvey quiet(first), otherQuiet(otherFirst);
    Silencer silencer(*ours.lastOfItsKind);
    comparison.run({.probes = {{{&quiet, &silencer}, {&otherQuiet}}}, .packets = ends});
    for (MovedAccess& moved : SpanComparison(comparison, ours, quiet, otherQuiet, positions).run()) {
      moved.quietFrom = *ours.lastOfItsKind;
      if (moved.crossed[0].write.retired >= moved.quietFrom) found.push_back(std::move(moved));
    }
  }
  std::ranges::stable_sort(found, {}, [](const MovedAccess& moved) {
    return std::tuple(!moved.leavesSection, moved.crossed[0].kind != Subject::Kind::Global, moved.access[0].retired);
  });
  return found;
}

}  // namespace stickler::check
