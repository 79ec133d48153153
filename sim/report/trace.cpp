#include "report/trace.h"

#include "report/trace_kinds.h"
#include "support/error.h"

namespace stickler::report {

std::unique_ptr<Trace> startTrace(run::Simulator& simulator, const TraceOptions& options, OutputFile& file) {
  if (options.format == TraceFormat::Spike) {
    if (options.effectsOnly)
      throw UserError("Spike's commit log has no form for effects", "use --format text or jsonl");
    if (simulator.program().architecture == image::Architecture::Hexagon) {
      throw UserError("Spike's commit log is only for RISC-V programs", "use --format text or jsonl");
    }
  }
  if (options.format == TraceFormat::Perfetto) return startPerfettoTrace(simulator, options, file);
  return (options.effectsOnly ? startEffectTrace : startInstructionTrace)(simulator, options, file);
}

}  // namespace stickler::report
