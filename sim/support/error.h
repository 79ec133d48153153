#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace stickler {

/// A mistake in what the user gave us. It is caught once, in cli/. Guest traps are values, never exceptions.
class UserError : public std::runtime_error {
 public:
  explicit UserError(const std::string& message, std::string help = {})
      : std::runtime_error(message), help_(std::move(help)) {}

  /// What to do about it; may be empty.
  const std::string& help() const { return help_; }

 private:
  std::string help_;
};

}  // namespace stickler
