#pragma once

#include <optional>
#include <string>
#include <string_view>

/// A reducer left to itself deletes the `volatile` that made the source right, and the finding stays: but now it is
/// the source's fault. These tell what a variant has lost against the original, if anything.
namespace stickler::toolchain {

/// Both are preprocessed C or C++.
std::optional<std::string> findLostPromise(std::string_view original, std::string_view variant);

std::optional<std::string> findLostPromiseInIr(std::string_view original, std::string_view variant);

}  // namespace stickler::toolchain
