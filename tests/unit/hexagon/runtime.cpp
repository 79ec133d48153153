#include <doctest/doctest.h>

#include <algorithm>

#include "harness/guest.h"

namespace stickler::test {
namespace {

/// The line of `text` in which it first differs from `other`, or nothing.
std::string firstDifference(const std::string& text, const std::string& other) {
  const auto at = static_cast<size_t>(std::ranges::mismatch(text, other).in1 - text.begin());
  if (at == text.size()) return {};
  const size_t start = text.substr(0, at).rfind('\n') + 1;
  return text.substr(start, text.find('\n', at) - start);
}

TEST_CASE("the runtime gives what glibc gives, here and under qemu-hexagon") {
  const std::string source = "tests/unit/hexagon/library_probe.c";
  const Workspace workspace;
  const std::string native = workspace.path() / "native", guest = workspace.path() / "guest.elf";
  REQUIRE(runProgram({"clang-22", "-w", "-fno-builtin", "-ffp-contract=off", source, "-lm", "-o", native}).status == 0);
  const Result built = stickler({"build", source, "--target", "hexagon", "-o", guest, "--", "-O0", "-fno-builtin"});
  REQUIRE_MESSAGE(built.status == 0, built.err);

  const Result expected = runProgram({native, "argument"});
  for (const Result& result : {stickler({"run", guest, "argument"}), runProgram({"qemu-hexagon", guest, "argument"})}) {
    CHECK_MESSAGE(result.status == expected.status, result.err);
    CHECK(firstDifference(result.out, expected.out) == firstDifference(expected.out, result.out));
  }
}

TEST_CASE("the target-neutral volatile cases give no false alarm") {
  for (const char* name : {"operand-order-unspecified", "pointers-stored-in-volatile", "volatile-atomic-opcode-changes",
                           "volatile-cast-on-plain-object", "volatile-locals-move", "volatile-packed-field-byte-order",
                           "volatile-parameter", "volatile-union-plain-view"}) {
    const Result result =
        stickler({"check", std::string("tests/cases/riscv64/clean/") + name + ".c", "--target", "hexagon"});
    CHECK_MESSAGE(result.status == 0, result.out, result.err);
  }
}

}  // namespace
}  // namespace stickler::test
