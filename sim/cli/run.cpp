#include "cli/commands.h"
#include "cli/session.h"

namespace stickler::cli {

int runCommand(CommandLine& line) {
  MachineOptions options;
  options.declare(line);
  Session session(options, line.parseUpToProgram());
  return session.finish(session.run());
}

}  // namespace stickler::cli
