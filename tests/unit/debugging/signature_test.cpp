#include <doctest/doctest.h>

#include "harness/guest.h"

namespace stickler::test {
namespace {

TEST_CASE("+signature writes memory as Spike does") {
  Workspace workspace;
  const std::string elf = workspace.assemble(R"(
    la a0, begin_signature; li a1, 0x11223344; sw a1, 4(a0)
    li a0, 0x100000; li a1, 0x5555; sw a1, (a0)
    .data; .globl begin_signature, end_signature
    begin_signature: .word 1, 2, 3, 4, 0xabcdef05
    end_signature: .word -1)");
  const std::string file = workspace.path() / "a signature";
  REQUIRE(stickler({"run", "+signature=" + file, elf}).status == 0);
  CHECK(readFile(file) == "00000004000000031122334400000001\n000000000000000000000000abcdef05\n");
  REQUIRE(stickler({"run", "+signature=" + file, "--no-timing", "+signature-granularity=4", elf}).status == 0);
  CHECK(readFile(file) == "00000001\n11223344\n00000003\n00000004\nabcdef05\n");

  CHECK(stickler({"run", "+signature=" + file, "+signature-granularity=0", elf}).status == 125);
  const Result without = stickler({"run", "+signature=" + file, workspace.assemble("nop")});
  CHECK(without.status == 125);
  CHECK(contains(without.err, "begin_signature"));
}

}  // namespace
}  // namespace stickler::test
