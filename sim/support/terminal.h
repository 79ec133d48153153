#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "support/types.h"

namespace stickler {

/// Whether colour and progress belong on this stream: it is a capable terminal, and NO_COLOR is not set.
bool isDecorated(std::FILE* stream);

enum class Colour : uint8_t { Bold, Red, Green, Magenta, Cyan };

/// The text as it is, unless `decorated`.
std::string paint(std::string_view text, Colour colour, bool decorated);

/// "stickler: error: MESSAGE" on stderr, and then "help: HELP" if there is any.
void printError(std::string_view message, std::string_view help = {});
void printNote(std::string_view message, std::string_view help = {});

}  // namespace stickler
