#include "toolchain/fuzz/grammar.h"

namespace stickler::toolchain {
namespace {

// clang-format off
constexpr Rule kRules[] = {
    // Statements. All arithmetic is on u32, so it wraps.
    {'s', 30, 0, "$t"},
    {'s', 4, kCanNest, "if ($c) {\n$b}\n"},
    {'s', 3, kCanNest, "if ($c) {\n$b} else {\n$b}\n"},
    {'s', 9, kCanNest, "if ($c) {\n$m}\n"},
    {'s', 2, kCanNest, "if ($v & $k) {\n$b}\n"},
    {'s', 4, kCanNest, "for (u32 $i = 0; $i < $n; $i++) {\n$l}\n"},
    {'s', 1, kCanNest, "for (u32 $i = 0; $i < $n; $i++) {\n$tif ($c) break;\n$l}\n"},
    {'s', 1, kCanNest, "for (u32 $i = 0; $i < $n; $i++) {\nif ($c) continue;\n$l}\n"},
    {'s', 1, kCanNest, "switch ($e & 3) {\ncase 0:\n$tbreak;\ncase 1:\n$tdefault:\n$t}\n"},
    {'s', 1, kCanNest | kLocals, "{\nvolatile u32 scoped = $e;\n$t$x ^= scoped;\n}\n", "local"},
    {'s', 1, 0, "if ($c && $c) $E\n"},
    {'s', 8, kCanCall, "$x = $f;\n"},
    {'s', 2, kCanCall, "$f;\n"},

    // Simple statements.
    {'t', 12, 0, "$x = $v;\n"},
    {'t', 4, 0, "$x $a= $v;\n"},
    {'t', 8, 0, "$v = $e;\n"},
    {'t', 2, 0, "$v = 0;\n"},
    {'t', 1, 0, "$x = $c ? $v : $e;\n"},
    {'t', 2, 0, "$x = $e;\n"},
    {'t', 2, 0, "plain[$e & 3] = $e;\n"},
    {'t', 4, kLocals, "$d();\n"},
    {'t', 4, kLocals, "$x = $v;\n$d();\n"},
    {'t', 2, kLocals, "$v = $e;\n$d();\n"},
    {'t', 6, kDiscards, "(void)$v;\n"},
    {'t', 3, kDiscards, "(void)$v;\n(void)$v;\n"},
    {'t', 2, kStructValues, "$x $a= take_word($w);\n", "struct argument"},
    {'t', 1, kStructValues, "ignore_word($w);\n", "struct argument"},
    {'t', 1, kStructValues | kUnitsOn, "$x $a= take_pair($y);\n", "struct argument"},
    {'t', 1, kStructValues, "word = $w;\n$x $a= word.bits;\n", "struct copy"},
    {'t', 1, kStructValues, "word.bits = $e;\n$w = word;\n", "struct copy"},
    {'t', 3, kCounters | kClang, "$x $a= (u32)__builtin_readcyclecounter();\n", "counter builtin"},
    {'t', 1, kCounters | kClang, "(void)__builtin_readcyclecounter();\n", "counter builtin"},
    {'t', 4, kCounters, "READ_COUNTER($x, \"$u\");\n", "counter"},
    {'t', 1, kCounters | kRiscv, "SWAP_SCRATCH($x, $e);\n", "control register"},
    {'t', 3, kMarkers | kRiscv, "MARK($e, $k);\n", "marker"},
    {'t', 2, kMarkers | kRiscv, "MARK_RESULT($x, $e);\n", "marker"},
    {'t', 2, kWindows | kUnitsOn, "$x $a= window($e, $e, $p);\n"},

    // Volatile operands and results hold an operation in its place, whatever the compiler promises.
    {'t', 2, kFp | kUnitsOn, "ROUND($r);\nfa = $g;\nfb = $g;\nresult = fa $o fb;\nROUND(0);\n", "pinned fp"},
    {'t', 2, kFp | kUnitsOn, "CLEAR_FLAGS();\nfa = $g;\nfb = $g;\nresult = fa $o fb;\nREAD_FLAGS($x);\n", "pinned fp"},
    // Here only the strict options do.
    {'t', 3, kFp | kUnitsOn | kStrictFp, "fa = $g;\nfb = $g;\nROUND($r);\nfc = $q;\nROUND(0);\nif ($c) result = fc;\n", "strict fp"},
    {'t', 2, kFp | kUnitsOn | kStrictFp, "fa = $g;\nfb = $g;\nCLEAR_FLAGS();\nfc = $q;\nREAD_FLAGS($x);\nif ($c) result = fc;\n", "strict fp"},
    {'t', 1, kFp | kUnitsOn | kStrictFp, "fa = $g;\nfb = $g;\nCLEAR_FLAGS();\nif ($c) fc = $q;\nREAD_FLAGS($x);\nresult = fc;\n", "strict fp"},
    {'t', 1, kFp | kUnitsOn | kStrictFp, "fa = $g;\nfb = $g;\nfor (u32 mode = 0; mode < 4; mode++) {\nROUND(mode);\nresult = $q;\n}\nROUND(0);\n", "strict fp"},
    {'q', 6, 0, "fa $o fb"},
    {'q', 1, 0, "fa $o 1"},
    {'q', 1, 0, "(real)$k / 7"},
    {'q', 1, 0, "-(fa * fb)"},
    {'q', 1, 0, "(float)$e"},
    {'o', 1, 0, "+"}, {'o', 1, 0, "-"}, {'o', 2, 0, "*"}, {'o', 2, 0, "/"},
    {'r', 1, 0, "1"}, {'r', 1, 0, "2"}, {'r', 1, 0, "3"},
    {'g', 4, 0, "inputs[$j]"}, {'g', 1, 0, "inputs[$e & 7]"},

    // Volatile objects. Each type has device addresses of its own, so nothing is accessed through two types.
    {'v', 8, 0, "REG32($j)", "access"},
    {'v', 2, 0, "REG32($e & 7)", "access"},
    {'v', 4, 0, "global32", "access"},
    {'v', 4, 0, "*p", "access"},
    {'v', 2, kWidths, "REG8($j)", "access"},
    {'v', 2, kWidths, "REG16($j)", "access"},
    {'v', 2, kWidths | kUnitsOn, "REG64($j)", "access"},
    {'v', 1, kWidths, "global8", "access"},
    {'v', 1, kWidths, "signed16", "access"},
    {'v', 1, kWidths | kUnitsOn, "global64", "access"},
    {'v', 2, kAggregates, "array[$j]", "access"},
    {'v', 2, kAggregates, "array[$e & 7]", "access"},
    {'v', 2, kAggregates, "mixed.live", "access"},
    {'v', 1, kAggregates, "mixed.bytes[$e & 3]", "access"},
    {'v', 2, kAggregates, "BLOCK->status", "access"},
    {'v', 1, kAggregates, "BLOCK->halves[$e & 1]", "access"},
    {'v', 1, kAggregates, "ONCE(plain[$e & 3])", "cast"},
    {'v', 4, kLocals, "local", "local"},
    {'v', 2, kLocals, "locals[$e & 1]", "local"},
    {'v', 10, kHasParameter, "parameter", "parameter"},
    {'p', 3, 0, "&REG32($j)"}, {'p', 1, 0, "&global32"}, {'p', 2, 0, "p"},
    {'p', 1, kAggregates, "&array[$j]"}, {'p', 1, kAggregates, "&mixed.live"}, {'p', 1, kLocals, "&local"},
    {'w', 1, 0, "WORD"}, {'w', 1, 0, "global_word"},
    {'y', 1, 0, "PAIR"}, {'y', 1, 0, "global_pair"},
    {'d', 1, 0, "short_delay"}, {'d', 1, 0, "long_delay"},
    {'u', 2, kRiscv, "mcycle"}, {'u', 1, kRiscv, "minstret"}, {'u', 1, kRiscv, "time"},
    {'u', 2, kHexagon, "upcyclelo"}, {'u', 1, kHexagon, "pktcountlo"}, {'u', 1, kHexagon, "utimerlo"},

    // Values without side effects.
    {'e', 8, 0, "$z"}, {'e', 2, 0, "$k"}, {'e', 3, 0, "($z $a $z)"}, {'e', 2, 0, "($z $a $k)"},
    {'e', 1, 0, "($z * $k)"}, {'e', 1, 0, "($z >> $j)"}, {'e', 1, 0, "($z / ($z | 1))"},
    {'e', 1, 0, "($z < $z ? $z : $k)"}, {'e', 1, 0, "plain[$z & 3]"},
    {'c', 4, 0, "$z & 1"}, {'c', 2, 0, "$z & 2"}, {'c', 2, 0, "$z < $z"}, {'c', 1, 0, "$z != $k"},
    {'z', 3, 0, "a"}, {'z', 2, 0, "b"}, {'z', 2, 0, "x"}, {'z', 2, 0, "y"},
    {'a', 2, 0, "+"}, {'a', 2, 0, "^"}, {'a', 1, 0, "-"}, {'a', 1, 0, "|"}, {'a', 1, 0, "&"},
    {'n', 1, 0, "2"}, {'n', 1, 0, "4"}, {'n', 2, 0, "($z & 3)"},
    {'k', 2, 0, "1u"}, {'k', 1, 0, "2u"}, {'k', 1, 0, "5u"}, {'k', 1, 0, "0xffu"}, {'k', 1, 0, "0x8000u"},
    {'k', 1, 0, "0x12345678u"}, {'k', 1, 0, "0xffffffffu"},
    {'x', 1, 0, "x"}, {'x', 1, 0, "y"},

    // How a function is declared, and what it returns.
    {'A', 3, 0, "NOINLINE"}, {'A', 3, 0, "static"}, {'A', 1, 0, "static NOINLINE"}, {'A', 1, 0, "static inline"},
    {'R', 2, 0, "x"}, {'R', 2, 0, "x + y"}, {'R', 1, 0, "$e"},
    {'T', 2, 0, "float"}, {'T', 3, 0, "double"},

    // Work for the unit sits behind a call that is never inlined, and nothing else in a window could need it.
    {'W', 1, 0, "UNIT_OFF();\n$sUNIT_ON();\nunit_work($e);\nUNIT_OFF();\n$tUNIT_ON();\n", "window"},
    {'W', 1, 0, "UNIT_OFF();\nfor (u32 turn = 0; turn < $j; turn++) {\n$tUNIT_ON();\nunit_work($e);\nUNIT_OFF();\n}\nUNIT_ON();\n", "window"},
};

constexpr Declaration kGlobals[] = {
    {"u8", 0, "typedef __UINT8_TYPE__ u8;"},
    {"u16", 0, "typedef __UINT16_TYPE__ u16;"},
    {"u32", 0, "typedef __UINT32_TYPE__ u32;"},
    {"u64", 0, "typedef __UINT64_TYPE__ u64;"},
    {"real", 0, "typedef $T real;"},
    {"NOINLINE", 0, "#define NOINLINE __attribute__((noinline))"},
    {"REG8", 0, "#define REG8(n) ((volatile u8 *)0x10010000)[n]"},
    {"REG16", 0, "#define REG16(n) ((volatile u16 *)0x10010040)[n]"},
    {"REG32", 0, "#define REG32(n) ((volatile u32 *)0x10010080)[n]"},
    {"REG64", 0, "#define REG64(n) ((volatile u64 *)0x100100c0)[n]"},
    {"ONCE", 0, "#define ONCE(object) (*(volatile u32 *)&(object))"},
    {"block", 0, "struct block { u32 status; u16 halves[2]; };"},
    {"one_word", 0, "struct one_word { u32 bits; };"},
    {"two_words", 0, "struct two_words { u32 low, high; };"},
    {"BLOCK", 0, "#define BLOCK ((volatile struct block *)0x10010100)"},
    {"WORD", 0, "#define WORD (*(volatile struct one_word *)0x10010140)"},
    {"PAIR", 0, "#define PAIR (*(volatile struct two_words *)0x10010180)"},

    {"READ_COUNTER", kRiscv, R"(#define READ_COUNTER(to, name) __asm__ volatile("csrr %0, " name : "=r"(to)))"},
    {"SWAP_SCRATCH", kRiscv, R"(#define SWAP_SCRATCH(to, from) __asm__ volatile("csrrw %0, mscratch, %1" : "=r"(to) : "r"((long)((from) >> 1))))"},
    {"MARK", kRiscv, R"(#define MARK(a, b) __asm__ volatile(".insn r 0x0b, 0, 0, x0, %0, %1" : : "r"((long)((a) >> 1)), "r"((long)((b) >> 1))))"},
    {"MARK_RESULT", kRiscv, R"(#define MARK_RESULT(to, a) __asm__ volatile(".insn r 0x2b, 0, 0, %0, %1, x0" : "+r"(to) : "r"((long)((a) >> 1))))"},
    {"ROUND", kRiscv, R"(#define ROUND(mode) __asm__ volatile("csrw frm, %0" : : "r"((long)(mode)) : "memory"))"},
    {"CLEAR_FLAGS", kRiscv, R"(#define CLEAR_FLAGS() __asm__ volatile("csrwi fflags, 0" : : : "memory"))"},
    {"READ_FLAGS", kRiscv, R"(#define READ_FLAGS(to) __asm__ volatile("csrr %0, fflags" : "=r"(to) : : "memory"))"},
    {"UNIT_ON", kRiscv, R"(#define UNIT_ON() __asm__ volatile("csrs mstatus, %0" : : "r"(0x6000l) : "memory"))"},
    {"UNIT_OFF", kRiscv, R"(#define UNIT_OFF() __asm__ volatile("csrc mstatus, %0" : : "r"(0x6000l) : "memory"))"},

    {"READ_COUNTER", kHexagon, R"(#define READ_COUNTER(to, name) __asm__ volatile("%0 = " name : "=r"(to)))"},
    {"ROUND", kHexagon, R"(#define ROUND(mode) __asm__ volatile("usr = %0" : : "r"((mode) << 22) : "usr", "memory"))"},
    {"CLEAR_FLAGS", kHexagon, R"(#define CLEAR_FLAGS() __asm__ volatile("usr = %0" : : "r"(0) : "usr", "memory"))"},
    {"READ_FLAGS", kHexagon, R"-(#define READ_FLAGS(to) __asm__ volatile("%0 = usr\n\t%0 = and(%0, #62)" : "=r"(to) : : "memory"))-"},
    {"UNIT_ON", kHexagon, R"(#define UNIT_ON() __asm__ volatile("r28 = ssr\n\tr28 = setbit(r28, #31)\n\tssr = r28\n\tisync" : : : "r28", "memory"))"},
    {"UNIT_OFF", kHexagon, R"(#define UNIT_OFF() __asm__ volatile("r28 = ssr\n\tr28 = clrbit(r28, #31)\n\tssr = r28\n\tisync" : : : "r28", "memory"))"},

    {"plain", 0, "u32 plain[4];"},
    {"seeds", 0, "volatile u32 seeds[2] = {$k, $j};"},
    {"global8", 0, "volatile u8 global8 = $j;"},
    {"signed16", 0, "static volatile short signed16 = -3;"},
    {"global32", 0, "volatile u32 global32 = $k;"},
    {"global64", 0, "static volatile u64 global64 = 0x100000001u;"},
    {"array", 0, "static volatile u32 array[8] = {$k, $k, $k};"},
    {"mixed", 0, "static struct { u32 dead; volatile u32 live; volatile u8 bytes[4]; } mixed = {$k, $k};"},
    {"global_word", 0, "volatile struct one_word global_word = {$k};"},
    {"global_pair", 0, "volatile struct two_words global_pair = {$k, $k};"},
    {"inputs", 0, "volatile real inputs[8] = {1, 3, 0.1, -7, 1e-30, 3e38, 0.5, 1e10};"},
    {"result", 0, "volatile real result;"},
    {"take_word", 0, "$A u32 take_word(struct one_word value) { return value.bits $a $k; }"},
    {"ignore_word", 0, "$A void ignore_word(struct one_word value) { (void)value; }"},
    {"take_pair", 0, "$A u32 take_pair(struct two_words value) { return value.low $a value.high; }"},
    {"short_delay", 0, "NOINLINE void short_delay(void) { volatile u32 tick = 0; (void)tick; }  // local"},
    {"long_delay", 0, "NOINLINE void long_delay(void) { for (volatile u32 tick = 0; tick < 2;) { u32 next = tick; tick = next + 1; } }  // local"},
    {"unit_work", kRiscv, "volatile float gain = 1.5f;\nNOINLINE void unit_work(u32 n) { float old = gain; gain = old * 0.5f + (float)(n & 7); }"},
    {"unit_work", kHexagon, "u32 lanes __attribute__((vector_size(128), aligned(128)));\nNOINLINE void unit_work(u32 n) { lanes += n; }"},
};

constexpr Declaration kLocalDeclarations[] = {
    {"local", 0, "volatile u32 local = a;  // local"},
    {"locals", 0, "volatile u16 locals[2];\nlocals[0] = 1;  // local\nlocals[1] = (u16)b;  // local"},
    {"word", 0, "struct one_word word;"},
    {"fa", 0, "real fa, fb, fc = 0;"},
};
// clang-format on

}  // namespace

std::span<const Rule> rules() { return kRules; }
std::span<const Declaration> globalDeclarations() { return kGlobals; }
std::span<const Declaration> localDeclarations() { return kLocalDeclarations; }

}  // namespace stickler::toolchain
