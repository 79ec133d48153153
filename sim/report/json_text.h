#pragma once

#include <string>
#include <string_view>

namespace stickler::report {

/// Bytes that are not UTF-8, which JSON cannot hold, become U+FFFD.
std::string validUtf8(std::string_view text);

/// A valid JSON string, with its quotes, for the formats that are streamed.
std::string quoteJson(std::string_view text);

/// LLVM's parser recurses, so it must not see a text that is nested far more deeply than anything that we write.
bool nestsTooDeeply(std::string_view json);

}  // namespace stickler::report
