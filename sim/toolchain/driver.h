#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "toolchain/project.h"
#include "toolchain/runtime.h"

namespace stickler::toolchain {

/// One compiler and its linker, set up for a target. It knows the command lines, and nothing of what they are for.
class Driver {
 public:
  /// `flags` are those of the whole program.
  Driver(const std::string& compiler, const Target& target, const Flags& flags, const FolderCache& cache,
         TimeLimit limit);

  const Compiler& compiler() const { return compiler_; }
  bool isClang() const { return compiler_.family == Family::Clang; }
  bool isBareMetal() const { return runtime_.has_value(); }
  const Macros& macros() const { return *macros_; }
  /// Whether the linker is of the same release as this clang.
  bool hasOwnLld() const;

  /// The compiler and its flags for a unit, without the input, the output and -c.
  Command command(const TranslationUnit& unit) const;

  /// `action` is -c, -S or the like. These two give what the tool printed, and throw a BuildError.
  std::string compile(const TranslationUnit& unit, const Flags& action, const std::filesystem::path& output) const;
  std::string link(const Flags& objects, bool hasCxx, const std::filesystem::path& output) const;

 private:
  Flags accepted(const Flags& flags) const;
  Flags bareMetalFlags(Language language) const;
  Command bareMetalLink(const Flags& objects) const;
  std::filesystem::path findLld() const;

  const Target& target_;
  Compiler compiler_;
  Flags flags_;
  TimeLimit limit_;
  /// None if the compiler brings its own: it is for Linux, or the user gave it a specs file.
  std::optional<GuestRuntime> runtime_;
  std::optional<Macros> macros_;
  TargetLibraries libraries_;
  Flags ltoFlags_;
};

}  // namespace stickler::toolchain
