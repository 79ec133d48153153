#include "cli/commands.h"

namespace stickler::cli {

int runCommand(CommandLine& line) {
  line.parseUpToProgram();
  line.reject("running programs is not implemented");
}

}  // namespace stickler::cli
