#pragma once

#include <memory>
#include <string>
#include <vector>

#include "run/simulator.h"
#include "support/files.h"

namespace stickler::report {

enum class TraceFormat : uint8_t { Text, Spike, JsonLines, Perfetto };

struct TraceOptions {
  TraceFormat format = TraceFormat::Text;
  bool effectsOnly = false;
  /// Objects whose every access is an effect.
  std::vector<std::string> watchedSymbols;

  /// If there are any: only the code of these functions, also where it is inlined.
  std::vector<std::string> functions;
  /// If there are any: only the code in these ranges.
  std::vector<AddressRange> addresses;
  /// Only the packets that are numbered, from 0, at least `from` and less than `to`.
  uint64_t from = 0;
  uint64_t to = UINT64_MAX;

  bool filters() const { return !functions.empty() || !addresses.empty() || from != 0 || to != UINT64_MAX; }
};

/// Streams a trace while someone else runs the program. It is the machine's observer while it lives.
class Trace {
 public:
  virtual ~Trace() = default;

  /// Call it when `from` packets have retired. Until then the program may run at full speed.
  virtual void begin() {}
  /// Writes the rest. The caller commits the file.
  virtual void finish(const run::Outcome& outcome) = 0;
};

/// Throws a UserError if the options do not suit each other or the program.
std::unique_ptr<Trace> startTrace(run::Simulator& simulator, const TraceOptions& options, OutputFile& file);

}  // namespace stickler::report
