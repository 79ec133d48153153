#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "check/rules/rules.h"
#include "support/bits.h"
#include "support/text.h"

namespace stickler::check {
namespace {

constexpr size_t kMostPieces = Lookahead::kReach - 2, kFirstPieces = kMostPieces / 2, kMostStrays = 64,
                 kLongestRun = 256;

constexpr const char* kWidthHelp =
    "a volatile scalar's width is the compiler's to keep; for a bit-field, try GCC's -fstrict-volatile-bitfields";

using Byte = std::tuple<SubjectId, Effect::Kind, uint64_t>;
using Shape = std::tuple<SubjectId, Effect::Kind, uint64_t, uint8_t>;

Shape shapeOf(const Effect& effect) { return {effect.subject, effect.kind, effect.offset, effect.size}; }

std::vector<Shape> shapesOf(Lookahead& lookahead, size_t count) {
  std::vector<Shape> shapes;
  shapes.reserve(count);
  for (size_t index = 0; index < count; ++index) shapes.push_back(shapeOf(*lookahead.at(index)));
  return shapes;
}

std::optional<image::Footprint> footprintOf(const Evidence& evidence, const Effect& effect) {
  const Subject& subject = evidence.subjects()[effect.subject];
  if (!subject.layout || !subject.layout->hasVolatile) return std::nullopt;
  return subject.layout->footprint({effect.offset, effect.size});
}

bool hasBitField(const Evidence& evidence, const Effect& effect) {
  const auto footprint = footprintOf(evidence, effect);
  return footprint && footprint->hasBitField;
}

/// The bytes of one access in the source, which the reference has made in pieces.
class WholeAccess {
 public:
  explicit WholeAccess(const Evidence& evidence) : evidence_(evidence) {
    Lookahead& reference = evidence.reference;
    const Locator& locator = evidence.referenceLocator;
    for (size_t back = 1; reference.before(back) != nullptr && back < Lookahead::kHistory; ++back) {
      if (!locator.sameAccess(*reference.before(back), back == 1 ? *reference.at(0) : *reference.before(back - 1)))
        break;
      touch(*reference.before(back));
    }
    const size_t run = piecesFrom(evidence, 0);
    modifies_ = readsToModify(run);
    for (; pieces < run; ++pieces) {
      const Effect& piece = *reference.at(pieces);
      const bool servesStore = pieces + 1 < run && isReadForStore(piece, *reference.at(pieces + 1));
      // The same bytes again are another access, unless bit-fields make a compiler go over them more than once.
      if (!touch(piece) && !modifies_ && !servesStore && pieces != 0) break;
      if (!servesStore) need(piece);
    }
    if (modifies_) {
      std::erase_if(needed_, [&](const Byte& byte) {
        return std::get<1>(byte) == Effect::Kind::Read &&
               touched_.contains({std::get<0>(byte), Effect::Kind::Write, std::get<2>(byte)});
      });
    }
  }

  /// Whether the candidate's effect can be one of its pieces; if so, its bytes are needed no more.
  bool take(const Effect& effect) {
    if (pieces >= kFirstPieces) growTo(effect);
    bool isNeeded = false, isTouched = false;
    for (uint64_t byte = effect.offset; byte < effect.offset + effect.size; ++byte) {
      isNeeded |= needed_.erase({effect.subject, effect.kind, byte}) != 0;
      isTouched |= touched_.contains({effect.subject, effect.kind, byte}) ||
                   (modifies_ && touched_.contains({effect.subject, Effect::Kind::Write, byte}));
    }
    return isNeeded || (isTouched && (modifies_ || !needed_.empty()));
  }

  /// For a local, whose pieces may have gone by under another name: the effect cannot be one of them.
  bool excludes(const Effect& effect) const {
    if (evidence_.subjects().kindOf(effect.subject) != Subject::Kind::Local || modifies_) return false;
    const auto byteOf = [](const Effect& of, uint64_t offset) {
      return bitField(of.value, 8 * (offset - of.offset), 8);
    };
    for (size_t index = 0; index < pieces; ++index) {
      const Effect& piece = *evidence_.reference.at(index);
      if (piece.kind != effect.kind || !Matcher::overlap(piece, effect)) continue;
      const uint64_t shared = std::max(piece.offset, effect.offset);
      if (byteOf(piece, shared) == byteOf(effect, shared)) return false;
    }
    return true;
  }

  bool isCovered() const { return needed_.empty(); }
  bool modifies() const { return modifies_; }

  /// How many of the reference's next effects it has.
  size_t pieces = 0;

 private:
  bool touch(const Effect& piece) {
    bool isNew = false;
    for (uint64_t byte = 0; byte < piece.size; ++byte)
      isNew |= touched_.emplace(piece.subject, piece.kind, piece.offset + byte).second;
    return isNew;
  }

  /// A long copy is compared part by part, and a part must end where the candidate's pieces do.
  void growTo(const Effect& effect) {
    Lookahead& reference = evidence_.reference;
    const auto isTouched = [&](uint64_t byte) { return touched_.contains({effect.subject, effect.kind, byte}); };
    if (!isTouched(effect.offset) && evidence_.mayBePlain(effect) &&
        !evidence_.matcher.onSameLine(*reference.at(0), effect))
      return;
    for (; !isTouched(effect.offset + effect.size - 1) && pieces < kMostPieces; ++pieces) {
      const Effect* piece = reference.at(pieces);
      if (piece == nullptr || !evidence_.referenceLocator.sameAccess(*reference.at(pieces - 1), *piece) ||
          !touch(*piece))
        return;
      need(*piece);
    }
  }

  void need(const Effect& piece) {
    const auto footprint = footprintOf(evidence_, piece);
    const bool isCast = footprint && footprint->volatileBytes == 0 && !piece.optional;
    for (uint64_t byte = 0; byte < piece.size; ++byte) {
      if (!footprint || isCast || (footprint->volatileBytes >> byte & 1) != 0)
        needed_.emplace(piece.subject, piece.kind, piece.offset + byte);
    }
  }

  /// GCC stores a scalar that may be misaligned as it does a bit-field: it reads each piece first.
  bool isReadForStore(const Effect& read, const Effect& store) const {
    if (read.kind != Effect::Kind::Read || store.kind != Effect::Kind::Write || !Matcher::overlap(read, store))
      return false;
    const auto footprint = footprintOf(evidence_, store);
    return footprint && footprint->inWiderScalar;
  }

  bool readsToModify(size_t run) const {
    const Effect& first = *evidence_.reference.at(0);
    size_t reads = 0, writes = 0;
    bool bitFields = false;
    for (size_t index = 0; index < run; ++index) {
      const Effect& piece = *evidence_.reference.at(index);
      if (piece.subject != first.subject) continue;
      bitFields |= piece.kind == Effect::Kind::Write && hasBitField(evidence_, piece);
      if (Matcher::overlap(piece, first)) ++(piece.kind == Effect::Kind::Write ? writes : reads);
    }
    // A device has no type to tell, but there the pattern can come from little else.
    const bool looksSo = !footprintOf(evidence_, first) && writes > 1 && reads + 1 >= writes && reads != 0 &&
                         evidence_.watchlist.facts != nullptr;
    return !evidence_.referenceLocator.isSequenced(first) && (bitFields || looksSo);
  }

  const Evidence& evidence_;
  std::set<Byte> touched_, needed_;
  bool modifies_ = false;
};

/// No struct is copied there, even if the candidate has made a call to `memset` or `memcpy` of it.
bool isLoopOverDevice(const Evidence& evidence) {
  const Effect& effect = *evidence.reference.at(0);
  const auto repeats = [&](const Effect* other) { return other != nullptr && other->pc == effect.pc; };
  return evidence.subjects().kindOf(effect.subject) == Subject::Kind::Device &&
         (repeats(evidence.reference.at(1)) || repeats(evidence.reference.before(1)));
}

/// Plain accesses to other things may lie among the pieces, and do not count.
std::string widths(Lookahead& lookahead, size_t count, const std::set<SubjectId>& subjects) {
  std::map<std::pair<Effect::Kind, uint8_t>, size_t> counts;
  for (size_t index = 0; index < count; ++index) {
    const Effect& effect = *lookahead.at(index);
    if (subjects.contains(effect.subject)) ++counts[{effect.kind, effect.size}];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [form, times] : counts) {
    parts.push_back(fmt::format("{} {}{} of {} byte{}", times, form.first == Effect::Kind::Read ? "read" : "write",
                                times == 1 ? "" : "s", form.second, form.second == 1 ? "" : "s"));
  }
  return parts.empty() ? "nothing" : join(parts, " and ");
}

}  // namespace

size_t piecesFrom(const Evidence& evidence, size_t first) {
  Lookahead& reference = evidence.reference;
  if (reference.at(first) == nullptr) return 0;
  size_t end = first + 1;
  while (end - first < kFirstPieces && reference.at(end) != nullptr &&
         evidence.referenceLocator.sameAccess(*reference.at(end - 1), *reference.at(end)))
    ++end;
  return end - first;
}

bool mayBeOfAccess(const Evidence& evidence, size_t first, const Effect& theirs) {
  const size_t end = first + piecesFrom(evidence, first);
  for (size_t index = first; index < end; ++index) {
    const Effect& piece = *evidence.reference.at(index);
    if (Matcher::overlap(piece, theirs) && (index == first || piece.kind == theirs.kind)) return true;
  }
  return false;
}

bool isPiece(const Evidence& evidence) {
  const Effect& effect = *evidence.reference.at(0);
  if (!effect.isAccess()) return false;
  const Locator& locator = evidence.referenceLocator;
  const VolatileSite* site = evidence.watchlist.siteAt(effect.pc);
  const auto footprint = footprintOf(evidence, effect);
  if ((site != nullptr && site->whole) || locator.inCopyRoutine(effect) || (footprint && footprint->isPiece) ||
      raw(effect.address) % effect.size != 0) {
    return true;
  }
  if (locator.isSequenced(effect)) return false;

  // Otherwise it takes another piece close by, in the same direction and at the same place in the source.
  constexpr size_t kNear = 8;
  constexpr uint64_t kNearBytes = 64;
  const auto isSibling = [&](const Effect& other) {
    return other.subject == effect.subject && other.kind == effect.kind && !Matcher::overlap(other, effect) &&
           other.offset - effect.offset + kNearBytes <= 2 * kNearBytes;
  };
  const Effect* edge = &effect;
  for (size_t step = 1; step < kNear; ++step) {
    const Effect* next = evidence.reference.at(step);
    if (next == nullptr || !locator.sameAccess(*edge, *next)) break;
    if (isSibling(*next)) return true;
    edge = next;
  }
  edge = &effect;
  for (size_t step = 1; step < kNear; ++step) {
    const Effect* previous = evidence.reference.before(step);
    if (previous == nullptr || !locator.sameAccess(*previous, *edge)) break;
    if (isSibling(*previous)) return true;
    edge = previous;
  }
  return false;
}

std::optional<Stretch> findPieces(const Evidence& evidence) {
  Lookahead& candidate = evidence.candidate;
  if (!evidence.reference.at(0)->isAccess() || !candidate.at(0)->isAccess()) return std::nullopt;
  const bool piece =
      isPiece(evidence) || (evidence.candidateLocator.inCopyRoutine(*candidate.at(0)) && !isLoopOverDevice(evidence));
  if (!piece && evidence.mayBePlain(*candidate.at(0))) return std::nullopt;
  WholeAccess whole(evidence);
  if (!piece && !whole.modifies()) return std::nullopt;

  const Effect* following = evidence.reference.at(whole.pieces);
  // A later statement's accesses to the same bytes do not make up for a copy that is gone.
  const auto isFollowing = [&](const Effect& theirs) {
    return following != nullptr && evidence.matcher.same(*following, theirs) &&
           evidence.matcher.onSameLine(*following, theirs) &&
           !evidence.matcher.onSameLine(*evidence.reference.at(0), theirs);
  };

  // An access that may be plain need not be there at all, so it is not searched for.
  const size_t mostStrays = evidence.reference.at(0)->optional ? 0 : kMostStrays;
  size_t taken = 0;
  for (size_t strays = 0; !whole.isCovered(); ++taken) {
    const Effect* effect = taken < kMostPieces ? candidate.at(taken) : nullptr;
    if (effect == nullptr) return std::nullopt;
    // Amid the pieces, a line alone is too weak a sign.
    if (isFollowing(*effect) && (taken == 0 || evidence.candidateLocator.inCopyRoutine(*candidate.at(0))))
      return std::nullopt;
    if (following != nullptr && Matcher::identical(*following, *effect) && whole.excludes(*effect)) return std::nullopt;
    if (whole.take(*effect)) continue;
    if (taken == 0 || !evidence.mayBePlain(*effect) || ++strays > mostStrays) return std::nullopt;
  }
  if (whole.modifies() && (following == nullptr || following->kind != Effect::Kind::Interrupt)) {
    while (taken != 0 && candidate.at(taken) != nullptr &&
           evidence.matcher.mayBeOnSameLine(*evidence.reference.at(0), *candidate.at(taken)) &&
           candidate.at(taken)->pc > candidate.at(taken - 1)->pc &&
           !mayBeOfAccess(evidence, whole.pieces, *candidate.at(taken)) && whole.take(*candidate.at(taken))) {
      ++taken;
    }
  }

  const std::vector<Shape> ours = shapesOf(evidence.reference, whole.pieces), theirs = shapesOf(candidate, taken);
  if (ours == theirs || taken == 0) return std::nullopt;
  const bool permuted = std::multiset(ours.begin(), ours.end()) == std::multiset(theirs.begin(), theirs.end());
  return Stretch{permuted ? FindingKind::Reordered : FindingKind::Resized, Severity::Warning, whole.pieces, taken};
}

std::optional<Stretch> findResized(const Evidence& evidence) {
  Lookahead &reference = evidence.reference, &candidate = evidence.candidate;
  const Effect& first = *reference.at(0);
  const auto isAlike = [&](const Effect* effect) {
    return effect != nullptr && effect->isAccess() && effect->subject == first.subject && effect->kind == first.kind;
  };
  if (!isAlike(candidate.at(0)) || evidence.matcher.samePlace(first, *candidate.at(0))) return std::nullopt;

  // For each byte, how many more times the reference has touched it.
  std::map<uint64_t, int> balance;
  const auto count = [&](const Effect& effect, int step) {
    for (uint64_t byte = effect.offset; byte < effect.offset + effect.size; ++byte) {
      balance[byte] += step;
      if (balance[byte] == 0) balance.erase(byte);
    }
  };
  size_t ours = 0, theirs = 0;
  do {
    const bool owed = std::ranges::any_of(balance, [](const auto& byte) { return byte.second > 0; });
    const Effect* next = owed ? candidate.at(theirs) : reference.at(ours);
    if (!isAlike(next) || ours + theirs == kLongestRun) break;
    count(*next, owed ? -1 : 1);
    ++(owed ? theirs : ours);
  } while (!balance.empty());
  if (balance.empty()) {
    const std::vector<Shape> before = shapesOf(reference, ours), after = shapesOf(candidate, theirs);
    if (std::ranges::is_permutation(before, after)) return std::nullopt;
    return Stretch{FindingKind::Resized, Severity::Error, ours, theirs};
  }

  // Narrowed or widened, unless one of the two is simply in the way of a match.
  if (!Matcher::overlap(first, *candidate.at(0))) return std::nullopt;
  const Effect *second = reference.at(1), *other = candidate.at(1);
  const bool inStepAfter =
      second == nullptr ? other == nullptr : other != nullptr && evidence.matcher.same(*second, *other);
  const bool inTheWay = (second != nullptr && evidence.matcher.same(*second, *candidate.at(0))) ||
                        (other != nullptr && evidence.matcher.same(first, *other));
  if (inTheWay && !inStepAfter) return std::nullopt;
  return Stretch{FindingKind::Resized, Severity::Error, 1, 1};
}

Finding describeResized(const Evidence& evidence, const Stretch& stretch) {
  const Effect& effect = *evidence.reference.at(0);
  Finding finding = evidence.about(FindingKind::Resized, stretch.severity, true, true);
  std::set<SubjectId> subjects;
  for (size_t index = 0; index < stretch.referenceEffects; ++index)
    subjects.insert(evidence.reference.at(index)->subject);
  finding.message = fmt::format("{} was resized: {} became {}", evidence.phrase(effect),
                                widths(evidence.reference, stretch.referenceEffects, subjects),
                                widths(evidence.candidate, stretch.candidateEffects, subjects));
  if (stretch.severity != Severity::Error) {
    finding.help =
        "C leaves open how a struct, a bit-field or a misaligned value is accessed; use aligned scalars, one by one";
  } else if (evidence.subjects().kindOf(effect.subject) == Subject::Kind::Device &&
             evidence.watchlist.siteAt(effect.pc) == nullptr) {
    finding.help = "accesses through a plain pointer may be fused or split; use a pointer to `volatile`";
  } else {
    finding.help = kWidthHelp;
  }
  return finding;
}

Finding describeNarrowed(const Evidence& evidence, const Effect& theirs) {
  const Effect& ours = *evidence.reference.at(0);
  Finding finding = evidence.about(FindingKind::Resized, Severity::Error, true, false);
  finding.candidate = evidence.candidateLocator.siteOf(theirs, nullptr, nullptr);
  finding.message = fmt::format("{} was narrowed from {} bytes to {}", evidence.phrase(ours), ours.size, theirs.size);
  finding.help = kWidthHelp;
  return finding;
}

}  // namespace stickler::check
