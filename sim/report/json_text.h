#pragma once

#include <string>
#include <string_view>

namespace stickler::report {

/// A JSON string, with its quotes, for the formats that are streamed. Bytes that are not UTF-8 become U+FFFD.
std::string quoteJson(std::string_view text);

}  // namespace stickler::report
