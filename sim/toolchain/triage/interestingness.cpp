#include "toolchain/triage/interestingness.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "image/labels.h"
#include "support/files.h"
#include "toolchain/json_file.h"
#include "toolchain/side.h"
#include "toolchain/triage/promises.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

/// A variant may loop for ever; none that is worth keeping runs much longer than the original.
constexpr uint64_t kInstructionMargin = 100'000;

/// Warnings that point at undefined behaviour or a dropped qualifier.
constexpr std::string_view kGraveWarnings[] = {
    "uninitialized",
    "return-type",
    "return-mismatch",
    "implicit-function",
    "implicit-int",
    "int-conversion",
    "incompatible",
    "discarded",
    "unsequenced",
    "sequence-point",
    "array-bounds",
    "division-by-zero",
    "div-by-zero",
    "shift-",
    "overflow",
    "format",
    "return-stack",
    "return-local",
    "dangling",
    "strict-aliasing",
    "null-dereference",
    "non-prototype",
    "main",
    "builtin-declaration",
    "excess-initializers",
    "tentative-definition",
    "missing-declarations",
    "infinite-recursion",
    "zero-length",
    "empty-struct",
};

Job withWarnings(Job job) {
  job.build.parallel = false;
  job.build.flags = without(job.build.flags, {"-w", "-Werror"}) + Flags{"-Wall", "-Wextra"};
  return job;
}

std::vector<std::string> graveWarningsIn(std::string_view diagnostics) {
  std::vector<std::string> found;
  for (size_t at = diagnostics.find("[-W"); at != std::string_view::npos; at = diagnostics.find("[-W", at + 1)) {
    const std::string_view option = diagnostics.substr(at + 1, diagnostics.find(']', at) - at - 1);
    const auto isPart = [&](std::string_view part) { return option.find(part) != std::string_view::npos; };
    if (std::ranges::any_of(kGraveWarnings, isPart)) found.emplace_back(option);
  }
  return found;
}

const TranslationUnit& unitOf(const Side& side, const fs::path& source) {
  return *std::ranges::find(side.project().units, source, &TranslationUnit::original);
}

std::string preprocess(Side& side, const fs::path& source, const fs::path& folder) {
  const TranslationUnit& unit = unitOf(side, source);
  if (!isSourceText(unit)) return readFile(unit.source);
  side.compile(unit, {"-E", "-P"}, folder / "preprocessed");
  return readFile(folder / "preprocessed");
}

bool isAtVolatileSite(const check::Finding& finding, const BuildResult& reference) {
  if (!finding.reference) return false;
  const image::Labels labels = image::readLabels(image::loadProgram(reference.elf));
  const auto isVolatile = [&](bool isStore) {
    const image::Label label = labels.at(finding.reference->pc, isStore);
    return label == image::Label::Volatile || label == image::Label::MaybeVolatile;
  };
  return isVolatile(false) || isVolatile(true);
}

/// Runs two unoptimised builds that trap at undefined behaviour, and fill uninitialised variables differently.
bool passesSanitizers(Job job, const Compiler& compiler, const fs::path& folder) {
  const char* trap =
      compiler.family == Family::Clang ? "-fsanitize-trap=undefined" : "-fsanitize-undefined-trap-on-error";
  job.build.flags =
      job.build.flags + Flags{"-w", "-O0", "-fno-lto", "-fsanitize=undefined", trap, "-ftrivial-auto-var-init=pattern"};
  job.build.referenceCompiler.clear();
  job.build.referenceFlags = {"-ftrivial-auto-var-init=zero"};
  if (compiler.family == Family::Clang && compiler.major < 16) {
    job.build.referenceFlags.emplace_back("-enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang");
  }
  if (job.compare.maxInstructions) *job.compare.maxInstructions *= 10;
  try {
    const check::Report report = comparePair(job, buildPair(job.build, folder));
    return report.verdict == check::Verdict::Clean;
  } catch (const BuildError&) {
    return false;
  }
}

}  // namespace

void InterestingnessTest::prepare(const Job& job, const check::Finding& finding, const fs::path& source,
                                  const fs::path& notes) {
  const TemporaryFolder folder;
  const Job warned = withWarnings(job);
  const BuildPair pair = buildPair(warned.build, folder.path());
  const check::Report report = comparePair(warned, pair);
  const check::Finding* again = findAgain(report, finding);
  if (again == nullptr) throw UserError("cannot reduce: the finding goes away when the sources are copied");

  Side side(warned.build, Role::Candidate, folder.path());
  // A path need not be UTF-8, so each is in hexadecimal.
  json::Object substitutes;
  for (const auto& [original, substitute] : job.build.substitutes)
    substitutes[llvm::toHex(original.native())] = llvm::toHex(substitute.native());
  const uint64_t instructions = std::max(report.referenceCounters.instructions, report.candidateCounters.instructions);
  json::Object known{
      {"kind", raw(finding.kind)},
      {"severity", raw(finding.severity)},
      {"subject", jsonText(finding.subject)},
      {"source", llvm::toHex(source.native())},
      {"substitutes", std::move(substitutes)},
      {"instructions", 4 * instructions + kInstructionMargin},
      {"warnings", jsonTexts(graveWarningsIn(pair.candidate.diagnostics))},
      {"at_volatile_site", isAtVolatileSite(*again, pair.reference)},
      {"passes_sanitizers", isSourceText(unitOf(side, source)) && job.build.candidateCommand.empty() &&
                                passesSanitizers(warned, side.driver().compiler(), folder.path())},
  };
  writeFile(notes, jsonLine(std::move(known)));
  writeFile(notes.string() + ".original", preprocess(side, source, folder.path()));
}

InterestingnessTest::InterestingnessTest(Job job, const fs::path& notes)
    : job_(withWarnings(std::move(job))), original_(readFile(notes.string() + ".original")) {
  const json::Value parsed = parseJson(readFile(notes), notes.string() + " is damaged");
  const json::Object& known = *parsed.getAsObject();
  finding_.kind = static_cast<check::FindingKind>(known.getInteger("kind").value());
  finding_.severity = static_cast<check::Severity>(known.getInteger("severity").value());
  finding_.subject = known.getString("subject").value();
  source_ = llvm::fromHex(known.getString("source").value());
  for (const auto& [original, substitute] : *known.getObject("substitutes"))
    job_.build.substitutes[llvm::fromHex(original)] = llvm::fromHex(substitute.getAsString().value());
  job_.compare.maxInstructions = known.getInteger("instructions").value();
  for (const json::Value& warning : *known.getArray("warnings")) warnings_.emplace_back(warning.getAsString().value());
  atVolatileSite_ = known.getBoolean("at_volatile_site").value();
  passesSanitizers_ = known.getBoolean("passes_sanitizers").value();
}

/// The cheap tests come first, since most variants fail one of them.
std::optional<std::string> InterestingnessTest::objectionTo(const fs::path& variant) {
  const TemporaryFolder folder;
  job_.build.substitutes[source_] = fs::absolute(variant);
  Side candidate(job_.build, Role::Candidate, folder.path());
  BuildPair pair{.candidate = candidate.build()};
  for (const std::string& warning : graveWarningsIn(pair.candidate.diagnostics)) {
    if (std::ranges::count(warnings_, warning) == 0) return "it has gained a warning of " + warning;
  }
  Side reference(job_.build, Role::Reference, folder.path());
  pair.reference = reference.build();
  pair.facts = reference.takeFacts();
  const check::Report report = comparePair(job_, pair);
  const check::Finding* again = findAgain(report, finding_);
  if (again == nullptr) return "the finding is gone";
  if (atVolatileSite_ && !isAtVolatileSite(*again, pair.reference)) return "the access is no longer volatile";

  const std::string text = preprocess(candidate, source_, folder.path());
  const TranslationUnit& unit = unitOf(candidate, source_);
  const auto promisesOf = [&](const std::string& preprocessed) {
    const TranslationUnit copy{folder.path() / "promises", unit.language, without(unit.flags, {"-include"})};
    writeFile(copy.source, preprocessed);
    return findPromises(SyntaxTree(candidate.driver(unit), copy), preprocessed);
  };
  if (auto lost = isSourceText(unit) ? findLostPromise(promisesOf(original_), promisesOf(text))
                                     : findLostPromiseInIr(original_, text))
    return lost;
  if (passesSanitizers_ && !passesSanitizers(job_, candidate.driver().compiler(), folder.path())) {
    return "it has gained undefined behaviour";
  }
  return std::nullopt;
}

}  // namespace stickler::toolchain
