#include "check/align/groups.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "support/bits.h"

namespace stickler::check {
namespace {

using Kind = Effect::Kind;

/// A longer copy is compared part by part, and the parts end where wider pieces do.
constexpr uint64_t kLongestPart = 512;
constexpr size_t kMostAccesses = 24, kMostStrays = 64;

/// What the reference does to one byte, in one direction.
struct ByteUse {
  /// How many more of the candidate's pieces may touch it.
  int allowed = 0;
  bool isNeeded = false;
  /// The last piece that touches it, and how many do.
  uint32_t piece = 0, times = 0;
  /// The piece that brought it has no name.
  bool isGuessed = false;
};

/// One access of the source, as the reference has made it.
struct SourceAccess {
  uint32_t first = 0, end = 0;
  /// Empty if it is a scalar's, whose counterpart must have its shape.
  std::map<std::tuple<SubjectId, Kind, uint64_t>, ByteUse> bytes;
  /// How many of its bytes are still to come; for a scalar, 1.
  size_t owed = 0;
  bool isBegun = false;
  /// It was passed by an access of this packet of the candidate's, so it must come in that one too.
  std::optional<uint64_t> deadline;
};

uint8_t byteOf(uint64_t value, uint64_t index) { return bitField(value, 8 * index, 8); }

Provenance byteOf(Provenance provenance, uint64_t index) {
  provenance.unsetBits = byteOf(provenance.unsetBits, index);
  provenance.derivedBits = byteOf(provenance.derivedBits, index);
  return provenance;
}

}  // namespace

class GroupFinder::Search {
 public:
  Search(const GroupFinder& finder, size_t ours, size_t theirs, const Limits& limits, bool spansAccesses)
      : finder_(finder),
        matcher_(finder.matcher_),
        ours_(ours),
        theirs_(theirs),
        limits_(limits),
        spansAccesses_(spansAccesses) {}

  std::vector<Group> run() {
    if (!addAccess() || (accesses_[0].bytes.empty() && matcher_.same(reference(0), *candidate(0)))) return {};
    uint32_t index = 0;
    for (size_t strays = 0; candidate(index) != nullptr && strays < kMostStrays; ++index) {
      const Effect& effect = *candidate(index);
      if (take(effect, index)) {
        group_.members.push_back(index);
        group_.candidate = index + 1;
        // What follows a group may touch the same bytes, so it can end before any piece that it does not need.
        isDone_ = isComplete();
        if (isDone_) offer();
        continue;
      }
      if (index == 0 || isDone_ || matcher_.isRequired(effect)) break;
      ++strays;
    }
    if (isDone_ || group_.members.empty()) return std::move(found_);
    if (candidate(index) == nullptr && limits_.waits) return {{.candidate = index}};
    if (!group_.crossed) offer();
    return std::move(found_);
  }

 private:
  const Effect& reference(size_t index) const { return *finder_.reference_.at(ours_ + index); }
  const Effect* candidate(size_t index) const {
    return theirs_ + index < limits_.candidate ? finder_.candidate_.at(theirs_ + index) : nullptr;
  }
  bool hasReference(size_t index) const { return ours_ + index < limits_.reference; }

  /// Two reads or two writes side by side, at a place in the source that is no macro of several statements.
  bool areSiblings(const Effect& a, const Effect& b) const {
    const uint64_t distance = std::max(a.offset, b.offset) - std::min(a.offset, b.offset);
    return a.subject == b.subject && a.kind == b.kind && !Matcher::overlap(a, b) && distance < kLongestPart &&
           (a.retired == b.retired || (limits_.asksSource && finder_.locator_.isOrderOpen(a, b)));
  }

  uint32_t countPieces(uint32_t first) const {
    uint32_t end = first + 1;
    bool inPieces = finder_.isPiece(reference(first));
    for (uint64_t bytes = 0; hasReference(end) && finder_.locator_.sameAccess(reference(end - 1), reference(end));
         ++end) {
      const Effect& next = reference(end);
      bytes += next.size;
      const bool startsPart =
          next.kind == reference(first).kind && next.offset % 64 == 0 && next.offset > reference(first).offset;
      if ((bytes >= kLongestPart && startsPart) || bytes >= 4 * kLongestPart) break;
      for (uint32_t back = 1; !inPieces && back <= std::min(end - first, 8U); ++back)
        inPieces = finder_.isPiece(next) || areSiblings(reference(end - back), next);
    }
    if (inPieces) return end - first;
    return end > first + 1 && areHalves(reference(first), reference(first + 1)) ? 2 : 0;
  }

  /// Of one 64-bit scalar, which even a macro of several statements accesses as a whole.
  bool areHalves(const Effect& a, const Effect& b) const {
    const std::shared_ptr<const image::Layout>& layout = finder_.watchlist_.subjects[a.subject].layout;
    return a.subject == b.subject && a.kind == b.kind && a.size == 4 && b.size == 4 && (a.offset ^ b.offset) == 4 &&
           layout && layout->hasVolatile && layout->footprint({a.offset, a.size}).inWiderScalar;
  }

  bool addAccess() {
    const uint32_t first = accesses_.empty() ? 0 : accesses_.back().end;
    if (!hasReference(first) || accesses_.size() == kMostAccesses) return false;
    const auto [pieces, isNew] = finder_.pieceCounts_.try_emplace(finder_.reference_.position() + ours_ + first);
    if (isNew) pieces->second = countPieces(first);
    const bool inPieces = pieces->second != 0;
    SourceAccess& access = accesses_.emplace_back(SourceAccess{first, first + std::max(pieces->second, 1U)});
    access.owed = !inPieces && !reference(first).optional ? 1 : 0;
    if (inPieces) listBytes(access);
    return true;
  }

  void listBytes(SourceAccess& access) const {
    for (uint32_t index = access.first; index < access.end; ++index) {
      const Effect& piece = reference(index);
      const uint64_t compared = piece.optional ? 0 : matcher_.values.comparedBits(piece);
      for (uint64_t byte = 0; byte < piece.size; ++byte) {
        ByteUse& use = access.bytes[{piece.subject, piece.kind, piece.offset + byte}];
        use = {use.allowed + 1, use.isNeeded || byteOf(compared, byte) != 0, index, use.times + 1};
      }
    }
    // A bit-field or a misaligned scalar may be stored by reading its word first. Only further reads are the source's.
    for (const auto& [key, write] : std::map(access.bytes)) {
      const auto& [subject, kind, offset] = key;
      if (kind != Kind::Write) continue;
      ByteUse& read =
          access.bytes.try_emplace({subject, Kind::Read, offset}, ByteUse{.piece = write.piece}).first->second;
      read.isNeeded &= read.times > write.times;
      if (read.times == 0) read.allowed = finder_.isPiece(reference(write.piece)) ? 1 : 0;
    }
    access.owed = std::ranges::count_if(access.bytes, [](const auto& byte) { return byte.second.isNeeded; });
  }

  bool take(const Effect& effect, uint32_t index) {
    for (size_t at = 0; at < accesses_.size() || (!isDone_ && spansAccesses_ && mayGoOn() && addAccess()); ++at) {
      const std::optional<std::pair<SubjectId, uint64_t>> place = placeIn(accesses_[at], effect);
      if (!place || accesses_[at].deadline.value_or(effect.retired) != effect.retired) continue;
      for (size_t earlier = 0; earlier < at; ++earlier) {
        if (accesses_[earlier].owed != 0 && !cross(accesses_[earlier], accesses_[at], effect)) return false;
      }
      consume(accesses_[at], effect, index, *place);
      return true;
    }
    return false;
  }

  bool mayGoOn() const {
    const uint32_t next = accesses_.back().end;
    return hasReference(next) && (finder_.watchlist_.blursScopes || finder_.watchlist_.compilersDiffer ||
                                  finder_.locator_.mayShareExpression(reference(next - 1), reference(next)));
  }

  bool cross(SourceAccess& earlier, const SourceAccess& later, const Effect& theirs) {
    const Effect &a = reference(earlier.first), &b = reference(later.first);
    const Locator& locator = finder_.locator_;
    // One compiler settles the order of calls before it optimises, so there a change is its optimiser's doing.
    const bool isOpen = (locator.mayShareExpression(a, b) && locator.isOrderOpen(a, b)) ||
                        (finder_.watchlist_.compilersDiffer && locator.isOrderOfCallsOpen(a, b));
    if (!isOpen) {
      if (!areUnorderedInPacket(a, b) || !finder_.watchlist_.blursScopes) return false;
      if (a.retired != b.retired) earlier.deadline = theirs.retired;
    }
    if (!group_.crossed) {
      group_.crossed = {earlier.first, later.first};
      group_.crossedInPacket = !isOpen;
    }
    return true;
  }

  /// Where the effect falls among the bytes of the access, if it brings any that are allowed.
  std::optional<std::pair<SubjectId, uint64_t>> placeIn(const SourceAccess& access, const Effect& effect) const {
    if (access.bytes.empty()) {
      const Effect& scalar = reference(access.first);
      if (access.isBegun || !matcher_.same(scalar, effect)) return std::nullopt;
      return std::pair(scalar.subject, scalar.offset);
    }
    if (effect.size == 0) return std::nullopt;
    for (uint64_t byte = 0; byte < effect.size; ++byte) {
      const auto use = access.bytes.find({effect.subject, effect.kind, effect.offset + byte});
      if (use != access.bytes.end() && use->second.allowed > 0 &&
          matcher_.sameObject(reference(use->second.piece), effect))
        return std::pair(effect.subject, effect.offset);
    }
    // Without a name it goes where most of its value fits, or if it is surely volatile, wherever there is room.
    std::optional<std::pair<SubjectId, uint64_t>> fit, room;
    uint64_t mostBytes = 0;
    for (const auto& [key, use] : access.bytes) {
      const auto& [subject, kind, offset] = key;
      const Effect& piece = reference(use.piece);
      const bool isNamed = matcher_.sameObject(piece, effect) && !effect.hasDoubtfulName;
      if (kind != effect.kind || isNamed || !matcher_.mayShareObject(piece, effect)) continue;
      const uint64_t bytes = allowedBytes(access, effect, {subject, offset});
      if (bytes > mostBytes && firstOtherByte(access, effect, {subject, offset}, true) == nullptr) {
        fit = {subject, offset};
        mostBytes = bytes;
        if (bytes == effect.size) break;
      }
      if (!room && !effect.optional && use.allowed > 0) room = {subject, offset};
    }
    return fit ? fit : room;
  }

  static uint64_t allowedBytes(const SourceAccess& access, const Effect& effect, std::pair<SubjectId, uint64_t> place) {
    uint64_t count = 0;
    for (uint64_t byte = 0; byte < effect.size; ++byte) {
      const auto use = access.bytes.find({place.first, effect.kind, place.second + byte});
      count += use != access.bytes.end() && use->second.allowed > 0 ? 1 : 0;
    }
    return count;
  }

  const ByteUse* firstOtherByte(const SourceAccess& access, const Effect& effect, std::pair<SubjectId, uint64_t> place,
                                bool evenEarlierValues) const {
    for (uint64_t byte = 0; byte < effect.size; ++byte) {
      const auto found = access.bytes.find({place.first, effect.kind, place.second + byte});
      if (found == access.bytes.end() || (found->second.times != 1 && !evenEarlierValues)) continue;
      const Effect& piece = reference(found->second.piece);
      if (piece.optional && !evenEarlierValues) continue;
      const uint64_t index = place.second + byte - piece.offset;
      const uint8_t differing = (byteOf(piece.value, index) ^ byteOf(effect.value, byte)) &
                                byteOf(matcher_.values.comparedBits(piece), index);
      if (differing != 0 && Values::explain(differing, byteOf(piece.provenance, index), effect.provenance) ==
                                Values::Verdict::Different) {
        return &found->second;
      }
    }
    return nullptr;
  }

  void consume(SourceAccess& access, const Effect& effect, uint32_t index, std::pair<SubjectId, uint64_t> place) {
    access.isBegun = true;
    if (!matcher_.onSameLine(reference(access.first), effect)) ++group_.cost.doubts;
    if (access.bytes.empty()) access.owed = 0;
    const ByteUse* other = effect.kind == Kind::Write ? firstOtherByte(access, effect, place, false) : nullptr;
    if (other != nullptr && !group_.otherValue && !matcher_.same(reference(other->piece), effect)) {
      // A plain access that is no piece at all may come first, so the group can also end before this one.
      if (!isDone_ && !group_.members.empty() && !group_.crossed) offer();
      group_.otherValue = {other->piece, index};
    }
    const auto bring = [&](ByteUse& use) {
      --use.allowed;
      use.isGuessed = effect.subject != place.first || effect.hasDoubtfulName;
      access.owed -= std::exchange(use.isNeeded, false) ? 1 : 0;
    };
    std::vector<uint8_t> displaced;
    for (uint64_t byte = 0; byte < effect.size; ++byte) {
      const auto use = access.bytes.find({place.first, effect.kind, place.second + byte});
      if (use == access.bytes.end()) continue;
      if (use->second.allowed <= 0 && use->second.isGuessed) displaced.push_back(byteOf(effect.value, byte));
      bring(use->second);
    }
    // A piece that was put here by its value alone belongs to another byte of that value.
    for (const uint8_t value : displaced) {
      const auto equal = std::ranges::find_if(access.bytes, [&](const auto& entry) {
        const auto& [subject, kind, offset] = entry.first;
        const Effect& piece = reference(entry.second.piece);
        return subject == place.first && kind == effect.kind && entry.second.isNeeded &&
               byteOf(piece.value, offset - piece.offset) == value;
      });
      if (equal != access.bytes.end()) bring(equal->second);
    }
  }

  /// Up to the last that has been begun.
  std::span<const SourceAccess> taken() const {
    return {accesses_.begin(), std::find_if(accesses_.rbegin(), accesses_.rend() - 1, [](const SourceAccess& access) {
                                 return access.isBegun;
                               }).base()};
  }

  bool isComplete() const {
    return std::ranges::all_of(taken(), [](const SourceAccess& access) { return access.owed == 0; });
  }

  void offer() {
    Group& group = found_.emplace_back(group_);
    group.reference = taken().back().end;
    for (const SourceAccess& access : taken()) {
      for (const auto& [key, use] : access.bytes) {
        if (use.isNeeded) group.lost.push_back(use.piece);
      }
    }
    std::ranges::sort(group.lost);
    group.lost.erase(std::ranges::unique(group.lost).begin(), group.lost.end());
    group.cost.errors = static_cast<int32_t>(group.lost.size()) + (group.otherValue ? 1 : 0);
    group.cost.unmatched = static_cast<int32_t>(group.lost.size());
    for (uint32_t index = 0; index < group.reference; ++index)
      group.cost.unmatched -= reference(index).optional ? 0 : 1;
    group.cost.regrouped = 1;
  }

  const GroupFinder& finder_;
  const Matcher& matcher_;
  const size_t ours_, theirs_;
  const Limits& limits_;
  const bool spansAccesses_;
  std::vector<SourceAccess> accesses_;
  Group group_;
  std::vector<Group> found_;
  /// Nothing is owed.
  bool isDone_ = false;
};

bool GroupFinder::isPiece(const Effect& effect) const {
  if (!effect.isAccess() || effect.isAtomic()) return false;
  const std::shared_ptr<const image::Layout>& layout = watchlist_.subjects[effect.subject].layout;
  const bool isInAggregate = !layout || !layout->isScalar();
  if (isInAggregate && (effect.optional || effect.label == image::Label::MaybeVolatile)) return true;
  // A compiler may copy a struct that has volatile members with accesses that it calls plain.
  if (layout && !layout->members.empty() && effect.label == image::Label::Plain) return true;
  if (layout && layout->hasVolatile && layout->footprint({effect.offset, effect.size}).isPiece) return true;
  return raw(effect.address) % effect.size != 0 || locator_.inCopyRoutine(effect);
}

std::vector<Group> GroupFinder::find(size_t ours, size_t theirs, const Limits& limits) const {
  const std::pair view(reference_.position() + limits.reference, limits.asksSource);
  if (std::exchange(pieceCountsFor_, view) != view) pieceCounts_.clear();
  // A group starts with an access, and not amid its pieces.
  const Effect& first = *reference_.at(ours);
  const bool isAmidPieces = ours != 0 && isPiece(first) && isPiece(*reference_.at(ours - 1)) &&
                            locator_.sameAccess(*reference_.at(ours - 1), first);
  if (isAmidPieces) return {};
  std::vector<Group> groups = Search(*this, ours, theirs, limits, limits.asksSource).run();
  if (!limits.asksSource || !watchlist_.blursScopes) return groups;
  // A plain load that shares a packet with a piece may look like a later access, and is then better passed over.
  std::ranges::move(Search(*this, ours, theirs, limits, false).run(), std::back_inserter(groups));
  std::ranges::stable_sort(groups, {}, [](const Group& group) { return group.cost.errors; });
  return groups;
}

}  // namespace stickler::check
