#include "toolchain/triage/reduce.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <unistd.h>

#include <future>

#include "support/files.h"
#include "support/log.h"
#include "support/text.h"
#include "toolchain/dependencies.h"
#include "toolchain/ir_source.h"
#include "toolchain/json_file.h"
#include "toolchain/side.h"
#include "toolchain/triage/interestingness.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// From this release on, LLVM reads `ptr` without being asked to.
constexpr unsigned kFirstOpaquePointers = 15;

/// These drop `volatile` and attributes, or add `undef`, so the InterestingnessTest would refuse every variant that
/// they make.
constexpr llvm::StringRef kFutileIrPasses[] = {"volatile",        "atomic-ordering",     "syncscopes",
                                               "attributes",      "operands-nan",        "operands-undef",
                                               "operands-poison", "target-features-attr"};

struct CvisePass {
  const char* phase;
  const char* pass;
  /// One run for each.
  const char* arguments;
};

/// Each try costs two builds, so these are the passes that delete much in few tries. They rename nothing, because a
/// finding is known by its subject.
constexpr CvisePass kCvisePasses[] = {
    {"first", "comments", "''"},
    {"first", "blank", "''"},
    {"first", "clangbinarysearch", "remove-unused-function"},
    {"first", "lines", "None"},
    {"main", "clangbinarysearch", "remove-unused-function remove-unused-var"},
    {"main", "lines", "0 10"},
    {"main", "balanced", "curly-inside"},
    {"main", "clang", "callexpr-to-value simplify-if return-void remove-unused-field param-to-local"},
    {"main", "ternary", "b c"},
    {"main", "balanced", "parens-to-zero curly-only"},
    {"main", "clangbinarysearch", "remove-unused-var"},
    {"last", "lines", "None"},
    {"last", "balanced", "parens-only"},
    {"last", "indent", "final"},
    {"last", "blank", "''"},
};

std::string cvisePassGroup() {
  json::Object group;
  for (const CvisePass& row : kCvisePasses) {
    json::Array& passes = *group.try_emplace(row.phase, json::Array()).first->second.getAsArray();
    for (const std::string& argument : splitCommand(row.arguments)) {
      json::Object pass{{"pass", row.pass}};
      if (!argument.empty()) pass["arg"] = argument;
      passes.push_back(std::move(pass));
    }
  }
  return jsonLine(std::move(group));
}

/// A source with headers of the user's own is preprocessed, so that the result stands alone.
std::string standaloneText(Side& side, const TranslationUnit& unit, const fs::path& folder) {
  if (!isSourceText(unit)) return readFile(unit.source);
  side.compile(unit, {"-E", "-P", "-MMD", "-MT", "unit", "-MF", folder / "rule"}, folder / "preprocessed");
  return readFile(parseDependencies(readFile(folder / "rule")).size() > 1 ? folder / "preprocessed" : unit.source);
}

Command cviseCommand(const fs::path& test, const fs::path& file, unsigned jobs) {
  if (!findProgram("cvise")) throw UserError("cannot find the reducer 'cvise'", "on Debian, install the package cvise");
  const fs::path group = test.parent_path() / "passes.json";
  writeFile(group, cvisePassGroup());
  return {"cvise", "--tidy", "--skip-key-off", "--n", std::to_string(jobs), "--pass-group-file",
          group,   test,     file.filename()};
}

Command llvmReduceCommand(const Compiler& clang, const fs::path& test, const fs::path& file) {
  const auto reducer = findCompanion(clang, "llvm-reduce");
  if (!reducer) {
    throw UserError("cannot find the reducer 'llvm-reduce'",
                    fmt::format("on Debian, install the package llvm-{}", clang.major));
  }
  Command command{*reducer, "--in-place", "--test=" + test.string(), file};
  if (clang.major < kFirstOpaquePointers && IrSource(readFile(file)).hasOpaquePointers())
    command.emplace_back("-opaque-pointers");
  // Each release has its own passes, and refuses the name of any other.
  const ProcessResult listed = runProcess(command + Flags{"--print-delta-passes"});
  const std::string listing = listed.out + listed.err;
  Flags passes;
  for (const llvm::StringRef line : llvm::split(llvm::StringRef(listing).split(" MIR:").first, '\n')) {
    if (line.starts_with("  ") && !llvm::is_contained(kFutileIrPasses, line.trim())) passes.emplace_back(line.trim());
  }
  command.push_back("--delta-passes=" + join(passes, ","));
  return command;
}

/// llvm-reduce heads its output with the path of our temporary copy.
std::string withoutModuleName(std::string text) {
  for (const char* heading : {"; ModuleID = ", "source_filename = "}) {
    if (text.starts_with(heading)) text.erase(0, text.find_first_not_of('\n', text.find('\n')));
  }
  return text;
}

/// Reducers run a script, in a folder of their own. llvm-reduce names the variant, and C-Vise puts it there.
void writeTest(const fs::path& test, Command judge, const fs::path& notes, const fs::path& file) {
  const Command rest(judge.begin() + 2, judge.end());
  judge.resize(2);
  writeFile(test,
            fmt::format("#!/bin/sh\nname={}\nvariant=${{1:-$PWD/$name}}\ncd {} && exec {} --variant \"$variant\" {}\n",
                        quoteCommand({file.filename()}), quoteCommand({fs::current_path()}),
                        quoteCommand(judge + Flags{"--judge", notes}), quoteCommand(rest)));
  fs::permissions(test, fs::perms::owner_exec, fs::perm_options::add);
}

}  // namespace

Reduction reduce(const Job& job, const check::Finding& finding, const ReduceOptions& options, const fs::path& folder) {
  const auto deadline = std::chrono::steady_clock::now() + options.timeLimit;
  Reduction reduction{job};
  Side side(job.build, Role::Candidate, folder);
  std::vector<TranslationUnit> units = side.project().units;
  std::erase_if(units,
                [](const TranslationUnit& unit) { return !isSourceText(unit) && unit.language != Language::Ir; });
  if (units.empty()) throw UserError("there is no C, C++ or textual IR source to reduce");
  for (const TranslationUnit& unit : units) {
    const fs::path home = folder / fmt::format("source-{}", reduction.job.build.substitutes.size());
    fs::create_directories(home);
    const fs::path& copy = reduction.job.build.substitutes[unit.original] = home / unit.source.filename();
    writeFile(copy, standaloneText(side, unit, folder));
  }

  for (const TranslationUnit& unit : units) {
    const auto left =
        std::chrono::duration_cast<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    reduction.ranOutOfTime |= left <= 0ms;
    if (reduction.ranOutOfTime) break;
    const fs::path& file = reduction.job.build.substitutes[unit.original];
    const fs::path test = folder / "test.sh";
    // C-Vise gives the script's path to a shell unquoted, and makes a socket in TMPDIR, whose path must be short.
    const Descriptor held(open(folder.c_str(), O_PATH | O_CLOEXEC));
    const fs::path alias = fmt::format("/proc/{}/fd/{}", getpid(), held.number());
    const fs::path notes = folder / "notes.json";
    const Command command = isSourceText(unit) ? cviseCommand(alias / test.filename(), file, options.jobs)
                                               : llvmReduceCommand(side.driver().compiler(), test, file);
    InterestingnessTest::prepare(reduction.job, finding, unit.original, notes);
    writeTest(test, options.judgeCommand, notes, file);

    std::string best = readFile(file);
    log::debug("running {}", quoteCommand(command));
    auto running = std::async(std::launch::async, [&] {
      return runProcess(command,
                        {.directory = file.parent_path(), .environment = {{"TMPDIR", alias}}, .timeLimit = left});
    });
    for (bool done = false; !done;) {
      done = running.wait_for(2s) == std::future_status::ready;
      // A reducer rewrites the file as it goes, and also with variants that it has yet to try.
      const fs::path snapshot = folder / file.filename();
      const std::string text = fs::exists(file) ? readFile(file) : "";
      if (text == best || (!done && text.size() > best.size() * 3 / 4)) continue;
      writeFile(snapshot, text);
      // On Ctrl-C it is killed before it can clear up, so its temporary files go in our folder.
      if (!runProcess({test, snapshot}, {.environment = {{"TMPDIR", folder}}}).succeeded()) continue;
      best = text;
      options.onProgress(unit.original, withoutModuleName(best));
    }
    const ProcessResult result = running.get();
    writeFile(file, withoutModuleName(best));
    reduction.ranOutOfTime = result.timedOut;
    log::debug("{}{}", result.out, result.err);
    if (!result.succeeded() && !result.timedOut) {
      throw UserError(
          fmt::format("{} failed with status {}:\n{}{}", command.front(), result.status, result.out, result.err));
    }
  }
  return reduction;
}

}  // namespace stickler::toolchain
