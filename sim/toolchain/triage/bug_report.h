#pragma once

#include "toolchain/job.h"

namespace stickler::toolchain {

/// Markdown for a compiler's bug tracker: the sources, versions, commands, guilty pass, both assemblies and both lists
/// of effects. The job must show a finding like this one.
std::string writeBugReport(Job job, const check::Finding& finding);

}  // namespace stickler::toolchain
