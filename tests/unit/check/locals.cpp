#include "verdict.h"

namespace stickler::test {
namespace {

TEST_CASE("a store of zero just before a constructor is no zero fill") {
  const Verdict verdict = checkVariants(R"(volatile int busy;
    struct Guard { Guard() { busy = 1; } };
    int main() { if (REFERENCE) busy = 0; Guard guard; })",
                                        {}, "guard.cpp");
  CHECK(verdict.first() == "elided error");
}

TEST_CASE("a library's store does not make up for a local's") {
  const Verdict verdict = checkVariants(R"(#include <stdio.h>
    int main(void) {
      volatile int busy;
      busy = 1;
      if (REFERENCE) busy = 0;
      printf("%d\n", 5);
    })");
  CHECK(verdict.first() == "elided error");
  CHECK(verdict.text("/findings/0/reference/line") == "5");
}

TEST_CASE("a repeated write to a local is inserted") {
  const Verdict verdict = checkVariants(R"(int main(void) {
      volatile int busy = 1;
      busy = 2;
      if (!REFERENCE) busy = 2;
      return busy - 2;
    })");
  CHECK(verdict.first() == "inserted error");
}

TEST_CASE("an initialiser that a local's member keeps is not taken for the write after it") {
  const Verdict verdict = checkVariants(R"(struct job { int id; volatile int state; volatile short result; };
    __attribute__((noinline)) void step(int n) {
      struct job job = {n, n, 5};
      job.result = 0;
      job.result = 1;
    }
    int main(void) { step(0); step(1); })");
  CHECK_MESSAGE(verdict.first() == "clean", verdict.result.out);
}

TEST_CASE("plain reads among the pieces of an initialiser are not counted as pieces") {
  const Verdict verdict = checkVariants(R"(int main(void) {
      volatile int table[6] = {1, 2};
      return table[1] - 2;
    })");
  CHECK(verdict.first() == "resized warning");
  CHECK_FALSE(contains(verdict.text("/findings/0/message"), "read"));
}

}  // namespace
}  // namespace stickler::test
