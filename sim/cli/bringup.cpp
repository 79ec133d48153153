#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "bringup/board_file.h"
#include "bringup/search.h"
#include "cli/board_options.h"
#include "cli/commands.h"
#include "cli/report_output.h"
#include "run/start_up.h"
#include "support/error.h"
#include "support/terminal.h"
#include "support/text.h"

namespace stickler::cli {
namespace {

namespace fs = std::filesystem;
using bringup::Guess;
using bringup::quote;
using Ending = bringup::BoardTrial::Ending;

/// The options that describe the board, as entries of the file, so that later commands need only --model. What the
/// file has already is left out.
std::string renderOptions(const MachineOptions& options, const model::Board& had, const fs::path& output) {
  const auto fromFile = [&](const std::string& path) {
    return quote(fs::proximate(path, fs::absolute(output).parent_path()).string());
  };
  std::string text;
  const std::vector<model::ModelSource> stock = model::stockModels();
  for (const std::string& name : options.models) {
    const bool isStock = std::ranges::find(stock, name, &model::ModelSource::name) != stock.end();
    const std::string identity = isStock ? name : fs::weakly_canonical(name).string();
    if (std::ranges::find(had.sources, identity) == had.sources.end())
      text += fmt::format("\n[[include]]\nmodel = {}\n", isStock ? quote(name) : fromFile(name));
  }
  if (options.svdFile && !had.registers) text += fmt::format("\n[[include]]\nsvd = {}\n", fromFile(*options.svdFile));
  if (options.board.entry && options.board.entry != had.entry)
    text += fmt::format("\n[board]\nentry = {}\n", quote(*options.board.entry));
  for (const model::Image& image : options.board.images) {
    model::Board with = had;
    with.add(image);
    if (with.images.size() == had.images.size()) continue;
    text += fmt::format("\n[[load]]\nfile = {}\n", fromFile(image.path));
    if (image.base) text += fmt::format("base = {}\n", bringup::hex(raw(*image.base)));
  }

  model::Board given;
  addBoardOptions(given, options.board, std::nullopt);
  bringup::Guesses entries;
  for (const model::MemoryModel& memory : given.memories) {
    if (std::ranges::find(had.memories, memory.range, &model::MemoryModel::range) == had.memories.end())
      entries.push_back({.kind = Guess::Kind::Memory, .range = memory.range});
  }
  for (const model::DeviceModel& cells : given.devices) {
    if (std::ranges::find(had.devices, cells.range, &model::DeviceModel::range) == had.devices.end())
      entries.push_back({.kind = Guess::Kind::Registers, .range = cells.range, .fillsGaps = cells.fillsGaps});
  }
  for (const model::Stub& stub : given.stubs) {
    const auto isSame = [&](const model::Stub& other) {
      return other.place == stub.place && other.value == stub.value;
    };
    if (std::ranges::none_of(had.stubs, isSame))
      entries.push_back({.kind = Guess::Kind::Stub, .name = stub.place, .values = {stub.value}});
  }
  for (const model::PeriodicInterrupt& interrupt : given.interrupts) {
    const auto isSame = [&](const auto& other) {
      return other.handler == interrupt.handler && other.period == interrupt.period;
    };
    if (std::ranges::none_of(had.interrupts, isSame))
      entries.push_back({.kind = Guess::Kind::Interrupt, .interrupt = interrupt});
  }
  return text + bringup::render(entries);
}

model::Model readBoardFile(model::Model model, const std::string& path, const std::string& text) {
  model::addToModel(model, {path, text});
  return model;
}

/// Entries can only be added to a file that writes its own as [[device]], and has no [board] where one is needed.
model::Model readExtended(model::Model model, const std::string& path, const std::string& text) {
  try {
    return readBoardFile(std::move(model), path, text);
  } catch (const UserError& error) {
    throw UserError(fmt::format("cannot add to '{}': {}", path, error.what()),
                    fmt::format("write another file, which will include this one: --model {} -o NEW.toml", path));
  }
}

std::string summary(const bringup::Firmware& firmware, const bringup::BoardTrial& trial,
                    const MachineOptions& options) {
  const std::string place = firmware.describe(trial.pc);
  if (trial.ending == Ending::Done)
    return trial.pc == firmware.until ? fmt::format("reaches '{}'", *options.untilSymbol) : "runs to its end";
  if (trial.ending == Ending::Running) return "reaches its main loop";
  return trial.ending == Ending::Idle ? "comes to rest in " + place : "does not reach its main loop: " + trial.problem;
}

}  // namespace

int bringupCommand(CommandLine& line) {
  std::string output;
  line.option("output,o", "BOARD.toml", output, "the board file to write; one that exists is kept and extended");
  MachineOptions options;
  options.declare(line);
  const PositionalArguments operands = line.parse();
  if (operands.positional.size() != 1 || !operands.afterDashes.empty()) line.reject("give one program");
  if (output.empty()) line.reject("give the board file to write with -o");
  if (options.maxEffects || options.maxInstructions || options.stats || options.statsJson ||
      !options.watchedSymbols.empty())
    line.reject("--max-effects, --max-instructions, --stats and --watch have no effect on a bring-up");

  auto program = std::make_shared<const image::Program>(image::loadProgram(operands.positional.front()));
  if (program->environment != image::Environment::BareMetal)
    throw UserError(fmt::format("'{}' is no bare-metal RISC-V program, so it needs no board", program->path.string()));
  refuseToReplace(program->path, output);
  run::Options settings = options.forArchitecture(program->architecture);
  model::Model bare = model::loadModel(run::defaultCore(program->architecture));
  bare.isa = settings.model.isa;
  bare.vlen = settings.model.vlen;

  std::error_code ignored;
  const std::string kept = output != "-" && fs::is_regular_file(output, ignored) ? readFile(output) : "";
  std::string text =
      !kept.empty()
          ? kept + (kept.ends_with('\n') ? "" : "\n")
          : "# Written by `stickler bringup`. Each entry is a guess, and its comment says what it was made from.\n"
            "# Edit what you know better: another bringup with this -o keeps it, and adds what is still missing.\n"
            "version = 1\n";
  text += renderOptions(options, readBoardFile(bare, output, text).board, output);
  settings.model = readExtended(bare, output, text);
  settings.arguments = operands.positional;
  settings.captureOutput = settings.privateFiles = settings.shortensWaits = true;
  settings.input = std::make_shared<host::SharedInput>("");
  const auto until = options.untilSymbol ? std::optional(run::findPlace(*program, *options.untilSymbol)) : std::nullopt;

  OutputFile file(output);
  const bringup::Firmware firmware(program, std::move(settings), until);
  const bringup::SearchResult result = bringup::search(firmware);
  text += bringup::render(result.guesses);
  readExtended(bare, output, text);
  file.write(text);
  file.commit();

  const bool succeeded =
      until ? result.trial.ending == Ending::Done && result.trial.pc == until : result.trial.ending >= Ending::Idle;
  const size_t count = result.guesses.size();
  std::string message = fmt::format("{} has {} {}guess{}; the program {}", output, count, kept.empty() ? "" : "new ",
                                    count == 1 ? "" : "es", summary(firmware, result.trial, options));
  if (until && !succeeded) message += fmt::format(", but never '{}'", *options.untilSymbol);
  if (succeeded) {
    fmt::print(output == "-" ? stderr : stdout, "{}\n", printable(message));
  } else {
    printError(printable(message),
               "edit the file, or add --svd, --stub, --load, --entry or --interrupt, and run bringup again");
  }
  return succeeded ? 0 : 1;
}

}  // namespace stickler::cli
