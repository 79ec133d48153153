#include "cli/session.h"

#include <fmt/core.h>

#include "image/debug_info.h"
#include "run/relay.h"
#include "support/error.h"
#include "support/terminal.h"
#include "support/text.h"

namespace stickler::cli {
namespace {

using Kind = run::Outcome::Kind;

run::Simulator load(const MachineOptions& options, const std::vector<std::string>& words) {
  auto program = std::make_shared<const image::Program>(image::loadProgram(words.front()));
  run::Options settings = options.forArchitecture(program->architecture);
  settings.arguments = words;
  return {std::move(program), std::move(settings)};
}

GuestAddress addressOf(const image::Program& program, const std::string& name) {
  if (const image::Symbol* symbol = program.findSymbol(name)) return symbol->range.base;
  std::vector<std::string> names;
  for (const image::Symbol& symbol : program.symbols) {
    if (names.emplace_back(image::demangle(symbol.name)) == name) return symbol.range.base;
  }
  const auto closest = closestWord(name, names);
  throw UserError(fmt::format("'{}' has no symbol '{}'", program.path.string(), name),
                  names.empty() ? "the file is stripped"
                  : closest     ? fmt::format("did you mean '{}'?", printable(*closest))
                                : "a function that is always inlined has no symbol");
}

/// Stops the run before the packet at an address.
class Destination : public run::Relay {
 public:
  Destination(machine::Machine& machine, GuestAddress address) : Relay(machine), address_(address) {}

  uint8_t interestIn(const ir::Packet& packet) override {
    return Relay::interestIn(packet) | (packet.pc == address_ ? machine::kBeforePacket : 0);
  }

  void beforePacket(const ir::Packet& packet) override {
    if (packet.pc == address_) {
      reached = true;
      machine_.requestStop();
    } else {
      Relay::beforePacket(packet);
    }
  }

  bool reached = false;

 private:
  const GuestAddress address_;
};

}  // namespace

Session::Session(const MachineOptions& options, const std::vector<std::string>& words)
    : options_(options), simulator_(load(options, words)) {
  if (options.stats || options.statsJson) statistics_.emplace(simulator_, options.stats);
  if (options.statsJson) statisticsFile_.emplace(*options.statsJson);
  if (options.untilSymbol) destination_ = addressOf(simulator_.program(), *options.untilSymbol);
}

run::Outcome Session::run(uint64_t pauseAt) {
  std::optional<Destination> destination;
  if (destination_) destination.emplace(simulator_.machine(), *destination_);
  const uint64_t limit = options_.maxInstructions.value_or(UINT64_MAX);
  run::Outcome outcome = runToLimit(std::min(limit, pauseAt));
  if (outcome.kind == Kind::LimitReached && pauseAt < limit) return {Kind::Paused};
  if (destination && destination->reached) {
    return {.kind = Kind::LimitReached, .status = 0, .message = fmt::format("reached '{}'", *options_.untilSymbol)};
  }
  if (outcome.kind == Kind::LimitReached) {
    const std::string place = image::DebugInfo(simulator_.program()).describe(simulator_.machine().state.pc);
    outcome.message = fmt::format("stopped at the limit of {} instructions, in {}{}{}", limit, printable(place),
                                  outcome.message.empty() ? "" : "; ", outcome.message);
  }
  return outcome;
}

/// A program that spins still runs on to a limit that is near, so that its counters are those that were asked for.
run::Outcome Session::runToLimit(uint64_t limit) {
  constexpr uint64_t kNear = 100'000'000;
  const uint64_t& retired = simulator_.machine().state.retired;
  run::Outcome outcome = simulator_.run(limit);
  while (outcome.kind == Kind::Stuck && limit - retired <= kNear) {
    const uint64_t before = retired;
    const Kind next = simulator_.run(limit).kind;
    if (next == Kind::Paused) return {next};
    if (retired == before) break;
    outcome.kind = next;
  }
  return outcome;
}

int Session::finish(const run::Outcome& outcome) {
  for (const auto& [message, help] : simulator_.notices()) printNote(message, help);
  if (!outcome.message.empty()) (outcome.status == 0 ? printNote : printError)(outcome.message, outcome.help);
  if (options_.stats) fmt::print(stderr, "{}", statistics_->text());
  if (statisticsFile_) {
    statisticsFile_->write(statistics_->json());
    statisticsFile_->commit();
  }
  return outcome.status;
}

}  // namespace stickler::cli
