#pragma once

#include <string>
#include <vector>

namespace stickler::cli {

/// Runs the subcommand that the arguments name, and gives the exit status.
int dispatch(const std::vector<std::string>& arguments);

}  // namespace stickler::cli
