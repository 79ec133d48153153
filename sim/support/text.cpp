#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

namespace stickler {

std::optional<uint64_t> parseNumber(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '_');
  const size_t suffix =
      digits.empty() ? std::string_view::npos : std::string_view("KMG").find(llvm::toUpper(digits.back()));
  const size_t shift = suffix == std::string_view::npos ? 0 : 10 * (suffix + 1);
  llvm::StringRef rest = llvm::StringRef(digits).drop_back(shift != 0 ? 1 : 0);
  const unsigned radix = rest.consume_front_insensitive("0x") ? 16 : rest.consume_front_insensitive("0b") ? 2 : 10;
  uint64_t value = 0;
  if (rest.getAsInteger(radix, value) || value > UINT64_MAX >> shift) return std::nullopt;
  return value << shift;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return llvm::join(parts, separator);
}

std::string_view withoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char byte : text) {
    shown +=
        byte < ' ' || byte == 0x7f ? "\\x" + llvm::utohexstr(byte, true, 2) : std::string(1, static_cast<char>(byte));
  }
  return shown;
}

std::string escapeMarkup(std::string_view text) {
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(text, stream);
  return escaped;
}

std::optional<std::string> closestWord(std::string_view word, const std::vector<std::string>& candidates) {
  std::optional<std::string> closest;
  size_t least = std::max<size_t>(2, word.size() / 4) + 1;
  for (const std::string& candidate : candidates) {
    const size_t distance = llvm::StringRef(word).edit_distance_insensitive(candidate);
    if (distance >= least || distance >= candidate.size()) continue;
    least = distance;
    closest = candidate;
  }
  return closest;
}

std::string suggest(std::string_view word, const std::vector<std::string>& candidates) {
  if (const auto closest = closestWord(word, candidates)) return "did you mean '" + *closest + "'?";
  return candidates.empty() ? "" : "the choices are: " + join(candidates, ", ");
}

}  // namespace stickler
