#include "report/html.h"

#include <fmt/core.h>

#include "report/source_line.h"
#include "support/text.h"

namespace stickler::report {
namespace {

using check::Finding, check::Report, check::Row, check::Site;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --faint: #59636e; --rule: #d5dbe1; --panel: #f5f7f9;
  --mark: #ffe6e3; --error: #c2252d; --warning: #946200; --note: #0a62c9; --clean: #1a7a37 }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151b; --ink: #e3e8ee; --faint: #99a2ad; --rule: #333b45; --panel: #191f27;
    --mark: #4d2326; --error: #ff7f76; --warning: #e0ab3a; --note: #6cb2ff; --clean: #57c76b } }
body { max-width: 70rem; margin: 0 auto; padding: 1rem 1.5rem; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 1.45rem; margin: 0 } h2 { font-size: 1.1rem; margin: 0 } section > h2 { margin-top: 1.5rem }
p { margin: .3rem 0 } a { color: inherit }
article { margin: 1rem 0; padding: .8rem 1rem; border: 1px solid var(--rule); border-radius: 6px }
table { width: 100%; table-layout: fixed; border-collapse: collapse; margin: .6rem 0; background: var(--panel) }
th, caption { text-align: left; font-size: .85rem; font-weight: 600; color: var(--faint); padding: .15rem .6rem }
th { border-bottom: 1px solid var(--rule); position: sticky; top: 0; background: var(--panel) }
td { font: 13px/1.5 ui-monospace, monospace; padding: 0 .6rem; vertical-align: top; white-space: pre-wrap; tab-size: 4 }
td small { float: right; font-size: inherit; margin-left: 1em }
.source col:first-child { width: 4rem } .code col:first-child { width: 7.5rem }
.source td:first-child, .code td:first-child, td small, .faint { color: var(--faint) }
.source td:first-child { text-align: right }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(22rem, 1fr)); gap: 0 1rem; align-items: start }
.here { background: var(--mark) }
.error, .findings { color: var(--error) } .warning, .inconclusive { color: var(--warning) }
.note { color: var(--note) } .clean { color: var(--clean) }
</style>
)";

/// Text that is safe to put on the page. The user's words become this only by being escaped.
struct Html {
  std::string text;

  Html& operator+=(const Html& more) {
    text += more.text;
    return *this;
  }
};

const std::string& safe(const Html& html) { return html.text; }
std::string safe(std::string_view text) { return escapeMarkup(text); }
uint64_t safe(uint64_t number) { return number; }

template <typename... Parts>
Html html(fmt::string_view pattern, const Parts&... parts) {
  return {fmt::format(fmt::runtime(pattern), safe(parts)...)};
}

Html rowStart(bool isMarked) { return {isMarked ? R"(<tr class="here">)" : "<tr>"}; }

std::string describe(const image::SourceFrame& frame) {
  const std::string position = frame.position();
  return position + (position.empty() || frame.function.empty() ? "" : " in ") + frame.function;
}

/// For narrow columns.
image::SourceFrame withoutFolders(image::SourceFrame frame) {
  frame.file = std::filesystem::path(frame.file).filename();
  return frame;
}

Html listOf(std::string_view title, const std::vector<std::string>& items) {
  Html list;
  for (const std::string& item : items) list += html("<li>{}</li>", item);
  return items.empty() ? list : html("<section><h2>{}</h2><ul>{}</ul></section>\n", title, list);
}

Html source(const Site& site) {
  constexpr uint32_t kLinesAround = 2;
  const image::SourceFrame& frame = site.source;
  Html rows;
  const uint32_t first = std::max(frame.line, kLinesAround + 1) - kLinesAround;
  for (uint32_t line = first; frame.line != 0 && line - first <= frame.line - first + kLinesAround; ++line) {
    if (const auto text = readSourceLine(frame, line)) {
      rows += html("{}<td>{}</td><td>{}</td></tr>", rowStart(line == frame.line), line, *text);
    }
  }
  return html(R"(<table class="source"><caption>{}</caption><col><col>{}</table>)", describe(frame), rows);
}

/// A build that lacks the effect has no site for it, and shows its code at an effect nearby.
const Site* disassembledSite(const std::optional<Site>& own, const std::vector<Row>& context,
                             std::optional<check::EffectLine> Row::* side) {
  if (own && !own->disassembly.empty()) return &*own;
  for (const Row& row : context) {
    if (row.*side && !(row.*side)->site.disassembly.empty()) return &(row.*side)->site;
  }
  return nullptr;
}

Html code(std::string_view build, const std::optional<Site>& own, const Site* site) {
  if (site == nullptr) return {};
  Html rows;
  for (const check::CodeLine& line : site->disassembly) {
    rows += html("{}<td>{:x}</td><td>{}</td></tr>", rowStart(own && line.pc == own->pc), raw(line.pc), line.text);
  }
  return html(R"(<table class="code"><caption>{} {} {}</caption><col><col>{}</table>)", build, own ? "at" : "near",
              describe(withoutFolders(site->source)), rows);
}

class ReportPage {
 public:
  ReportPage(const Report& report, const std::optional<Baseline>& baseline)
      : report_(report),
        baseline_(baseline),
        reference_(fmt::format("reference ({})", report.referenceLabel)),
        candidate_(fmt::format("candidate ({})", report.candidateLabel)) {}

  std::string render() const;

 private:
  Html header() const;
  Html finding(size_t index) const;
  Html effects(const std::vector<Row>& rows) const;
  Html timeline() const;

  const Report& report_;
  const std::optional<Baseline>& baseline_;
  const std::string reference_, candidate_;
};

std::string ReportPage::render() const {
  Html page = header();
  for (size_t index = 0; index < report_.findings.size(); ++index) page += finding(index);
  std::vector<std::string> fixed;
  for (const EarlierFinding& gone : baseline_ ? baseline_->fixed : EarlierFindings{}) {
    fixed.push_back(fmt::format("{}:{}: {} [{}]", gone.file, gone.line, gone.message, gone.kind));
  }
  page += listOf("Fixed since the baseline", fixed);
  page += listOf("Not checked", report_.unchecked);
  std::vector<std::string> notReached;
  notReached.reserve(report_.coverage.sitesNotReached.size());
  for (const Site& site : report_.coverage.sitesNotReached) notReached.push_back(describe(site.source));
  page += listOf("Effect sites that were not reached", notReached);
  page += timeline();
  return fmt::format("{}{}</html>\n", kHead, page.text);
}

Html ReportPage::header() const {
  Html header = html(R"(<title>Stickler: {0}</title><h1>Stickler: <span class="{0}">{0}</span></h1><p>{1}</p>)",
                     check::nameOf(report_.verdict), summarise(report_));
  header += html("<p class=\"faint\">{}</p>", report::describe(report_.coverage));
  if (!report_.reason.empty()) header += html("<p><b>Could not check:</b> {}</p>", report_.reason);
  if (!report_.help.empty()) header += html("<p><b>help:</b> {}</p>", report_.help);
  const auto counts = [](const std::string& build, const check::RunCounters& counters) {
    return html("{}: {} instructions, {} cycles", build, counters.instructions, raw(counters.cycles));
  };
  return header += html("<p class=\"faint\">{} &middot; {}</p>\n", counts(reference_, report_.referenceCounters),
                        counts(candidate_, report_.candidateCounters));
}

Html ReportPage::finding(size_t index) const {
  const Finding& finding = report_.findings[index];
  Html body = html(R"(<h2><span class="{0}">{0}:</span> {1} <span class="faint" title="{2}">[{3}]</span></h2>)",
                   check::nameOf(finding.severity), finding.message, check::meaningOf(finding.kind),
                   check::nameOf(finding.kind));
  std::vector<std::string> facts;
  if (baseline_) facts.emplace_back(baseline_->known[index] ? "known from the baseline" : "new since the baseline");
  if (finding.count > 1) facts.push_back(fmt::format("{} times", finding.count));
  if (finding.cyclesLost) facts.push_back(fmt::format("{} cycles lost", *finding.cyclesLost));
  if (!facts.empty()) body += html("<p class=\"faint\">{}</p>", join(facts, "; "));

  if (const Site* site = finding.site()) {
    body += source(*site);
    for (const image::SourceFrame& frame : site->beneath)
      body += html("<p class=\"faint\">via {}</p>", describe(frame));
  }
  for (const check::Remark& remark : finding.remarks) {
    body += html("<p><b class=\"note\">note:</b> {}</p>{}", remark.message, source(remark.site));
  }
  if (const std::optional<check::FirstDifference>& first = finding.firstDifference)
    body += html("<p><b>The first difference:</b> {} {}</p>{}", first->function, first->outcome, source(first->site));
  body += html("<p><b>blame:</b> {}: {}</p>", check::nameOf(finding.blame), finding.blameReason);
  if (!finding.help.empty()) body += html("<p><b>help:</b> {}</p>", finding.help);
  body += effects(finding.context);

  body +=
      html(R"(<div class="pair">{}{}</div>)",
           code(reference_, finding.reference, disassembledSite(finding.reference, finding.context, &Row::reference)),
           code(candidate_, finding.candidate, disassembledSite(finding.candidate, finding.context, &Row::candidate)));
  return html("<article id=\"finding-{}\">{}</article>\n", index + 1, body);
}

Html ReportPage::effects(const std::vector<Row>& rows) const {
  const auto cell = [](const std::optional<check::EffectLine>& effect) {
    if (!effect) return Html{R"(<td class="faint">(missing)</td>)"};
    return html("<td>{}<small>{}</small></td>", effect->text, withoutFolders(effect->site.source).position());
  };
  Html body;
  for (const Row& row : rows)
    body += html("{}{}{}</tr>\n", rowStart(row.differs), cell(row.reference), cell(row.candidate));
  return rows.empty() ? body : html("<table><tr><th>{}</th><th>{}</th></tr>\n{}</table>", reference_, candidate_, body);
}

Html ReportPage::timeline() const {
  if (report_.timeline.empty()) return {};
  const std::string title = report_.timeline.size() < Report::kTimelineRows
                                ? "Effects"
                                : fmt::format("The first {} effects", Report::kTimelineRows);
  return html("<section id=\"effects\"><h2>{}</h2>{}</section>\n", title, effects(report_.timeline));
}

}  // namespace

std::string renderHtml(const Report& report, const std::optional<Baseline>& baseline) {
  return ReportPage(report, baseline).render();
}

}  // namespace stickler::report
