#include "report/profile.h"

#include "cli/commands.h"
#include "cli/report_output.h"
#include "cli/session.h"

namespace stickler::cli {

int profileCommand(CommandLine& line) {
  auto format = report::ProfileFormat::Text;
  std::string path = "-";
  uint64_t rows = 20;
  line.choice("format", format, {"text", "callgrind", "folded"}, "what to write (default: text)");
  line.option("output,o", "FILE", path, "where to write it (default: standard output)");
  line.option("top", "N", rows, "how many functions and lines the text shows (default: 20)");
  MachineOptions machine;
  machine.declare(line);
  const std::vector<std::string> words = line.parseUpToProgram();

  const auto file = openReport(path, {words.front()}, machine);
  if (format != report::ProfileFormat::Text) keepGuestOutOf(path);
  Session session(machine, words);
  report::Profiler profiler(session.simulator());
  const run::Outcome outcome = session.run();
  report::writeProfile(profiler.finish(), session.simulator(), format, rows, *file);
  file->commit();
  return session.finish(outcome);
}

}  // namespace stickler::cli
