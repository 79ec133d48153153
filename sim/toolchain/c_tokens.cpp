#include "toolchain/c_tokens.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace stickler::toolchain {
namespace {

bool isWordCharacter(unsigned char c) { return std::isalnum(c) || c == '_' || c == '$' || c >= 0x80; }

/// Of the token, comment, space or spliced line at the start of the text.
size_t lexemeLength(std::string_view text) {
  const auto upTo = [&](std::string_view end, size_t extra) {
    return std::min(text.find(end, 2), text.size() - extra) + extra;
  };
  if (text.starts_with("//")) return upTo("\n", 0);
  if (text.starts_with("/*")) return upTo("*/", 2);
  if (text.starts_with("\\\r\n")) return 3;
  if (isOneOf(text.substr(0, 2), {"\\\n", "&&", "||", "::", "==", "!=", "<=", ">="})) return 2;
  size_t length = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (length < text.size() && text[length] != text[0] && text[length] != '\n')
      length += text[length] == '\\' ? 2 : 1;
    return std::min(length + (length < text.size() && text[length] == text[0] ? 1 : 0), text.size());
  }
  const auto continues = [&](char c) { return isWordCharacter(c) || (c == '\'' && std::isdigit(text[0])); };
  while (isWordCharacter(text[0]) && length < text.size() && continues(text[length])) ++length;
  return length;
}

}  // namespace

bool isOneOf(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

LexedFile lex(std::string_view text) {
  LexedFile file;
  Token token{.line = 1, .column = 1};
  bool inDirective = false;
  while (!text.empty()) {
    token.text = text.substr(0, lexemeLength(text));
    text.remove_prefix(token.text.size());
    if (token.text == "#" && !std::exchange(inDirective, true)) file.directives.emplace_back();
    if (token.text == "\n") inDirective = false;
    const bool isBlank =
        std::isspace(token.text[0]) || token.text[0] == '\\' || isOneOf(token.text.substr(0, 2), {"//", "/*"});
    if (!isBlank) (inDirective ? file.directives.back() : file.code).push_back(token);
    for (const char c : token.text) {
      token.line += c == '\n' ? 1 : 0;
      token.column = c == '\n' ? 1 : token.column + 1;
    }
  }
  return file;
}

}  // namespace stickler::toolchain
