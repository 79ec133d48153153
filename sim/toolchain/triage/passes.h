#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/types.h"

/// Reading the compilers' lists of optional passes.
namespace stickler::toolchain {

struct CompilerPass {
  /// "InstCombinePass", "machine-sink" or "tree-fre1".
  std::string name;
  /// As in the symbol table; empty if the pass runs on more than one.
  std::string function;
  /// What `opt -passes=` calls it; empty for a pass of the back end.
  std::string pipelineName;
};

/// From what `-mllvm -opt-bisect-limit=-1 -Xclang -fdebug-pass-manager` prints, in order.
std::vector<CompilerPass> parseLlvmPasses(std::string_view printed);

struct IrChange {
  std::string before;
  std::string after;
};

/// From what -print-before-all and -print-after-all print around the pass with this number.
IrChange parseIrChange(std::string_view printed, size_t number);
IrChange withoutDebugInformation(const IrChange& change);

/// From two outputs of -fdump-passes: the passes that only the optimised build runs and that GCC can do without.
std::vector<CompilerPass> parseGccPasses(std::string_view optimised, std::string_view unoptimised);

}  // namespace stickler::toolchain
