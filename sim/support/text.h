#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/types.h"

namespace stickler {

/// Decimal, 0x or 0b, with any `_` between digits, and then K, M or G for a power of 1024.
std::optional<uint64_t> parseNumber(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

std::string_view withoutByteOrderMark(std::string_view text);

/// With control characters escaped, so that a guest cannot write to the terminal through our messages.
std::string printable(std::string_view text);

/// The text as it must stand in HTML or XML, in an element or a quoted attribute.
std::string escapeMarkup(std::string_view text);

/// The candidate that the word is most likely a misspelling of, if any is near.
std::optional<std::string> closestWord(std::string_view word, const std::vector<std::string>& candidates);

/// "did you mean 'x'?", or else the list of the candidates.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace stickler
