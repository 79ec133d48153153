#include "report/json_text.h"

#include <llvm/Support/JSON.h>

namespace stickler::report {

std::string validUtf8(std::string_view text) {
  return llvm::json::isUTF8(text) ? std::string(text) : llvm::json::fixUTF8(text);
}

std::string quoteJson(std::string_view text) {
  std::string quoted;
  llvm::raw_string_ostream(quoted) << llvm::json::Value(validUtf8(text));
  return quoted;
}

bool nestsTooDeeply(std::string_view json) {
  constexpr size_t kDeepest = 64;
  size_t depth = 0;
  bool inString = false;
  for (size_t at = 0; at < json.size() && depth <= kDeepest; ++at) {
    const char byte = json[at];
    if (inString && byte == '\\') ++at;
    if (byte == '"') inString = !inString;
    if (!inString && (byte == '[' || byte == '{')) ++depth;
    if (!inString && (byte == ']' || byte == '}') && depth != 0) --depth;
  }
  return depth > kDeepest;
}

}  // namespace stickler::report
