// Every vector instruction, on random registers, types, lengths and masks, with `vstart` and with faults part of the
// way through. RANDOM_SEED and RANDOM_BATCHES in the environment choose other or more programs.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "harness/digest.h"
#include "harness/guest.h"
#include "run/simulator.h"
#include "vector_program.h"

namespace stickler::test {
namespace {

uint64_t setting(const char* name, uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtoull(value, nullptr, 0) : otherwise;
}

struct Observed : machine::Observer {
  void onHostTransfer(machine::HostTransfer& transfer) override {
    records.append(transfer.bytes.begin(), transfer.bytes.end());
  }

  std::string records;
  uint64_t cycles = 0;
};

class Subject {
 public:
  Subject(const VectorShape& shape, uint64_t seed) : shape_(shape), generated_(randomVectorProgram(shape, seed)) {
    const bool hasV = shape.vlen >= 128;
    path_ = workspace_.build({"clang-22", "-nostdlib", "-static", "-fuse-ld=lld", "-mno-relax", "-fno-pic",
                              fmt::format("-march=rv{}gc_{}", shape.xlen, hasV ? "v" : "zve32x"),
                              fmt::format("--target=riscv{}-linux-gnu", shape.xlen)},
                             "vectors.S", generated_.source);
  }

  std::string underQemu() const {
    const std::string cpu = fmt::format(
        "rv{},v=true,vext_spec=v1.0,Zfh=true,vlen={},rvv_ta_all_1s=true,rvv_ma_all_1s=true", shape_.xlen, shape_.vlen);
    const Result result = runProgram({fmt::format("qemu-riscv{}", shape_.xlen), "-cpu", cpu, path_});
    REQUIRE_MESSAGE(result.status == 0, result.err, generated_.cases.at(result.out.size() / generated_.recordBytes));
    return result.out;
  }

  Observed observe(const engine::Options& engine, const char* core) const {
    run::Options options{.model = model::loadModel(core), .engine = engine};
    options.model.vlen = shape_.vlen;
    options.captureOutput = true;
    Observed observed;
    run::Simulator simulator(std::make_shared<image::Program>(image::loadProgram(path_)), std::move(options));
    simulator.machine().setObserver(&observed);
    const run::Outcome outcome = simulator.run(kInstructionLimit);
    REQUIRE_MESSAGE(outcome.kind == run::Outcome::Kind::Exited, outcome.message);
    observed.cycles = raw(simulator.machine().state.cycles);
    return observed;
  }

  void expectRecords(std::string_view actual, std::string_view expected) const {
    REQUIRE(actual.size() == generated_.cases.size() * generated_.recordBytes);
    REQUIRE(expected.size() == actual.size());
    for (size_t index = 0; index < generated_.cases.size(); ++index) {
      const std::string_view ours = actual.substr(index * generated_.recordBytes, generated_.recordBytes);
      const std::string_view theirs = expected.substr(index * generated_.recordBytes, generated_.recordBytes);
      if (ours != theirs) FAIL_CHECK(firstDifference(ours, theirs), " after\n", generated_.cases[index]);
    }
  }

 private:
  static constexpr uint64_t kInstructionLimit = 100'000'000;

  size_t vectorBytes() const { return size_t{4} * shape_.vlen; }

  std::string firstDifference(std::string_view ours, std::string_view theirs) const {
    const size_t vectors = vectorBytes();
    // A signal explains any other difference.
    const size_t offset =
        ours[vectors] != theirs[vectors] ? vectors : std::ranges::mismatch(ours, theirs).in1 - ours.begin();
    const size_t size = offset < vectors ? shape_.vlen / 8 : 8;
    const auto hex = [&](std::string_view record) {
      std::string text;
      for (const char byte : record.substr(offset - offset % size, size))
        text.insert(0, fmt::format("{:02x}", uint8_t(byte)));
      return text;
    };
    return fmt::format(
        "{} is {} and not {}",
        offset < vectors ? fmt::format("v{}", offset / size) : VectorProgram::kWords[(offset - vectors) / 8], hex(ours),
        hex(theirs));
  }

  VectorShape shape_;
  VectorProgram generated_;
  Workspace workspace_;
  std::string path_;
};

template <typename Test>
void forEachBatch(uint64_t batches, const Test& test) {
  const uint64_t first = setting("RANDOM_SEED", 0);
  for (uint64_t seed = first; seed < first + setting("RANDOM_BATCHES", batches); ++seed) {
    INFO("RANDOM_SEED=", seed);
    test(seed);
  }
}

TEST_CASE("vector instructions agree with QEMU on both engines") {
  forEachBatch(6, [&](uint64_t seed) {
    const Subject subject({seed % 4 == 1 ? 32U : 64U, 128U << seed % 3, Judge::Qemu7}, seed);
    const std::string expected = subject.underQemu();
    for (const engine::Kind kind : {engine::Kind::Interpreter, engine::Kind::Jit}) {
      INFO(std::string(kind == engine::Kind::Jit ? "the JIT" : "the interpreter"));
      subject.expectRecords(subject.observe({.kind = kind, .compileAfter = 0}, "rocket").records, expected);
    }
  });
}

// These programs also have what QEMU 7.2 cannot run. Spike is not packaged, so the digests stand for its verdict: they
// are of records that matched Spike's wherever the specification leaves no choice.
TEST_CASE("vector instructions keep the results that Spike confirmed") {
  constexpr std::array<uint64_t, 3> kDigests{13502256950606641513U, 6370730892057483914U, 3457247466694995198U};
  for (unsigned seed = 0; seed < kDigests.size(); ++seed) {
    const Subject subject({seed == 1 ? 32U : 64U, 128U << seed}, seed);
    const Observed observed = subject.observe({.kind = engine::Kind::Interpreter}, "rocket");
    CHECK(digestOf(observed.records) == kDigests[seed]);
  }
}

TEST_CASE("the engines agree on vectors of any length, in results and in cycles") {
  constexpr std::array kLengths{128U, 64U, 1024U, 128U, 32U, 256U, 4096U};
  constexpr std::array kCores{"rocket", "rocket", "vexriscv", "rocket", "sifive-u74"};
  forEachBatch(2 * kLengths.size(), [&](uint64_t seed) {
    const Subject subject({.xlen = seed % 8 == 1 || seed % 8 == 4 ? 32U : 64U,
                           .vlen = kLengths[seed % kLengths.size()],
                           .isChained = seed % 2 == 1},
                          ~seed);
    const char* core = kCores[seed % kCores.size()];
    const Observed expected = subject.observe({.kind = engine::Kind::Interpreter}, core);
    for (const engine::Simd simd : {engine::Simd::Avx2, engine::Simd::Avx512}) {
      INFO("SIMD level ", int{raw(simd)});
      const Observed actual = subject.observe({.compileAfter = 0, .simd = simd}, core);
      subject.expectRecords(actual.records, expected.records);
      CHECK(actual.cycles == expected.cycles);
    }
  });
}

}  // namespace
}  // namespace stickler::test
