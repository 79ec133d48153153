#include "support/version.h"

#include <llvm/Config/llvm-config.h>

namespace stickler {

std::string_view version() { return STICKLER_VERSION; }

std::string_view llvmVersion() { return LLVM_VERSION_STRING; }

}  // namespace stickler
