#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "image/debug_info.h"

namespace stickler::check {

enum class FindingKind : uint8_t {
  Elided,
  Inserted,
  Reordered,
  Resized,
  FpMoved,
  FpElided,
  Speculated,
  UnitDisabled,
  IllegalPacket,
  Diverged,
  Value,
  Escaped,
  OverFenced,
  Weakened,
  Abi,
  StackOverflow,
  Unguarded,
  Stale,
  Collapsed,
  Unwiped,
  Misplaced,
};
constexpr size_t kFindingKinds = raw(FindingKind::Misplaced) + 1;

enum class Severity : uint8_t { Error, Warning, Note };

/// Whose fault a finding is. It is Unknown unless there is evidence.
enum class Blame : uint8_t { Unknown, Source, Compiler };

enum class Verdict : uint8_t { Clean, Findings, Inconclusive };

/// As reports spell them: "fp-moved", "error", "clean".
std::string_view nameOf(FindingKind kind);
std::string_view nameOf(Severity severity);
std::string_view nameOf(Blame blame);
std::string_view nameOf(Verdict verdict);
/// One sentence.
std::string_view meaningOf(FindingKind kind);

struct CodeLine {
  GuestAddress pc{};
  std::string text;
};

/// A place in one build.
struct Site {
  GuestAddress pc{};
  /// The user's own line: the call, if the instruction lies in a small accessor or a library.
  image::SourceFrame source;
  /// The frames from there down to the instruction, outermost first.
  std::vector<image::SourceFrame> beneath;
  /// The code around `pc`. A finding's own sites have it; for a build in which it has none, the nearest effect in its
  /// context does.
  std::vector<CodeLine> disassembly;
};

struct EffectLine {
  /// "write work = 1".
  std::string text;
  Site site;
};

/// One row of the two builds' effects, side by side.
struct Row {
  std::optional<EffectLine> reference;
  std::optional<EffectLine> candidate;
  bool differs = false;
};

/// Another place that explains a finding, such as the write that enabled a unit too late.
struct Remark {
  std::string message;
  Site site;
};

/// The earliest call that both builds make with equal arguments, and that has another result.
struct FirstDifference {
  std::string function;
  /// "returns 0x5, not 0x4".
  std::string outcome;
  /// The function, in the reference.
  Site site;
};

struct Finding {
  FindingKind kind{};
  Severity severity{};
  std::string subject;
  /// How often it happened at this site.
  uint64_t count = 1;
  std::string message;
  /// The likely cause in the source; may be empty.
  std::string help;
  std::optional<Site> reference;
  std::optional<Site> candidate;
  std::vector<Remark> remarks;
  /// The effects around its first occurrence.
  std::vector<Row> context;
  /// For over-fenced.
  std::optional<uint64_t> cyclesLost;
  /// How many of the reference's effects came before its first occurrence.
  uint64_t position = 0;
  Blame blame = Blame::Unknown;
  /// One sentence. The comparison words it if the rule has not.
  std::string blameReason;
  /// For a wrong value, output or status.
  std::optional<FirstDifference> firstDifference;

  /// Where to point the user, if anywhere.
  const Site* site() const;
};

struct RunCounters {
  uint64_t instructions = 0;
  Cycles cycles{};
};

/// How much of the reference the comparison has exercised.
struct Coverage {
  /// Why the run ended: "exit", "until", "max-effects", "parked", "finding" or "unfinished".
  std::string stopped = "unfinished";
  /// Places in the user's code that can have an effect.
  uint64_t sites = 0;
  std::vector<Site> sitesNotReached;
  std::vector<std::string> handlersNotRun;

  uint64_t sitesReached() const { return sites - sitesNotReached.size(); }
};

struct Report {
  static constexpr size_t kTimelineRows = 500;

  /// Findings if there is an error or a warning; notes alone leave it clean.
  Verdict verdict = Verdict::Clean;
  /// By severity, and then by time.
  std::vector<Finding> findings;

  uint64_t effectsCompared = 0;
  /// How many of each the compared effects touched.
  uint64_t objects = 0, devices = 0, registers = 0, markers = 0;
  /// The comparison ended at the user's --until or --max-effects, and not with the program.
  bool stoppedEarly = false;
  /// But for its errors, the verdict would be inconclusive.
  bool unfinished = false;
  bool referenceCrashed = false;
  /// Further values, the output or the status differ too, and depend on what its errors have touched.
  bool hidesResults = false;
  std::vector<std::string> unchecked;
  Coverage coverage;
  /// For an inconclusive verdict: why, and what to do about it.
  std::string reason;
  std::string help;

  /// Where `main` is, or else the candidate's file: the place of a finding that has no other.
  image::SourceFrame program;
  /// "-O0" and "-O2", or the names of the files.
  std::string referenceLabel, candidateLabel;
  RunCounters referenceCounters, candidateCounters;
  /// The first kTimelineRows of the comparison, if Options::keepTimeline asks for them.
  std::vector<Row> timeline;

  size_t count(Severity severity) const;
};

}  // namespace stickler::check
