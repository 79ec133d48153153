// Whole programs: against the cycle counts of the cores' RTL, and against themselves when run in another way.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <map>
#include <sstream>

#include "cores.h"
#include "harness/guest.h"
#include "model/event_name.h"
#include "report/trace.h"

namespace stickler::test {
namespace {

std::shared_ptr<const image::Program> kernel(const std::string& name) {
  static Workspace workspace;
  static std::map<std::string, std::shared_ptr<const image::Program>> programs;
  std::shared_ptr<const image::Program>& program = programs[name];
  if (!program) {
    program = load(workspace.build({"riscv64-unknown-elf-gcc", "-march=rv32im", "-mabi=ilp32", "-O2", "-ffreestanding",
                                    "-nostdlib", "-T", "tests/kernels/link.ld", "tests/kernels/start.S"},
                                   name + ".c", readFile("tests/kernels/" + name + ".c")));
  }
  return program;
}

struct Measurement {
  std::string kernel;
  uint64_t cycles = 0;
  uint64_t instructions = 0;
};

std::map<std::string, std::vector<Measurement>> measurementsByCore() {
  std::string text = readFile("tests/kernels/cycles.csv");
  std::ranges::replace(text, ',', ' ');
  std::istringstream rows(text.substr(text.find('\n')));
  std::map<std::string, std::vector<Measurement>> cores;
  std::string core;
  for (Measurement row; rows >> row.kernel >> core >> row.cycles >> row.instructions;) cores[core].push_back(row);
  return cores;
}

TEST_CASE("cycle counts are near those of the RTL, and instruction counts equal them") {
  const std::map<std::string, double> meanErrorLimits = {{"ibex-small", 0.01}, {"ibex-maxperf", 0.01},
                                                         {"picorv32", 0.02},   {"vexriscv", 0.03},
                                                         {"veer-eh1", 0.10},   {"vexriscv-slowmem", 0.03}};
  const auto cores = measurementsByCore();
  CHECK(cores.size() == meanErrorLimits.size());
  for (const auto& [core, measurements] : cores) {
    double sum = 0;
    double worst = 0;
    for (const Measurement& rtl : measurements) {
      INFO(fmt::format("{} on {}", rtl.kernel, core));
      run::Simulator simulator(kernel(rtl.kernel), optionsFor(core));
      CHECK(simulator.run().status == 0);
      CHECK(simulator.machine().state.retired == rtl.instructions);
      const double ratio = static_cast<double>(raw(simulator.machine().state.cycles)) / static_cast<double>(rtl.cycles);
      sum += std::abs(ratio - 1);
      worst = std::max(worst, std::abs(ratio - 1));
    }
    const double mean = sum / static_cast<double>(measurements.size());
    MESSAGE(fmt::format("{}: {} kernels, mean error {:.3f}%, worst {:.3f}%", core, measurements.size(), 100 * mean,
                        100 * worst));
    CHECK(mean <= meanErrorLimits.at(core));
  }
}

enum class Way : uint8_t { Interpreted, Compiled, CompiledAtOnce, WithoutEvents, Traced, PartlyTraced };

struct Counters {
  uint64_t cycles = 0;
  std::array<uint64_t, model::kEvents> events{};
};

Counters count(const std::string& name, const std::string& core, Way way) {
  constexpr uint64_t kInstructions = 60'000;
  run::Options options = optionsFor(core);
  if (way == Way::Interpreted) options.engine.kind = engine::Kind::Interpreter;
  if (way == Way::CompiledAtOnce) options.engine.compileAfter = 0;
  run::Simulator simulator(kernel(name), options);
  const machine::CpuState& state = simulator.machine().state;
  simulator.machine().state.countsEvents = way != Way::WithoutEvents;

  OutputFile nowhere("/dev/null");
  report::TraceOptions tracing{.format = report::TraceFormat::Spike};
  if (way == Way::PartlyTraced) tracing = {.functions = {"main"}, .from = 10'001, .to = 20'003};
  std::unique_ptr<report::Trace> trace;
  if (way == Way::Traced || way == Way::PartlyTraced) {
    trace = report::startTrace(simulator, tracing, nowhere);
    simulator.run(tracing.from);
    trace->begin();
  }
  simulator.run(kInstructions);
  REQUIRE(state.retired == kInstructions);
  return {raw(state.cycles), state.events};
}

TEST_CASE("no counter depends on the engine or on tracing") {
  for (const model::ModelSource& stock : model::stockModels()) {
    const model::CoreModel core = model::loadModel(stock.name).core;
    if (core.name.empty() || core.grouping == model::Grouping::Packets) continue;
    for (const char* name : {"bytecode", "digits", "handlers", "recurse", "tree"}) {
      INFO(fmt::format("{} on {}", name, stock.name));
      const Counters expected = count(name, stock.name, Way::Interpreted);
      CHECK(count(name, stock.name, Way::WithoutEvents).cycles == expected.cycles);
      for (const Way way : {Way::Compiled, Way::CompiledAtOnce, Way::Traced, Way::PartlyTraced}) {
        CAPTURE(way);
        const Counters actual = count(name, stock.name, way);
        CHECK(actual.cycles == expected.cycles);
        CHECK(actual.events == expected.events);
      }
    }
  }
}

TEST_CASE("on a single-issue core, every cycle is an instruction or a stall with a cause") {
  for (const char* core : {"rocket", "ibex-small", "picorv32", "vexriscv"}) {
    for (const char* name : {"digits", "handlers", "matmul"}) {
      INFO(fmt::format("{} on {}", name, core));
      const Counters counters = count(name, core, Way::Compiled);
      uint64_t explained = counters.events[raw(model::Event::Instructions)];
      for (size_t index = 0; index < model::kEvents; ++index) {
        if (model::isStall(static_cast<model::Event>(index))) explained += counters.events[index];
      }
      CHECK(explained == counters.cycles);
    }
  }
}

TEST_CASE("the default core needs no call from generated code") {
  run::Simulator simulator(kernel("crc"), optionsFor(run::defaultCore(image::Architecture::Riscv64)));
  const timing::InlineTerms& terms = simulator.core().inlineTerms();
  CHECK((terms.accesses && terms.transfers));
}

}  // namespace
}  // namespace stickler::test
