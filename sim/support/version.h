#pragma once

#include <string_view>

namespace stickler {

std::string_view version();
/// Of the LLVM that decodes instructions and reads ELF and DWARF.
std::string_view llvmVersion();

}  // namespace stickler
