#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/types.h"

namespace stickler::cli {

struct PositionalArguments {
  std::vector<std::string> positional;
  /// What follows `--`.
  std::vector<std::string> afterDashes;
};

/// Thrown by parsing when `--help` is given. The dispatcher prints it.
struct HelpRequest {
  std::string options;
};

/// The arguments of one subcommand. Declare its options, and then parse. A name is "output" or "output,o"; a variable
/// keeps its value if its option is not given. Every command has --help and --verbose.
class CommandLine {
 public:
  using Handler = std::function<void(const std::string&)>;

  CommandLine(std::string command, std::vector<std::string> arguments);

  /// The options that follow are listed under this heading.
  void heading(std::string title);

  void flag(std::string name, bool& given, std::string help);
  /// For calls that Stickler makes to itself. The help does not show it.
  void internalOption(std::string name, std::string& value);
  /// The handler is called for each use, in order. It may throw a UserError that says what is wrong with the value.
  void option(std::string name, std::string valueName, Handler handler, std::string help);
  void option(std::string name, std::string valueName, std::string& value, std::string help);
  void option(std::string name, std::string valueName, std::optional<std::string>& value, std::string help);
  void option(std::string name, std::string valueName, std::vector<std::string>& values, std::string help);
  void option(std::string name, std::string valueName, uint64_t& value, std::string help);
  void option(std::string name, std::string valueName, std::optional<uint64_t>& value, std::string help);

  /// The names are those of the enumerators 0, 1, 2 and so on.
  template <typename Enum>
  void choice(std::string name, Enum& value, std::vector<std::string> names, std::string help) {
    indexOption(
        std::move(name), std::move(names), [&value](size_t index) { value = static_cast<Enum>(index); },
        std::move(help));
  }

  /// Options and operands may come in any order.
  PositionalArguments parse() const;
  /// For `[options] PROG.elf [guest args]`: gives the program and all that follows it, less one `--` right after it.
  std::vector<std::string> parseUpToProgram() const;

  const std::vector<std::string>& arguments() const { return arguments_; }
  void replaceArguments(std::vector<std::string> arguments) { arguments_ = std::move(arguments); }

  /// Throws a UserError that points to --help.
  [[noreturn]] void reject(const std::string& problem) const;

 private:
  struct Option {
    std::string heading;
    std::string name;
    /// Empty for a flag.
    std::string valueName;
    Handler handler;
    std::string help;
  };

  void indexOption(std::string name, std::vector<std::string> names, std::function<void(size_t)> set, std::string help);
  PositionalArguments parse(bool stopsAtOperand) const;
  void apply(const std::string& name, const std::string& value) const;

  std::string command_;
  std::vector<std::string> arguments_;
  std::string heading_ = "Options";
  std::vector<Option> options_;
};

}  // namespace stickler::cli
