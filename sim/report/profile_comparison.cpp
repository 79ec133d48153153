#include "report/profile_comparison.h"

#include <fmt/core.h>
#include <llvm/Support/JSON.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "image/debug_info.h"
#include "report/json_text.h"
#include "support/text.h"

namespace stickler::report {
namespace {

namespace json = llvm::json;
using model::Event;

struct CycleCause {
  const char* name;
  /// None for the cycles in which something issued.
  std::optional<Event> stalls;
  const char* colour;
};

constexpr CycleCause kCauses[] = {
    {"issue", std::nullopt, "#8a94a0"},
    {"load-use", Event::LoadUseStalls, "#e69f00"},
    {"dependence", Event::DependenceStalls, "#56b4e9"},
    {"busy-unit", Event::BusyUnitStalls, "#009e73"},
    {"branch", Event::BranchStalls, "#d55e00"},
    {"i-cache", Event::InstructionCacheStalls, "#0072b2"},
    {"d-cache", Event::DataCacheStalls, "#cc79a7"},
    {"bus", Event::BusStalls, "#b8a800"},
};

/// One function in both builds.
struct ComparedRow {
  std::string name;
  Costs own, other;

  int64_t cycles() const { return static_cast<int64_t>(own.cycles - other.cycles); }
  int64_t count(Event event) const { return static_cast<int64_t>(own[event] - other[event]); }

  /// The causes add up to the cycles.
  int64_t cycles(const CycleCause& cause) const {
    if (cause.stalls) return count(*cause.stalls);
    int64_t rest = cycles();
    for (const CycleCause& each : kCauses) rest -= each.stalls ? count(*each.stalls) : 0;
    return rest;
  }

  /// The sums of the causes that cost more, and of those that cost less.
  std::pair<int64_t, int64_t> lossesAndGains() const {
    std::pair<int64_t, int64_t> sums;
    for (const CycleCause& cause : kCauses) (cycles(cause) > 0 ? sums.first : sums.second) += std::abs(cycles(cause));
    return sums;
  }
};

/// The largest difference first.
std::vector<ComparedRow> rowsOf(const SourceProfile& profile, const SourceProfile& other) {
  std::map<std::string, ComparedRow> named;
  for (const auto& [name, costs] : profile.functions) named[name].own = costs;
  for (const auto& [name, costs] : other.functions) named[name].other = costs;
  std::vector<ComparedRow> rows;
  rows.reserve(named.size());
  for (const auto& [name, row] : named) rows.push_back({name, row.own, row.other});
  std::ranges::stable_sort(rows, std::greater{}, [](const ComparedRow& row) { return std::abs(row.cycles()); });
  return rows;
}

/// Those that differ, with all beyond the limit as one, and then the total.
std::vector<ComparedRow> rowsToShow(const SourceProfile& profile, const SourceProfile& other, uint64_t limit) {
  std::vector<ComparedRow> rows = rowsOf(profile, other);
  std::erase_if(rows, [](const ComparedRow& row) {
    return row.lossesAndGains() == std::pair<int64_t, int64_t>() && row.count(Event::Instructions) == 0;
  });
  if (rows.size() > limit) {
    ComparedRow rest{fmt::format("({} more; --top shows them)", rows.size() - limit)};
    for (const ComparedRow& row : std::span(rows).subspan(limit)) {
      rest.own += row.own;
      rest.other += row.other;
    }
    rows.resize(limit);
    rows.push_back(rest);
  }
  rows.push_back({"(total)", profile.total, other.total});
  return rows;
}

std::vector<CycleCause> causesIn(const std::vector<ComparedRow>& rows) {
  std::vector<CycleCause> causes;
  for (const CycleCause& cause : kCauses) {
    if (std::ranges::any_of(rows, [&](const ComparedRow& row) { return row.cycles(cause) != 0; }))
      causes.push_back(cause);
  }
  return causes;
}

std::string withSign(int64_t number) { return number == 0 ? "0" : fmt::format("{:+}", number); }

std::string headline(const SourceProfile& profile, const SourceProfile& other) {
  const int64_t more = ComparedRow{{}, profile.total, other.total}.cycles();
  const double share = 100 * static_cast<double>(more) / static_cast<double>(std::max(other.total.cycles, 1UL));
  return fmt::format("{} takes {} cycles on {}, and {} takes {}: {} ({:+.1f}%).", profile.program, profile.total.cycles,
                     profile.core, other.program, other.total.cycles, withSign(more), share);
}

std::vector<std::string> caveats(const SourceProfile& profile, const SourceProfile& other) {
  std::vector<std::string> lines;
  if (profile.status != other.status) {
    lines.push_back(
        fmt::format("They end with status {} and {}, so they may not do the same work.", profile.status, other.status));
  }
  for (const SourceProfile* each : {&profile, &other}) {
    if (!each->hasDebugInfo)
      lines.push_back(each->program + " has no debug information, so its inlined code counts to the caller.");
  }
  return lines;
}

json::Object toJson(const ComparedRow& row) {
  json::Object causes;
  for (const CycleCause& cause : kCauses) causes[cause.name] = row.cycles(cause);
  return json::Object{{"cycles", row.cycles()},
                      {"instructions", row.count(Event::Instructions)},
                      {"causes", std::move(causes)},
                      {"mispredictions", row.count(Event::Mispredictions)},
                      {"icache_misses", row.count(Event::InstructionCacheMisses)},
                      {"dcache_misses", row.count(Event::DataCacheMisses)}};
}

constexpr std::string_view kComparisonHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { max-width: 70rem; margin: 0 auto; padding: 1rem 1.5rem; font: 15px/1.45 system-ui, sans-serif }
h1 { font-size: 1.3rem } table { width: 100%; border-collapse: collapse }
th, td { padding: .2rem .6rem; text-align: right; font-variant-numeric: tabular-nums }
th, tr:last-child td { border-block: 1px solid #8886 }
:is(th, td):first-child { text-align: left; overflow-wrap: anywhere }
td.gains, td.losses { padding: 0 } td.losses { border-left: 1px solid #888 }
td div { display: flex; height: 1rem } td.gains div { flex-direction: row-reverse }
p i { display: inline-block; width: .8em; height: .8em; margin-right: .3em } p span { margin-right: 1em; white-space: nowrap }
</style>
)";

/// The causes of one sign, as parts of a bar whose full width stands for `longest` cycles.
std::string bar(const ComparedRow& row, int sign, int64_t longest) {
  std::string parts;
  for (const CycleCause& cause : kCauses) {
    const int64_t cycles = row.cycles(cause);
    if (cycles * sign <= 0) continue;
    parts += fmt::format(R"(<i style="width: {:.2f}%; background: {}" title="{} {}"></i>)",
                         100 * static_cast<double>(cycles * sign) / static_cast<double>(longest), cause.colour,
                         cause.name, withSign(cycles));
  }
  return "<div>" + parts + "</div>";
}

}  // namespace

SourceProfile bySourceFunction(const RunProfile& profile, run::Simulator& simulator, int status) {
  const image::DebugInfo debugInfo(simulator.program());
  SourceProfile result{simulator.program().path, simulator.machine().model.core.name, status, debugInfo.present(),
                       profile.total};
  for (const auto& [pc, place] : profile.places.entries()) {
    const std::string& written = debugInfo.framesAt(pc).front().function;
    const std::string& name = written.empty() ? place.function->name : written;
    // A compiler's copies of a function have names such as `dot.constprop.0`.
    result.functions[name.substr(0, name.find('.', 1))] += place.costs;
  }
  return result;
}

std::string renderProfileDifference(const SourceProfile& profile, const SourceProfile& other, uint64_t limit) {
  const std::vector<ComparedRow> rows = rowsToShow(profile, other, limit);
  std::vector<std::string> lines(rows.size() + 1);
  const auto addColumn = [&](std::string heading, const auto& cellOf) {
    std::vector<std::string> cells{std::move(heading)};
    for (const ComparedRow& row : rows) cells.push_back(cellOf(row));
    const size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (size_t index = 0; index < cells.size(); ++index) lines[index] += fmt::format("{:>{}}  ", cells[index], width);
  };
  addColumn("difference", [](const ComparedRow& row) { return withSign(row.cycles()); });
  addColumn("cycles", [](const ComparedRow& row) { return std::to_string(row.own.cycles); });
  addColumn("against", [](const ComparedRow& row) { return std::to_string(row.other.cycles); });
  for (const CycleCause& cause : causesIn(rows))
    addColumn(cause.name, [&](const ComparedRow& row) { return withSign(row.cycles(cause)); });
  addColumn("instructions", [](const ComparedRow& row) { return withSign(row.count(Event::Instructions)); });

  std::string text = printable(headline(profile, other)) + "\n";
  for (const std::string& caveat : caveats(profile, other)) text += printable(caveat) + "\n";
  text += "\n" + lines.front() + "function\n";
  for (size_t index = 0; index < rows.size(); ++index) text += lines[index + 1] + printable(rows[index].name) + "\n";
  return text;
}

std::string renderProfileJson(const SourceProfile& profile, const std::optional<SourceProfile>& other) {
  const auto describe = [&](const ComparedRow& row) {
    json::Object object = toJson({{}, row.own});
    if (!other) return object;
    object["against"] = toJson({{}, row.other});
    object["difference"] = toJson(row);
    return object;
  };
  const SourceProfile& base = other.value_or(SourceProfile{});
  json::Array functions;
  for (const ComparedRow& row : rowsOf(profile, base)) {
    json::Object object = describe(row);
    object["name"] = validUtf8(row.name);
    functions.push_back(std::move(object));
  }
  json::Object document{{"schema", 1},
                        {"program", validUtf8(profile.program)},
                        {"core", validUtf8(profile.core)},
                        {"status", profile.status},
                        {"total", describe({{}, profile.total, base.total})},
                        {"functions", std::move(functions)}};
  if (other) document["against"] = json::Object{{"program", validUtf8(other->program)}, {"status", other->status}};
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream(stream, 2).value(std::move(document));
  return text + "\n";
}

std::string renderProfilePage(const SourceProfile& profile, const std::optional<SourceProfile>& other, uint64_t limit) {
  const std::vector<ComparedRow> rows = rowsToShow(profile, other.value_or(SourceProfile{}), limit);
  const std::string title =
      other ? headline(profile, *other)
            : fmt::format("{} takes {} cycles on {}.", profile.program, profile.total.cycles, profile.core);
  std::string page = fmt::format("{0}<title>{1}</title>\n<h1>{1}</h1>\n<p>", kComparisonHead, escapeMarkup(title));
  for (const CycleCause& cause : causesIn(rows))
    page += fmt::format(R"(<span><i style="background: {}"></i>{}</span> )", cause.colour, cause.name);
  for (const std::string& caveat : other ? caveats(profile, *other) : std::vector<std::string>())
    page += "\n<p>" + escapeMarkup(caveat);

  int64_t losses = 1, gains = 0;
  for (const ComparedRow& row : rows) {
    losses = std::max(losses, row.lossesAndGains().first);
    gains = std::max(gains, row.lossesAndGains().second);
  }
  // Both sides of the axis have one scale.
  constexpr double kBarsShare = 55;
  const double left = kBarsShare * static_cast<double>(gains) / static_cast<double>(gains + losses);
  page += fmt::format(R"(
<table><tr><th>TracedFunction<th>Cycles{}<th style="width: {:.2f}%; padding: 0"><th style="width: {:.2f}%; padding: 0">)",
                      other ? "<th>Against<th>Difference" : "", left, kBarsShare - left);
  for (const ComparedRow& row : rows) {
    page += fmt::format("\n<tr><td>{}<td>{}", escapeMarkup(row.name), row.own.cycles);
    if (other) page += fmt::format("<td>{}<td>{}", row.other.cycles, withSign(row.cycles()));
    page += fmt::format(R"(<td class="gains">{}<td class="losses">{})", bar(row, -1, gains), bar(row, 1, losses));
  }
  return page + "\n</table>\n";
}

}  // namespace stickler::report
