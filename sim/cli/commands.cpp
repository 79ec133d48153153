#include "cli/commands.h"

#include <fmt/core.h>

namespace stickler::cli {

int dispatch(const std::vector<std::string>& arguments) {
  fmt::print(stderr, "stickler: error: unknown command '{}'\n", arguments.empty() ? "" : arguments.front());
  return 125;
}

}  // namespace stickler::cli
