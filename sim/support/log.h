#pragma once

#include <fmt/core.h>

#include <string_view>

/// What `-v` shows on stderr.
namespace stickler::log {

void enable();
bool enabled();
void write(std::string_view line);

template <typename... Arguments>
void debug(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (enabled()) write(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace stickler::log
