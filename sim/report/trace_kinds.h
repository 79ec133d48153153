#pragma once

#include <memory>

#include "report/trace.h"

namespace stickler::report {

// What startTrace chooses among. One file each.

std::unique_ptr<Trace> startInstructionTrace(run::Simulator& simulator, const TraceOptions& options, OutputFile& file);
std::unique_ptr<Trace> startEffectTrace(run::Simulator& simulator, const TraceOptions& options, OutputFile& file);
std::unique_ptr<Trace> startPerfettoTrace(run::Simulator& simulator, const TraceOptions& options, OutputFile& file);

}  // namespace stickler::report
