#include "bringup/firmware.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "model/register_map.h"

namespace stickler::bringup {

std::string Firmware::describe(GuestAddress pc) const {
  const image::SourceFrame& frame = debugInfo.framesAt(pc).front();
  if (frame.function.empty() || frame.line == 0) return debugInfo.describe(pc);
  return fmt::format("{} ({}:{})", frame.function, frame.path().filename().string(), frame.line);
}

std::string Firmware::describe(GuestAddress address, uint64_t bits) const {
  const model::RegisterMap* map = options.model.board.registers.get();
  std::string name = map != nullptr ? map->nameOf(address) : "";
  if (!name.empty() && map->nameOf(address, bits) != name) return map->nameOf(address, bits);
  if (name.empty()) name = fmt::format("{:#x}", raw(address));
  if (bits == 0) return name;
  return std::has_single_bit(bits) ? fmt::format("bit {} of {}", std::countr_zero(bits), name)
                                   : fmt::format("bits {:#x} of {}", bits, name);
}

bool namesFailure(const std::string& function, bool isInHandler) {
  constexpr std::array kWords{"panic",   "error",   "fault", "assert", "abort",   "fail",      "failed",
                              "failure", "fatal",   "die",   "hang",   "halt",    "unhandled", "exception",
                              "nmi",     "default", "crash", "err",    "timeout", "exc"};
  // These only look after one: `set_timeout`, `get_default_config`, `clear_error_flags`.
  constexpr std::array kChores{"get", "set", "init", "clear", "config", "enable", "disable", "register", "install"};
  std::vector<std::string> words(1);
  for (size_t index = 0; index < function.size(); ++index) {
    const auto letter = static_cast<unsigned char>(function[index]);
    const bool startsWord =
        index != 0 && std::isupper(letter) != 0 && std::islower(static_cast<unsigned char>(function[index - 1])) != 0;
    if (std::isalpha(letter) == 0 || startsWord) words.emplace_back();
    if (std::isalpha(letter) != 0) words.back() += static_cast<char>(std::tolower(letter));
  }
  if (isInHandler) std::erase(words, "timeout");
  return std::ranges::find_first_of(words, kWords) != words.end() &&
         std::ranges::find_first_of(words, kChores) == words.end();
}

}  // namespace stickler::bringup
