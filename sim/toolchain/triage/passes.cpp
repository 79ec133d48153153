#include "toolchain/triage/passes.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace stickler::toolchain {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::string_view kBisectLine = "BISECT: running pass (";

/// GCC lets us disable these, but they prepare for the others or clean up after them.
constexpr std::string_view kGccScaffolding[] = {
    "ipa-fnsummary",    "ipa-free-fnsummary", "tree-local-fnsummary",  "tree-ealias",      "tree-alias",
    "tree-early_objsz", "tree-objsz",         "tree-profile_estimate", "tree-fix_loops",   "tree-loopinit",
    "tree-loopdone",    "tree-cplxlower",     "tree-veclower",         "tree-switchlower", "tree-ompexpssa",
    "tree-ifcvt",       "tree-crited",        "tree-waccess",          "tree-walloca",     "tree-wrestrict",
    "tree-fab",         "rtl-dfinit",         "rtl-dfinish",           "rtl-loop2_init",   "rtl-loop2_done",
    "rtl-split",        "rtl-init-regs",      "rtl-vartrack",          "rtl-rtl",          "tree-laddress",
};

std::vector<std::string_view> linesOf(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const auto line : std::views::split(text, '\n')) lines.emplace_back(line.begin(), line.end());
  return lines;
}

/// From "main", "(main)", "function (main)", "loop %x in function main", "[module]" and the like.
std::string functionIn(std::string_view scope) {
  if (const size_t at = scope.rfind("function "); at != kNone) scope.remove_prefix(at + 9);
  if (scope.starts_with('(') && scope.ends_with(')')) scope = scope.substr(1, scope.size() - 2);
  return scope.find_first_of(" [") == kNone && scope != "loop" ? std::string(scope) : "";
}

bool isDumpHeader(std::string_view line, std::string_view which) {
  return line.substr(0, 24).find(fmt::format("*** IR Dump {}", which)) != kNone;
}

std::string dumpAfterHeader(const std::vector<std::string_view>& lines, size_t header) {
  std::string text;
  for (size_t at = header + 1; at < lines.size() && !isDumpHeader(lines[at], "") && !lines[at].starts_with("BISECT:");
       ++at) {
    text.append(lines[at]).append("\n");
  }
  return text;
}

std::string withoutDebugInformation(std::string_view dump) {
  if (dump.empty()) return {};
  std::string text;
  for (const std::string_view whole : linesOf(dump)) {
    std::string line(whole);
    if (line.find("#dbg_") != kNone || line.find("@llvm.dbg.") != kNone || line.find("DBG_VALUE") != kNone) continue;
    if (line.starts_with('!') || (line.empty() && text.empty())) continue;
    for (const std::string_view attachment : {", !dbg !", " !dbg !", ", debug-location !", " debug-location !"}) {
      const size_t start = line.find(attachment);
      if (start != kNone) line.erase(start, line.find_first_not_of("0123456789", start + attachment.size()) - start);
    }
    text += line + "\n";
  }
  return text.erase(text.find_last_not_of('\n') + 1) + "\n";
}

/// The passes that run and hold no others. A pass says ON even if the one that holds it is off.
std::vector<std::string> enabledLeaves(std::string_view dump) {
  std::vector<std::string> names;
  size_t offDepth = kNone;
  size_t lastDepth = kNone;
  for (const std::string_view line : linesOf(dump)) {
    const size_t depth = line.find_first_not_of(' ');
    const bool isOn = line.find(":  ON") != kNone;
    if (depth == 0 || depth == kNone || (!isOn && line.find(":  OFF") == kNone) || depth > offDepth) continue;
    if (depth > lastDepth) names.pop_back();
    offDepth = isOn ? kNone : depth;
    lastDepth = isOn ? depth : kNone;
    if (isOn) names.emplace_back(line.substr(depth, line.find_first_of(" :", depth) - depth));
  }
  return names;
}

}  // namespace

std::vector<CompilerPass> parseLlvmPasses(std::string_view printed) {
  constexpr std::string_view kManagerLine = "Running pass: ";
  std::vector<CompilerPass> passes;
  bool followsPass = false;
  for (std::string_view line : linesOf(printed)) {
    if (line.starts_with(kBisectLine)) {
      line.remove_prefix(line.find(") ") + 2);
      const size_t on = std::min(line.find(" on "), line.size());
      passes.push_back({std::string(line.substr(0, on)), functionIn(line.substr(std::min(on + 4, line.size())))});
      followsPass = true;
    } else if (const size_t at = line.find(kManagerLine); at != kNone && followsPass) {
      // Releases differ in what they call a pass when bisecting, but the pass manager always gives its class.
      line.remove_prefix(at + kManagerLine.size());
      passes.back().pipelineName = std::exchange(passes.back().name, line.substr(0, line.find(" on ")));
      followsPass = false;
    }
  }
  return passes;
}

IrChange parseIrChange(std::string_view printed, size_t number) {
  const std::vector<std::string_view> lines = linesOf(printed);
  const std::string wanted = fmt::format("{}{})", kBisectLine, number);
  bool hasRun = false;
  size_t before = kNone;
  for (size_t at = 0; at < lines.size(); ++at) {
    hasRun |= lines[at].starts_with(wanted);
    if (isDumpHeader(lines[at], "Before")) before = at;
    if (hasRun && before != kNone && isDumpHeader(lines[at], "After")) {
      return {dumpAfterHeader(lines, before), dumpAfterHeader(lines, at)};
    }
  }
  return {};
}

IrChange withoutDebugInformation(const IrChange& change) {
  return {withoutDebugInformation(change.before), withoutDebugInformation(change.after)};
}

std::vector<CompilerPass> parseGccPasses(std::string_view optimised, std::string_view unoptimised) {
  const std::vector<std::string> required = enabledLeaves(unoptimised);
  std::vector<CompilerPass> passes;
  for (const std::string& name : enabledLeaves(optimised)) {
    const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    // The inliners run at -O0 too, but only for always_inline.
    const bool isOptional = std::ranges::count(required, name) == 0 || name == "tree-einline" || name == "ipa-inline";
    if (isOptional && !name.starts_with('*') && std::ranges::count(kGccScaffolding, stem) == 0)
      passes.push_back({name});
  }
  return passes;
}

}  // namespace stickler::toolchain
