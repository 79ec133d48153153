#include "check/rules/float_suspects.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/pass/locator.h"

namespace stickler::check {
namespace {

using ir::FloatControl;
using ir::Rounding;

constexpr size_t kMostSuspects = 256;
/// A compiler's own save and restore of the flags lie this close together.
constexpr uint64_t kSaveToRestore = 4;
constexpr unsigned kLikely = 0, kUnlikely = 1;

constexpr std::array<std::string_view, 8> kModes{
    "to nearest", "toward zero", "downward", "upward", "to nearest, ties away", "?", "?", "?"};
constexpr std::array<std::string_view, 4> kFixedPointModes{"to nearest, ties up", "to nearest, ties to even",
                                                           "downward", "to odd"};
constexpr std::array<std::string_view, 5> kFlags{"inexact", "underflow", "overflow", "divide-by-zero", "invalid"};

constexpr const char* kRoundingHelp =
    "a compiler assumes one rounding mode; try -frounding-math, or pass the operands and the result through `volatile` "
    "objects or empty `volatile` asm statements";
constexpr const char* kFlagsHelp =
    "a compiler assumes that nobody reads the flags; try -ftrapping-math or -ffp-model=strict, or pass the operands "
    "and "
    "the result through `volatile` objects or empty `volatile` asm statements";

constexpr const char* kFixedPointHelp =
    "a compiler does not know that these instructions use `vxrm` or set the saturation flag; pass the operands and the "
    "result through `volatile` objects or empty `volatile` asm statements";

std::string_view modeOf(const FloatStep& step) {
  return step.fixed ? kFixedPointModes[raw(step.rounding)] : kModes[raw(step.rounding)];
}

bool isSaturation(const ControlStep& step) { return step.access.control == FloatControl::Saturation; }

struct FloatRun {
  const Build& build;
  const FloatLog& log;

  Site siteOf(const Moment& moment) const { return plainSite(build, moment.pc, moment.callers); }

  /// Two reads with the same origin come from the same place in the source.
  using Origin = std::tuple<FloatControl, std::string, uint32_t, uint32_t>;
  Origin originOf(const ControlStep& read) const {
    std::vector<image::SourceFrame> frames = build.debug.framesAt(read.moment.pc);
    frames.push_back(build.debug.framesAt(read.moment.callers[0]).front());
    return {read.access.control, frames[0].function, frames[0].line, frames[1].line};
  }

  /// Whether the read is the first half of a save and restore, or of raising a flag by hand.
  bool isSave(const ControlStep& read) const {
    for (const ControlStep* next = &read + 1; next != log.controls.data() + log.controls.size(); ++next) {
      if (next->moment.retired - read.moment.retired > kSaveToRestore) break;
      if (next->access.isWrite && next->access.control == read.access.control)
        return (read.access.value & ~next->access.value) == 0;
    }
    return false;
  }

  ptrdiff_t saturations() const {
    return std::ranges::count_if(log.controls, [](const ControlStep& step) {
      return isSaturation(step) && step.access.isWrite && step.access.value != 0;
    });
  }

  /// What first raised the flag since it was last clear: an operation, or else a write.
  std::pair<const FloatStep*, const ControlStep*> raiserOf(const ControlStep& read, uint8_t flag) const {
    const ControlStep* raisingWrite = nullptr;
    size_t first = 0;
    for (const ControlStep* earlier = &read; earlier-- != log.controls.data();) {
      if (!earlier->access.isWrite || earlier->access.control != read.access.control) continue;
      if ((earlier->access.value & flag) == 0) {
        first = earlier->stepsBefore;
        break;
      }
      raisingWrite = earlier;
    }
    for (size_t index = first; index < read.stepsBefore; ++index) {
      const FloatStep& step = log.steps[index];
      if ((step.result.flags & flag) != 0 && step.fixed.has_value() == isSaturation(read)) return {&step, nullptr};
    }
    return {nullptr, raisingWrite};
  }
};

class Finder {
 public:
  Finder(const FloatRun& reference, const FloatRun& candidate) : reference_(reference), candidate_(candidate) {}

  std::vector<Suspect> run() {
    const bool strays = std::ranges::any_of(candidate_.log.steps, [&](const FloatStep& step) {
      return !step.fixed && step.canRound() && step.rounding != Rounding::NearestEven &&
             reference_.log.find(step) == nullptr;
    });
    for (const FloatStep& step : reference_.log.steps) {
      if (step.canRound()) judgeRounding(step, strays);
    }
    pairReads();
    std::vector<Suspect> found;
    found.reserve(suspects_.size());
    for (auto& entry : suspects_) found.push_back(std::move(entry.second));
    std::ranges::stable_sort(found, {}, &Suspect::rank);
    return found;
  }

 private:
  using Key = std::tuple<GuestAddress, GuestAddress, unsigned>;

  /// The suspect for this key, which `make` words the first time. Null if there are too many.
  template <typename Make>
  Suspect* suspect(const Key& key, Make make) {
    if (const auto known = suspects_.find(key); known != suspects_.end()) {
      ++known->second.finding.count;
      return &known->second;
    }
    return suspects_.size() < kMostSuspects ? &suspects_.emplace(key, make()).first->second : nullptr;
  }

  /// `strays`: the candidate has operations under directed rounding that the reference lacks.
  void judgeRounding(const FloatStep& step, bool strays) {
    const FloatStep* twin = candidate_.log.find(step);
    // A fixed-point operation names its mode in the source, so a compiler may fold it.
    if (twin != nullptr ? twin->rounding == step.rounding : step.fixed.has_value()) return;
    const bool directed = step.rounding != Rounding::NearestEven;
    // What the candidate computes in its place is unknown, so take any other rounding of the result.
    ir::FloatResult other = twin != nullptr ? step.under(twin->rounding, reference_.log.rules) : step.result;
    if (twin == nullptr) {
      if ((!directed && !strays) || candidate_.log.isFull()) return;
      for (const Rounding mode : {Rounding::NearestEven, Rounding::Down, Rounding::Up}) {
        if (other.value == step.result.value) other = step.under(mode, reference_.log.rules);
      }
      if (other.value == step.result.value) return;
    }
    // Once an operation in a loop has rounded otherwise, its later turns have other operands, and no twins.
    const bool hasMoved = twin != nullptr || suspects_.contains({step.moment.pc, {}, 1U});
    Suspect* found = suspect({step.moment.pc, {}, hasMoved ? 1U : 0U}, [&] {
      Suspect made{{twin != nullptr || !directed ? FindingKind::FpMoved : FindingKind::FpElided, Severity::Error,
                    "rounding mode"},
                   twin != nullptr,
                   {twin != nullptr || directed ? kLikely : kUnlikely, step.moment.retired}};
      const std::string_view mode = modeOf(step);
      made.finding.message =
          twin != nullptr
              ? fmt::format("{} crossed a rounding-mode write: it rounds {}, not {}", step.name(), modeOf(*twin), mode)
          : directed ? fmt::format("{} was folded or rewritten, and no longer rounds {}", step.name(), mode)
                     : fmt::format("{} was rewritten and moved, and no longer rounds {}", step.name(), mode);
      made.finding.help = step.fixed ? kFixedPointHelp : kRoundingHelp;
      made.finding.reference = reference_.siteOf(step.moment);
      if (twin != nullptr) made.finding.candidate = candidate_.siteOf(twin->moment);
      return made;
    });
    if (found != nullptr && other.value != step.result.value)
      found->results[{step.moment.pc, step.identity(), step.rounding}] = other;
  }

  // Compilers add reads of their own, so reads are paired by where they come from, and only then by their order.
  void pairReads() {
    std::map<FloatRun::Origin, std::deque<const ControlStep*>> theirs;
    for (const ControlStep& step : candidate_.log.controls) {
      if (!step.access.isWrite) theirs[candidate_.originOf(step)].push_back(&step);
    }
    std::vector<std::pair<const ControlStep*, const ControlStep*>> pairs;
    for (const ControlStep& step : reference_.log.controls) {
      if (step.access.isWrite) continue;
      std::deque<const ControlStep*>& alike = theirs[reference_.originOf(step)];
      pairs.emplace_back(&step, alike.empty() ? nullptr : alike.front());
      if (!alike.empty()) alike.pop_front();
    }

    for (const FloatControl control : {FloatControl::Flags, FloatControl::Rounding, FloatControl::Saturation}) {
      std::set<const ControlStep*> spare;
      for (const auto& [origin, reads] : theirs) {
        if (std::get<FloatControl>(origin) == control) spare.insert(reads.begin(), reads.end());
      }
      const auto isLoose = [&](const auto& pair) {
        return pair.second == nullptr && pair.first->access.control == control;
      };
      const bool evenlyLeft = static_cast<size_t>(std::ranges::count_if(pairs, isLoose)) == spare.size();
      const ControlStep* latest = nullptr;
      for (auto& pair : pairs) {
        if (pair.first->access.control != control) continue;
        if (evenlyLeft && pair.second == nullptr) pair.second = spare.extract(spare.begin()).value();
        if (pair.second != nullptr) latest = pair.second;
        if (pair.second == nullptr && candidate_.log.isFull()) continue;
        // A read that is gone may have been merged with the one before it.
        control != FloatControl::Rounding ? judgeFlags(*pair.first, latest, pair.second != nullptr)
                                          : judgeMode(*pair.first, pair.second);
      }
    }
  }

  /// Software floating point reads the mode, in place of an instruction that rounds.
  void judgeMode(const ControlStep& ours, const ControlStep* theirs) {
    const uint64_t mode = theirs != nullptr ? theirs->access.value : raw(Rounding::NearestEven);
    if (mode == ours.access.value) return;
    Suspect* found = suspect({ours.moment.pc, ours.moment.callers[0], theirs != nullptr ? 3U : 2U}, [&] {
      Suspect made{{theirs != nullptr ? FindingKind::FpMoved : FindingKind::FpElided, Severity::Error, "rounding mode"},
                   false,
                   {kLikely, ours.moment.retired}};
      const std::string_view wanted = kModes[ours.access.value % kModes.size()];
      made.finding.message =
          theirs != nullptr
              ? fmt::format("code that reads the rounding mode crossed a write of it: it rounds {}, not {}",
                            kModes[mode % kModes.size()], wanted)
              : fmt::format("code that reads the rounding mode was folded, and no longer rounds {}", wanted);
      made.finding.help = kRoundingHelp;
      made.finding.reference = reference_.siteOf(ours.moment);
      if (theirs != nullptr) made.finding.candidate = candidate_.siteOf(theirs->moment);
      return made;
    });
    if (found != nullptr)
      found->reads[{ours.moment.pc, FloatControl::Rounding, ours.repeat}] = {UINT8_MAX, static_cast<uint8_t>(mode)};
  }

  void judgeFlags(const ControlStep& ours, const ControlStep* theirs, bool paired) {
    if (theirs == nullptr) return;
    for (unsigned bit = kFlags.size(); bit-- != 0;) {
      const auto flag = static_cast<uint8_t>(1U << bit);
      if (((ours.access.value ^ theirs->access.value) & flag) == 0) continue;
      Suspect* found =
          suspect({ours.moment.pc, ours.moment.callers[0],
                   4 + 2 * (isSaturation(ours) ? static_cast<unsigned>(kFlags.size()) : bit) +
                       ((ours.access.value & flag) != 0 ? 1 : 0)},
                  [&] {
                    const bool doubtful = !paired || reference_.isSave(ours);
                    Suspect made{
                        describeFlag(ours, *theirs, bit), false, {doubtful ? kUnlikely : kLikely, ours.moment.retired}};
                    // Inexact comes with most other flags, and says least.
                    made.rank.second += kFlags.size() - bit;
                    made.isMove = !doubtful && made.finding.kind == FindingKind::FpMoved;
                    return made;
                  });
      if (found != nullptr)
        found->reads[{ours.moment.pc, ours.access.control, ours.repeat}] = {flag,
                                                                            static_cast<uint8_t>(theirs->access.value)};
    }
  }

  Finding describeFlag(const ControlStep& ours, const ControlStep& theirs, unsigned bit) const {
    const bool lost = (ours.access.value >> bit & 1) != 0;
    const FloatRun& raising = lost ? reference_ : candidate_;
    const FloatRun& other = lost ? candidate_ : reference_;
    const ControlStep& read = lost ? ours : theirs;
    const auto [step, write] = raising.raiserOf(read, 1U << bit);
    const FloatStep* twin = step != nullptr ? other.log.find(*step) : nullptr;
    const std::string what = step != nullptr      ? step->name()
                             : isSaturation(read) ? "saturating operation"
                                                  : "FP operation";

    Finding finding{FindingKind::FpMoved, Severity::Error,
                    fmt::format("{} flag", isSaturation(read) ? "saturation" : kFlags[bit])};
    finding.help = isSaturation(read) ? kFixedPointHelp : kFlagsHelp;
    (lost ? finding.reference : finding.candidate) =
        raising.siteOf(step != nullptr ? step->moment : (write != nullptr ? *write : read).moment);
    const auto isAlike = [&, write = write](const ControlStep& control) {
      return control.access.isWrite && (control.access.value >> bit & 1) != 0 &&
             other.originOf(control) == raising.originOf(*write);
    };
    // A scalar instruction that saturates is heard as a write. A packet has one line, so these are counted instead.
    const bool writeMoved = write != nullptr && (isSaturation(read) ? other.saturations() >= raising.saturations()
                                                                    : std::ranges::any_of(other.log.controls, isAlike));
    if (twin != nullptr || writeMoved) {
      if (twin != nullptr) (lost ? finding.candidate : finding.reference) = other.siteOf(twin->moment);
      finding.message = fmt::format("{} crossed a read or clear of the flags, so its {} is {}", what, finding.subject,
                                    lost ? "missed" : "seen where it should not be");
    } else if (lost) {
      finding.kind = FindingKind::FpElided;
      finding.message = fmt::format("{} was folded or deleted, so its {} is never raised", what, finding.subject);
    } else {
      finding.kind = FindingKind::Speculated;
      finding.message = fmt::format("{} that the reference does not run raised the {}", what, finding.subject);
    }
    finding.remarks.push_back({"the flags are read here",
                               accessorCall(reference_.build, {.pc = ours.moment.pc, .callers = ours.moment.callers})});
    return finding;
  }

  const FloatRun reference_, candidate_;
  std::map<Key, Suspect> suspects_;
};

}  // namespace

std::vector<Suspect> findSuspects(const Build& reference, const FloatLog& ours, const Build& candidate,
                                  const FloatLog& theirs) {
  return Finder({reference, ours}, {candidate, theirs}).run();
}

}  // namespace stickler::check
