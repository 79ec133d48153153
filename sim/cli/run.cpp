#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/report_output.h"
#include "cli/session.h"
#include "cli/strict_run.h"
#include "gdb/socket.h"
#include "gdb/stub.h"
#include "report/signature.h"
#include "support/terminal.h"

namespace stickler::cli {
namespace {

constexpr uint64_t kLongestSignatureLine = 4096;

run::Outcome debug(Session& session, uint16_t port) {
  const auto announce = [](uint16_t actual) { printNote(fmt::format("waiting for GDB at 127.0.0.1:{}", actual), ""); };
  const gdb::RunFunction runner = [&](uint64_t pauseAt) { return session.run(pauseAt); };
  std::optional<run::Outcome> outcome = gdb::serve(session.simulator(), runner, *gdb::awaitDebugger(port, announce));
  // The debugger may have left a request to stop behind.
  while (!outcome || outcome->kind == run::Outcome::Kind::Paused) outcome = session.run();
  return *outcome;
}

}  // namespace

int runCommand(CommandLine& line) {
  std::optional<uint64_t> gdbPort;
  std::optional<std::string> signaturePath;
  uint64_t granularity = 16;
  bool isStrict = false;
  line.flag("strict", isStrict, "stop with status 1 at a breach of the calling convention, or a stack overflow");
  line.option("gdb", "PORT", gdbPort, "wait for GDB on this port of 127.0.0.1; 0 takes any free one");
  line.option("signature", "FILE", signaturePath,
              "at the end, write begin_signature to end_signature in hex; Spike's +signature=FILE works too");
  line.option("signature-granularity", "N", granularity, "bytes in each line of the signature; 16 by default");
  MachineOptions options;
  options.declare(line);
  const std::vector<std::string> words = line.parseUpToProgram();
  if (gdbPort > UINT16_MAX) line.reject("--gdb needs a port from 0 to 65535");
  if (gdbPort && isStrict) line.reject("--strict cannot follow a program that GDB may change");
  if (granularity == 0 || granularity > kLongestSignatureLine) {
    line.reject(fmt::format("--signature-granularity must be from 1 to {}", kLongestSignatureLine));
  }

  Session session(options, words);
  const AddressRange signature = signaturePath ? report::findSignature(session.simulator().program()) : AddressRange{};
  const auto signatureFile = signaturePath ? openReport(*signaturePath, {words.front()}, options) : nullptr;

  std::optional<StrictRun> strict;
  if (isStrict || (options.stats && !gdbPort)) strict.emplace(session.simulator(), isStrict);

  const run::Outcome outcome = gdbPort ? debug(session, static_cast<uint16_t>(*gdbPort)) : session.run();
  const int status = strict ? session.finish(strict->conclude(outcome), strict->stacks()) : session.finish(outcome);
  if (signatureFile) {
    signatureFile->write(report::renderSignature(session.simulator().machine().memory, signature, granularity));
    signatureFile->commit();
  }
  return status;
}

}  // namespace stickler::cli
