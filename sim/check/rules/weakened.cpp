#include "check/rules/weakened.h"

#include <fmt/core.h>

#include "check/rules/rules.h"

namespace stickler::check {
namespace {

/// How many gaps get a second look: those with other fences, and those with the same ones early in the run.
constexpr size_t kMostDoubtfulGaps = 64, kMostUndoubtedGaps = 32;
constexpr uint64_t kEarlyPackets = 2'000'000;

// An instruction's .aq or .rl counts as a fence beside it. If the other build has the bit too, neither does, so that
// it cannot make up for a fence.
Orderings extraRelease(const Effect& access, const Effect& other, Orderings withBothBits) {
  return !access.releases || other.releases ? 0 : access.acquires ? withBothBits : kRelease;
}

Orderings extraAcquire(const Effect& access, const Effect& other, Orderings withBothBits) {
  return !access.acquires || other.acquires ? 0 : access.releases ? withBothBits : kAcquire;
}

}  // namespace

Finding describeLostAtomic(const Evidence& evidence, const Sighting& ours) {
  Finding finding = evidence.about(FindingKind::Weakened, Severity::Error, &ours, nullptr);
  finding.message = fmt::format("the atomic {} is gone", evidence.phrase(ours.effect));
  finding.help =
      "an update that changes no bit still orders accesses and continues a release sequence; a load does not";
  return finding;
}

void OrderingRule::seeUnpaired(const Effect& effect, Role role) {
  (role == Role::Reference ? wanted_ : given_).append(effect.fences);
  if (role == Role::Reference && effect.isAtomic()) droppedLines_.insert(evidence_.referenceLocator.lineOf(effect));
}

std::optional<Finding> OrderingRule::judge(const Effect& ours, const Effect& theirs) {
  if (!orders_) return std::nullopt;
  wanted_.append(ours.fences);
  given_.append(theirs.fences);
  hasHadInterrupt_ |= ours.kind == Effect::Kind::Interrupt;
  // Any handler may resume a task that an interrupt has stopped.
  isInterrupted_ |= ours.kind == Effect::Kind::Interrupt || (hasHadInterrupt_ && ours.inHandler);
  const std::optional<Finding> split = findSplitUpdate(ours, theirs);
  const std::optional<Finding> unreleased = findUnreleased(ours, theirs, given_.orderings);
  // An update's read and write are one instruction, with no gap between them.
  std::optional<Finding> lost;
  if (!ours.isAtomicInstruction || ours.retired != gap_.sides[raw(Role::Reference)].start) {
    lost = closeGap(ours, theirs, false);
    openGap(ours, theirs);
  }
  return split ? split : lost ? lost : unreleased;
}

std::optional<Finding> OrderingRule::seeEnd(const Effect& ours, const Effect& theirs) {
  wanted_.append(ours.fences);
  given_.append(theirs.fences);
  return closeGap(ours, theirs, true);
}

void OrderingRule::openGap(const Effect& ours, const Effect& theirs) {
  wanted_ = Fences::of(extraAcquire(ours, theirs, kAcquire), ours.pc);
  given_ = Fences::of(extraAcquire(theirs, ours, kMemoryOrderings), theirs.pc);
  gap_.sides = {{{.start = ours.retired, .opening = wanted_}, {.start = theirs.retired, .opening = given_}}};
  const bool isNewLoad = ours.label == image::Label::Atomic && ours.kind == Effect::Kind::Read &&
                         !ours.isAtomicInstruction && !theirs.acquires && heldToSource_.insert(theirs.pc).second;
  acquirer_ = wanted_.orderings != 0 || isNewLoad ? std::optional(ours) : std::nullopt;
}

std::optional<Finding> OrderingRule::closeGap(const Effect& ours, const Effect& theirs, bool isEnd) {
  auto& [mine, other] = gap_.sides;
  std::tie(mine.end, mine.closing) = std::pair(ours.retired, Fences::of(extraRelease(ours, theirs, kRelease), ours.pc));
  std::tie(other.end, other.closing) =
      std::pair(theirs.retired, Fences::of(extraRelease(theirs, ours, kMemoryOrderings), theirs.pc));
  wanted_.append(mine.closing);
  given_.append(other.closing);
  // The gap that an interrupt has split is the one before its handler, and the one after.
  const bool isInterrupt = ours.kind == Effect::Kind::Interrupt;
  const bool wasInterrupted = isInterrupted_ && (!ours.inHandler || isInterrupt);
  isInterrupted_ &= ours.inHandler || isInterrupt;
  const std::set<uint64_t> dropped = std::exchange(droppedLines_, {});
  const Orderings lost = wanted_.orderings & ~given_.orderings;
  const auto isDropped = [&](GuestAddress pc) {
    return dropped.contains(evidence_.referenceLocator.lineOf({.pc = pc})) || dropped.contains(0);
  };
  if (wasInterrupted || (!dropped.empty() && (lost == 0 || isDropped(wanted_.placeOf(lost))))) return std::nullopt;

  // A preempted thread goes on at a time that no effect shows, with more or fewer of its fences behind it.
  if (hasHadInterrupt_ && orders_->reference.program->environment != image::Environment::BareMetal) {
    if (lost != 0) unchecked.emplace("fences after a thread or a signal has preempted the program");
    return std::nullopt;
  }
  if (lost == 0) {
    if (wanted_.orderings != 0) keepGap();
    return acquirer_ ? findUnacquired(*acquirer_, ours) : std::nullopt;
  }
  if ((lost & mine.opening.orderings) != 0 && acquirer_)
    return describeAtomic(*acquirer_, "has lost its acquire ordering");
  if ((lost & mine.closing.orderings) != 0) return describeAtomic(ours, "has lost its release ordering");
  const bool isOfCode = (lost & kInstructionOrdering) != 0;
  const std::string before = spell(isOfCode ? kInstructionOrdering : wanted_.orderings & ~kInstructionOrdering);
  const Orderings left = isOfCode ? 0 : given_.orderings & ~kInstructionOrdering;
  // What several fences order together may have no spelling.
  const std::string fate = left == 0               ? "is gone"
                           : spell(left) == before ? fmt::format("no longer includes `{}`", spell(lost))
                                                   : fmt::format("is now only `{}`", spell(left));
  return describe(lost, plainSite(orders_->reference, wanted_.placeOf(isOfCode ? kInstructionOrdering : lost)),
                  isOfCode ? kInstructionFence : "fence",
                  fmt::format("`{}`{} {}", before, isEnd ? "" : " before the " + evidence_.phrase(ours), fate));
}

void OrderingRule::keepGap() {
  gap_.hasOtherFences = wanted_.digest != given_.digest;
  gap_.position = evidence_.reference.position();
  const bool isWorthLook = gaps.size() - gapsWithOtherFences_ < kMostUndoubtedGaps &&
                           gap_.sides[raw(Role::Reference)].end < kEarlyPackets && evidence_.watchlist.comparesAtomics;
  if ((!gap_.hasOtherFences && !isWorthLook) ||
      !seenGaps_
           .insert({wanted_.firstPc, wanted_.strongestPc, given_.firstPc,
                    gap_.hasOtherFences ? given_.strongestPc : GuestAddress{}})
           .second)
    return;
  if (gap_.hasOtherFences && gapsWithOtherFences_ == kMostDoubtfulGaps) {
    unchecked.insert(fmt::format("fences that may have been merged, after the first {} places", kMostDoubtfulGaps));
    return;
  }
  gapsWithOtherFences_ += gap_.hasOtherFences ? 1 : 0;
  gaps.push_back(gap_);
}

std::optional<Finding> OrderingRule::findSplitUpdate(const Effect& ours, const Effect& theirs) {
  const bool isSplit = ours.isAtomicInstruction && !theirs.isAtomicInstruction;
  const bool followsSplitRead = std::exchange(hasSplitRead_, isSplit && ours.kind == Effect::Kind::Read);
  if (ours.kind != Effect::Kind::Write || !ours.isAtomicInstruction || !(isSplit || followsSplitRead) ||
      evidence_.watchlist.compilersDiffer)
    return std::nullopt;
  return describeAtomic(ours, "is no longer atomic");
}

// An order can be lost at every level, so an access is held to its source too. GCC 12 emits no fence for this:
//   __atomic_compare_exchange_n(&lock, &expected, 1, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
std::optional<Finding> OrderingRule::findUnreleased(const Effect& ours, const Effect& theirs, Orderings before) {
  const bool isReleased = theirs.releases || (before & kRelease) == kRelease;
  const bool wasReleased = std::exchange(hasReleasedRead_, isReleased && ours.kind == Effect::Kind::Read);
  if (!ours.isAtomic() || ours.kind != Effect::Kind::Write || !heldToSource_.insert(theirs.pc).second)
    return std::nullopt;
  // A handler's first effect takes the fences before it with it.
  if (isReleased || (wasReleased && ours.isAtomicInstruction) || ours.releases || theirs.followsInterrupt ||
      !orders_->needsFenceFor(std::memory_order::release, ours.pc))
    return std::nullopt;
  std::optional<Finding> finding = describeAtomic(ours, "has its release ordering in neither build");
  if (!finding || !ours.isAtomicInstruction) return finding;
  // Programs rely on this in every build of that compiler, and on one hart rightly.
  finding->severity = Severity::Warning;
  finding->help = "it matters between harts; a release fence before the update makes up for it";
  finding->blame = Blame::Compiler;
  finding->blameReason = "the source asks for that order";
  return finding;
}

std::optional<Finding> OrderingRule::findUnacquired(const Effect& load, const Effect& next) {
  // A loop of compare-and-swaps starts with a relaxed load, whatever its order.
  const Locator& locator = evidence_.referenceLocator;
  const bool startsUpdate = next.isAtomicInstruction && locator.lineOf(next) == locator.lineOf(load);
  if ((given_.orderings & kAcquire) == kAcquire || startsUpdate ||
      !orders_->needsFenceFor(std::memory_order::acquire, load.pc))
    return std::nullopt;
  return describeAtomic(load, "has its acquire ordering in neither build");
}

std::optional<Finding> OrderingRule::describeAtomic(const Effect& ours, std::string_view what) {
  const std::string name = nameOf(ours, evidence_.subjects());
  Site site = evidence_.referenceLocator.siteOf(ours, nullptr, nullptr);
  return describe(0, site, name, fmt::format("the atomic access to {} {}", name, what));
}

std::optional<Finding> OrderingRule::describe(Orderings lost, const Site& site, std::string subject,
                                              std::string message) {
  if (std::optional<std::string> doubt = orders_->doubtAbout(lost, site.pc)) {
    unchecked.insert(std::move(*doubt));
    return std::nullopt;
  }
  return Finding{.kind = FindingKind::Weakened,
                 .severity = Severity::Error,
                 .subject = std::move(subject),
                 .message = std::move(message),
                 .reference = site};
}

}  // namespace stickler::check
