#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "image/debug_info.h"
#include "report/profile.h"
#include "support/text.h"
#include "support/version.h"

namespace stickler::report {
namespace {

using model::Event;

struct CostColumn {
  Event event;
  std::string_view heading;
  std::string_view callgrindName;
};

constexpr CostColumn kColumns[] = {
    {Event::Instructions, "instructions", "Instructions"},
    {Event::LoadUseStalls, "load-use", "LoadUseStalls"},
    {Event::DependenceStalls, "dependence", "DependenceStalls"},
    {Event::BusyUnitStalls, "busy-unit", "BusyUnitStalls"},
    {Event::BranchStalls, "branch", "BranchStalls"},
    {Event::InstructionCacheStalls, "i-cache", "ICacheStalls"},
    {Event::DataCacheStalls, "d-cache", "DCacheStalls"},
    {Event::BusStalls, "bus", "BusStalls"},
    {Event::Mispredictions, "mispredicts", "Mispredictions"},
    {Event::InstructionCacheMisses, "i-misses", "ICacheMisses"},
    {Event::DataCacheMisses, "d-misses", "DCacheMisses"},
};

/// These formats have no way to quote, so what would end a name becomes an underscore.
std::string withoutAnyOf(std::string name, std::string_view separators) {
  std::ranges::replace_if(name, [&](char letter) { return separators.find(letter) != std::string_view::npos; }, '_');
  return name;
}

struct CostRow {
  std::string name;
  Costs costs;
  /// Null in the table of lines.
  const RunProfile::FunctionTotals* totals = nullptr;
};

void writeTable(std::vector<CostRow> rows, std::string_view title, const Costs& total, uint64_t limit,
                OutputFile& file) {
  std::erase_if(rows, [](const CostRow& row) { return row.name.empty(); });
  std::ranges::stable_sort(rows, std::greater{}, [](const CostRow& row) { return row.costs.cycles; });
  const size_t shown = std::min<uint64_t>(limit, rows.size());
  const bool hasCalls = !rows.empty() && rows.front().totals != nullptr;

  // No cell of a column is wider than its total.
  const auto cell = [](const auto& value, std::string_view heading, uint64_t largest) {
    return fmt::format("{:>{}}  ", value, std::max(heading.size(), std::to_string(largest).size()));
  };
  std::string line = cell("cycles", "cycles", total.cycles) + " share  ";
  if (hasCalls)
    line += cell("inclusive", "inclusive", total.cycles) + cell("calls", "calls", total[Event::Instructions]);
  for (const CostColumn& column : kColumns) {
    if (total[column.event] != 0) line += cell(column.heading, column.heading, total[column.event]);
  }
  file.write(fmt::format("\n{}{}\n", line, title));
  for (const CostRow& row : std::span(rows).first(shown)) {
    const double share = 100 * static_cast<double>(row.costs.cycles) / static_cast<double>(std::max(total.cycles, 1UL));
    line = cell(row.costs.cycles, "cycles", total.cycles) + fmt::format("{:5.1f}%  ", share);
    if (hasCalls) {
      line += cell(row.totals->inclusiveCycles, "inclusive", total.cycles) +
              cell(row.totals->calls, "calls", total[Event::Instructions]);
    }
    for (const CostColumn& column : kColumns) {
      if (total[column.event] != 0) line += cell(row.costs[column.event], column.heading, total[column.event]);
    }
    file.write(line + printable(row.name) + "\n");
  }
  if (shown < rows.size()) file.write(fmt::format("and {} more; --top shows them\n", rows.size() - shown));
}

void writeText(const RunProfile& profile, run::Simulator& simulator, uint64_t limit, OutputFile& file) {
  const image::DebugInfo debugInfo(simulator.program());
  std::vector<CostRow> functions(profile.functions.size());
  std::vector<CostRow> lines;
  std::map<std::string, size_t> lineIndices;
  for (const auto& [pc, place] : profile.places.entries()) {
    CostRow& function = functions[place.function->index];
    function.name = place.function->name;
    function.totals = &profile.functions[place.function->index];
    function.costs += place.costs;

    const image::SourceFrame& frame = debugInfo.framesAt(pc).front();
    const std::string name = frame.file.empty() ? fmt::format("{}+{:#x}  {}", function.name, pc - place.function->entry,
                                                              simulator.hart().disassemble(pc))
                                                : fmt::format("{} ({})", frame.position(), frame.function);
    const auto [found, isNew] = lineIndices.try_emplace(name, lines.size());
    if (isNew) lines.push_back({name});
    lines[found->second].costs += place.costs;
  }
  file.write(
      fmt::format("{} on {}: {} cycles for {} instructions. The columns from load-use to bus are stall cycles.\n",
                  simulator.program().path.filename().string(), simulator.machine().model.core.name,
                  profile.total.cycles, profile.total[Event::Instructions]));
  writeTable(std::move(functions), "function", profile.total, limit, file);
  writeTable(std::move(lines), debugInfo.present() ? "line" : "instruction (build with -g for lines)", profile.total,
             limit, file);
}

/// Callgrind's names are given once with a number, and then by the number alone.
class NameTable {
 public:
  std::string operator()(const std::string& name) {
    const auto [found, isNew] = numbers_.try_emplace(name, numbers_.size() + 1);
    return fmt::format("({}){}", found->second, isNew ? " " + withoutAnyOf(name, "\r\n") : "");
  }

 private:
  std::map<std::string, size_t> numbers_;
};

std::string callgrindCosts(const Costs& costs) {
  std::string text = std::to_string(costs.cycles);
  for (const CostColumn& column : kColumns) text += fmt::format(" {}", costs[column.event]);
  return text;
}

void writeCallgrind(const RunProfile& profile, run::Simulator& simulator, OutputFile& file) {
  const image::DebugInfo debugInfo(simulator.program());
  const auto fileOf = [](const image::SourceFrame& frame) {
    return frame.file.empty() ? "???" : frame.path().string();
  };
  const std::string program = simulator.program().path.string();
  file.write(fmt::format("# callgrind format\nversion: 1\ncreator: stickler {}\ncmd: {}\npositions: instr line\n",
                         version(), withoutAnyOf(program, "\r\n")));
  file.write("events: Cycles");
  for (const CostColumn& column : kColumns) file.write(fmt::format(" {}", column.callgrindName));
  file.write(fmt::format("\nsummary: {}\n\nob={}\n", callgrindCosts(profile.total), NameTable()(program)));

  // Inlined code is charged to the line that calls it, so that tools keep a function's costs together.
  NameTable files;
  NameTable functions;
  const TracedFunction* function = nullptr;
  std::string source;
  for (const auto& [pc, place] : profile.places.entries()) {
    if (std::exchange(function, place.function) != place.function) {
      source = fileOf(debugInfo.framesAt(function->entry).back());
      file.write(fmt::format("\nfl={}\n", files(source)));
      file.write(fmt::format("fn={}\n", functions(function->name)));
    }
    const image::SourceFrame& frame = debugInfo.framesAt(pc).back();
    if (std::exchange(source, fileOf(frame)) != fileOf(frame)) file.write(fmt::format("fi={}\n", files(source)));
    const std::string position = fmt::format("{:#x} {}", raw(pc), frame.line);
    file.write(fmt::format("{} {}\n", position, callgrindCosts(place.costs)));

    for (auto arc = profile.arcs.lower_bound({pc, 0}); arc != profile.arcs.end() && arc->first.first == pc; ++arc) {
      const auto& [callee, calls, inclusive] = arc->second;
      const image::SourceFrame& target = debugInfo.framesAt(callee->entry).back();
      if (fileOf(target) != source) file.write(fmt::format("cfi={}\n", files(fileOf(target))));
      file.write(fmt::format("cfn={}\ncalls={} {:#x} {}\n{} {}\n", functions(callee->name), calls, raw(callee->entry),
                             target.line, position, callgrindCosts(inclusive)));
    }
  }
}

void writeFolded(const RunProfile& profile, OutputFile& file) {
  std::map<std::string, uint64_t> lines;
  for (const RunProfile::Stack& stack : profile.stacks) {
    if (stack.cycles == 0) continue;
    std::string chain;
    for (const RunProfile::Stack* link = &stack; link->function != nullptr; link = &profile.stacks[link->parent]) {
      chain.insert(0, withoutAnyOf(link->function->name, ";\r\n") + (chain.empty() ? "" : ";"));
    }
    lines[chain] += stack.cycles;
  }
  for (const auto& [chain, cycles] : lines) file.write(fmt::format("{} {}\n", chain, cycles));
}

}  // namespace

void writeProfile(const RunProfile& profile, run::Simulator& simulator, ProfileFormat format, uint64_t rows,
                  OutputFile& file) {
  switch (format) {
    case ProfileFormat::Text: writeText(profile, simulator, rows, file); break;
    case ProfileFormat::Callgrind: writeCallgrind(profile, simulator, file); break;
    case ProfileFormat::Folded: writeFolded(profile, file); break;
  }
}

}  // namespace stickler::report
