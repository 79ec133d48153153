#include <fmt/core.h>

#include <map>

#include "cli/commands.h"
#include "cli/report_output.h"
#include "cli/triage.h"
#include "support/terminal.h"
#include "toolchain/project.h"

namespace stickler::cli {
namespace {

namespace fs = std::filesystem;

/// The last line of a result says this. It is how `reduce big.c -o small.c` tells its earlier result from a source.
constexpr std::string_view kSignature = "Reduced by Stickler.";

std::string withSignature(const fs::path& source, std::string text) {
  if (text.find(kSignature) != std::string::npos) return text;
  if (!text.ends_with('\n')) text += '\n';
  return text +
         (source.extension() == ".ll" ? fmt::format("; {}\n", kSignature) : fmt::format("/* {} */\n", kSignature));
}

bool isEarlierResult(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) &&
         (file.stem().extension() == ".reduced" || readFile(file).find(kSignature) != std::string::npos);
}

/// Where each source's reduced copy goes. None is ever a source, or the same as another.
std::map<fs::path, fs::path> planOutputs(const toolchain::BuildOptions& options, const fs::path& output) {
  const toolchain::Project project = toolchain::loadProject(options);
  const std::vector<fs::path> inputs = toolchain::inputsOf(options);
  const bool isFolder = output.empty() || project.units.size() > 1 || fs::is_directory(output);
  std::error_code error;
  if (isFolder && !output.empty()) fs::create_directories(output, error);
  if (error) throw UserError(fmt::format("cannot make the folder {}: {}", output.string(), error.message()));
  std::map<fs::path, fs::path> outputs;
  std::map<fs::path, unsigned> namesakes;
  for (const toolchain::TranslationUnit& unit : project.units) {
    const unsigned number = ++namesakes[unit.source.filename()];
    const std::string name =
        fmt::format("{}{}.reduced{}", unit.source.stem().string(), number > 1 ? fmt::format("-{}", number) : "",
                    unit.source.extension().string());
    const fs::path& file = outputs[unit.original] = isFolder ? output / name : output;
    for (const fs::path& input : inputs) refuseToReplace(input, file);
    // A path that cannot be written must not waste a reduction.
    const OutputFile trial(file.string());
  }
  return outputs;
}

}  // namespace

int reduceCommand(CommandLine& line) {
  std::string output;
  ReducerOptions reducer;
  line.option("output,o", "PATH", output, "the reduced file, or a folder for several (default: NAME.reduced.c, here)");
  reducer.declare(line);
  const Triage triage(line);
  if (!reducer.notes.empty()) return reducer.judge(triage.job());
  if (!isEarlierResult(output)) refuseToReplaceAnyInput(output);
  const std::optional<toolchain::Lead> lead = triage.findLead();
  if (!lead) return Triage::kNoFinding;

  const std::map<fs::path, fs::path> outputs = planOutputs(triage.job().build, output);
  // Saved as it goes, so that Ctrl-C loses little.
  const auto save = [&](const fs::path& source, const std::string& text) {
    if (outputs.at(source) != "-") writeFile(outputs.at(source), withSignature(source, text));
  };
  const TemporaryFolder folder;
  const toolchain::Job reduced = reducer.reduce("reduce", line, triage, lead->finding, folder.path(), save);
  for (const auto& [source, substitute] : reduced.build.substitutes) {
    const std::string text = withSignature(source, readFile(substitute));
    fmt::print("{}", text);
    save(source, text);
    if (outputs.at(source) != "-") printNote(fmt::format("wrote {}", outputs.at(source).string()));
  }
  return 0;
}

}  // namespace stickler::cli
