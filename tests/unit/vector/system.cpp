// What QEMU's user mode cannot show: the enable bit, traps, subsets, observers, timing and traces.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "harness/guest.h"
#include "run/simulator.h"

namespace stickler::test {
namespace {

constexpr std::string_view kEnable = "li t0, 0x2200; csrs mstatus, t0\n";
/// `expect REGISTER, VALUE` ends the run with its own ordinal if they differ.
constexpr std::string_view kPrologue = R"(
.set checks, 0
.macro expect register, value
  .set checks, checks + 1
  li t5, \value; li t6, checks << 16 | 0x3333; bne \register, t5, finish
.endm
.macro expect_csr name, value
  csrr t4, \name; expect t4, \value
.endm
.macro expect_lane register, lane, value
  vslidedown.vi v24, \register, \lane; vmv.x.s t4, v24; expect t4, \value
.endm
)";
constexpr std::string_view kEpilogue = R"(
  li t6, 0x5555
finish:
  li t5, 0x100000; sw t6, 0(t5)
.data
.balign 64
numbers: .word 1, 2, 3, 4, 5, 6, 7, 8
)";

std::string assemble(Workspace& workspace, std::string_view code, const std::string& isa = "rv64gcv_zvbb") {
  return workspace.assemble(fmt::format("{}{}{}", kPrologue, code, kEpilogue),
                            isa.starts_with("rv32") ? Target::Riscv32 : Target::Riscv64, {"-march=" + isa});
}

Result run(std::string_view code, std::vector<std::string> options = {}, const std::string& isa = "rv64gcv_zvbb") {
  Workspace workspace;
  options.insert(options.begin(), "run");
  options.push_back(assemble(workspace, code, isa));
  return stickler(options);
}

void expectPass(std::string_view code, std::vector<std::string> options = {}, const std::string& isa = "rv64gcv_zvbb") {
  const Result result = run(fmt::format("{}{}", kEnable, code), std::move(options), isa);
  CHECK_MESSAGE(result.status == 0, result.err);
}

TEST_CASE("the vector unit starts off, and using it makes it dirty") {
  CHECK(contains(run("vsetivli zero, 4, e32, m1, ta, ma").err, "the vector unit"));
  CHECK(contains(run("csrr a0, vlenb").err, "the vector unit"));
  CHECK(contains(run("li t0, 0x200; csrs mstatus, t0; vsetivli zero, 4, e32, m1, ta, ma; vfadd.vv v1, v2, v3").err,
                 "FPU"));
  expectPass(R"(
    expect_csr vtype, 1 << 63; expect_csr vl, 0; expect_csr vlenb, 16
    csrr a0, mstatus; andi a0, a0, 0x600; expect a0, 0x200
    vsetivli zero, 4, e32, m1, ta, ma
    csrr a0, mstatus; srli a1, a0, 63; andi a0, a0, 0x600; expect a0, 0x600; expect a1, 1)");
}

TEST_CASE("vsetvl takes its type from a register, and refuses what the hart lacks") {
  expectPass(R"(
    li a0, 1000; li a1, 0xca; vsetvl a2, a0, a1; expect a2, 64; expect_csr vtype, 0xca
    vid.v v8; expect_lane v8, 31, 31
    li a1, 0x1d; vsetvl a2, a0, a1; expect a2, 0; expect_csr vtype, 1 << 63
    li a1, 0x100; vsetvl a2, a0, a1; expect_csr vtype, 1 << 63)",
             {"--vlen", "256"});
  const std::string subset = "rv32imac_zicsr_zve32x";
  expectPass(
      "vsetvli a0, zero, e8, m8, ta, ma; expect a0, 32; vsetivli a0, 1, e64, m8, ta, ma; expect_csr vtype, 1 << 31",
      {"--vlen", "32"}, subset);
  const std::string wide = fmt::format("{}vsetivli a0, 1, e32, m1, ta, ma; vwadd.vv v8, v2, v3", kEnable);
  CHECK(contains(run(wide, {"--isa", subset}, subset).err, "no vector elements of that width"));
  CHECK(contains(run(fmt::format("{}vadd.vv v1, v2, v3", kEnable)).err, "no vsetvli has run"));
}

TEST_CASE("a fault leaves the earlier lanes done, and its own in vstart") {
  expectPass(R"(
    la t0, handler; csrw mtvec, t0
    vsetivli zero, 4, e64, m2, tu, mu
    vid.v v4; vsll.vi v4, v4, 2; vmv.v.i v8, -5
    li t0, 1 << 40; vmv.v.i v0, 4; vadd.vx v4, v4, t0, v0.t
    la a0, numbers
    vsetvli zero, zero, e32, m1, tu, mu
    vluxei64.v v8, (a0), v4
    li t6, 99 << 16 | 0x3333; j finish
  .balign 4
  handler:
    expect_csr mcause, 5; expect_csr vstart, 2
    csrr a1, mtval; sub a1, a1, a0; expect a1, (1 << 40) + 8
    csrwi vstart, 0
    expect_lane v8, 1, 2; expect_lane v8, 2, -5)");
}

TEST_CASE("Zvbb gives the specification's results") {
  expectPass(R"(
    vsetivli zero, 2, e16, m1, ta, ma; li a0, 0x0160; vmv.v.x v1, a0
    vbrev.v v2, v1; expect_lane v2, 1, 0x0680
    vbrev8.v v2, v1; expect_lane v2, 1, -0x7ffa
    vrev8.v v2, v1; expect_lane v2, 1, 0x6001
    vclz.v v2, v1; expect_lane v2, 1, 7
    vctz.v v2, v1; expect_lane v2, 1, 5
    vcpop.v v2, v1; expect_lane v2, 1, 3
    vror.vi v2, v1, 22; expect_lane v2, 1, -0x7ffb
    li a1, 0x128; vrol.vx v2, v1, a1; expect_lane v2, 1, 0x6001
    vandn.vx v2, v1, a1; expect_lane v2, 1, 0x40
    vwsll.vi v2, v1, 20; vsetivli zero, 2, e32, m2, ta, ma; expect_lane v2, 1, 0x16000000)");
}

TEST_CASE("mask logic keeps to its length when there are 4,096 lanes") {
  expectPass(R"(
    li s0, 4096
  1:vsetvli zero, s0, e8, m8, ta, ma; vmclr.m v1
    vsetvli t0, zero, e8, m8, ta, ma; vcpop.m a0, v1; add a0, a0, s0; expect a0, 4096
    addi s0, s0, -1; bnez s0, 1b)",
             {"--vlen", "4096"});
}

// The JIT estimates these quotients in floating point, so the hard dividends are those beside a multiple of the
// divisor.
TEST_CASE("division of doublewords is exact at every magnitude") {
  expectPass(R"(
    .macro random register
      mul s0, s0, s1; addi s0, s0, 1; srli t0, s0, 58; rori \register, s0, 27; sra \register, \register, t0
    .endm
    .macro compare operation
      v\operation\().vx v4, v2, a1; vmv.x.s t0, v4; \operation t1, a0, a1; sub t0, t0, t1; expect t0, 0
    .endm
    li s0, 1; li s1, 6364136223846793005; li s2, 1000000; vsetivli zero, 4, e64, m2, ta, ma
  1:random a0; random a1
    remu t0, a0, a1; sub a0, a0, t0; andi t0, s2, 3; add a0, a0, t0; addi a0, a0, -1; vmv.v.x v2, a0
    compare div; compare divu; compare rem; compare remu
    addi s2, s2, -1; bnez s2, 1b)",
             {}, "rv64gcv_zbb");
}

TEST_CASE("a loop that changes the rounding for one conversion keeps its results and its flags") {
  expectPass(R"(
    li a1, 20000; li a0, 0xc0200000; vsetivli zero, 4, e32, m1, ta, ma; vmv.v.x v1, a0; vmv.v.i v2, 0; fmv.w.x fa0, a0
  1:.irp mode, 3, 4, 2
      fsrmi a2, \mode; vfcvt.x.f.v v3, v1; fsrm a2; vsll.vi v3, v3, \mode; vadd.vv v2, v2, v3
    .endr
    fcvt.w.s a3, fa0; expect a3, -2
    addi a1, a1, -1; bnez a1, 1b
    expect_lane v2, 3, 20000 * (-2 * 8 - 3 * 16 - 3 * 4); expect_csr fcsr, 1
    li a1, 100
  2:fsrmi a2, 4; fcvt.w.s a3, fa0; fsrm a2; expect a3, -3
    addi a1, a1, -1; bnez a1, 2b)");
}

class Listener : public machine::Observer {
 public:
  uint8_t interestIn(const ir::Packet& /*packet*/) override { return interest; }
  void onVectorAccess(machine::VectorAccess& access) override {
    accesses.push_back(access.elements.size());
    access.elements.back().value = 40;
  }
  void onFloat(machine::FloatOperation& operation) override { floats.push_back(operation.rounding); }
  void onFixedPoint(machine::FixedPointOperation& operation) override { fixed.push_back(operation.rounding); }

  uint8_t interest = 0;
  std::vector<size_t> accesses;
  std::vector<ir::Rounding> floats;
  std::vector<ir::FixedRounding> fixed;
};

/// Gives the cycles. With a listener, the third of the numbers is watched.
uint64_t simulate(std::string_view code, run::Options options, Listener* listener = nullptr) {
  Workspace workspace;
  const auto program =
      std::make_shared<image::Program>(image::loadProgram(assemble(workspace, fmt::format("{}{}", kEnable, code))));
  run::Simulator simulator(program, std::move(options));
  simulator.machine().setObserver(listener);
  if (listener != nullptr) simulator.machine().watch({program->findSymbol("numbers")->range.base + 8, 4});
  const run::Outcome outcome = simulator.run(1'000'000);
  CHECK_MESSAGE(simulator.machine().exitStatus() == 0, outcome.message);
  return raw(simulator.machine().state.cycles);
}

run::Options onRocket(engine::Kind kind = engine::Kind::Jit) {
  return {.model = model::loadModel("rocket"), .engine = {.kind = kind, .compileAfter = 0}};
}

TEST_CASE("an observer hears of a vector access once, and of each lane's rounding") {
  constexpr std::string_view kLoop = R"(
    la a0, numbers; li a1, 20; li a2, 8; csrwi frm, 3; csrwi vxrm, 2
  1:vsetivli zero, 4, e32, m1, ta, ma
    vle32.v v1, (a0); vmv.v.i v0, 0b1011; vle32.v v2, (a0), v0.t; vlse32.v v3, (a0), a2
    vfadd.vv v4, v1, v1, v0.t; vaadd.vv v4, v1, v1
    addi a1, a1, -1; bnez a1, 1b
    expect_lane v1, 3, 40; expect_lane v2, 3, 4)";
  const uint64_t cycles = simulate(kLoop.substr(0, kLoop.rfind("expect_lane v1")), onRocket());
  Listener watching;
  simulate(kLoop, onRocket(), &watching);
  CHECK(watching.accesses == std::vector<size_t>(40, 4));
  CHECK(watching.floats.empty());
  Listener curious;
  curious.interest = machine::kFloats;
  CHECK(simulate(kLoop.substr(0, kLoop.rfind("expect_lane v1")), onRocket(), &curious) == cycles);
  CHECK(curious.floats == std::vector(60, ir::Rounding::Up));
  CHECK(curious.fixed == std::vector(80, ir::FixedRounding::Down));
}

TEST_CASE("code that runs under several types keeps its meaning and its cycles for each") {
  constexpr std::string_view kShared = R"(
    li a1, 300; vsetivli zero, 16, e8, m1, tu, mu; vmv.v.i v8, 0; j 2f
  add_one: beqz a1, finish; vadd.vi v8, v8, 1; ret
  2:vsetivli zero, 1, e8, m1, tu, mu; call add_one
    vsetivli zero, 2, e32, m2, tu, mu; call add_one
    addi a1, a1, -1; bnez a1, 2b
    expect_lane v8, 1, 300)";
  CHECK(simulate(kShared, onRocket()) == simulate(kShared, onRocket(engine::Kind::Interpreter)));
}

TEST_CASE("an operation takes a step for each datapath's width of its register group") {
  const auto perOperation = [](std::string_view type, std::string_view operation, uint32_t datapathBits) {
    run::Options options = onRocket();
    options.model.core.vectorBits = datapathBits;
    options.model.core.instructionCache.reset();
    const auto cyclesFor = [&](int count) {
      return simulate(
          fmt::format("la a0, numbers; vsetvli t0, zero, {}, ta, ma\n.rept {}\n{}\n.endr", type, count, operation),
          options);
    };
    return (cyclesFor(20) - cyclesFor(10)) / 10;
  };
  CHECK(perOperation("e32, m1", "vadd.vv v8, v16, v24", 128) == 1);
  CHECK(perOperation("e32, m8", "vadd.vv v8, v16, v24", 128) == 8);
  CHECK(perOperation("e32, m8", "vadd.vv v8, v16, v24", 512) == 2);
  CHECK(perOperation("e32, m2", "vwadd.vv v8, v16, v24", 128) == 4);
  CHECK(perOperation("e32, m2", "vmul.vv v8, v8, v24", 128) == 5);
  CHECK(perOperation("e32, m2", "vlse32.v v8, (a0), zero", 128) == 8);
}

TEST_CASE("traces show vector registers, the type and the elements of an access") {
  Workspace workspace;
  const std::string elf = assemble(workspace, fmt::format("{}{}", kEnable, R"(
    la a0, numbers; vsetivli zero, 3, e32, m2, ta, ma; vle32.v v8, (a0); vsaddu.vi v10, v8, -1)"));
  const auto traced = [&](const std::string& format) { return stickler({"trace", "--format", format, elf}).out; };
  const std::string loaded = "0xffffffff000000030000000200000001";
  const std::string text = traced("text");
  CHECK_MESSAGE(contains(text, "vl=0x3  vtype=0xd1"), text);
  CHECK(contains(text, fmt::format("v8={}  v9=0x{}  load [", loaded, std::string(32, 'f'))));
  CHECK(contains(text, "vxsat=0x1"));
  CHECK(contains(traced("jsonl"), fmt::format(R"("registers":{{"v8":"{}","v9")", loaded)));
  CHECK(contains(traced("spike"), fmt::format(" e32 m2 l3 v8  {} c8_vstart 0x", loaded)));
}

}  // namespace
}  // namespace stickler::test
