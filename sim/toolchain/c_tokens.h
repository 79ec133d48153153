#pragma once

#include <string_view>
#include <vector>

#include "support/types.h"

namespace stickler::toolchain {

struct Token {
  std::string_view text;
  uint32_t line = 0, column = 0;
};

struct LexedFile {
  std::vector<Token> code;
  std::vector<std::vector<Token>> directives;
};

/// Splits C or C++ into tokens, which point into the text.
LexedFile lex(std::string_view text);

bool isOneOf(std::string_view text, std::initializer_list<std::string_view> choices);

}  // namespace stickler::toolchain
