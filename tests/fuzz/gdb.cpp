#include <fmt/core.h>

#include <numeric>

#include "fuzzing.h"
#include "gdb/stub.h"

namespace stickler {
namespace {

/// A line is a packet's payload, so that the fuzzer need not find checksums. One that starts with `$` goes as it is.
class Script : public gdb::Connection {
 public:
  explicit Script(std::string_view lines) : rest_(lines) {}

  std::string read() override {
    if (rest_.empty()) return {};
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    if (line.starts_with('$')) return std::string(line);
    return fmt::format("${}#{:02x}+", line, std::accumulate(line.begin(), line.end(), 0U) & 0xff);
  }

  bool isReadable() override { return true; }
  void write(std::string_view /*bytes*/) override {}

 private:
  std::string_view rest_;
};

}  // namespace

void fuzzing::tryInput(std::string_view bytes) {
  run::Simulator simulator(programOf(kCountingLoop), quietOptions());
  Script script(bytes);
  gdb::serve(
      simulator,
      [&](uint64_t pauseAt) {
        constexpr uint64_t kLimit = 500;
        const run::Outcome outcome = simulator.run(std::min(pauseAt, kLimit));
        return outcome.kind == run::Outcome::Kind::LimitReached && pauseAt < kLimit
                   ? run::Outcome{run::Outcome::Kind::Paused}
                   : outcome;
      },
      script);
}

}  // namespace stickler
