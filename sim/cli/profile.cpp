#include "report/profile.h"

#include <fmt/core.h>
#include <llvm/ADT/Twine.h>
#include <llvm/BinaryFormat/Magic.h>

#include "cli/commands.h"
#include "cli/report_output.h"
#include "cli/session.h"
#include "report/profile_comparison.h"
#include "support/terminal.h"

namespace stickler::cli {
namespace {

/// The first three are report::ProfileFormat's.
enum class ProfileOutput : uint8_t { Text, Callgrind, Folded, Json };

/// It gets the arguments and the input of the main run, and leaves no trace of its own.
report::SourceProfile profileOther(MachineOptions machine, const std::string& program,
                                   const std::vector<std::string>& words,
                                   const std::shared_ptr<host::SharedInput>& input) {
  machine.stats = false;
  machine.statsJson.reset();
  Session session(machine, {program}, [&](run::Options& options) {
    options.arguments = words;
    options.input = input;
    options.captureOutput = options.privateFiles = true;
  });
  report::Profiler profiler(session.simulator());
  const run::Outcome outcome = session.run();
  if (!outcome.message.empty()) printNote(fmt::format("{}: {}", program, outcome.message), outcome.help);
  return report::bySourceFunction(profiler.finish(), session.simulator(), outcome.status);
}

bool isSamePlace(const std::filesystem::path& one, const std::filesystem::path& other) {
  return absolute(one).lexically_normal() == absolute(other).lexically_normal();
}

bool isProgram(const std::string& word) {
  llvm::file_magic magic;
  std::error_code ignored;
  return std::filesystem::is_regular_file(word, ignored) && !llvm::identify_magic(word, magic) &&
         magic == llvm::file_magic::elf_executable;
}

}  // namespace

int profileCommand(CommandLine& line) {
  auto format = ProfileOutput::Text;
  std::string path = "-";
  std::optional<std::string> against, pagePath;
  uint64_t rows = 20;
  line.option("against", "OTHER.elf", against, "show where this build takes more or fewer cycles than the other");
  line.choice("format", format, {"text", "callgrind", "folded", "json"}, "what to write (default: text)");
  line.option("output,o", "FILE", path, "where to write it (default: standard output)");
  line.option("html", "FILE", pagePath, "also write a page with a bar for each function");
  line.option("top", "N", rows, "how many functions and lines the text and the page show (default: 20)");
  MachineOptions machine;
  machine.declare(line);
  const std::vector<std::string> words = line.parseUpToProgram();
  if (against && format != ProfileOutput::Text && format != ProfileOutput::Json)
    line.reject("--against writes text or json");
  if (pagePath && path != "-" && isSamePlace(*pagePath, path)) line.reject("--html and --output name the same file");
  if (!against && words.size() == 2 && isProgram(words[1])) {
    printNote(fmt::format("'{}' is taken as the guest's argument", words[1]),
              "to compare two builds, use `stickler profile --against OTHER.elf PROG.elf`");
  }

  const std::vector<std::filesystem::path> programs{words.front(), against.value_or(words.front())};
  const auto file = openReport(path, programs, machine);
  const auto page = pagePath ? openReport(*pagePath, programs, machine) : nullptr;
  if (format != ProfileOutput::Text) keepGuestOutOf(path);
  const auto input = against ? std::make_shared<host::SharedInput>() : nullptr;
  Session session(machine, words, [&](run::Options& options) { options.input = input; });
  std::optional<report::SourceProfile> other;
  if (against) other = profileOther(machine, *against, words, input);

  report::Profiler profiler(session.simulator());
  const run::Outcome outcome = session.run();
  const report::RunProfile& profile = profiler.finish();
  const auto bySource = [&] { return report::bySourceFunction(profile, session.simulator(), outcome.status); };
  if (format == ProfileOutput::Json) {
    file->write(report::renderProfileJson(bySource(), other));
  } else if (other) {
    file->write(report::renderProfileDifference(bySource(), *other, rows));
  } else {
    report::writeProfile(profile, session.simulator(), static_cast<report::ProfileFormat>(format), rows, *file);
  }
  file->commit();
  if (page) {
    page->write(report::renderProfilePage(bySource(), other, rows));
    page->commit();
  }
  return session.finish(outcome);
}

}  // namespace stickler::cli
