#include "support/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace stickler {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void printMessage(std::string_view label, Colour colour, std::string_view message, std::string_view help) {
  const bool decorated = isDecorated(stderr);
  std::string text = fmt::format("stickler: {} {}\n", paint(label, colour, decorated), message);
  if (!help.empty()) text += fmt::format("{} {}\n", paint("help:", Colour::Green, decorated), help);
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace

bool isDecorated(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
}

std::string paint(std::string_view text, Colour colour, bool decorated) {
  constexpr std::array kCodes{"1", "1;31", "1;32", "1;35", "1;36"};
  return decorated ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(raw(colour)), text) : std::string(text);
}

void printError(std::string_view message, std::string_view help) { printMessage("error:", Colour::Red, message, help); }

void printNote(std::string_view message, std::string_view help) { printMessage("note:", Colour::Cyan, message, help); }

}  // namespace stickler
