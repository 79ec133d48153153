#include <fmt/core.h>

#include <doctest/doctest.h>

#include "firmware.h"

namespace stickler::test {
namespace {

struct BringUp {
  BringUp(const Firmware& firmware, std::vector<std::string> options = {}) : path(firmware.path() / "found.toml") {
    options.insert(options.begin(), {"bringup", firmware.program, "-o", path});
    result = stickler(options);
    board = readFile(path);
  }

  std::string path;
  Result result;
  std::string board;
};

TEST_CASE("bringup ends each kind of wait, on a board that serves another build too") {
  const std::string source = R"(
      APART int flag(unsigned address, unsigned mask) { if (REG(address) & mask) return 1; return 0; }
      int main(void) {
        WRITE(0x7c3, 1);
        while (!flag(0x40000000, 0x100)) {}
        while (!flag(0x40000000, 0x8000)) {}
        REG(0x40001000) |= 4; while (REG(0x40001000) & 4) {}
        REG(0x40002000) = 2; while ((REG(0x40002000) & 12) != 8) {}
        REG(0x40002000) = 1; while ((REG(0x40002000) >> 2 & 3) != 1) {}
        while (REG(0x40003000) != 0x12345678) {}
        while (!(BYTE(0x40003005) & 1)) {} while (BYTE(0x40003005) & 1) {}
        unsigned end = REG(0x50000000) + 3000000; while ((int)(REG(0x50000000) - end) < 0) {}
        unsigned start = REG(0x50000010); while (start - REG(0x50000010) < 80000) {}
        return ((int (*)(void))0x4000)();
      })";
  const Firmware optimised(source, "-O2"), plain(source, "-O0");
  for (const auto& [firmware, other] : {std::pair(&optimised, &plain), std::pair(&plain, &optimised)}) {
    const BringUp found(*firmware);
    CAPTURE(found.board);
    CHECK(found.result.status == 0);
    CHECK(contains(found.board, "waits for bit 2 of 0x40001000 to be clear."));
    CHECK(contains(found.board, "follows_bits = 0x3"));
    CHECK(contains(found.board, "to count down"));
    CHECK(other->run({"--model", found.path}).status == 0);
  }
}

TEST_CASE("bringup prefers the way that goes on to one that ends in an error or a timeout") {
  const Firmware firmware(R"(
      APART void Error_Handler(void) { for (;;) REG(0x40000100) ^= 1; }
      APART int transfer(void) {
        for (int tries = 1000; tries != 0; --tries) {
          unsigned status = REG(0x40000000);
          if (status & 1) return -1;
          if (status & 2) return REG(0x40000004);
        }
        return -2;
      }
      int main(void) {
        if ((REG(0x40000008) & 0xff) != 0x5a) Error_Handler();
        unsigned start = REG(0x40000010);
        while (!(REG(0x4000000c) & 8)) if (REG(0x40000010) - start > 5000) return 1;
        return transfer();
      })");
  const BringUp found(firmware);
  CAPTURE(found.board);
  CHECK(found.result.status == 0);
  CHECK(firmware.run({"--model", found.path}).status == 0);
}

TEST_CASE("bringup passes tests of identity, and waits that share a register or use mip") {
  const std::string helpers = R"(
      APART void Error_Handler(void) { for (;;) {} }
      APART unsigned exchange(unsigned byte) { REG(0x4000000c) = byte; return REG(0x4000000c) & 0xff; })";
  for (const std::string body : {
           "if (READ(mvendorid) != 0x5b7) Error_Handler();",
           "exchange(0x9f); if (exchange(0) != 0xef) Error_Handler(); if (exchange(0) != 0x40) Error_Handler();",
           "while (!(READ(mip) & 0x80)) {}",
           R"(WRITE(satp, 0); __asm__ volatile("sfence.vma; sfence.vma a0, a1");)",
           "while ((REG(0x40000000) & 7) != 5) {} while (BYTE(0x40000001) < 100) {}",
           "unsigned a; do a = REG(0x40000000); while (a != REG(0x40000000)); while (REG(0x40000000) == a) {}",
       }) {
    const Firmware firmware(fmt::format("{}int main(void) {{ {} return 0; }}", helpers, body));
    const BringUp found(firmware);
    CAPTURE(body);
    CAPTURE(found.board);
    CHECK(firmware.run({"--model", found.path}).status == 0);
  }
}

TEST_CASE("bringup runs the handlers that the program waits for") {
  const Firmware firmware(R"(
      volatile int ticks, received;
      HANDLER tick(void) { ++ticks; }
      void receive(void) { if (REG(0x40000000) & 0x20) received = REG(0x40000004) + 1; }
      void* table[32] = {[12] = tick, [17] = receive};
      int main(void) {
        WRITE(mtvec, (unsigned)table | 3); ENABLE();
        REG(0xe000e100) = 1 << 12;
        while (ticks < 3) {}
        REG(0xe000e100) = 1 << 17;
        while (!received) {}
        return 0;
      })");
  const BringUp found(firmware);
  CAPTURE(found.board);
  CHECK(contains(found.board, "trigger_bits = 0x2_0000"));
  CHECK(firmware.run({"--model", found.path}).status == 0);
}

TEST_CASE("bringup knows a controller by its CSRs, and runs the handlers that are registered at run time") {
  const std::string common = R"(
      volatile int ticks;
      void (*table[64])(void) __attribute__((aligned(64)));
      void tick(void) { ++ticks; }
      void set_up(void);
      int main(void) { table[19] = tick; set_up(); ENABLE(); while (ticks < 3) {} return 0; })";
  const std::pair<std::string, std::string> controllers[] = {{"kind = \"hazard3\"", R"(
          HANDLER external(void) {
            int next;
            __asm__ volatile("csrrsi %0, 0xbe4, 1" : "=r"(next));
            if (next >= 0) table[next / 4]();
          }
          void set_up(void) { WRITE(mtvec, external); WRITE(0xbe0, 8 << 16 | 1); WRITE(mie, 1 << 11); })"},
                                                             {"kind = \"eclic\"\nbase = 0x6820_0000", kEclicEntry + R"(
          void set_up(void) {
            WRITE(mtvec, 3); WRITE(0x307, table); WRITE(0x7ec, (unsigned)entry | 1);
            BYTE(0x6820104f) = 0x80; BYTE(0x6820104d) = 1;
          })"}};
  for (const auto& [entry, source] : controllers) {
    const Firmware plain(common + source, "-O0"), optimised(common + source, "-O2");
    const BringUp found(plain);
    CAPTURE(found.board);
    CHECK(contains(found.board, entry));
    CHECK(contains(found.board, "irq = 19"));
    CHECK(optimised.run({"--model", found.path}).status == 0);
    const Result compared = stickler({"diff", "--model", found.path, plain.program, optimised.program});
    CHECK_MESSAGE(compared.status == 0, compared.out);
  }
}

TEST_CASE("bringup finds the register through which a program interrupts itself") {
  const Firmware firmware(R"(
      volatile int switches;
      HANDLER yield(void) { REG(0x60000ffc) = 0; ++switches; }
      int main(void) {
        REG(0x800) = 2;
        WRITE(mtvec, yield); WRITE(mie, 1 << 3); ENABLE();
        for (int round = 1; round <= 5; ++round) {
          REG(0x60000ffc) = 1;
          if (switches != round) return REG(4);
        }
        return 0;
      })");
  const BringUp found(firmware);
  CAPTURE(found.board);
  CHECK(contains(found.board, "kind = \"clint\"\nbase = 0x6000_0ffc"));
  CHECK_FALSE(contains(found.board, "[[interrupt]]"));
  CHECK(firmware.run({"--model", found.path}).status == 0);
}

TEST_CASE("bringup gives a counter the upper half that lies below it") {
  const Firmware firmware(R"(
      APART unsigned long long now(void) {
        for (;;) {
          unsigned high = REG(0x40000024), low = REG(0x40000028);
          if (high == REG(0x40000024)) return (unsigned long long)high << 32 | low;
        }
      }
      APART void set_timeout(void) { REG(0x40001000) = 1; }
      int main(void) {
        for (int round = 0; round < 5000; ++round) {
          unsigned long long end = now() + 1000000;
          while (now() < end) {}
          set_timeout();
        }
        return 0;
      })");
  const BringUp found(firmware);
  CAPTURE(found.board);
  CHECK(stickler({"run", "--max-instructions", "20000000", "--model", found.path, firmware.program}).status == 0);
}

TEST_CASE("bringup does not take a counter's upper half for the counter") {
  const Firmware firmware(R"(
      APART unsigned now(void) {
        unsigned high = REG(0x40000004), low = REG(0x40000000);
        if (high != REG(0x40000004)) low = REG(0x40000000);
        return low;
      }
      int main(void) {
        unsigned first = now(), start;
        do start = now(); while (start == first);
        while (now() - start < 100) {}
        return 0;
      })",
                          "-O0");
  const BringUp found(firmware);
  CAPTURE(found.board);
  CHECK(contains(found.board, "base = 0x4000_0000\nwidth = 8"));
  CHECK(firmware.run({"--model", found.path}).status == 0);
}

TEST_CASE("a busy loop before main is no main loop") {
  const Firmware firmware(R"(
      APART void boot(void) { for (;;) REG(0x40000000) = 1; }
      int main(void) { return 0; }
      __asm__(".globl early; early: li sp, 0x80100000; call boot");)");
  const BringUp found(firmware, {"--model", firmware.write("boot.toml", "[board]\nboot_symbols = ['early']")});
  CHECK(found.result.status == 1);
  CHECK(contains(found.result.err, "before main"));
}

TEST_CASE("bringup passes a test for a feature behind which the program waits for its handler") {
  const Firmware firmware(R"(
      volatile int ticks;
      HANDLER tick(void) { ++ticks; }
      APART void work(void) {
        if (!(READ(0xfc2) & 8)) return;
        WRITE(mtvec, tick); WRITE(mie, 1 << 16); ENABLE();
        while (ticks < 3) {}
        WRITE(mie, 0);
        REG(0x10010000) = 1;
      }
      int main(void) { work(); for (;;) {} })");
  CHECK(contains(BringUp(firmware).board, "cause = 16"));
}

TEST_CASE("a tick that ends a thread's timeout is no failure") {
  const Firmware firmware(R"(
      volatile int woken;
      APART void thread_timeout(void) { woken = 1; }
      HANDLER tick(void) { thread_timeout(); }
      int main(void) { WRITE(mtvec, tick); WRITE(mie, 1 << 16); ENABLE(); for (;;) REG(0x10010000) = woken; })");
  CHECK(contains(BringUp(firmware).board, "cause = 16"));
}

TEST_CASE("bringup says so if the program waits for DMA to change a descriptor") {
  const Firmware firmware(R"(
      volatile unsigned descriptor[4] = {0, 0, 1};
      int main(void) { REG(0x50000010) = (unsigned)descriptor; while (descriptor[2] & 1) {} return 0; })");
  const BringUp found(firmware);
  CHECK(found.result.status == 1);
  CHECK(contains(found.result.err, "its address went to 0x50000010, so it waits for DMA"));
}

TEST_CASE("a wait for an interrupt that is minutes away takes no time") {
  const Firmware firmware(R"(
      volatile int fired;
      HANDLER tick(void) { fired = 1; WRITE(mie, 0); }
      int main(void) {
        REG(0x2004000) = 0; REG(0x2004004) = 8;
        WRITE(mtvec, tick); WRITE(mie, 1 << 7); ENABLE();
        while (!fired) {}
        return REG(0x200bffc) != 8;
      })");
  CHECK(contains(BringUp(firmware).result.out, "has 0 guesses; the program runs to its end"));
}

TEST_CASE("a second bringup keeps the file, and a program that stays stuck gets status 1") {
  const Firmware firmware(R"(
      volatile int flag;
      APART void await(void) { while (!flag) {} }
      APART void later(void) { while (!(REG(0x40001000) & 1)) {} }
      int main(void) { while (!(REG(0x40000000) & 1)) {} await(); later(); for (;;) REG(0x40000004) = 1; })");
  CHECK(BringUp(firmware, {"--until", "await"}).result.status == 0);
  const BringUp first(firmware);
  CAPTURE(first.result.err);
  CHECK(first.result.status == 1);
  CHECK(contains(first.result.err, "endless poll of 'flag'"));
  firmware.write("found.toml", first.board + "# mine\n");
  const BringUp second(firmware, {"--stub", "await=0"});
  CHECK(second.result.status == 0);
  CHECK(second.board.starts_with(first.board + "# mine\n"));
  CHECK(BringUp(firmware, {"--stub", "await=0"}).board == second.board);
}

}  // namespace
}  // namespace stickler::test
