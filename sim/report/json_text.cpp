#include "report/json_text.h"

#include <llvm/Support/JSON.h>

namespace stickler::report {

std::string quoteJson(std::string_view text) {
  std::string quoted;
  llvm::raw_string_ostream(quoted) << llvm::json::Value(llvm::json::isUTF8(text) ? std::string(text)
                                                                                 : llvm::json::fixUTF8(text));
  return quoted;
}

}  // namespace stickler::report
