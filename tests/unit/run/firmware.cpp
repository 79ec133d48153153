#include <doctest/doctest.h>

#include "harness/guest.h"
#include "image/debug_info.h"

namespace stickler::test {
namespace {

const std::string kHtifWords =
    "; .data; .balign 64; tohost: .dword 0; fromhost: .dword 0; text: .ascii \"block\"; "
    ".balign 8; call: .dword 64, 1, 0, 5";
const std::string kPass = "; li t0, 0x100000; li t1, 0x5555; sw t1, 0(t0)";

Result runAssembly(const std::string& source, std::vector<std::string> options = {}, Target target = Target::Riscv64,
                   std::string_view input = {}) {
  Workspace workspace;
  options.insert(options.begin(), "run");
  options.push_back(workspace.assemble(source, target));
  return stickler(options, input);
}

TEST_CASE("Rust's names are demangled, in both of its schemes") {
  using image::demangle;
  CHECK(demangle("_ZN4core3ptr13read_volatile17h7fa8bf40a9c75439E") == "core::ptr::read_volatile");
  CHECK(demangle("_ZN5blink5pulse17h7fa8bf40a9c75439E.llvm.1234") == "blink::pulse");
  CHECK(demangle("_ZN4core3ptr7mut_ptr31_$LT$impl$u20$$BP$mut$u20$T$GT$5write17h35c6929db7e4256aE") ==
        "core::ptr::mut_ptr::<impl *mut T>::write");
  CHECK(demangle("_ZN44_$LT$hal..Uart$u20$as$u20$core..fmt..Foo$GT$3put17h35c6929db7e4256aE") ==
        "<hal::Uart as core::fmt::Foo>::put");
  CHECK(demangle("_RNvCs1234_5blink5pulse") == "blink::pulse");
  CHECK(demangle("_Reset") == "_Reset");
  CHECK(demangle("_ZN2ns7handlerEv") == "ns::handler");
}

TEST_CASE("HTIF takes a command in halves, in either order, or in its low half alone") {
  const Result result = runAssembly(R"(
      la t0, tohost; li t1, 0x01010000
      li a0, 'a'; sw a0, 0(t0); sw t1, 4(t0)
      li a0, 'c'; sw t1, 4(t0); sw a0, 0(t0)
      la a0, call; la a1, text; sw a1, 16(a0); sw a0, 0(t0); sw zero, 4(t0)
      lw a0, 0(a0); slli a0, a0, 1; ori a0, a0, 1; sw a0, 0(t0); j .)" +
                                        kHtifWords,
                                    {}, Target::Riscv32);
  CHECK(result.out == "acblock");
  CHECK(result.status == 5);
}

TEST_CASE("the UART echoes input, and the finisher gives the status") {
  const Result result = runAssembly(R"(
      li t0, 0x10000000; li t1, 0x80; sb t1, 3(t0); sb t1, 0(t0); sb zero, 3(t0)
   1: lbu a0, 5(t0); andi a0, a0, 1; beqz a0, 1b
      lbu a0, 0(t0); sb a0, 0(t0); li a1, '.'; bne a0, a1, 1b
      li t0, 0x100000; li t1, 0x73333; sw t1, 0(t0))",
                                    {}, Target::Riscv64, "in.out");
  CHECK(result.out == "in.");
  CHECK(result.status == 7);
}

TEST_CASE("a failure code past 255 is still a failure") {
  CHECK(runAssembly("li t0, 0x100000; li t1, 0x1003333; sw t1, 0(t0)").status == 255);
  CHECK(runAssembly("la t0, tohost; li t1, 513; sd t1, 0(t0); j ." + kHtifWords).status == 255);
}

TEST_CASE("an ecall with no handler is a system call") {
  const Result result = runAssembly(
      "ld s0, 0(sp); li a0, 1; la a1, text; li a2, 2; li a7, 64; ecall; add a0, a0, s0; "
      "li a7, 93; ecall; text: .ascii \"ok\"");
  CHECK(result.out == "ok");
  CHECK(result.status == 3);
  CHECK(runAssembly("li a7, 4000; ecall").status == 128 + 31);
}

TEST_CASE("a program with no C library is a process only if it is laid out and behaves as one") {
  Workspace workspace;
  const auto statusOf = [&](const std::string& source, const std::string& flag) {
    const std::string program =
        workspace.build({"clang-22", "--target=riscv64", "-march=rv64gc", "-nostdlib", "-fuse-ld=lld", flag}, "guest.S",
                        ".globl _start; _start: " + source + "; li a7, 93; ecall");
    return stickler({"run", program}).status;
  };
  CHECK(statusOf("fmv.d.x fa0, zero; ld a0, 0(sp)", "-static") == 1);
  CHECK(statusOf("csrr a0, mhartid", "-static") == 132);
  CHECK(statusOf("csrr a0, mhartid", "-Wl,-Ttext=0x80000000") == 0);
  CHECK(statusOf("csrw mtvec, zero", "-static") == 0);
}

TEST_CASE("picolibc boots from flash, and semihosting keeps to the sandbox") {
  Workspace workspace;
  workspace.write("work/in.txt", "file");
  workspace.write("secret.txt", "secret");
  for (const auto& [architecture, abi] :
       {std::pair{"-march=rv64imac", "-mabi=lp64"}, {"-march=rv32e", "-mabi=ilp32e"}}) {
    const std::string program = workspace.build(
        {"riscv64-unknown-elf-gcc", architecture, abi, "--specs=picolibc.specs", "--oslib=semihost", "--crt0=semihost"},
        "main.c", R"(
      #include <fcntl.h>
      #include <semihost.h>
      #include <stdio.h>
      #include <unistd.h>
      char copied[8] = "data";
      int main(int argc, char** argv) {
        printf("%s %s ", copied, argv[1]);
        read(open("in.txt", O_RDONLY), copied, 4);
        write(open("in.txt", O_WRONLY | O_TRUNC), "lost", 4);
        printf("%s %d %d", copied, open("../secret.txt", O_RDONLY), sys_semihost_system("touch made"));
        return 40 + argc;
      })");
    const Result result = stickler({"run", program, "word"}, {}, workspace.path() / "work");
    CHECK(result.out == "data word file -1 -1");
    CHECK(result.status == 42);
    CHECK(readFile(workspace.path() / "work/in.txt") == "file");
    CHECK_FALSE(std::filesystem::exists(workspace.path() / "work/made"));
  }
}

constexpr const char* kCountsInput = R"(
    #include <stdio.h>
    int main(int argc, char** argv) {
      for (int index = 1; index < argc; index++) printf("[%s]", argv[index]);
      int count = 0;
      for (char byte; scanf("%c", &byte) == 1;) count++;
      perror("done");
      return count;
    })";

TEST_CASE("our runtime has three streams, an end of input, and exact arguments") {
  Workspace workspace;
  for (const char* compiler : {"clang-22", "riscv64-unknown-elf-gcc"}) {
    const std::string program = workspace.build({sticklerPath(), "build", "--cc", compiler}, "main.c", kCountsInput);
    const Result result = stickler({"run", program, "a b", "", "c", ""}, "in\xff\n");
    CHECK(result.out == "[a b][][c][]");
    CHECK(result.err.starts_with("done: "));
    CHECK(result.status == 4);
    CHECK(contains(stickler({"run", program, std::string(2000, 'x')}).err, "room for only 1024 bytes"));
  }
}

TEST_CASE("what picolibc's own semihosting cannot do is said") {
  Workspace workspace;
  const std::string program =
      workspace.build({"riscv64-unknown-elf-gcc", "--specs=picolibc.specs", "--oslib=semihost", "--crt0=semihost"},
                      "main.c", kCountsInput);
  const Result result = stickler({"run", program, "a b"}, "in");
  CHECK(result.out == "[a][b]");
  CHECK(result.status == 124);
  for (const char* part : {"splits those with spaces", "255 in place of EOF", "endless wait (for input"}) {
    CHECK_MESSAGE(contains(result.err, part), result.err);
  }
}

TEST_CASE("RAM reaches to the linker script's stack, and flash is read-only") {
  Workspace workspace;
  const std::string script = workspace.write("chip.ld", R"(
      SECTIONS { .text 0x08000000 : { *(.text) } .data 0x20000000 : AT(0x08001000) { *(.data) } _estack = 0x20010000; })");
  const std::string program = workspace.build({"riscv64-unknown-elf-gcc", "-nostdlib", "-T", script}, "boot.S", R"(
      .globl _start; _start: la sp, _estack; sd zero, -8(sp)
      lw a0, word; bnez a0, .; li a1, 0x08001000; lw a0, 0(a1); beqz a0, .; sw a0, 0(a1)
      .data; word: .word 5)");
  const Result result = stickler({"run", program});
  CHECK(contains(result.err, "store to read-only address 0x8001000 in _start"));
  CHECK(result.status == 139);
}

TEST_CASE("wfi skips to the timer's interrupt") {
  const Result result = runAssembly(R"(
      la t0, handler; csrw mtvec, t0; li t0, 0x2004000; li s0, 5000000000; sd s0, 0(t0)
      li t0, 0x80; csrw mie, t0; csrsi mstatus, 8; wfi; unimp
      .balign 4; handler: rdtime a0; sub a0, a0, s0; li a1, 200; bgeu a0, a1, .)" +
                                    kPass);
  CHECK_MESSAGE(result.status == 0, result.err);
}

TEST_CASE("a fault names its cause, its place and the cure") {
  const std::string store = "li t0, 0x40021018\n sw t0, 0(t0)" + kPass;
  const Result result = runAssembly(store);
  CHECK(result.status == 139);
  CHECK(contains(result.err, "store to unmapped address 0x40021018 in _start ("));
  CHECK(contains(result.err, "guest.S:2)"));
  CHECK(contains(result.err, "--mmio 0x40021000:0x1000"));
  CHECK(contains(result.err, "--ram"));
  CHECK(runAssembly(store, {"--mmio", "0x40021000:0x1000"}).status == 0);
  CHECK(runAssembly(store, {"--ram", "0x40000000:1M"}).status == 0);

  const Result disabled = runAssembly("fadd.d fa0, fa0, fa0");
  CHECK(disabled.status == 132);
  CHECK(contains(disabled.err, "[unit-disabled]"));
  CHECK(contains(disabled.err, "mstatus.FS"));
}

TEST_CASE("a fault says why no handler took it, and what was jumped to") {
  const std::pair<const char*, const char*> kCases[] = {
      {"li t0, 0x100; csrw mtvec, t0; unimp", "the trap handler cannot run, as mtvec holds the unmapped address 0x100"},
      {"li t0, 0x100; csrw mtvec, t0; ecall", "mtvec holds the unmapped address 0x100"},
      {"la t0, 1f; csrw mtvec, t0; ld a0, 0(zero); .balign 4; 1: ecall", "; the trap handler did not return: "},
      {"li t0, 0x80100000; jalr t0; nop",
       "jump to 0x80100000, where the memory holds only zeros; the last call was in _start"},
      {"nop; unimp", "illegal instruction at 0x80000002 in _start"},
  };
  for (const auto& [source, message] : kCases) {
    const Result result = runAssembly(source);
    CHECK_MESSAGE(contains(result.err, message), result.err);
    CHECK_FALSE(contains(result.err, "set no trap handler"));
  }
}

TEST_CASE("a stripped HTIF program is told why nobody answers") {
  Workspace workspace;
  for (const char* wait : {"j .", "1: ld t1, 0(t0); bnez t1, 1b"}) {
    const std::string program = workspace.assemble(
        std::string("la t0, tohost; li t1, 1; sd t1, 0(t0); ") + wait + kHtifWords, Target::Riscv64, {"-s"});
    CHECK(contains(stickler({"run", program}).err, "the file is stripped, so if it talks through `tohost`"));
  }
}

TEST_CASE("a program that can never go on is stopped") {
  const std::string withHandler = "la t0, handler; csrw mtvec, t0; ld a0, 0(zero); .balign 4; handler: ";
  const struct {
    std::string source;
    int status;
    const char* message;
  } kCases[] = {
      {"j .", 124, "tohost"},
      {"1: wfi; j 1b", 124, "endless wait"},
      {"li t0, 0x10010008; 1: lw a0, 0(t0); sw a0, -4(sp); beqz a0, 1b", 124, "base = 0x10010008"},
      {"1: lw a0, flag; beqz a0, 1b; .data; flag: .word 0; .size flag, 4", 124, "endless poll of 'flag'"},
      {withHandler + "j .", 124, "error: load from unmapped address 0x0"},
      {withHandler + "mret", 139, "again and again"},
      {withHandler + "addi a1, a1, 1; mret", 139, "again and again"},
      {withHandler + "addi a1, a1, -16; sd a0, 0(a1)", 139, "again and again"},
  };
  for (const auto& each : kCases) {
    const Result result = runAssembly(each.source);
    CHECK_MESSAGE(result.status == each.status, each.source);
    CHECK_MESSAGE(contains(result.err, each.message), result.err);
  }
}

TEST_CASE("a loop whose progress is only in memory or in time is not stuck") {
  CHECK(runAssembly("li s0, 100000; 1: lw a0, -4(sp); addi a0, a0, 1; sw a0, -4(sp); sltu a0, a0, s0; "
                    ".rept 40; nop; .endr; bnez a0, 1b" +
                    kPass)
            .status == 0);
  CHECK(runAssembly("li t0, 0x200bff8; 1: lbu a0, 3(t0); beqz a0, 1b" + kPass).status == 0);
}

TEST_CASE("limits stop a run exactly") {
  const Result limited = runAssembly("j .", {"--max-instructions", "1000000", "--stats-json", "-"});
  CHECK(limited.status == 124);
  CHECK(contains(limited.out, "\"instructions\": 1000000,"));

  const Result reached = runAssembly("nop; nop; idle: j .", {"--until", "idle", "--stats-json", "-"});
  CHECK(reached.status == 0);
  CHECK(contains(reached.out, "\"instructions\": 2,"));

  const Result counted = runAssembly("li t0, 0x10000000; li a0, 'x'; 1: sb a0, 0(t0); j 1b", {"--max-effects", "3"});
  CHECK(counted.status == 124);
  CHECK(counted.out == "xxx");
  CHECK(contains(runAssembly("idle: j .", {"--until", "idel"}).err, "did you mean 'idle'?"));
}

}  // namespace
}  // namespace stickler::test
