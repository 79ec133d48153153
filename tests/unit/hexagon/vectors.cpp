// The parts of HVX that opcodes.cpp cannot try: instructions that take a whole packet or all of the registers, those
// that QEMU 7.2 lacks, floating point, and the 64-byte mode.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <random>
#include <tuple>

#include "harness/digest.h"
#include "harness/guest.h"

namespace stickler::test {
namespace {

/// v0 to v31, and then the memory that r1 points at.
constexpr size_t kStateBytes = size_t{40} * 128;
constexpr size_t kTrials = 4;

/// Runs each text on seeded states, and prints the states that they leave. q0 is random, and m0 is 1023.
std::string linkTrials(Workspace& workspace, const std::vector<std::string>& texts, const std::string& cpu) {
  std::mt19937_64 random(1);
  std::string states(texts.size() * kTrials * kStateBytes, 0);
  for (char& byte : states) byte = static_cast<char>(random() % 4 == 0 ? 0xff : random());
  const auto eachRegister = [](std::string_view transfer) {
    return fmt::format(
        "r1 = r16\n.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,"
        "29,30,31\n{}\n.endr\n",
        transfer);
  };
  std::string source = "\nr16 = ##states\nr0 = #1023\nm0 = r0\nr17 = ##0x01010101\n";
  for (const std::string& text : texts) {
    source += fmt::format(".rept {}\ncall load\n{}\ncall store\n.endr\n", kTrials, text);
  }
  source += fmt::format("r0 = #1\nr1 = ##states\nr2 = ##{}\nr6 = #64\ntrap0(#1)\nr0 = #0\nr6 = #94\ntrap0(#1)\n",
                        states.size());
  source += "load:\n" + eachRegister("v\\n = vmem(r1++#1)") + "q0 = vand(v31, r17)\njumpr r31\n";
  source +=
      "store:\n" + eachRegister("vmem(r1++#1) = v\\n") + fmt::format("r16 = add(r16, #{})\njumpr r31\n", kStateBytes);
  source += fmt::format(".data\n.balign 4096\nstates: .incbin \"{}\"\n", workspace.write("states", states));
  return workspace.assemble(source, Target::Hexagon, {"-mcpu=" + cpu, "-mhvx", "-g0"});
}

void expectSame(const std::vector<std::string>& texts, const std::string& actual, const std::string& expected) {
  REQUIRE(actual.size() == texts.size() * kTrials * kStateBytes);
  REQUIRE(expected.size() == actual.size());
  for (size_t index = 0; index < texts.size(); ++index) {
    const size_t size = kTrials * kStateBytes;
    CHECK_MESSAGE(actual.compare(index * size, size, expected, index * size, size) == 0, texts[index]);
  }
}

TEST_CASE("HVX's histograms, gathers and scatters do what they do under qemu-hexagon") {
  std::vector<std::string> texts;
  for (const char* histogram :
       {"vhist", "vhist(q0)", "vwhist256", "vwhist256:sat", "vwhist256(q0)", "vwhist256(q0):sat", "vwhist128",
        "vwhist128(q0)", "vwhist128(#0)", "vwhist128(#1)", "vwhist128(q0, #0)", "vwhist128(q0, #1)"}) {
    texts.push_back(fmt::format("{{ v0.tmp = vmem(r1 + #0); {} }}", histogram));
  }
  // QEMU ignores the end of the region, so the offsets stay within it.
  for (const auto& [offsets, lane, mask] :
       {std::tuple("v0.w", 'w', 0x2ff), std::tuple("v0.h", 'h', 0x2ff02ff), std::tuple("v1:0.w", 'h', 0x2ff)}) {
    const std::string limit = fmt::format("r0 = ##{}\nv2 = vsplat(r0)\nv0 = vand(v0, v2)\nv1 = vand(v1, v2)\n", mask);
    for (const char* condition : {"", "if (q0)"}) {
      texts.push_back(
          fmt::format("{0}{{ {1} vtmp.{3} = vgather(r1, m0, {2}).{3}; vmem(r1 + #-2) = vtmp.new }}\n"
                      "v5 = vmem(r1 + #-2)",
                      limit, condition, offsets, lane));
      texts.push_back(fmt::format("{}{} vscatter(r1, m0, {}).{} = v3", limit, condition, offsets, lane));
    }
    // QEMU aligns these offsets in their register.
    texts.push_back(fmt::format("{}vscatter(r1, m0, {}).{} += v3\nv0 = v2", limit, offsets, lane));
  }
  Workspace workspace;
  const std::string elf = linkTrials(workspace, texts, "hexagonv67");
  expectSame(texts, stickler({"run", elf}).out, runProgram({"qemu-hexagon", elf}).out);
}

TEST_CASE("the integer instructions of V68 and V69 do what they did under QEMU 10.0.2") {
  std::vector<std::string> texts{"v0.ub = vasr(v3:2.uh, v4.ub):sat",
                                 "v0.ub = vasr(v3:2.uh, v4.ub):rnd:sat",
                                 "v0.uh = vasr(v3:2.w, v4.uh):sat",
                                 "v0.uh = vasr(v3:2.w, v4.uh):rnd:sat",
                                 "v0.uh = vmpy(v1.uh, v2.uh):>>16",
                                 "{ v0.w = vadd(v1.w, v2.w); v1.tmp = v3 }",
                                 "{ v1:0.w = vadd(v3:2.w, v5:4.w); v3:2.tmp = vcombine(v6, v7) }"};
  for (unsigned form = 0; form < 16; ++form) {
    texts.push_back(
        fmt::format("v1:0.w {}= v6mpy(v3:2.ub, v5:4.b, #{}):{}", form < 8 ? "" : "+", form % 4, "hv"[form / 4 % 2]));
  }
  Workspace workspace;
  const std::string elf = linkTrials(workspace, texts, "hexagonv69");
  const std::string states = stickler({"run", elf}).out;
  if (const Result qemu = runProgram({"qemu-hexagon", elf}); qemu.status == 0) expectSame(texts, states, qemu.out);
  CHECK(digestOf(states) == 5698809957108621505U);
}

TEST_CASE("the HVX instructions that do not run stop by name, up to the newest version that clang has") {
  Workspace workspace;
  for (const auto& [cpu, text, name] : {std::tuple("v65", "v1:0.uw = vrmpy(v2.ub, r1:0.ub)", "V6_vrmpyub_rtt"),
                                        std::tuple("v66", "v3:0.w = vrmpyz(v4.b, r0.b)", "V6_vrmpyzbb_rt"),
                                        std::tuple("v81", "v0 = valign4(v1, v2, r3)", "V6_valign4")}) {
    const Result result =
        stickler({"run", workspace.assemble(text, Target::Hexagon, {std::string("-mcpu=hexagon") + cpu, "-mhvx"})});
    CHECK(result.status == 125);
    CHECK_MESSAGE(contains(result.err, fmt::format("`{}` is not implemented", name)), result.err);
  }
}

/// Loops and shuffles that clang turns into HVX code. Every floating-point result is exact.
constexpr std::string_view kLoops = R"(
#include <stdio.h>
#define N 512
#define LOOP(name, statement) \
  __attribute__((noinline)) void name(void) { for (int i = 0; i < N; i++) statement; }
#define ARRAY(type, name) type name[2 * N + 64] __attribute__((aligned(128)))
ARRAY(unsigned char, a); ARRAY(unsigned char, b); ARRAY(short, h); ARRAY(int, w); ARRAY(float, f); ARRAY(float, g);
typedef unsigned char bytes __attribute__((vector_size(64), may_alias));
#define EIGHT(n) n * 8 + 5, n * 8 + 2, 63 - n, n, n * 8 + 71, 64 + n * 3, n * 7, 127 - n * 9

LOOP(average, a[i] = (a[i] + b[i + 3] + 1) >> 1)
LOOP(widen, w[i] += a[i] * b[i] - h[i + 1])
LOOP(narrow, b[i] = w[i] > 9000 ? 255 : w[i] >> 3)
LOOP(fraction, h[i] = (h[i] * h[i + N] + 0x4000) >> 15)
LOOP(deal, h[i] += a[2 * i] - 3 * a[2 * i + 1])
LOOP(shuffle, (b[2 * i] = a[i], b[2 * i + 1] = a[i + N] ^ 9))
LOOP(product, w[i] = (long long)w[i] * w[i + N] >> 20)
LOOP(reals, f[i] = f[i] * g[i] - 3 * g[i] + (w[i] & 63))
LOOP(residue, g[i] = f[i] - g[i] * g[i])
LOOP(compare, w[i] += f[i] > g[i] ? (int)f[i] : 7)
__attribute__((noinline)) void permute(bytes* v) {
  v[0] = __builtin_shufflevector(v[1], v[2], EIGHT(0), EIGHT(1), EIGHT(2), EIGHT(3), EIGHT(4), EIGHT(5), EIGHT(6), EIGHT(7));
}

int main(void) {
  unsigned seed = 1;
#pragma clang loop vectorize(disable)
  for (int i = 0; i < 2 * N + 64; i++) {
    seed = seed * 1664525 + 1013904223;
    a[i] = seed >> 24, b[i] = seed >> 16, h[i] = seed >> 9, w[i] = (int)seed >> 17, f[i] = a[i] - 99, g[i] = b[i] / 4.0f;
  }
  average(), widen(), narrow(), fraction(), deal(), shuffle(), product(), reals(), residue(), compare(),
    permute((bytes*)b);
#pragma clang loop vectorize(disable)
  for (int i = 0; i < 2 * N; i++) seed = seed * 31 + a[i] + 3 * b[i] + 5 * h[i] + 7u * w[i] + (int)(4 * f[i] + 16 * g[i]);
  printf("%u\n", seed);
}
)";

TEST_CASE("vectorised loops agree with scalar ones at both lengths") {
  Workspace workspace;
  const std::string source = workspace.write("loops.c", kLoops), elf = workspace.path() / "loops.elf";
  const auto output = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"build", source, "--target", "hexagon", "-o", elf, "--", "-O2"});
    const Result built = stickler(flags);
    REQUIRE_MESSAGE(built.status == 0, built.err);
    return stickler({"run", elf}).out;
  };
  const std::string expected = output({});
  REQUIRE(!expected.empty());
  CHECK(output({"-mhvx", "-fvectorize", "-mcpu=hexagonv73", "-ffast-math"}) == expected);
  CHECK(output({"-mhvx", "-fvectorize", "-mcpu=hexagonv81", "-ffast-math"}) == expected);
  CHECK(output({"-flto"}) == expected);
  CHECK(output({"-mhvx", "-fvectorize", "-mcpu=hexagonv62"}) == expected);
  CHECK(output({"-mhvx", "-fvectorize", "-mcpu=hexagonv62", "-mhvx-length=128b"}) == expected);
  CHECK(output({"-mhvx", "-fvectorize", "-mhvx-length=64b"}) == expected);
  CHECK(stickler({"run", "--vlen", "1024", elf}).out != expected);
  CHECK(contains(stickler({"run", "--vlen", "256", elf}).err, "HVX has no vector length of 256 bits"));
  CHECK(stickler({"run", elf}).err.empty());

  // As another build system would leave it.
  REQUIRE(runProgram({"llvm-objcopy-22", "--remove-section", ".GCC.command.line", elf}).status == 0);
  CHECK(contains(stickler({"run", elf}).err, "default vector length"));
  CHECK(contains(stickler({"diff", elf, elf}).out, "default vector length"));
  const Result told = stickler({"run", "--vlen", "512", elf});
  CHECK(told.out == expected);
  CHECK(told.err.empty());
}

}  // namespace
}  // namespace stickler::test
