#pragma once

#include <filesystem>

#include "toolchain/ir_text.h"

namespace stickler::toolchain {

/// Gives a module without debug information the lines of its own file.
void addLines(IrModule& module, const std::filesystem::path& file);

/// Makes every call to these intrinsics, and to the cycle counters, survive instruction selection, which merges and
/// drops calls that claim to be pure even at -O0. A name also stands for its overloads.
void holdIntrinsics(IrModule& module, std::vector<std::string> names);

}  // namespace stickler::toolchain
