#include "toolchain/triage/lead.h"

#include <algorithm>

namespace stickler::toolchain {

std::optional<Lead> findLead(const Job& job, check::Severity least, const std::filesystem::path& folder) {
  Lead lead{.pair = buildPair(job.build, folder)};
  lead.report = comparePair(job, lead.pair);
  if (lead.report.verdict == check::Verdict::Inconclusive) {
    throw UserError("could not check: " + lead.report.reason, lead.report.help);
  }
  if (lead.report.findings.empty() || lead.report.findings.front().severity > least) return std::nullopt;
  lead.finding = lead.report.findings.front();
  return lead;
}

const check::Finding* findAgain(const check::Report& report, const check::Finding& finding) {
  const auto found = std::ranges::find_if(report.findings, [&](const check::Finding& other) {
    return other.kind == finding.kind && other.severity == finding.severity && other.subject == finding.subject;
  });
  return found == report.findings.end() ? nullptr : &*found;
}

}  // namespace stickler::toolchain
