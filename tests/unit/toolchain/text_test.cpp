#include <doctest/doctest.h>

#include "harness/guest.h"
#include "toolchain/dependencies.h"
#include "toolchain/flags.h"
#include "toolchain/ir_source.h"
#include "toolchain/step.h"
#include "toolchain/triage/passes.h"
#include "toolchain/triage/promises.h"

namespace stickler::toolchain {
namespace {

using test::contains;

TEST_CASE("a command survives quoting and splitting") {
  const Command command{"cc", "a b", "", "it's", "$HOME", "\"x\"", "back\\slash", "é"};
  CHECK(splitCommand(quoteCommand(command)) == command);
  CHECK(runProcess({"sh", "-c", "printf '[%s]' " + quoteCommand(command)}).out ==
        "[cc][a b][][it's][$HOME][\"x\"][back\\slash][é]");
  CHECK(splitCommand(R"(-DX="a \"b\"" c\ d)") == Command{"-DX=a \"b\"", "c d"});
  CHECK_THROWS_AS(splitCommand("a 'b"), UserError);
}

TEST_CASE("a time limit ends the grandchildren too") {
  const ProcessResult result =
      runProcess({"sh", "-c", "sleep 600 & echo $!; wait"}, {.timeLimit = std::chrono::seconds(1)});
  CHECK(result.timedOut);
  CHECK(test::comesToEnd(result.out.substr(0, result.out.find('\n'))));
}

TEST_CASE("an option's value is never taken for an option") {
  const Flags flags{"-I", "-Odd", "-O1", "-mllvm", "-max", "-march=rv32i", "-Wl,-T,a.ld", "-o", "x", "-c", "-L", "lib"};
  CHECK(lastValue({"-O1", "-I", "-Odd"}, "-O") == "1");
  CHECK(machineFlags(flags) == Flags{"-march=rv32i"});
  CHECK(lldFlags(flags) == Flags{"-T", "a.ld", "-L", "lib"});
  CHECK(withoutOutputFlags(flags).size() == flags.size() - 3);
}

TEST_CASE("a Make rule's names may hold spaces and dollars") {
  CHECK(parseDependencies("unit: a\\ b.c \\\n c$$.h\n") == std::vector<std::filesystem::path>{"a b.c", "c$.h"});
}

TEST_CASE("IR gets its lines, however it is laid out") {
  IrSource ir(
      "\xef\xbb\xbf@s = constant [2 x i8] c\";{\"\r\n"
      "define { i32 } @f(i32 %x, i32* %p) { ; a comment\r\n"
      "  br label %top top: switch i32 %x, label %end [\r\n"
      "  i32 1, label %top ]\r\n"
      "end: /* } */ ret { i32 } { i32 1 } }");
  ir.addLines("a \"b\".ll");
  REQUIRE(ir.error() == "");
  CHECK(contains(ir.text(), "!DILocation(line: 3, column: 22"));
  CHECK(contains(ir.text(), "!DILocation(line: 5, column: 14"));
  CHECK(contains(ir.text(), "a \\22b\\22.ll"));
  CHECK(contains(ir.text(), "i32* %p"));
  CHECK_FALSE(ir.hasOpaquePointers());
}

TEST_CASE("IR of a newer release keeps the attributes that we do not know") {
  IrSource ir(R"(define i32 @f(ptr brandnew(4, 8) %p) shiny #0 {
  %v = load volatile i32, ptr %p
  %w = add nonsuch i32 %v, 1
  ret i32 %w
}
attributes #0 = { optnone noinline memory(elsewhere: none) })");
  ir.addLines("a.ll");
  REQUIRE(ir.error() == "");
  CHECK(ir.hasOptnone());
  CHECK(contains(ir.text(), "brandnew(4, 8) %p) shiny #0  !dbg"));
  CHECK(contains(ir.text(), "add nonsuch i32 %v, 1, !dbg"));
}

TEST_CASE("malformed IR is left for the compiler to refuse") {
  const std::string text = "define void @f() {\n  %a = call i64 @llvm.readcyclecounter()\n  %b =\n}";
  CHECK(holdIntrinsics(text, {}) == text);
  CHECK(contains(IrSource(text).error(), "line 4"));
}

TEST_CASE("a global of IR is volatile only if every use is") {
  const IrSource ir(R"(@always = global [2 x i32] zeroinitializer
@sometimes = global i32 0
@escapes = global i32 0
define void @f(ptr %p) {
  %a = load volatile i32, ptr getelementptr (i32, ptr @always, i32 1)
  store volatile i32 1, ptr @sometimes
  store i32 1, ptr @sometimes
  store volatile ptr @escapes, ptr %p
  ret void
})");
  CHECK(ir.volatileGlobals() == std::vector<std::string>{"always"});
  CHECK(ir.hasOpaquePointers());
}

TEST_CASE("a variant may lose code, but not what made the code right") {
  const std::string original = R"(#pragma STDC FENV_ACCESS ON
volatile int a = 1, b[2]; int plain;
__attribute__((noinline)) void f(int n, volatile int *p) {
  *(volatile int *)0x100 = *(char *)&plain; asm volatile("nop" ::: "memory");
})";
  const test::Workspace workspace;
  const auto promisesOf = [&](const std::string& text) {
    return findPromises(SyntaxTree(workspace.write("a.c", text), {"--target=riscv64"}), text);
  };
  const auto objection = [&](const std::string& text, const std::string& replacement) {
    return findLostPromise(promisesOf(original),
                           promisesOf(std::string(original).replace(original.find(text), text.size(), replacement)));
  };
  CHECK_FALSE(objection("a = 1, ", ""));
  CHECK_FALSE(objection("asm volatile(\"nop\" ::: \"memory\");", ""));
  CHECK_FALSE(objection(", volatile int *p", ""));
  CHECK(objection("volatile int a = 1,", "int") == "b is no longer volatile");
  CHECK(objection("volatile int *p", "int *p") == "p is no longer volatile");
  CHECK(objection("(volatile int *)", "(int *)"));
  CHECK(objection("asm volatile", "asm"));
  CHECK(objection("\"memory\"", ""));
  CHECK(objection("noinline", ""));
  CHECK(objection("#pragma STDC FENV_ACCESS ON", ""));

  const auto function = [](const std::string& body) { return "define void @f() {\n" + body + "\nret void\n}\n"; };
  const std::string store = function("store volatile i32 1, ptr inttoptr (i64 8 to ptr)");
  CHECK_FALSE(findLostPromiseInIr(store, function("")));
  CHECK(findLostPromiseInIr(store, function("store i32 1, ptr inttoptr (i64 8 to ptr)")));
  CHECK(findLostPromiseInIr(store, function("store volatile i32 poison, ptr inttoptr (i64 8 to ptr)")));
}

TEST_CASE("GCC's optional passes are those that run only when optimising") {
  const std::vector<CompilerPass> passes = parseGccPasses(
      "   tree-cfg :  ON\n   ipa-opt :  ON\n      tree-fre1 :  ON\n      tree-alias :  ON\n      tree-off :  OFF\n     "
      "    tree-in :  ON\n",
      "   tree-cfg :  ON\n   ipa-opt :  OFF\n      tree-fre1 :  ON\n");
  REQUIRE(passes.size() == 1);
  CHECK(passes[0].name == "tree-fre1");
}

}  // namespace
}  // namespace stickler::toolchain
