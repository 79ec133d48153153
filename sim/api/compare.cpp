#include "check/compare.h"

#include "api/bridge.h"
#include "report/diagnostics.h"

namespace stickler::inline v1 {
namespace {

std::optional<Location> locationOf(const std::optional<check::Site>& site) {
  return site ? std::optional(api::locationOf(site->pc, site->source)) : std::nullopt;
}

Comparison comparisonOf(const check::Report& report) {
  static_assert(raw(Comparison::Verdict::Inconclusive) == raw(check::Verdict::Inconclusive));
  Comparison comparison{.verdict = static_cast<Comparison::Verdict>(report.verdict),
                        .effectsCompared = report.effectsCompared,
                        .unchecked = report.unchecked,
                        .reason = report.reason,
                        .text = report::renderText(report),
                        .json = report::renderJson(report)};
  for (const check::Finding& finding : report.findings) {
    comparison.findings.push_back({std::string(nameOf(finding.kind)), std::string(nameOf(finding.severity)),
                                   finding.subject, finding.message, finding.help, finding.count,
                                   locationOf(finding.reference), locationOf(finding.candidate)});
  }
  return comparison;
}

}  // namespace

Comparison compare(const std::filesystem::path& reference, const std::filesystem::path& candidate,
                   const Options& options, const Limits& limits) {
  return api::withPublicErrors([&] {
    api::Callbacks callbacks;
    const auto program = api::load(reference);
    check::Options settings{.run = api::settingsFor(*program, options, callbacks),
                            .watchedSymbols = options.watchedSymbols,
                            .untilSymbol = limits.untilSymbol,
                            .maxEffects = limits.maxEffects,
                            .maxInstructions = limits.maxInstructions};
    settings.run.allowsEndlessPolls = limits.maxEffects.has_value();
    const check::Report report = check::compare(program, api::load(candidate), settings);
    callbacks.rethrow();
    return comparisonOf(report);
  });
}

}  // namespace stickler::inline v1
