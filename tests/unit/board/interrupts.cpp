#include <doctest/doctest.h>

#include "firmware.h"

namespace stickler::test {
namespace {

/// Each handler appends a digit, so that the order in which they ran is one number.
const std::string kOrder =
    "volatile unsigned order; static inline void note(unsigned digit) { order = order * 10 + digit; }\n";

TEST_CASE("the UART interrupts through the PLIC, and no byte is lost") {
  const Firmware firmware(R"(
      volatile int done;
      HANDLER external(void) {
        unsigned source = REG(0x0c200004);
        if (source != 10 || READ(mcause) != 0x8000000b || (BYTE(0x10000002) & 15) != 4) finish(1);
        unsigned char byte = BYTE(0x10000000);
        BYTE(0x10000000) = byte - 32;
        done = byte == 'z';
        REG(0x0c200004) = source;
      }
      int main(void) {
        WRITE(mtvec, external); WRITE(mie, 1 << 11);
        REG(0x0c000028) = 2; REG(0x0c002000) = 1 << 10; REG(0x0c200000) = 2; BYTE(0x10000001) = 1;
        ENABLE();
        if (done || REG(0x0c001000) != 1 << 10) return 2;
        REG(0x0c200000) = 1;
        while (!done) {}
        return 0;
      })");
  const Result result = firmware.run({}, "abcz");
  CHECK(result.out == "ABCZ");
  CHECK(result.status == 0);
}

TEST_CASE("a main loop that prints gets a key, and the UART has a 16550's registers") {
  const Firmware firmware(R"(
      int main(void) {
        BYTE(0x10000002) = 1;
        if (BYTE(0x10000002) != 0xc1 || BYTE(0x10000006) != 0xb0) return 1;
        BYTE(0x10000004) = 0x1e; BYTE(0x10000000) = 'L';
        if (BYTE(0x10000005) != 0x61 || BYTE(0x10000000) != 'L' || BYTE(0x10000006) != 0xd0) return 2;
        BYTE(0x10000004) = 0;
        for (int i = 0; i < 5000; ++i) {
          BYTE(0x10000000) = '.';
          if (BYTE(0x10000005) & 1) return BYTE(0x10000000);
        }
        return 3;
      })");
  CHECK(firmware.run({}, "q").status == 'q');
}

TEST_CASE("a CLIC nests by level, vectors in hardware, and serves mnxti") {
  const Firmware firmware(kOrder + R"(
      #define SOURCE(n) REG(0x02801000 + 4 * (n))
      HANDLER high(void) { note(2); if ((READ(mcause) >> 16 & 0xff) != 0x7f || READ(0xfb1) >> 24 != 0xff) finish(1); }
      void* table[32] __attribute__((aligned(64))) = {[21] = high};
      HANDLER common(void) {
        unsigned cause = READ(mcause), pc = READ(mepc), entry;
        BYTE(0x02801000 + 4 * 20) = 0;
        note(1); ENABLE();
        SOURCE(22) = 0x40020101; SOURCE(21) = 0x80030101;
        note(3); WRITE(mcause, cause);
        __asm__ volatile("csrrci %0, 0x345, 8" : "=r"(entry));
        if (entry == (unsigned)&table[22]) note(4);
        WRITE(mcause, cause); WRITE(mepc, pc);
      }
      int main(void) {
        BYTE(0x02800000) = 1;
        WRITE(mtvec, (unsigned)common | 3); WRITE(0x307, table); ENABLE();
        SOURCE(20) = 0x40020101;
        return order == 1234 && READ(0xfb1) == 0 ? 0 : 2;
      })");
  CHECK(firmware.runOn("device = [{ kind = 'clic', base = 0x2800000 }]").status == 0);
}

TEST_CASE("a CLIC swaps mscratch only for the outermost handler") {
  const Firmware firmware(kOrder + R"(
      #define SOURCE(n) REG(0x02801000 + 4 * (n))
      #define SWAP(csr, v) ({ unsigned r; __asm__ volatile("csrrw %0, " #csr ", %1" : "=r"(r) : "r"(v)); r; })
      HANDLER inner(void) { note(SWAP(0x349, 3)); }
      HANDLER outer(void) {
        unsigned cause = READ(mcause), pc = READ(mepc);
        note(SWAP(0x349, 4)); note(SWAP(0x348, 2));
        ENABLE(); SOURCE(21) = 0x80030101;
        WRITE(mcause, cause); WRITE(mepc, pc);
      }
      void* table[32] __attribute__((aligned(64))) = {[20] = outer, [21] = inner};
      int main(void) {
        BYTE(0x02800000) = 1;
        WRITE(mscratch, 1); WRITE(mtvec, 3); WRITE(0x307, table); ENABLE();
        SOURCE(20) = 0x40030101;
        note(READ(mscratch));
        return order != 1234;
      })");
  CHECK(firmware.runOn("device = [{ kind = 'clic', base = 0x2800000 }]").status == 0);
}

TEST_CASE("an ECLIC pushes its CSRs, and calls one handler after another") {
  const Firmware firmware(kOrder + kEclicEntry + R"(
      #define SOURCE(n) REG(0xd2001000 + 4 * (n))
      void first(void) { note(READ(0x7c4) >> 6); if (!(READ(mstatus) & 8)) finish(1); }
      void second(void) { note(2); }
      void* table[32] __attribute__((aligned(64))) = {[20] = second, [21] = first};
      int main(void) {
        WRITE(mtvec, 3); WRITE(0x307, table); WRITE(0x7ec, (unsigned)entry | 1);
        SOURCE(20) = 0x40020101; SOURCE(21) = 0x80020101;
        ENABLE();
        note(3);
        return order != 123 ? 2 : READ(0x7c4) != 0 || READ(0x346) != 0 ? 3 : REG(0xd2000004) != 0x800057 ? 4 : 0;
      })");
  CHECK(firmware.runOn("device = [{ kind = 'eclic', base = 0xd2000000, sources = 87 }]").status == 0);
}

TEST_CASE("a periodic interrupt can come through the controller") {
  const Firmware firmware(R"(
      volatile int claims;
      HANDLER external(void) { unsigned source = REG(0x0c200004); claims += source; REG(0x0c200004) = source; }
      int main(void) {
        WRITE(mtvec, external); WRITE(mie, 1 << 11); ENABLE();
        while (READ(mcycle) < 5500) {}
        REG(0x0c000000 + 4 * 5) = 1; REG(0x0c002000) = 1 << 5;
        while (READ(mcycle) < 9500) {}
        return claims;
      })");
  CHECK(firmware.runOn("interrupt = [{ irq = 5, period = 1000 }]").status == 20);
  CHECK(contains(firmware.runOn("interrupt = [{ irq = 96, period = 1000 }]").err, "has 96 sources"));
  CHECK(contains(firmware.runOn("interrupt = [{ irq = 5, period = 9, handler = 'main' }]").err, "has no effect"));
}

TEST_CASE("the PFIC has a table of addresses, nests, and saves registers") {
  const Firmware firmware(kOrder + R"(
      __asm__("urgent: la a0, order; lw a1, 0(a0); li t0, 10; mul a1, a1, t0; addi a1, a1, 2; sw a1, 0(a0); mret");
      void urgent(void);
      HANDLER slow(void) { note(1); REG(0xe000e200) = 1 << 20; note(3); }
      HANDLER tick(void) { REG(0xe000f004) = 0; note(4); }
      void* table[32] = {[12] = tick, [14] = slow, [20] = urgent};
      int main(void) {
        WRITE(mtvec, (unsigned)table | 3); WRITE(0x804, 3); ENABLE();
        BYTE(0xe000e400 + 14) = 0x80; REG(0xe000e100) = 1 << 12 | 1 << 14 | 1 << 20;
        REG(0xe000e200) = 1 << 14;
        REG(0xe000f010) = 999; REG(0xe000f000) = 15;
        unsigned start = READ(mcycle);
        WAIT(); WAIT();
        unsigned cycles = READ(mcycle) - start;
        return order != 12344 ? 1 : cycles < 1900 || cycles > 2300 ? 2 : 0;
      })");
  const std::string virt = firmware.write("virt.toml", "[board]\ninherit = true");
  CHECK(firmware.run({"--model", "ch32v003", "--model", virt}).status == 0);
}

TEST_CASE("Hazard3 dispatches the RP2350's timer through meinext") {
  const Firmware firmware(kOrder + R"(
      HANDLER external(void) {
        int next;
        for (;;) {
          __asm__ volatile("csrrsi %0, 0xbe4, 1" : "=r"(next));
          if (next < 0) break;
          if ((READ(0xbe5) >> 4 & 511) != next / 4) finish(1);
          note(next / 4 % 10);
          REG(0x400b303c) = 2;
        }
      }
      int main(void) {
        WRITE(mtvec, external); WRITE(mie, 1 << 11);
        WRITE(0xbe0, 2 << 16); WRITE(0xbe0, 0x30 << 16 | 1); WRITE(0xbe3, 0x10 << 16 | 5); WRITE(0xbe2, 0x30 << 16 | 1);
        ENABLE();
        REG(0x400b2040) = 2; REG(0x400b0014) = REG(0x400b0028) + 100;
        WAIT();
        return order != 101 ? 2 : REG(0x400b0020) != 0 || REG(0x400b003c) != 0 || READ(0xbe5) != 0x8000 ? 3 : 0;
      })");
  const std::string virt = firmware.write("virt.toml", "[board]\ninherit = true");
  CHECK(firmware.run({"--model", "rp2350", "--model", virt}).status == 0);
}

TEST_CASE("--interrupt enters a handler or a plain function, once interrupts are on") {
  const Firmware firmware(R"(
      volatile unsigned ticks, calls;
      HANDLER tick(void) { ++ticks; }
      void callback(void) { __asm__ volatile("li a0, 0; li a1, 0; li a2, 0; li a3, 0" ::: "a0", "a1", "a2", "a3"); ++calls; }
      int main(void) {
        while (READ(mcycle) < 5000) {}
        if (ticks) return 1;
        ENABLE();
        unsigned sum = 0, i = 0;
        for (; ticks < 100; ++i) { sum += 3; __asm__("" : "+r"(sum)); }
        return sum != 3 * i ? 2 : calls < 30 || calls > 36 ? 3 : 0;
      })");
  CHECK(firmware.run({"--interrupt", "tick:1000", "--interrupt", "callback:3000"}).status == 0);
  CHECK(contains(firmware.run({"--interrupt", "tock:1000"}).err, "did you mean 'tick'?"));
  CHECK(contains(firmware.run({"--interrupt", "ticks:1000"}).err, "is not code"));
}

TEST_CASE("each task has a stack in a profile, and a track in Perfetto") {
  const Firmware firmware(R"(
      struct task { unsigned sp, pc; } tasks[3];
      unsigned stacks[2][256] __attribute__((aligned(16)));
      void swap(struct task* from, struct task* to);
      __asm__(".type swap, @function; swap: sw sp, 0(a0); sw ra, 4(a0); lw sp, 0(a1); lw ra, 4(a1); ret; .size swap, . - swap");
      volatile int rounds;
      APART void yield(int from) { swap(&tasks[from], &tasks[!from]); ++rounds; }
      void ping(void) { while (rounds < 200) yield(0); finish(0); }
      void pong(void) { for (;;) yield(1); }
      int main(void) {
        tasks[0] = (struct task){(unsigned)(stacks[0] + 256), (unsigned)ping};
        tasks[1] = (struct task){(unsigned)(stacks[1] + 256), (unsigned)pong};
        swap(&tasks[2], &tasks[0]);
        return 1;
      })",
                          "-O0");
  const std::string folded = stickler({"profile", "--format", "folded", "-o", "-", firmware.program}).out;
  CHECK(contains(folded, "\nping;yield;swap "));
  CHECK(contains(folded, "\npong;yield;swap "));
  CHECK(folded.size() < 400);
  const std::string trace = stickler({"trace", "--format", "perfetto", "-o", "-", firmware.program}).out;
  CHECK(contains(trace, R"("name":"thread_name","args":{"name":"pong"})"));
  CHECK(contains(trace, R"("tid":3,)"));
  CHECK_FALSE(contains(trace, R"("tid":4,)"));
}

}  // namespace
}  // namespace stickler::test
