#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "toolchain/build.h"
#include "toolchain/driver.h"
#include "toolchain/labels/dump.h"

namespace stickler::toolchain {

enum class Role : uint8_t { Reference, Candidate };

/// One of the two builds of a program, in a folder of its own.
class Side {
 public:
  Side(const BuildOptions& options, Role role, const std::filesystem::path& folder);

  BuildResult build();
  /// Of a reference that has been built.
  check::SourceFacts takeFacts() { return std::move(facts_); }

  /// What each step printed: one for each unit, and then the link.
  const std::vector<std::string>& printed() const { return printed_; }
  const Project& project() const { return project_; }
  /// The project's, which links; and the one that compiles this unit.
  const Driver& driver() { return driver({}); }
  const Driver& driver(const TranslationUnit& unit);

  /// Compiles a unit as the candidate does, with further flags, and gives what the compiler printed.
  std::string compile(const TranslationUnit& unit, const Flags& action, const std::filesystem::path& output);

 private:
  std::filesystem::path fileFor(const TranslationUnit& unit, std::string_view extension) const;
  std::filesystem::path buildUnit(const TranslationUnit& unit);
  std::string loadIr(const TranslationUnit& unit);
  TranslationUnit saveIr(const TranslationUnit& unit, std::string text);
  Flags dependencyFlags(const TranslationUnit& unit) const;
  void readDependencies(const TranslationUnit& unit);
  /// Runs a step with the flags that make the compiler dump its code, keeps the dump, and gives what else it printed.
  std::string dumping(const Driver& compiler, const std::filesystem::path& file,
                      const std::function<std::string(const Flags&)>& step);
  void buildWithCommand();
  void link(const Flags& objects);

  const BuildOptions& options_;
  Role role_;
  std::filesystem::path folder_;
  const std::string& command_;
  Project project_;
  /// Before a reference adds to them.
  Flags candidateFlags_;
  /// Made on demand, because a user's own command may need no compiler of ours.
  std::map<std::string, Driver> drivers_;
  BuildResult build_;
  std::vector<std::string> printed_;
  check::SourceFacts facts_;
  Dump dump_;
  /// The C and C++ files that the reference is made of.
  std::vector<std::filesystem::path> texts_;
};

}  // namespace stickler::toolchain
