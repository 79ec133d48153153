#include "verdict.h"

namespace stickler::test {
namespace {

constexpr const char* kBoard = R"(#define REGISTER(n) ((volatile short*)0x10010000)[n]
  #define MTIME (*(volatile unsigned long*)0x0200bff8)
  #define MTIMECMP (*(volatile unsigned long*)0x02004000)
  #define HANDLER __attribute__((interrupt, aligned(4)))
  #define START(handler) __asm__ volatile("csrw mtvec, %0; csrs mie, %1; csrsi mstatus, 8" :: "r"(handler), "r"(0x80) : "memory")
  #line 1
)";

Verdict checkEndless(const std::string& source, std::vector<std::string> options = {"--max-effects", "5000"}) {
  return checkVariants(kBoard + source, std::move(options));
}

TEST_CASE("a candidate that never reaches the symbol has diverged") {
  const Verdict verdict = checkEndless(R"(__attribute__((noinline)) void ready(void) { REGISTER(0) = 1; }
    int main(void) {
      for (int i = 0; !REFERENCE || i < 5; i++) REGISTER(1) = 7;
      ready();
      for (;;) {}
    })",
                                       {"--until", "ready"});
  CHECK(verdict.first() == "diverged error");
  CHECK(contains(verdict.text("/findings/0/message"), "--until"));
}

TEST_CASE("a call of the symbol that does nothing may be dropped, and what follows it does not count") {
  const Verdict verdict = checkEndless(R"(__attribute__((noinline)) void ready(void) {}
    int main(void) {
      REGISTER(0) = 1;
      ready();
      for (;;) { REGISTER(1) = 7; REGISTER(2) = 7; if (REFERENCE) REGISTER(3) = 7; }
    })",
                                       {"--until", "ready"});
  CHECK(verdict.first() == "clean");
  CHECK(verdict.text("/effects_compared") == "1");
}

TEST_CASE("firmware that has parked itself is clean, unless the candidate does more first") {
  CHECK(checkEndless("int main(void) { REGISTER(0) = 1; for (;;) {} }").first() == "clean");
  CHECK(checkEndless(R"(int main(void) { REGISTER(0) = 1; for (;;) __asm__ volatile("wfi"); })").first() == "clean");
  CHECK(checkEndless("int main(void) { if (!REFERENCE) REGISTER(0) = 1; for (;;) {} }").first() == "inserted error");
}

TEST_CASE("an asm statement that crashes both builds is named") {
  const Verdict verdict = checkEndless(R"(int cell = 5;
    __attribute__((noinline)) int add(int* place, int amount) {
      int old, sum;
      __asm__ volatile("1: lr.w %0, (%2); add %1, %0, %3; sc.w %1, %1, (%2); bnez %1, 1b"
                       : "=r"(old), "=r"(sum) : "r"(place), "r"(amount) : "memory");
      return old;
    }
    int main(void) { REGISTER(0) = add(&cell, 3); })");
  CHECK(verdict.first() == "inconclusive");
  CHECK(contains(verdict.text("/help"), "=&r"));
}

TEST_CASE("an endless poll proves nothing, however many effects it makes") {
  for (const char* limit : {"50", "100000"}) {
    const Verdict verdict =
        checkEndless("int main(void) { volatile int go = 0; while (!go) {} }", {"--max-effects", limit});
    CHECK(verdict.first() == "inconclusive");
    CHECK(verdict.text("/coverage/stopped") == "unfinished");
  }
}

TEST_CASE("a timeout that never comes is laid to the counter read that was hoisted") {
  for (const char* type : {"int", "volatile int"}) {
    const Verdict verdict = checkEndless(std::string(type) + R"( ready;
      static inline long cycles(void) { long now; __asm__("csrr %0, mcycle" : "=r"(now)); return now; }
      int main(void) {
        long start = cycles();
        while (!ready) if (cycles() - start > 2000) return 1;
      })",
                                         {"--cc", "riscv64-unknown-elf-gcc"});
    CHECK(verdict.first() == "elided error");
    CHECK(verdict.text("/findings/0/subject") == "mcycle");
    CHECK(!contains(verdict.result.out, "a variable"));
  }
}

TEST_CASE("a delay that a spinning candidate never comes to is not lost") {
  const Verdict verdict = checkEndless(R"(int main(void) {
      for (int i = 0; !REFERENCE || i < 5; i++) REGISTER(1) = 7;
      for (unsigned long start = MTIME; MTIME - start < 2000;) {}
    })",
                                       {});
  CHECK(verdict.first() == "diverged error");
}

TEST_CASE("a wait with a timeout is lost, though the flag is read again after it") {
  const Verdict verdict = checkEndless(R"(static int done;
    HANDLER void tick(void) { MTIMECMP = -1; done = 1; }
    int main(void) {
      MTIMECMP = MTIME + 3000;
      START(tick);
      for (int left = 100000; !done && left != 0;) left--;
      REGISTER(0) = done;
      return !done;
    })");
  CHECK(verdict.first() == "diverged error");
  CHECK(verdict.text("/findings/0/subject") == "done");
}

TEST_CASE("a plain variable that each of two calls reads once is not stale") {
  const Verdict verdict = checkEndless(R"(unsigned gain = 1, noise;
    volatile unsigned out;
    HANDLER void tick(void) { MTIMECMP = -1; gain = 2; }
    __attribute__((noinline)) unsigned pass(void) { unsigned sum = 0; for (int i = 0; i < 64; i++) sum += i ^ gain * 77; return sum; }
    int main(void) {
      MTIMECMP = MTIME + 8000;
      START(tick);
      unsigned first = pass();
      for (int i = 0; i < 1000; i++) noise = noise * 3 + 1;
      __asm__ volatile("" ::: "memory");
      out = first + pass();
    })");
  CHECK(!contains(verdict.first(), "error"));
}

TEST_CASE("an effect that is added or lost shortly before an interrupt is the only finding") {
  const std::string source = R"(volatile int ticks;
    HANDLER void tick(void) { MTIMECMP = MTIME + 1000; ticks++; }
    int main(void) {
      MTIMECMP = MTIME + 1000;
      START(tick);
      for (int i = 0; i < 20; i++) {
        if (HAS_IT && i == 9) REGISTER(0) = 4;
        REGISTER(1) = i;
        __asm__ volatile("wfi");
      }
    })";
  const Verdict added = checkEndless("#define HAS_IT !REFERENCE\n" + source);
  const Verdict lost = checkEndless("#define HAS_IT REFERENCE\n" + source);
  CHECK(added.first() == "inserted error");
  CHECK(lost.first() == "elided error");
  for (const Verdict* verdict : {&added, &lost}) {
    CHECK(verdict->text("/findings/1") == "(absent)");
    CHECK(verdict->text("/unchecked") == "[]");
  }
}

TEST_CASE("a time that looks like an address hands no buffer to the timer") {
  const std::string source = R"(char text[8];
    int main(void) { text[0] = REFERENCE; __asm__ volatile("" ::: "memory"); TARGET = (unsigned long)text; })";
  CHECK(checkEndless("#define TARGET MTIMECMP\n" + source).first() == "clean");
  CHECK(checkEndless("#define TARGET *(volatile long*)0x10010000\n" + source).first() == "stale warning");
}

TEST_CASE("firmware that is parked by a crash is inconclusive") {
  const Verdict verdict = checkEndless(R"(HANDLER void fault(void) { for (;;) {} }
    int main(void) { START(fault); *(volatile int*)0x40021000 = 1; })");
  CHECK(verdict.first() == "inconclusive");
  CHECK(contains(verdict.text("/reason"), "0x40021000"));
  const Verdict handled = checkEndless(R"c(
    HANDLER void skip(void) { __asm__ volatile("csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0" ::: "t0"); }
    int main(void) { START(skip); __asm__ volatile("lw zero, 64(zero)"); for (;;) {} })c");
  CHECK_MESSAGE(handled.first() == "clean", handled.result.out);
}

TEST_CASE("a plain tick that a busy loop never reads again is an error, and no mere race") {
  const std::string program = R"(static unsigned ticks;
    HANDLER void tick(void) { MTIMECMP = MTIME + 2000; ticks++; }
    int main(void) {
      MTIMECMP = MTIME + 2000; START(tick);
      while (ticks < 5) { REGISTER(1) = 7; BARRIER; }
      for (;;) REGISTER(0) = 1;
    })";
  const Verdict stale = checkEndless("#define BARRIER\n#line 1\n" + program);
  CHECK(stale.first() == "diverged error");
  CHECK(stale.text("/findings/0/subject") == "ticks");
  CHECK(stale.text("/findings/0/reference/line") == "5");
  CHECK(checkEndless("#define BARRIER __asm__ volatile(\"\" ::: \"memory\")\n" + program).first() == "clean");
}

TEST_CASE("a race beside a dead read is laid neither at that variable, nor at the handler's reads of the time") {
  const Verdict verdict = checkEndless(R"(static unsigned events;
    static _Atomic unsigned phase;
    unsigned gain = 3;
    static void trace(unsigned value) {}
    HANDLER void tick(void) { MTIMECMP = MTIME + 2000; REGISTER(3) = ++events; REGISTER(2) = phase; }
    int main(void) {
      MTIMECMP = MTIME + 2000; START(tick);
      for (unsigned round = 0, x = 1; round < 20; round++) {
        __asm__ volatile("csrci mstatus, 8" ::: "memory"); trace(events); __asm__ volatile("csrsi mstatus, 8" ::: "memory");
        for (int i = 0; i < 100; i++) x = x * gain + i;
        phase = round;
        for (int i = 0; i < 100; i++) x = x * gain + i;
        REGISTER(0) = x;
      }
    })");
  CHECK_MESSAGE(verdict.first() == "clean", verdict.result.out);
}

TEST_CASE("a lost wait names the variable that the handler changes") {
  const Verdict verdict = checkEndless(R"(static struct { unsigned tail, head; } ring;
    HANDLER void receive(void) { MTIMECMP = -1; ring.head++; }
    int main(void) {
      MTIMECMP = MTIME + 2000; START(receive);
      while (ring.head == ring.tail) {}
      REGISTER(0) = 1;
    })");
  CHECK(verdict.first() == "diverged error");
  CHECK(verdict.text("/findings/0/subject") == "ring.head");
}

TEST_CASE("known errors do not make a run that could not be finished pass") {
  const Workspace workspace;
  const std::string program = "int main(void) { if (REFERENCE) REGISTER(0) = 1; REGISTER(1) = 2; END; }";
  const std::string known = workspace.write("known.json", checkEndless("#define END\n" + program).result.out);
  CHECK(checkEndless("#define END\n" + program, {"--baseline", known}).result.status == 0);
  CHECK(checkEndless("#define END __builtin_abort()\n" + program, {"--baseline", known}).result.status == 2);
}

}  // namespace
}  // namespace stickler::test
