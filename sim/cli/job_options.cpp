#include "cli/job_options.h"

#include "cli/build_options.h"
#include "cli/comparison.h"
#include "toolchain/targets.h"

namespace stickler::cli {

void JobOptions::declare(CommandLine& line) {
  declareCandidateOptions(line, build);
  declareReferenceOptions(line, build);
  machine.declare(line);
}

toolchain::Job JobOptions::parse(CommandLine& line) {
  parseBuildLine(line, build);
  toolchain::Job job{build, comparisonOptions(machine, toolchain::findTarget(build.target).architecture)};
  for (const model::CustomInstruction& instruction : job.compare.run.model.instructions) {
    if (!instruction.intrinsic.empty()) job.build.heldIntrinsics.push_back(instruction.intrinsic);
  }
  return job;
}

}  // namespace stickler::cli
