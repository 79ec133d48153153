// Guests whose loops are compiled and optimised before they do something that generated code cannot.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "harness/guest.h"

namespace stickler::test {
namespace {

constexpr const char* kExit = "li a7, 93; ecall\n";

/// Runs on both engines, which must agree on the counts too.
Result runOnBoth(const std::string& source, const std::vector<std::string>& options = {}) {
  Workspace workspace;
  const std::string guest = workspace.assemble(source + kExit);
  const auto run = [&](const std::string& engine) {
    std::vector<std::string> arguments{"run", "--engine", engine, "--stats-json", workspace.path() / engine};
    arguments.insert(arguments.end(), options.begin(), options.end());
    arguments.push_back(guest);
    return stickler(arguments);
  };
  const Result interpreted = run("interpreter");
  Result compiled = run("jit");
  CHECK(compiled.status == interpreted.status);
  CHECK(compiled.err == interpreted.err);
  CHECK(readFile(workspace.path() / "jit") == readFile(workspace.path() / "interpreter"));
  return compiled;
}

TEST_CASE("a hot loop's wild address faults, and never reaches the host's memory") {
  // Just below RAM's range lie the simulator's own tables.
  for (const std::string address :
       {"-8", "-0x200000", "-0x7fff0000", "0x3fffffffc", "0x400000000", "1 << 46", "1 << 63"}) {
    for (const std::string access : {"ld t1, 0(s0)", "sd t1, 0(s0)"}) {
      CAPTURE(address);
      const Result result = runOnBoth(fmt::format(
          "li s0, 0x80100000; li s1, 20000; 1: {}; addi s1, s1, -1; bnez s1, 1b; li s0, {}; li s1, 2; j 1b\n", access,
          address));
      CHECK(result.status == 139);
    }
  }
}

TEST_CASE("a pointer that a hot loop steps out of RAM faults at the first byte outside") {
  const Result result =
      runOnBoth("li s0, 0x90000000; 1: sd s0, 0(s0); addi s0, s0, 64; j 1b\n", {"--ram", "0x90000000:0x100000"});
  CHECK(result.status == 139);
  CHECK(contains(result.err, "0x90100000"));
}

TEST_CASE("a hot function is replaced after fence.i") {
  const Result result = runOnBoth(R"(
    li s0, 0x80100000; la t0, versions; ld t1, 0(t0); ld s2, 8(t0); li a0, 0; li s3, 2
    1: sd t1, 0(s0); fence.i; li s1, 20001
    2: jalr s0; addi s1, s1, -1; bnez s1, 2b
    mv t1, s2; addi s3, s3, -1; bnez s3, 1b
    j 3f
    .option norvc; .balign 8
    versions: addi a0, a0, 1; ret; addi a0, a0, 2; ret
    3: li t0, 60000; sub a0, a0, t0
  )");
  CHECK(result.status == 3);
}

TEST_CASE("hot code that does not fit in the code cache gives the same counts, and a note") {
  const std::string source =
      "li s1, 40; 1: .rept 5000; addi a1, a1, 1; .endr; addi s1, s1, -1; bnez s1, 1b; li a0, 0\n";
  CHECK(runOnBoth(source).err.empty());
  CHECK(contains(runOnBoth(source, {"--code-cache", "1M"}).err, "try --code-cache 4M"));
}

TEST_CASE("a chain of untaken branches keeps to the issue width, so a limit stops it") {
  for (const std::string core : {"veer-eh1", "sifive-u74", "vliw4"}) {
    CAPTURE(core);
    const std::string source = "li a1, 1; 1: .rept 60; beqz a1, 2f; .endr; j 1b; 2:\n";
    CHECK(runOnBoth(source, {"--model", core, "--max-instructions", "700001"}).status == 124);
  }
}

TEST_CASE("calls that never return do not fill the host's stack, and a limit stops them") {
  CHECK(runOnBoth("1: addi a0, a0, 1; jal 1b\n", {"--max-instructions", "3000001"}).status == 124);
}

}  // namespace
}  // namespace stickler::test
