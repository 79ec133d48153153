#include "toolchain/job.h"

namespace stickler::toolchain {

check::Report comparePair(const Job& job, const BuildPair& pair) {
  const auto load = [](const Build& build) {
    return std::make_shared<const image::Program>(image::loadProgram(build.elf));
  };
  check::Options options = job.compare;
  options.facts = pair.facts;
  options.referenceLabel = "-O" + lastValue(job.build.referenceFlags, "-O").value_or("0");
  options.candidateLabel = "-O" + lastValue(job.build.flags, "-O").value_or("2");
  check::Report report = check::compare(load(pair.reference), load(pair.candidate), options);
  report.unchecked = report.unchecked + pair.candidate.caveats;
  return report;
}

}  // namespace stickler::toolchain
