#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stickler {

/// Joins flags and commands. Argument-dependent lookup would search only `std`, so it is declared in our outermost
/// namespace.
std::vector<std::string> operator+(std::vector<std::string> first, const std::vector<std::string>& second);

}  // namespace stickler

/// What we must know about the flags that GCC and clang share.
namespace stickler::toolchain {

using Flags = std::vector<std::string>;

/// Each option with its value, if that is a word of its own: {"-O2"}, {"-I", "include"}.
std::vector<Flags> groupOptions(const Flags& flags);

/// What follows the prefix in the last option that has it.
std::optional<std::string> lastValue(const Flags& flags, std::string_view prefix);

/// Less the options that start with any of the prefixes.
Flags without(const Flags& flags, std::initializer_list<std::string_view> prefixes);

/// For our own command line: less these options and their values, spelt `--name value` or `--name=value`.
Flags withoutOptions(const Flags& words, std::initializer_list<std::string_view> names);

/// Without those that choose the output, write other files, or strip the debug info or change its paths.
Flags withoutOutputFlags(const Flags& flags);

/// Those that choose the instruction set and the ABI, and so the runtime and the libraries.
Flags machineFlags(const Flags& flags);

bool usesLto(const Flags& flags);

/// What clang's driver would pass on to lld.
Flags lldFlags(const Flags& flags);

}  // namespace stickler::toolchain
