#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "toolchain/syntax_tree.h"

/// A reducer left to itself deletes the `volatile` that made the source right, and the finding stays: but now it is
/// the source's fault. These tell what a variant has lost against the original, if anything.
namespace stickler::toolchain {

/// What a source tells the compiler. Each is keyed by a name or a text, since lines change during reduction.
struct Promises {
  using Texts = std::set<std::string>;

  Texts names;
  /// Pairs of a name and what it is: "volatile", "noinline" or "a handler".
  std::set<std::pair<std::string, std::string>> properties;
  /// Assembly statements and casts to plain pointers, of which a variant may gain none.
  Texts hazards;
  Texts pragmas;
};

/// The file is preprocessed C or C++, and the tree is its own.
Promises findPromises(const SyntaxTree& tree, std::string_view text);
std::optional<std::string> findLostPromise(const Promises& original, const Promises& variant);

std::optional<std::string> findLostPromiseInIr(std::string original, std::string variant);

}  // namespace stickler::toolchain
