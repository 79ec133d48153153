#include "cli/command_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <sstream>

#include "support/error.h"
#include "support/log.h"
#include "support/text.h"

namespace stickler::cli {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpColumns = 110;

std::string longName(const std::string& name) { return name.substr(0, name.find(',')); }

uint64_t numberIn(const std::string& text) {
  const auto number = parseNumber(text);
  if (!number) throw UserError("it needs a whole number, such as 1000, 0x400 or 64K");
  return *number;
}

/// Keeps Boost from reading `--`, or a guest's arguments, as options.
std::vector<po::option> takeRest(std::vector<std::string>& tokens, bool stopsAtOperand,
                                 std::vector<std::string>& rest) {
  // Boost also shows us each option's value, alone.
  if (tokens.size() < 2) return {};
  // Spike and Verilog test benches spell an option +name=value.
  if (stopsAtOperand && tokens.front().starts_with('+') && tokens.front().find('=') != std::string::npos) {
    tokens.front().replace(0, 1, "--");
  }
  if (tokens.front() == "--" || (stopsAtOperand && !tokens.front().starts_with('-'))) rest = std::exchange(tokens, {});
  return {};
}

}  // namespace

CommandLine::CommandLine(std::string command, std::vector<std::string> arguments)
    : command_(std::move(command)), arguments_(std::move(arguments)) {
  option("help,h", "", [](const std::string&) {}, "show this help");
  option("verbose,v", "", [](const std::string&) { log::enable(); }, "log each step to stderr");
}

void CommandLine::heading(std::string title) { heading_ = std::move(title); }

void CommandLine::flag(std::string name, bool& given, std::string help) {
  option(std::move(name), "", [&given](const std::string&) { given = true; }, std::move(help));
}

void CommandLine::internalOption(std::string name, std::string& value) {
  options_.push_back({"", std::move(name), "TEXT", [&](const std::string& text) { value = text; }, ""});
}

void CommandLine::option(std::string name, std::string valueName, Handler handler, std::string help) {
  options_.push_back({heading_, std::move(name), std::move(valueName), std::move(handler), std::move(help)});
}

void CommandLine::option(std::string name, std::string valueName, std::string& value, std::string help) {
  option(std::move(name), std::move(valueName), [&](const std::string& text) { value = text; }, std::move(help));
}

void CommandLine::option(std::string name, std::string valueName, std::optional<std::string>& value, std::string help) {
  option(std::move(name), std::move(valueName), [&](const std::string& text) { value = text; }, std::move(help));
}

void CommandLine::option(std::string name, std::string valueName, std::vector<std::string>& values, std::string help) {
  const Handler append = [&](const std::string& text) { values.push_back(text); };
  option(std::move(name), std::move(valueName), append, std::move(help));
}

void CommandLine::option(std::string name, std::string valueName, uint64_t& value, std::string help) {
  const Handler set = [&](const std::string& text) { value = numberIn(text); };
  option(std::move(name), std::move(valueName), set, std::move(help));
}

void CommandLine::option(std::string name, std::string valueName, std::optional<uint64_t>& value, std::string help) {
  const Handler set = [&](const std::string& text) { value = numberIn(text); };
  option(std::move(name), std::move(valueName), set, std::move(help));
}

void CommandLine::indexOption(std::string name, std::vector<std::string> names, std::function<void(size_t)> set,
                              std::string help) {
  const std::string valueName = join(names, "|");
  const Handler choose = [names = std::move(names), set = std::move(set)](const std::string& text) {
    const auto found = std::ranges::find(names, text);
    if (found == names.end()) throw UserError("there is no such choice", suggest(text, names));
    set(found - names.begin());
  };
  option(std::move(name), valueName, choose, std::move(help));
}

void CommandLine::reject(const std::string& problem) const {
  throw UserError(problem, fmt::format("see `stickler {} --help`", command_));
}

void CommandLine::apply(const std::string& name, const std::string& value) const {
  const auto found = std::ranges::find_if(options_, [&](const Option& each) { return longName(each.name) == name; });
  try {
    found->handler(value);
  } catch (const UserError& error) {
    throw UserError(fmt::format("--{} cannot be '{}': {}", name, value, error.what()), error.help());
  }
}

PositionalArguments CommandLine::parse(bool stopsAtOperand) const {
  po::options_description all(kHelpColumns), shown(kHelpColumns);
  std::vector<std::string> names;
  for (auto each = options_.begin(); each != options_.end();) {
    const std::string& title = each->heading;
    po::options_description group(title, kHelpColumns);
    for (; each != options_.end() && each->heading == title; ++each) {
      names.push_back("--" + longName(each->name));
      if (each->valueName.empty()) {
        group.add_options()(each->name.c_str(), each->help.c_str());
      } else {
        group.add_options()(each->name.c_str(), po::value<std::string>()->value_name(each->valueName),
                            each->help.c_str());
      }
    }
    all.add(group);
    if (!title.empty()) shown.add(group);
  }

  std::vector<std::string> rest;
  std::vector<po::option> parsed;
  try {
    parsed = po::command_line_parser(arguments_)
                 .options(all)
                 .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing)
                 .extra_style_parser([&](auto& tokens) { return takeRest(tokens, stopsAtOperand, rest); })
                 .run()
                 .options;
  } catch (const po::unknown_option& error) {
    const auto closest = closestWord(error.get_option_name(), names);
    if (!closest && !stopsAtOperand && !error.get_option_name().starts_with("--")) {
      throw UserError(error.what(),
                      fmt::format("flags for a compiler or a guest go after --; see `stickler {} --help`", command_));
    }
    if (!closest) reject(error.what());
    throw UserError(error.what(), fmt::format("did you mean '{}'?", *closest));
  } catch (const po::error& error) {
    reject(error.what());
  }

  if (std::ranges::count(parsed, "help", &po::option::string_key) != 0) {
    throw HelpRequest{(std::ostringstream() << shown).str()};
  }
  PositionalArguments operands;
  for (const po::option& given : parsed) {
    const std::string value = given.value.empty() ? "" : given.value.front();
    if (given.position_key >= 0) {
      operands.positional.push_back(value);
    } else {
      apply(given.string_key, value);
    }
  }
  if (!rest.empty() && rest.front() == "--") rest.erase(rest.begin());
  operands.afterDashes = std::move(rest);
  return operands;
}

PositionalArguments CommandLine::parse() const { return parse(false); }

std::vector<std::string> CommandLine::parseUpToProgram() const {
  PositionalArguments operands = parse(true);
  std::vector<std::string> words = std::move(operands.positional.empty() ? operands.afterDashes : operands.positional);
  if (words.empty()) reject("no program was given");
  if (words.size() > 1 && words[1] == "--") words.erase(words.begin() + 1);
  return words;
}

}  // namespace stickler::cli
