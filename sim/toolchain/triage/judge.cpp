#include "toolchain/triage/judge.h"

#include <algorithm>
#include <boost/json.hpp>

#include "support/files.h"
#include "toolchain/side.h"
#include "toolchain/triage/promises.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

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

const Unit& unitOf(const Side& side, const fs::path& source) {
  return *std::ranges::find(side.project().units, source, &Unit::original);
}

std::string preprocess(Side& side, const fs::path& source, const fs::path& folder) {
  const Unit& unit = unitOf(side, source);
  if (!isSourceText(unit)) return readFile(unit.source);
  side.compile(unit, {"-E", "-P"}, folder / "preprocessed");
  return readFile(folder / "preprocessed");
}

bool isAtVolatileSite(const check::Finding& finding, const check::SourceFacts& facts) {
  return finding.reference && std::ranges::any_of(facts.volatileSites, [&](const check::VolatileSite& site) {
           return site.code.contains(finding.reference->pc);
         });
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

void Judge::prepare(const Job& job, const check::Finding& finding, const fs::path& source, const fs::path& brief) {
  const TemporaryFolder folder;
  const Job warned = withWarnings(job);
  const BuildPair pair = buildPair(warned.build, folder.path());
  const check::Report report = comparePair(warned, pair);
  const check::Finding* again = findAgain(report, finding);
  if (again == nullptr) throw UserError("cannot reduce: the finding goes away when the sources are copied");

  Side side(warned.build, Role::Candidate, folder.path());
  json::object substitutes;
  for (const auto& [original, substitute] : job.build.substitutes) substitutes[original.string()] = substitute.string();
  const uint64_t instructions = std::max(report.referenceCounters.instructions, report.candidateCounters.instructions);
  const json::object known{
      {"kind", raw(finding.kind)},
      {"severity", raw(finding.severity)},
      {"subject", finding.subject},
      {"source", source.string()},
      {"substitutes", substitutes},
      {"instructions", 4 * instructions + kInstructionMargin},
      {"warnings", json::value_from(graveWarningsIn(pair.candidate.diagnostics))},
      {"at_volatile_site", isAtVolatileSite(*again, pair.facts)},
      {"passes_sanitizers", isSourceText(unitOf(side, source)) && job.build.candidateCommand.empty() &&
                                passesSanitizers(warned, side.driver().compiler(), folder.path())},
  };
  writeFile(brief, json::serialize(known));
  writeFile(brief.string() + ".original", preprocess(side, source, folder.path()));
}

Judge::Judge(Job job, const fs::path& brief)
    : job_(withWarnings(std::move(job))), original_(readFile(brief.string() + ".original")) {
  // A path need not be UTF-8.
  json::parse_options options;
  options.allow_invalid_utf8 = true;
  const json::value known = json::parse(readFile(brief), {}, options);
  finding_.kind = static_cast<check::FindingKind>(known.at("kind").to_number<int>());
  finding_.severity = static_cast<check::Severity>(known.at("severity").to_number<int>());
  finding_.subject = known.at("subject").as_string();
  source_ = json::value_to<std::string>(known.at("source"));
  for (const auto& pair : known.at("substitutes").as_object()) {
    job_.build.substitutes[std::string(pair.key())] = json::value_to<std::string>(pair.value());
  }
  job_.compare.maxInstructions = known.at("instructions").to_number<uint64_t>();
  warnings_ = json::value_to<std::vector<std::string>>(known.at("warnings"));
  atVolatileSite_ = known.at("at_volatile_site").as_bool();
  passesSanitizers_ = known.at("passes_sanitizers").as_bool();
}

/// The questions come in the order of how many variants they turn away for their cost.
std::optional<std::string> Judge::object(const fs::path& variant) {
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
  if (atVolatileSite_ && !isAtVolatileSite(*again, pair.facts)) return "the access is no longer volatile";

  const std::string text = preprocess(candidate, source_, folder.path());
  const bool isIr = !isSourceText(unitOf(candidate, source_));
  if (auto lost = isIr ? findLostPromiseInIr(original_, text) : findLostPromise(original_, text)) return lost;
  if (passesSanitizers_ && !passesSanitizers(job_, candidate.driver().compiler(), folder.path())) {
    return "it has gained undefined behaviour";
  }
  return std::nullopt;
}

}  // namespace stickler::toolchain
