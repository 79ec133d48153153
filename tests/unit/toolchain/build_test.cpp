#include "toolchain/build.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>

#include "harness/guest.h"
#include "image/labels.h"

namespace stickler::toolchain {
namespace {

using test::contains;
using test::kGcc;
using test::stickler;

/// Builds in the workspace, and runs with two arguments.
test::Result buildAndRun(const test::Workspace& workspace, const Flags& arguments) {
  const test::Result built = stickler(Flags{"build", "-o", "out.elf"} + arguments, {}, workspace.path());
  REQUIRE_MESSAGE(built.status == 0, built.err);
  CHECK(built.err.empty());
  return stickler({"run", "out.elf", "one", "two"}, {}, workspace.path());
}

TEST_CASE("C, C++ and assembly link with the C library") {
  const test::Workspace workspace;
  workspace.write("my main.c", R"(#include <errno.h>
#include <math.h>
#include <stdio.h>
int fromCxx(void), fromAssembly(void);
__thread int local = 5;
volatile double two = 2;
int main(int argc, char **argv) {
  errno = 3;
  printf("%.3f %d %d %d %d %s\n", sin(two), local, errno, fromCxx(), fromAssembly(), argv[argc - 1]);
  return STATUS;
})");
  workspace.write("objects.cpp", R"(#include <stdio.h>
struct Base { virtual int get() = 0; };
struct Loud : Base { int n = 0; Loud() { n = puts("made") >= 0; } ~Loud() { puts("gone"); } int get() override { return n; } } loud;
extern "C" int fromCxx() { return *new int(loud.get()); })");
  workspace.write("leaf.S", ".globl fromAssembly\nfromAssembly: li a0, STATUS\nret\n");
  const Flags kVariants[] = {{"--", "-flto"},
                             {"--cc", kGcc, "--target", "riscv32", "--", "-march=rv32emc", "-gdwarf-4"}};
  for (const Flags& variant : kVariants) {
    const test::Result result =
        buildAndRun(workspace, Flags{"my main.c", "objects.cpp", "leaf.S"} + variant + Flags{"-DSTATUS=7"});
    CHECK(result.out == "made\n0.909 5 3 1 7 two\ngone\n");
    CHECK(result.status == 7);
  }
}

TEST_CASE("firmware brings its own start-up code and linker script, and may not fit at -O0") {
  const test::Workspace workspace;
  workspace.write("start.s",
                  ".section .boot,\"ax\"\n.globl reset\nreset: li sp, 0x80010000\ncall main\n"
                  "slli a0, a0, 16\nli t0, 0x3333\nor a0, a0, t0\nli t0, 0x100000\nsw a0, 0(t0)\n");
  workspace.write("main.c",
                  "int main(void) { int a = 1, b = a + a, c = b * b, d = c + b, e = d - a;\n"
                  "for (int i = 0; i < 2; i++) *(volatile char*)0x10010000 = 0;\nreturn e + c - d + b; }");
  workspace.write("chip.ld",
                  "ENTRY(reset) MEMORY { flash : ORIGIN = 0x80000000, LENGTH = 64 }\n"
                  "SECTIONS { .text : { *(.boot) *(.text*) } > flash }");
  for (const std::string compiler : {"clang-22", kGcc}) {
    const Flags arguments{"start.s", "main.c", "--cc", compiler, "--", "-T", "chip.ld"};
    CHECK(buildAndRun(workspace, arguments).status == 5);
    const test::Result checked = stickler(Flags{"check"} + arguments, {}, workspace.path());
    CHECK(checked.status == 0);
    CHECK(contains(checked.out, compiler == kGcc ? "it does not fit, and was given more room" : "what -Og loses too"));
  }
}

TEST_CASE("a compilation database gives each file its compiler and flags") {
  const test::Workspace workspace;
  std::filesystem::create_directory(workspace.path() / "tree");
  workspace.write("tree/value.h", "#define VALUE (BASE + 1)\n");
  workspace.write("main.c", "#include <value.h>\nint main(void) { return VALUE + sizeof(long); }");
  workspace.write("tree/compile_commands.json",
                  fmt::format(R"([{{"directory": "{0}/tree", "file": "../main.c", "command":
    "ccache {1} -march=rv32imac -mabi=ilp32 -I. '-DBASE=(2 * 5)' -MD -MF x.d -o x.o -c ../main.c"}}])",
                              workspace.path().string(), kGcc));
  CHECK(buildAndRun(workspace, {"-p", "tree"}).status == 15);
  CHECK_FALSE(std::filesystem::exists(workspace.path() / "tree/x.d"));
}

TEST_CASE("each entry of a compilation database has its own compiler, launcher, response file and target") {
  const test::Workspace workspace;
  workspace.write("main.cpp", "extern \"C\" int width(), byClang();\nint main() { return width() + byClang(); }");
  workspace.write("width.c", "int width(void) { return sizeof 'a' + EXTRA * sizeof(long); }");
  workspace.write("other.c", "int byClang(void) { return __clang_major__; }");
  workspace.write("my flags", "'-DEXTRA=(5 + 5)'\r\n-Os\r\n");
  workspace.write("compile_commands.json", R"([
    {"directory": ".", "file": "other.c", "command": "clang-22 --target=riscv32-unknown-elf -c other.c"},
    {"directory": ".", "file": "main.cpp", "command": "riscv64-unknown-elf-g++ -c main.cpp"},
    {"directory": ".", "file": "width.c", "command": "ccache distcc riscv64-unknown-elf-gcc '@my flags' -c width.c"}])");
  CHECK(buildAndRun(workspace, {"-p", "."}).status == 4 + 40 + 22);
  CHECK(buildAndRun(workspace, {"-p", ".", "main.cpp", "width.c", "--", "-DbyClang=width"}).status == 2 * (4 + 80));
}

TEST_CASE("a compilation database may put anything before its compiler, and its other outputs are not written") {
  const test::Workspace workspace;
  workspace.write("a.c", "int main(void) { return __FILE__[0] == '#' ? *(volatile int*)16 : 1; }");
  const std::string folder = workspace.path();
  for (const char* command : {"A=1 env B=/bin/cc riscv64-unknown-elf-gcc -Wa,-a,-ad,-alms=absent/a.lst",
                              "cmake -E env A=1 ./timed.sh clang-22 --serialize-diagnostics a.dia"}) {
    workspace.write(
        "compile_commands.json",
        fmt::format(R"([{{"directory": ".", "file": "a.c", "command": "{} -ffile-prefix-map={}=# -c a.c"}}])", command,
                    folder));
    CHECK(contains(buildAndRun(workspace, {"-p", "."}).err, "in main (a.c:1)"));
    CHECK_FALSE(std::filesystem::exists(workspace.path() / "a.dia"));
  }
}

TEST_CASE("the cache mends itself, and leaves its modes to the umask") {
  namespace fs = std::filesystem;
  const test::Workspace workspace;
  workspace.write("a.c", "int main(void) { return 0; }");
  const fs::path cache = workspace.path() / "cache";
  const auto build = [&] {
    const test::Result result = test::runProgram(
        {"env", "XDG_CACHE_HOME=" + cache.string(), test::sticklerPath(), "build", "a.c", "-o", "a.elf"}, {},
        workspace.path());
    CHECK_MESSAGE(result.status == 0, result.err);
  };
  build();
  for (const auto& entry : fs::recursive_directory_iterator(cache)) {
    if (entry.is_directory()) CHECK(entry.status().permissions() == fs::status(cache).permissions());
    if (entry.path().extension() == ".o") fs::resize_file(entry.path(), 0);
    if (entry.path().filename() == "text") fs::remove(entry.path());
  }
  build();
}

TEST_CASE("a build command runs without a shell, and its output is linked") {
  const test::Workspace workspace;
  workspace.write("a b.ll", "define i32 @main() {\n  ret i32 9\n}\n");
  CHECK(buildAndRun(workspace, {"a b.ll", "--build", "opt-22 -O2 {in} | llc-22 -mtriple=riscv64 -mattr=+d -o {out}"})
            .status == 9);
  CHECK(contains(stickler({"build", "-o", "x", "--build", "cat > x"}).err, "without a shell"));
  CHECK(contains(stickler({"build", "-o", "x", "--build", "true"}).err, "wrote no program"));
}

TEST_CASE("what cannot be built says why, and leaves the output alone") {
  const test::Workspace workspace;
  workspace.write("a.c", "int main(void) { return 0; }");
  workspace.write("bad.ll", "\n\ndefine i32 @main() { ret i64 0 }\n");
  const std::string output = workspace.write("kept", "old");
  const std::pair<Flags, const char*> kMistakes[] = {
      {{"a.c", "--cc", "clang-99"}, "install the package clang-99"},
      {{"a.c", "--cc", "g++"}, "does not compile for riscv64"},
      {{"a.c", "--target", "riscv46"}, "riscv64"},
      {{"missing.c"}, "No such file"},
      {{"bad.ll"}, "bad.ll:3:"},
      {{"bad.ll", "--cc", kGcc}, "cannot compile LLVM IR"},
      {{"a.c", "-p", "a.c"}, "not a compilation database"},
  };
  for (const auto& mistake : kMistakes) {
    const test::Result result = stickler(Flags{"build", "-o", output} + mistake.first, {}, workspace.path());
    CHECK(result.status == 2);
    CHECK_MESSAGE(contains(result.err, mistake.second), result.err);
  }
  CHECK(readFile(output) == "old");
}

TEST_CASE("only the volatile accesses inside a macro are labelled, in both builds") {
  const test::Workspace workspace;
  const std::string source =
      workspace.write("once.c", R"(#define COPY(p) (*(volatile int *)&(p)->to = (p)->from + *(volatile int *)&(p)->from)
struct pair { int from, to; } pair, *pointer = &pair;
int main(void) { COPY(pointer); __sync_fetch_and_add(&pair.to, 1); return 0; })");
  for (const char* compiler : {"clang-22", kGcc}) {
    const BuildPair pair = buildPair({.sources = {source}, .compiler = compiler}, workspace.path());
    for (const BuildResult& build : {pair.reference, pair.candidate}) {
      std::array<int, 2> counts{};
      const image::Labels labels = image::readLabels(image::loadProgram(build.elf));
      for (const auto& [pc, packet] : labels.packets) {
        counts[0] += packet.loads == image::Label::Volatile ? 1 : 0;
        counts[1] += packet.stores == image::Label::Volatile ? 1 : 0;
      }
      CHECK(counts == std::array{1, 1});
    }
  }
}

TEST_CASE("the reference keeps every call to an intrinsic that a model names") {
  const test::Workspace workspace;
  const std::string source = workspace.write("pure.ll", R"(declare i64 @llvm.riscv.orc.b.i64(i64)
define i64 @f(i64, i1 %c) noinline optnone {
  %a = call i64 @llvm.riscv.orc.b.i64(i64 %0)
  %b = tail call noundef i64 @llvm.riscv.orc.b.i64(i64 %0)
  %unused = call i64 @llvm.riscv.orc.b.i64(i64 5)
  br i1 %c, label %other, label %end
other:
  br label %end
end:
  %r = phi i64 [ %a, %1 ], [%b, %other]
  ret i64 %r
}
define i32 @main() { ret i32 0 })");
  const BuildPair pair = buildPair(
      {.sources = {source}, .flags = {"-march=rv64gc_zbb"}, .heldIntrinsics = {"llvm.riscv.orc.b"}}, workspace.path());
  const std::string listing = runProcess({"llvm-objdump-22", "-dl", pair.reference.elf}).out;
  size_t calls = 0;
  for (size_t at = 0; (at = listing.find("orc.b", at + 1)) != std::string::npos;) ++calls;
  CHECK(calls == 3);
  CHECK(contains(listing, "pure.ll:5"));
  REQUIRE(pair.candidate.caveats.size() == 1);
  CHECK(contains(pair.candidate.caveats[0], "optnone"));
}

}  // namespace
}  // namespace stickler::toolchain
