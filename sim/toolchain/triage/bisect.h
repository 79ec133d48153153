#pragma once

#include <map>

#include "support/files.h"
#include "toolchain/triage/lead.h"
#include "toolchain/triage/passes.h"

namespace stickler::toolchain {

struct Bisection {
  /// None if the finding is there with every optional pass off.
  std::optional<CompilerPass> pass;
  /// Demangled; empty if it is not known.
  std::string function;
  /// The pass is number `number` of `count` optional ones.
  size_t number = 0, count = 0;
  /// With these flags the compiler stops just short of the pass.
  Flags stopFlags;
  /// For LLVM only.
  IrChange ir;
};

/// Finds the optional pass that brings a finding in, by running ever shorter prefixes of the pipeline. The findings of
/// one program share its builds.
class Bisector {
 public:
  /// `pair` is the job's, and must outlive this.
  Bisector(Job job, const BuildPair& pair);

  /// Only the pass and its number.
  Bisection locate(const check::Finding& finding);
  Bisection bisect(const check::Finding& finding);

  /// The whole module just before an LLVM pass, with its debug information.
  std::string moduleBefore(const Bisection& bisection);

 private:
  /// A run of a compiler or linker. A step of the user's build command ends at the word `end`.
  struct Step {
    enum class Tool : uint8_t { Clang, ClangLink, Gcc, Opt, Llc };

    Tool tool;
    size_t end = 0;
  };
  struct StepPass {
    CompilerPass pass;
    size_t step = 0;
  };

  void findSteps();
  void listPasses();
  Flags llvmOptions(size_t step, const Flags& options) const;
  std::vector<Flags> prefixFlags(size_t count) const;
  std::vector<Flags> withoutBacktraces(std::vector<Flags> stepFlags) const;
  size_t countInStep(size_t step, size_t count) const;
  /// Gives what each step printed.
  std::vector<std::string> build(const std::vector<Flags>& stepFlags);
  std::optional<bool> shows(const std::vector<Flags>& stepFlags, const check::Finding& finding);
  std::pair<size_t, bool> probeBetween(size_t low, size_t high, const check::Finding& finding);
  std::string guessFunction(size_t count, const check::Finding& finding);
  std::string printAround(size_t count, const Flags& options);

  Job job_;
  const BuildPair& pair_;
  TemporaryFolder folder_;
  Command command_;
  std::vector<Step> steps_;
  std::vector<StepPass> passes_;
  BuildResult candidate_;
  /// By the steps' flags; none for a build that failed.
  std::map<std::vector<Flags>, std::optional<check::Report>> reports_;
};

/// One sentence that names the pass, or says that none is to blame.
std::string describe(const Bisection& bisection);

}  // namespace stickler::toolchain
