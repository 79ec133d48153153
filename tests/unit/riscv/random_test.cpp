// Generated programs must leave the same registers, flags and memory under QEMU and on both engines, and the same
// counters on both engines. RANDOM_SEED and RANDOM_BATCHES in the environment choose other or more programs.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "harness/guest.h"
#include "random_program.h"
#include "run/simulator.h"

namespace stickler::test {
namespace {

constexpr size_t kCasesInBatch = 100;
constexpr uint64_t kInstructionLimit = 200'000'000;

uint64_t setting(const char* name, uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtoull(value, nullptr, 0) : otherwise;
}

struct Setup {
  std::string name;
  engine::Options engine;
  /// The run is stopped and resumed after this many instructions.
  uint64_t slice = kInstructionLimit;
};

const Setup kInterpreter{"the interpreter", {.kind = engine::Kind::Interpreter}};
const Setup kJitSetups[] = {
    {"the JIT at once", {.compileAfter = 0}},
    {"the JIT", {}},
    {"the JIT, stopped and flushed often", {.compileAfter = 3, .cacheBytes = 600'000}, 1009},
};

struct Observed {
  std::string records;
  uint64_t cycles = 0;
  uint64_t retired = 0;
  std::vector<uint64_t> events;
};

class Subject {
 public:
  Subject(ProgramShape shape, GeneratedProgram generated) : xlen_(shape.xlen), generated_(std::move(generated)) {
    std::vector<std::string> compiler{"clang-22", "-nostdlib", "-static", "-fuse-ld=lld",
                                      fmt::format("-march=rv{}gc_zba_zbb_zbs_zicond", xlen_)};
    compiler.push_back(fmt::format("--target=riscv{}-{}", xlen_, shape.machineMode ? "unknown-elf" : "linux-gnu"));
    if (shape.machineMode) compiler.emplace_back("-Wl,--image-base=0x80000000");
    path_ = workspace_.build(compiler, "random.S", ".globl _start; _start:" + generated_.source);
    program_ = std::make_shared<image::Program>(image::loadProgram(path_));
  }

  std::string recordsUnderQemu() const {
    const Result result = runProgram({fmt::format("qemu-riscv{}", xlen_), path_});
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return result.out;
  }

  Observed observe(const Setup& setup, run::Options options, bool countsEvents) const {
    options.engine = setup.engine;
    options.captureOutput = true;
    run::Simulator simulator(program_, std::move(options));
    machine::CpuState& state = simulator.machine().state;
    state.countsEvents = countsEvents;
    run::Outcome outcome;
    do {
      outcome = simulator.run(state.retired + setup.slice);
    } while (outcome.kind == run::Outcome::Kind::LimitReached && state.retired < kInstructionLimit);
    REQUIRE_MESSAGE(outcome.kind == run::Outcome::Kind::Exited, outcome.message);

    std::vector<uint8_t> records(generated_.cases.size() * GeneratedProgram::kRecordBytes);
    REQUIRE(simulator.machine().memory.peek(program_->findSymbol("results")->range.base, records));
    return {{records.begin(), records.end()},
            raw(state.cycles),
            state.retired,
            {state.events.begin(), countsEvents ? state.events.end() : state.events.begin()}};
  }

  bool expectRecords(const std::string& actual, const std::string& expected) const {
    REQUIRE(actual.size() == expected.size());
    const size_t offset = std::ranges::mismatch(actual, expected).in1 - actual.begin();
    if (offset == actual.size()) return true;
    const size_t word = offset % GeneratedProgram::kRecordBytes / 8;
    const std::string what = word < 64    ? fmt::format("{}{}", word < 32 ? 'x' : 'f', word % 32)
                             : word == 64 ? "fcsr"
                             : word == 65 ? "the traps taken"
                                          : fmt::format("memory at {}(gp)", 8 * (word - GeneratedProgram::kDigests));
    FAIL_CHECK(what, " differs after\n", generated_.cases[offset / GeneratedProgram::kRecordBytes]);
    return false;
  }

  /// Gives the interpreter's records.
  std::string compareEngines(const run::Options& options, bool countsEvents, std::span<const Setup> setups) const {
    INFO("rv", xlen_, " on ", options.model.core.name, ", timing ", options.timing, ", events ", countsEvents);
    const Observed expected = observe(kInterpreter, options, countsEvents);
    for (const Setup& setup : setups) {
      INFO(setup.name);
      const Observed actual = observe(setup, options, countsEvents);
      if (!expectRecords(actual.records, expected.records)) continue;
      CHECK(actual.retired == expected.retired);
      CHECK(actual.cycles == expected.cycles);
      for (size_t event = 0; event < expected.events.size(); ++event) {
        CHECK_MESSAGE(actual.events[event] == expected.events[event], "event ", event);
      }
    }
    return expected.records;
  }

 private:
  unsigned xlen_;
  GeneratedProgram generated_;
  Workspace workspace_;
  std::string path_;
  std::shared_ptr<const image::Program> program_;
};

/// Batches take turns with the register width, the core and what is counted.
void runBatches(bool machineMode) {
  constexpr std::array kCores{"rocket", "rocket",     "sifive-u74", "vexriscv", "rocket", "veer-eh1",
                              "rocket", "ibex-small", "vliw4",      "picorv32", "rocket"};
  const uint64_t first = setting("RANDOM_SEED", 0) / kCasesInBatch;
  for (uint64_t batch = first; batch < first + setting("RANDOM_BATCHES", 6); ++batch) {
    INFO("RANDOM_SEED=", batch * kCasesInBatch);
    const ProgramShape shape{batch % 3 == 1 ? 32U : 64U, machineMode};
    const Subject subject(shape, randomSequences(shape, batch * kCasesInBatch, kCasesInBatch));
    run::Options options{.model = model::loadModel(kCores[batch % kCores.size()]), .timing = batch % 7 != 4};
    const bool traps = machineMode && batch % 4 == 3;
    options.model.core.traps = {traps, traps, static_cast<uint8_t>(traps ? ir::kInvalid | ir::kOverflow : 0)};
    const std::string records = subject.compareEngines(options, batch % 5 == 2, kJitSetups);
    if (!machineMode) subject.expectRecords(records, subject.recordsUnderQemu());
  }
}

TEST_CASE("random sequences agree on both engines and under QEMU") { runBatches(false); }

TEST_CASE("random sequences with traps, interrupts and counter reads agree on both engines") { runBatches(true); }

TEST_CASE("every instruction agrees with QEMU on edge values in every rounding mode") {
  for (const unsigned xlen : {64, 32}) {
    const Subject subject({xlen}, edgeSweeps(xlen));
    const run::Options options{.model = model::loadModel("rocket")};
    subject.expectRecords(subject.compareEngines(options, false, std::span(kJitSetups).first(1)),
                          subject.recordsUnderQemu());
  }
}

}  // namespace
}  // namespace stickler::test
