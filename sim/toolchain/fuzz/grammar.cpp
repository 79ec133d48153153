#include "toolchain/fuzz/grammar.h"

namespace stickler::toolchain {
namespace {

// clang-format off
constexpr ConstructFamily kFamilies[] = {
    {kWidths, "widths", 2, 1},          {kAggregates, "aggregates", 2, 1},      {kLocals, "locals", 2, 1},
    {kParameters, "parameters", 2, 1},  {kStructValues, "struct-values", 2, 1}, {kDiscards, "discards", 2, 1},
    {kCounters, "counters", 2, 1},      {kMarkers, "markers", 2, 1},            {kFp, "fp", 2, 1},
    {kWindows, "windows", 2, 1},        {kArithmetic, "arithmetic", 4, 2},      {kLoops, "loops", 2, 2},
    {kVectors, "vectors", 3, 2},        {kAtomics, "atomics", 2, 2},            {kInterrupts, "interrupts", 1, 2},
    {kSignatures, "signatures", 2, 2},  {kFrames, "frames", 2, 2},              {kTwoFiles, "two-files", 1, 2},
    {kCxx, "cxx", 1, 2},                {kBitFields, "bit-fields", 1, 2},       {kConversions, "conversions", 1, 2},
    {kGenericVectors, "generic-vectors", 1, 2},
};

// The common symbols: $s is a statement and $t a simple one; $v is a volatile object; $e is an expression without side
// effects, $c a condition, $z a variable, $k a constant and $a an operator; $x is a variable to assign to.
constexpr Production kRules[] = {
    // Statements. All arithmetic is on u32, so it wraps.
    {"s", 30, 0, "$t"},
    {"s", 4, kCanNest, "if ($c) {\n$b}\n"},
    {"s", 3, kCanNest, "if ($c) {\n$b} else {\n$b}\n"},
    {"s", 9, kCanNest, "if ($c) {\n$m}\n"},
    {"s", 2, kCanNest, "if ($v & $k) {\n$b}\n"},
    {"s", 4, kCanNest, "for (u32 $i = 0; $i < $n; $i++) {\n$l}\n"},
    {"s", 1, kCanNest, "for (u32 $i = 0; $i < $n; $i++) {\n$tif ($c) break;\n$l}\n"},
    {"s", 1, kCanNest, "for (u32 $i = 0; $i < $n; $i++) {\nif ($c) continue;\n$l}\n"},
    {"s", 1, kCanNest, "switch ($e & 3) {\ncase 0:\n$tbreak;\ncase 1:\n$tdefault:\n$t}\n"},
    {"s", 1, kCanNest | kLocals, "{\nvolatile u32 scoped = $e;\n$t$x ^= scoped;\n}\n", "local"},
    {"s", 1, 0, "if ($c && $c) $E\n"},
    {"s", 8, kCanCall, "$x = $f;\n"},
    {"s", 2, kCanCall, "$f;\n"},

    // Simple statements.
    {"t", 12, 0, "$x = $v;\n"},
    {"t", 4, 0, "$x $a= $v;\n"},
    {"t", 8, 0, "$v = $e;\n"},
    {"t", 2, 0, "$v = 0;\n"},
    // In C++ this could make a plain variable's read volatile, and compilers disagree about such a read.
    {"t", 1, kPlainC, "$x = $c ? $v : $e;\n"},
    {"t", 2, 0, "$x = $e;\n"},
    {"t", 2, 0, "plain[$e & 3] = $e;\n"},
    {"t", 4, kLocals, "$d();\n"},
    {"t", 4, kLocals, "$x = $v;\n$d();\n"},
    {"t", 2, kLocals, "$v = $e;\n$d();\n"},
    {"t", 6, kDiscards, "(void)$v;\n"},
    {"t", 3, kDiscards, "(void)$v;\n(void)$v;\n"},
    {"t", 2, kStructValues, "$x $a= take_word($w);\n", "struct argument"},
    {"t", 1, kStructValues, "ignore_word($w);\n", "struct argument"},
    {"t", 1, kStructValues | kUnitsOn, "$x $a= take_pair($y);\n", "struct argument"},
    {"t", 1, kStructValues, "word = $w;\n$x $a= word.bits;\n", "struct copy"},
    {"t", 1, kStructValues, "word.bits = $e;\n$w = word;\n", "struct copy"},
    {"t", 3, kCounters | kClang, "$x $a= (u32)__builtin_readcyclecounter();\n", "counter builtin"},
    {"t", 1, kCounters | kClang, "(void)__builtin_readcyclecounter();\n", "counter builtin"},
    {"t", 4, kCounters, "READ_COUNTER($x, \"$u\");\n", "counter"},
    {"t", 1, kCounters | kRiscv, "SWAP_SCRATCH($x, $e);\n", "control register"},
    {"t", 3, kMarkers | kRiscv, "MARK($e, $k);\n", "marker"},
    {"t", 2, kMarkers | kRiscv, "MARK_RESULT($x, $e);\n", "marker"},
    {"t", 2, kWindows | kUnitsOn, "$x $a= window($e, $e, $p);\n"},

    // Volatile operands and results hold an operation in its place, whatever the compiler promises.
    {"t", 2, kFp | kUnitsOn, "ROUND($r);\nfa = $g;\nfb = $g;\nresult = fa $o fb;\nROUND(0);\n", "pinned fp"},
    {"t", 2, kFp | kUnitsOn, "CLEAR_FLAGS();\nfa = $g;\nfb = $g;\nresult = fa $o fb;\nREAD_FLAGS($x);\n", "pinned fp"},
    // Here only the strict options do.
    {"t", 3, kFp | kUnitsOn | kStrictFp, "fa = $g;\nfb = $g;\nROUND($r);\nfc = $q;\nROUND(0);\nif ($c) result = fc;\n", "strict fp"},
    {"t", 2, kFp | kUnitsOn | kStrictFp, "fa = $g;\nfb = $g;\nCLEAR_FLAGS();\nfc = $q;\nREAD_FLAGS($x);\nif ($c) result = fc;\n", "strict fp"},
    {"t", 1, kFp | kUnitsOn | kStrictFp, "fa = $g;\nfb = $g;\nCLEAR_FLAGS();\nif ($c) fc = $q;\nREAD_FLAGS($x);\nresult = fc;\n", "strict fp"},
    {"t", 1, kFp | kUnitsOn | kStrictFp, "fa = $g;\nfb = $g;\nfor (u32 mode = 0; mode < 4; mode++) {\nROUND(mode);\nresult = $q;\n}\nROUND(0);\n", "strict fp"},
    {"q", 6, 0, "fa $o fb"},
    {"q", 1, 0, "fa $o 1"},
    {"q", 1, 0, "(real)$k / 7"},
    {"q", 1, 0, "-(fa * fb)"},
    {"q", 1, 0, "(float)$e"},
    {"o", 1, 0, "+"}, {"o", 1, 0, "-"}, {"o", 2, 0, "*"}, {"o", 2, 0, "/"},
    {"r", 1, 0, "1"}, {"r", 1, 0, "2"}, {"r", 1, 0, "3"},
    {"g", 4, 0, "inputs[$j]"}, {"g", 1, 0, "inputs[$e & 7]"},

    // Volatile objects. Each type has device addresses of its own, so nothing is accessed through two types.
    {"v", 8, 0, "REG32($j)", "access"},
    {"v", 2, 0, "REG32($e & 7)", "access"},
    {"v", 4, 0, "global32", "access"},
    {"v", 4, 0, "*p", "access"},
    {"v", 2, kWidths, "REG8($j)", "access"},
    {"v", 2, kWidths, "REG16($j)", "access"},
    {"v", 2, kWidths | kUnitsOn, "REG64($j)", "access"},
    {"v", 1, kWidths, "global8", "access"},
    {"v", 1, kWidths, "signed16", "access"},
    {"v", 1, kWidths | kUnitsOn, "global64", "access"},
    {"v", 2, kAggregates, "array[$j]", "access"},
    {"v", 2, kAggregates, "array[$e & 7]", "access"},
    {"v", 2, kAggregates, "mixed.live", "access"},
    {"v", 1, kAggregates, "mixed.bytes[$e & 3]", "access"},
    {"v", 2, kAggregates, "BLOCK->status", "access"},
    {"v", 1, kAggregates, "BLOCK->halves[$e & 1]", "access"},
    {"v", 1, kAggregates, "ONCE(plain[$e & 3])", "cast"},
    {"v", 4, kLocals, "local", "local"},
    {"v", 2, kLocals, "locals[$e & 1]", "local"},
    {"v", 10, kHasParameter, "parameter", "parameter"},
    {"p", 3, 0, "&REG32($j)"}, {"p", 1, 0, "&global32"}, {"p", 2, 0, "p"},
    {"p", 1, kAggregates, "&array[$j]"}, {"p", 1, kAggregates, "&mixed.live"}, {"p", 1, kLocals, "&local"},
    {"w", 1, 0, "WORD"}, {"w", 1, 0, "global_word"},
    {"y", 1, 0, "PAIR"}, {"y", 1, 0, "global_pair"},
    {"d", 1, 0, "short_delay"}, {"d", 1, 0, "long_delay"},
    {"u", 2, kRiscv, "mcycle"}, {"u", 1, kRiscv, "minstret"}, {"u", 1, kRiscv, "time"},
    {"u", 2, kHexagon, "upcyclelo"}, {"u", 1, kHexagon, "pktcountlo"}, {"u", 1, kHexagon, "utimerlo"},

    // Values without side effects.
    {"e", 8, 0, "$z"}, {"e", 2, 0, "$k"}, {"e", 3, 0, "($z $a $z)"}, {"e", 2, 0, "($z $a $k)"},
    {"e", 1, 0, "($z * $k)"}, {"e", 1, 0, "($z >> $j)"}, {"e", 1, 0, "($z / ($z | 1))"},
    {"e", 1, 0, "($z < $z ? $z : $k)"}, {"e", 1, 0, "plain[$z & 3]"},
    {"c", 4, 0, "$z & 1"}, {"c", 2, 0, "$z & 2"}, {"c", 2, 0, "$z < $z"}, {"c", 1, 0, "$z != $k"},
    {"z", 3, 0, "a"}, {"z", 2, 0, "b"}, {"z", 2, 0, "x"}, {"z", 2, 0, "y"},
    {"a", 2, 0, "+"}, {"a", 2, 0, "^"}, {"a", 1, 0, "-"}, {"a", 1, 0, "|"}, {"a", 1, 0, "&"},
    {"n", 1, 0, "2"}, {"n", 1, 0, "4"}, {"n", 2, 0, "($z & 3)"},
    {"k", 2, 0, "1u"}, {"k", 1, 0, "2u"}, {"k", 1, 0, "5u"}, {"k", 1, 0, "0xffu"}, {"k", 1, 0, "0x8000u"},
    {"k", 1, 0, "0x12345678u"}, {"k", 1, 0, "0xffffffffu"},
    {"x", 1, 0, "x"}, {"x", 1, 0, "y"},

    // How a function is declared, and what it returns.
    {"A", 3, 0, "NOINLINE"}, {"A", 3, 0, "static"}, {"A", 1, 0, "static NOINLINE"}, {"A", 1, 0, "static inline"},
    {"R", 2, 0, "x"}, {"R", 2, 0, "x + y"}, {"R", 1, 0, "$e"},
    {"T", 2, 0, "float"}, {"T", 3, 0, "double"},

    // Work for the unit sits behind a call that is never inlined, and nothing else in a window could need it.
    {"W", 1, 0, "UNIT_OFF();\n$sUNIT_ON();\nunit_work($e);\nUNIT_OFF();\n$tUNIT_ON();\n", "window"},
    {"W", 1, 0, "UNIT_OFF();\nfor (u32 turn = 0; turn < $j; turn++) {\n$tUNIT_ON();\nunit_work($e);\nUNIT_OFF();\n}\nUNIT_ON();\n", "window"},

    // Ordinary computation. A value that is overwritten would hide its miscompilation, so it goes into the checksum.
    {"t", 10, kChecksum, "sum = sum * 33 + $e;\n"},
    {"t", 6, kArithmetic, "$x $a= $I;\n"},
    {"t", 4, kArithmetic, "sum = sum * 33 + $I;\n"},
    {"t", 4, kArithmetic | kUnitsOn, "wide = wide * 5 + $L;\nsum ^= (u32)(wide >> $S);\n"},
    {"e", 2, kArithmetic, "(u32)($Y)$z"}, {"e", 1, kArithmetic, "($z << ($z & 31))"},
    {"c", 2, kArithmetic, "(s32)$z < (s32)$z"}, {"c", 1, kArithmetic, "($Y)$z > 5"},
    {"k", 1, kArithmetic, "0x80000000u"}, {"k", 1, kArithmetic, "0x7ffu"}, {"k", 1, kArithmetic, "0xfffff800u"},
    {"I", 2, 0, "(u32)((s32)$e >> ($z & 31))"}, {"I", 2, 0, "(u32)($Y)$e"}, {"I", 1, kArithmetic, "ROTATE($z, $z)", "rotate"},
    {"I", 1, 0, "(u32)((s32)$e / (s32)(($z & 0xffff) | 1))"}, {"I", 1, 0, "(u32)((s32)$e % 10)"}, {"I", 1, 0, "($e / $k)"},
    {"I", 1, 0, "($e % ($z | 1))"}, {"I", 1, 0, "(u32)__builtin_popcount($e)"}, {"I", 1, 0, "(u32)__builtin_clz($e | 1)"},
    {"I", 1, 0, "(u32)__builtin_ctz($e | 0x80000000u)"}, {"I", 1, 0, "__builtin_bswap32($e)"}, {"I", 1, 0, "($e & ~$z)"},
    {"I", 1, 0, "($z ^ (1u << ($z & 31)))"}, {"I", 1, 0, "(($e >> $j) & 0x3f)"}, {"I", 2, 0, "($c ? $e : 0)"},
    {"I", 1, 0, "((s32)$z < (s32)$z ? $z : $z)"}, {"I", 1, 0, "($z * $z + ($z << $j))"},
    {"I", 2, kUnitsOn, "(u32)($L >> $S)"},
    {"L", 2, 0, "((u64)$e * $z)"}, {"L", 2, 0, "(u64)((s64)(s32)$e * (s32)$z)"}, {"L", 2, 0, "(u64)(s32)$e"},
    {"L", 2, 0, "(u64)$e"}, {"L", 1, 0, "((u64)$z << 32 | $z)"}, {"L", 1, 0, "(wide $a $z)"},
    {"L", 1, 0, "(u64)((s64)wide >> ($z & 63))"}, {"L", 1, 0, "(wide / ($z | 1))"}, {"L", 1, 0, "(wide + ((u64)$z << $j))"},
    {"S", 2, 0, "32"}, {"S", 1, 0, "7"}, {"S", 1, 0, "31"}, {"S", 1, 0, "45"},
    {"Y", 1, 0, "s8"}, {"Y", 1, 0, "u8"}, {"Y", 1, 0, "s16"}, {"Y", 1, 0, "u16"}, {"Y", 1, 0, "s32"},

    {"t", 1, kArithmetic, "{\n$Y exact;\nsum += __builtin_${overflow}_overflow(($Y)$e, ($Y)$e, &exact);\n$x ^= (u32)exact;\n}\n"},
    {"overflow", 1, 0, "add"}, {"overflow", 1, 0, "sub"}, {"overflow", 1, 0, "mul"},
    {"I", 1, 0, "(u32)CLAMP((s32)$e, -128, 127)"}, {"I", 1, 0, "(u32)__builtin_abs((s16)$e)"}, {"I", 1, 0, "(u32)__builtin_bswap16($e)"},
    {"I", 1, 0, "(($z & ~0xff0u) | (($e << $j) & 0xff0u))"}, {"I", 1, 0, "(($z >> ($z & 31)) & 1)"}, {"I", 1, 0, "($z & ~(1u << ($e & 31)))"},
    {"L", 1, 0, "(wide << ($z & 63) | wide >> 7 >> $S)"}, {"L", 1, 0, "(wide ^ (u64)1 << ($e & 63))"}, {"L", 1, 0, "__builtin_bswap64(wide)"},
    {"L", 1, 0, "(u64)__builtin_clzll(wide >> ($z & 63) | 1)"}, {"L", 1, 0, "(u64)((s64)wide / 10)"}, {"L", 1, 0, "((s64)wide < (s32)$z ? wide : $z)"},

    // What tempts a back end to narrow a volatile access, to fuse it with its neighbour, or to call memcpy.
    {"t", 3, kChecksum, "$v $a= $k;\n"}, {"t", 1, kChecksum, "$v $a= $e;\n"},
    {"t", 4, kChecksum | kWidths, "$x $a= ${part};\n"},
    {"part", 1, 0, "(u32)($Y)$v"}, {"part", 1, 0, "(u32)($v >> 8)"}, {"part", 1, 0, "(u32)($v & 0xff00)"},
    {"part", 1, 0, "((s32)$v < 0)"}, {"part", 1, kUnitsOn, "(u32)((u64)$v >> 32)"},
    {"t", 1, kChecksum | kWidths, "REG16(2) = (u16)$k;\nREG16(3) = (u16)$e;\n", "access"},
    {"t", 1, kChecksum | kWidths, "x += REG32(4);\ny += REG32(5);\n", "access"},
    {"t", 1, kChecksum | kAggregates, "array[2] = $e;\narray[3] = $e;\n", "access"},
    {"s", 2, kLoops | kUnitsOn, "for (u32 k = 0, n = $e & 7; k < n; k++) {\n${copy}}\n", "loop"},
    {"copy", 1, 0, "array[k] = data32[k];\n"}, {"copy", 1, 0, "data32[k] = REG32(k);\n"}, {"copy", 1, 0, "array[k] = 0;\n"},

    {"t", 3, kBitFields | kUnitsOn, "fields.${field} $a= $e;\nsum += (u32)fields.${field};\n", "bit-field"},
    {"t", 2, kBitFields | kUnitsOn, "$x $a= control.${field};\n", "bit-field"},
    {"t", 2, kBitFields | kUnitsOn, "control.${field} = $e;\n", "bit-field"},
    {"field", 1, 0, "low"}, {"field", 1, 0, "middle"}, {"field", 1, 0, "high"},

    // Each result fits its type, and no product is added to, so contraction changes nothing.
    {"t", 6, kConversions | kNoFpControl | kUnitsOn, "sum = sum * 33 + ${conversion};\n", "conversion"},
    {"conversion", 1, 0, "(u32)(s32)(($T)(s32)$e * 0.25f)"}, {"conversion", 1, 0, "(u32)(($T)$e / 3)"},
    {"conversion", 1, 0, "(u32)((u64)(($T)$L * 0.5f) >> $S)"}, {"conversion", 1, 0, "(($T)($Y)$e < ($T)$e)"},
    {"conversion", 1, 0, "(u32)(s64)(float)((double)$e - $z)"}, {"conversion", 1, 0, "(u32)__builtin_fabsf(($Y)$e * 0.5f)"},

    // The compilers' own vector types, of 2 to 32 bytes.
    {"s", 3, kGenericVectors | kUnitsOn, "{\n$Henum { lane_count = 2 };\n${load}${op}u = __builtin_shufflevector(u, w, $j / 2, $j / 2);\n${op}${store}}\n", "generic vector"},
    {"s", 5, kGenericVectors | kUnitsOn, "{\n$Henum { lane_count = 4 };\n${load}${op}u = __builtin_shufflevector(u, w, $j, $j, $j, $j);\n${op}${op}${store}}\n", "generic vector"},
    {"s", 4, kGenericVectors | kUnitsOn, "{\n$Henum { lane_count = 8 };\n${load}${op}u = __builtin_shufflevector(u, w, $j, $j + 8, $j, $j, $j + 8, $j, $j + 8, $j);\n${op}${op}${store}}\n", "generic vector"},
    {"load", 1, 0, "typedef LANES(u$G) pack;\ntypedef LANES(s$G) signed_pack;\ntypedef LANES(u32) word_pack;\npack u, w;\n__builtin_memcpy(&u, data$G + $j, sizeof u);\n__builtin_memcpy(&w, data$G + 64, sizeof w);\n"},
    {"store", 1, 0, "__builtin_memcpy(data$G + $j, &u, sizeof u);\n"},
    {"op", 2, 0, "u = u $a w;\n"}, {"op", 1, 0, "w = w * u;\n"}, {"op", 1, 0, "u = u $a (u$G)$e;\n"}, {"op", 1, 0, "u = u << (w & 7);\n"},
    {"op", 1, 0, "u = u >> $j;\n"}, {"op", 1, 0, "u = (pack)((signed_pack)u >> $j);\n"}, {"op", 1, 0, "u = u / (w | 1);\n"},
    {"op", 1, 0, "u ^= (pack)(u < w) & w;\n"}, {"op", 1, 0, "w += (pack)((signed_pack)u > (signed_pack)w);\n"},
    {"op", 1, 0, "u[$e & 1] = $e;\n"}, {"op", 1, 0, "sum += u[$e & 1];\n"}, {"op", 1, 0, "if ($c) u = w;\n"},
    {"op", 1, 0, "u = __builtin_convertvector(__builtin_convertvector(u, word_pack) * __builtin_convertvector((signed_pack)w, word_pack) >> $j, pack);\n"},

    // Loops for vectorisers and software pipeliners. They run to 64 at most, and the arrays have 144 elements.
    {"s", 8, kLoops | kUnitsOn, "for (u32 k = 0, n = $N; k < n; k++) {\n$B}\n", "loop"},
    {"s", 3, kLoops | kUnitsOn, "for (u32 k = 0, n = $N; k < n; k++) {\n$B$B}\n", "loop"},
    {"s", 1, kLoops | kUnitsOn, "for (u32 k = $N; k > 0; k--) {\n$B}\n", "loop"},
    {"B", 6, 0, "$D[k] = $V;\n"}, {"B", 2, 0, "$D[k + $j] += $V;\n"}, {"B", 1, 0, "$D[2 * k + 1] = $V;\n"},
    {"B", 3, 0, "sum += $V;\n"}, {"B", 1, 0, "sum ^= $V;\n"}, {"B", 2, 0, "if ($K & 4) $D[k] = $V;\n"},
    {"B", 1, 0, "if ($K == $z) break;\n"}, {"B", 1, 0, "$v = $V;\n"}, {"B", 1, 0, "$D[k] += $v;\n"},
    {"V", 2, 0, "$K"}, {"V", 4, 0, "($K $a $K)"}, {"V", 2, 0, "($K * $K)"}, {"V", 2, 0, "($K $a $z)"},
    {"V", 1, 0, "(($K + $K + 1) >> 1)"}, {"V", 1, 0, "($K < $K ? $K : k)"}, {"V", 1, 0, "(u32)((s32)$K >> $j)"},
    {"V", 1, 0, "SATURATE($K + $K)"}, {"V", 1, 0, "($K / 3)"},
    {"K", 6, 0, "(u32)$D[k]"}, {"K", 2, 0, "(u32)$D[k + $j]"}, {"K", 1, 0, "(u32)$D[2 * k]"}, {"K", 1, 0, "(u32)(s8)data8[k]"},
    {"K", 1, 0, "(u32)(s16)data16[k]"}, {"K", 1, 0, "(u32)$D[data8[k] & 63]"},
    {"D", 1, 0, "data8"}, {"D", 1, 0, "data16"}, {"D", 2, 0, "data32"},
    {"N", 1, 0, "16"}, {"N", 1, 0, "64"}, {"N", 1, 0, "37"}, {"N", 3, 0, "($z & 63)"},

    // RVV intrinsics. vl fits the shortest vectors, and no result has a tail or masked-off element that is read. The
    // intrinsics promise nothing about vxsat, so it is written and never read.
    {"s", 12, kVectors | kRiscv | kUnitsOn, "{\n$Hsize_t vl = 1 + $e % $M;\n$J u = __riscv_vle$G_v_$h(data$G + $j, vl);\n$J w = __riscv_vle$G_v_$h(data$G + 64, vl);\n$U$U$U__riscv_vse$G(data$G + $j, u, vl);\nsum = sum * 33 + data$G[7];\n}\n", "vector"},
    {"U", 6, 0, "$Q"}, {"U", 3, 0, "$Q$Z$Q"}, {"U", 2, 0, "if ($c) {\n$Q} else {\n$Z}\n"},
    {"U", 1, 0, "for (u32 turn = 0; turn < $n; turn++) {\n$Q$Z}\n"},
    {"Q", 3, 0, "u = __riscv_vaaddu(u, w, $X, vl);\n"}, {"Q", 2, 0, "u = __riscv_vasubu(u, w, $X, vl);\n"},
    {"Q", 3, 0, "u = __riscv_vssrl(u, 1 + $j % 4, $X, vl);\n"}, {"Q", 1, 0, "u = __riscv_vsaddu(u, w, vl);\n"},
    {"Q", 1, 0, "w = __riscv_vssubu(w, u, vl);\n"}, {"Q", 1, 0, "w = __riscv_vadd(w, (u$G)$e, vl);\n"},
    {"Q", 1, 0, "u = __riscv_vmacc(u, w, w, vl);\n"}, {"Q", 1, 0, "u = __riscv_vslide1up(u, (u$G)$e, vl);\n"},
    {"Q", 1, 0, "u = __riscv_vxor_mu(__riscv_vmsltu(u, w, vl), u, u, w, vl);\n"},
    {"Q", 1, 0, "u = __riscv_vadd_tu(u, u, w, (vl + 1) / 2);\n"}, {"Q", 1, 0, "sum += __riscv_vcpop(__riscv_vmsgtu(u, w, vl), vl);\n"},
    {"Q", 1, 0, "sum += __riscv_vmv_x(__riscv_vredsum(u, __riscv_vmv_s_x_u$Gm1(1, 1), vl));\n"},
    {"Q", 2, kNoFpControl, "data32[$j] ^= __riscv_vmv_x(__riscv_vfcvt_xu(__riscv_vfdiv(__riscv_vfcvt_f(__riscv_vmv_v_x_u32m1($e, 2), $F, 2), 3.0f, $F, 2), $F, 2));\n"},
    {"Z", 3, 0, "$t"}, {"Z", 2, kCanCall, "$x = $f;\n"}, {"Z", 2, 0, "sum += other_rounding($e);\n"},
    {"Z", 2, kClang, "__asm__ volatile(\"csrwi vxrm, 3\\n\\tcsrwi vxsat, 1\" : : : \"vxrm\", \"vxsat\");\n", "vxrm clobber"},
    {"Z", 1, 0, "__asm__ volatile(\"vsetivli zero, 1, e8, mf2, ta, ma\" : : : \"vl\", \"vtype\");\n"},
    {"X", 1, 0, "__RISCV_VXRM_RNU"}, {"X", 1, 0, "__RISCV_VXRM_RNE"}, {"X", 1, 0, "__RISCV_VXRM_RDN"}, {"X", 1, 0, "__RISCV_VXRM_ROD"},
    {"F", 1, 0, "__RISCV_FRM_RNE"}, {"F", 1, 0, "__RISCV_FRM_RTZ"}, {"F", 1, 0, "__RISCV_FRM_RDN"}, {"F", 1, 0, "__RISCV_FRM_RUP"},

    // HVX.
    {"s", 8, kVectors | kHexagon | kUnitsOn, "{\nhvx u, w;\n__builtin_memcpy(&u, data32 + $j, 128);\n__builtin_memcpy(&w, data32 + 64, 128);\n$C$C$C__builtin_memcpy(data32 + $j, &u, 128);\n}\n", "vector"},
    {"C", 3, 0, "u = u $a w;\n"}, {"C", 1, 0, "w = w * u;\n"}, {"C", 1, 0, "u = (u >> $j) + $e;\n"}, {"C", 1, 0, "u ^= (hvx)(u < w) & w;\n"},
    {"C", 1, 0, "u = HVX(vaddwsat, u, w);\n"}, {"C", 1, 0, "u = HVX(vavgub, u, w);\n"}, {"C", 1, 0, "w = HVX(vmaxh, u, w);\n"},
    {"C", 1, 0, "u = HVX(valignb, u, w, $e);\n"}, {"C", 1, 0, "sum += u[$j];\n"}, {"C", 2, 0, "$t"}, {"C", 1, kCanCall, "$x = $f;\n"},
    {"C", 1, 0, "if ($c) u = w;\n"},

    // Atomics and fences. A compare-and-swap is strong, so it cannot fail by chance.
    {"t", 3, kAtomics, "$x $a= __atomic_$O;\n", "atomic"},
    {"t", 2, kAtomics, "__atomic_store_n(${atom}, $e, ${store order});\n", "atomic"},
    {"t", 2, kAtomics, "plain[$j & 3] = $e;\n__atomic_store_n(${atom}, $e, __ATOMIC_RELEASE);\n", "atomic"},
    {"t", 2, kAtomics, "sum += __atomic_load_n(${atom}, ${load order});\nsum ^= plain[$j & 3];\n", "atomic"},
    {"t", 2, kAtomics, "__atomic_store_n(${atom}, $e, __ATOMIC_RELAXED);\n__atomic_thread_fence(${order});\nsum += __atomic_load_n(${atom}, __ATOMIC_RELAXED);\n", "fence"},
    {"t", 1, kAtomics, "{\nu32 expected = $e & 3;\nsum += __atomic_compare_exchange_n(&atom32, &expected, $e & 3, 0, ${order}, __ATOMIC_RELAXED);\n$x += expected;\n}\n", "atomic"},
    {"t", 1, kAtomics, "__atomic_$O;\n", "atomic"},
    {"O", 2, 0, "fetch_add(${atom}, $e, ${order})"}, {"O", 1, 0, "fetch_or(${atom}, $e, __ATOMIC_RELAXED)"}, {"O", 1, 0, "xor_fetch(${atom}, $e, ${order})"},
    {"O", 1, 0, "fetch_and(${atom}, $e, ${order})"}, {"O", 1, 0, "exchange_n(${atom}, $e, ${order})"}, {"O", 1, 0, "fetch_nand(${atom}, $e, ${order})"},
    {"atom", 3, 0, "&atom32"}, {"atom", 1, kClang, "&atom8"}, {"atom", 1, kClang, "&atom16"},
    {"load order", 2, 0, "__ATOMIC_ACQUIRE"}, {"load order", 1, 0, "__ATOMIC_SEQ_CST"},
    {"store order", 2, 0, "__ATOMIC_RELEASE"}, {"store order", 2, 0, "__ATOMIC_SEQ_CST"}, {"store order", 1, 0, "__ATOMIC_RELAXED"},
    {"order", 1, 0, "__ATOMIC_ACQUIRE"}, {"order", 1, 0, "__ATOMIC_RELEASE"}, {"order", 1, 0, "__ATOMIC_ACQ_REL"}, {"order", 2, 0, "__ATOMIC_SEQ_CST"},

    // The handler shares only volatile objects, and the program waits for it.
    {"t", 4, kInterrupts | kRiscv | kUnitsOn, "request = $e;\nINTERRUPT();\n$x $a= answer;\n", "interrupt"},
    {"handler", 1, 0, "answer = a * 3 + 1;"}, {"handler", 1, 0, "answer = helper(a) ^ a;"},
    {"handler", 1, 0, "u32 b = answer, c = a * b, d = a / (b | 1), e = c >> (d & 7);\nanswer = c + d;\nanswer = (c ^ e) - d * b;"},
    {"handler", 1, 0, "static u32 history[16];\nfor (u32 k = 0; k < 16; k++) history[k] = history[k] * 3 + a;\nanswer = history[a & 15];"},
    {"handler", 1, 0, "${area};\nscatter(area, 4, a);\nanswer = area[a & 3];"},

    // Signatures and frames.
    {"t", 2, kSignatures | kUnitsOn, "$x $a= (u32)many($e, $e, $e, $e, $e, $e, $e, $L, $e, $e, $L);\n"},
    {"t", 2, kSignatures, "sum += (u32)((u64)narrow($e, $e) >> 5);\n"},
    {"t", 2, kSignatures | kUnitsOn, "$x $a= variadic($j, $e, $L, $e, $L, $e, $e, $e, $L, $e, $L, $e, $e, $e, $L);\n"},
    {"t", 2, kSignatures | kUnitsOn, "$x $a= use_record($e, make_record($e, $e));\n"},
    {"t", 1, kSignatures, "$x $a= ($c ? helper : recurse)($e & 7);\n"},
    {"t", 2, kFrames | kUnitsOn, "$x $a= large_frame($e, $e);\n"},
    {"t", 2, kFrames | kUnitsOn, "$x $a= variable_frame($e, $e);\n"},
    {"t", 2, kFrames, "$x $a= early_exit($e, $e);\n"},
    {"t", 2, kFrames | kUnitsOn, "$x $a= crowded($e, $e);\n"},
    {"area", 1, 0, "u32 area[130]"}, {"area", 1, 0, "u32 area[520]"}, {"area", 1, 0, "u32 area[1100]"}, {"area", 1, 0, "u32 area[32] __attribute__((aligned(64)))"},
    {"type", 2, 0, "$Y"}, {"type", 1, 0, "u32"}, {"type", 1, 0, "u64"},

    // Another file, and C++.
    {"t", 3, kTwoFiles, "$x $a= remote_read($p);\n"}, {"t", 2, kTwoFiles, "remote_write($p, $e);\n"},
    {"t", 2, kTwoFiles, "remote_total += $e;\nsum += remote_mix($e, $e);\n"},
    {"s", 3, kCxx | kCanNest, "{\nGuard guard($p, $e);\n$b}\n"},
    {"t", 2, kCxx, "Register<$j>::set($e);\n$x $a= Register<$j>::get();\n"},
    {"t", 2, kCxx, "$x $a= ($c ? static_cast<Port &&>(Inverter()) : static_cast<Port &&>(Port())).transfer($e);\n"},
    {"t", 2, kCxx, "twice([&](u32 n) {\n$x += n;\n$v = $e;\n});\n"},
};

constexpr Declaration kGlobals[] = {
    {"vl", 0, "#include <riscv_vector.h>"},
    {"u8", 0, "typedef __UINT8_TYPE__ u8;"},
    {"u16", 0, "typedef __UINT16_TYPE__ u16;"},
    {"u32", 0, "typedef __UINT32_TYPE__ u32;"},
    {"u64", 0, "typedef __UINT64_TYPE__ u64;"},
    {"s8", 0, "typedef __INT8_TYPE__ s8;"},
    {"s16", 0, "typedef __INT16_TYPE__ s16;"},
    {"s32", 0, "typedef __INT32_TYPE__ s32;"},
    {"s64", 0, "typedef __INT64_TYPE__ s64;"},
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

    {"ROTATE", 0, "#define ROTATE(value, n) ((value) << ((n) & 31) | (value) >> (-(n) & 31))"},
    {"SATURATE", 0, "#define SATURATE(value) ((value) > 255 ? 255 : (value))"},
    {"CLAMP", 0, "#define CLAMP(value, low, high) ((value) < (low) ? (low) : (value) > (high) ? (high) : (value))"},
    {"fields", 0, "struct __attribute__((packed)) { u32 low : 3 + $j; u32 middle : 17 + $j; u32 high : 1 + $j; } fields = {1, 2, 1};"},
    {"control", 0, "volatile struct { u32 low : 5, middle : 11, high : 8; } control = {1, 2, 3};"},
    {"LANES", 0, "#define LANES(type) type __attribute__((vector_size(sizeof(type) * lane_count)))"},
    {"hvx", 0, "typedef u32 hvx __attribute__((vector_size(128)));"},
    {"HVX", 0, "#define HVX(name, ...) (hvx)__builtin_HEXAGON_V6_##name##_128B(__VA_ARGS__)"},
    {"sum", 0, "u32 sum;"},
    {"wide", 0, "u64 wide = 0x9e3779b97f4a7c15u;"},
    {"data8", 0, "u8 data8[144];"},
    {"data16", 0, "u16 data16[144];"},
    {"data32", 0, "u32 data32[144];"},
    {"atom8", 0, "u8 atom8 = 1;"},
    {"atom16", 0, "u16 atom16 = 2;"},
    {"atom32", 0, "u32 atom32 = 3;"},
    {"helper", 0, "NOINLINE u32 helper(u32 n) { return n * 0x01000193u $a $k; }"},
    {"scatter", 0, "NOINLINE void scatter(u32 *area, u32 count, u32 value) {\nfor (u32 k = 0; k < count; k++) area[k] = value + k;\n}"},
    {"other_rounding", 0, "NOINLINE u32 other_rounding(u32 n) { return __riscv_vmv_x(__riscv_vssrl(__riscv_vmv_v_x_u32m1(n, 1), 2, $X, 1)); }"},
    {"MSIP", 0, "#define MSIP (*(volatile u32 *)0x2000000)"},
    {"answer", 0, "volatile u32 request, answer;"},
    {"handler", 0, "__attribute__((interrupt, aligned(4))) void handler(void) {\nu32 a = request;\n${handler}\nMSIP = 0;\n}"},
    {"INTERRUPT", 0, R"(#define INTERRUPT() do { __asm__ volatile("csrw mtvec, %0\n\tcsrsi mie, 8\n\tcsrsi mstatus, 8" : : "r"(handler)); MSIP = 1; while (MSIP) {} } while (0))"},
    {"many", 0, "$A ${type} many($Y a, ${type} b, $Y c, ${type} d, $Y e, ${type} f, $Y g, u64 h, $Y i, ${type} j, u64 k) {\nreturn (u64)a + (u64)b * 3 + ((u64)c ^ d) * 5 + (u64)e * f + ((u64)g >> 7) + h * 7 + ((u64)i >> 9) - j + (k >> 3);\n}"},
    {"narrow", 0, "NOINLINE $Y narrow($Y a, $Y b) { return (u32)a * 0x101u $a (u32)((u64)b >> 9); }"},
    {"variadic", 0, "NOINLINE u32 variadic(u32 count, ...) {\n__builtin_va_list list;\n__builtin_va_start(list, count);\nu32 total = 0;\nfor (u32 k = 0; k < count; k++) {\ntotal = total * 3 + __builtin_va_arg(list, u32);\ntotal += k % 3 == 2 ? __builtin_va_arg(list, u32) : (u32)(__builtin_va_arg(list, u64) >> 5);\n}\n__builtin_va_end(list);\nreturn total;\n}"},
    {"record", 0, "struct record { ${type} first; $Y second; ${type} third[1 + $j % 3]; };"},
    {"make_record", 0, "$A struct record make_record(u32 a, u32 b) {\nstruct record made = {1, 2, {3}};\nmade.first = a;\nmade.second = b;\nmade.third[0] = a ^ b;\nreturn made;\n}"},
    {"use_record", 0, "$A u32 use_record(u32 a, struct record r) { return (u32)r.first * 3 + (u32)r.second * a + (u32)r.third[0]; }"},
    {"recurse", 0, "NOINLINE u32 recurse(u32 n) { return n == 0 ? $k : recurse(n - 1) * 3 + helper(n); }"},
    {"large_frame", 0, "$A u32 large_frame(u32 a, u32 b) {\n${area};\nu32 *last = area + sizeof area / 4 - 4;\nscatter(area, 4, a);\nscatter(last, 4, b);\nreturn area[b & 3] * 3 + last[a & 3] + a;\n}"},
    {"variable_frame", 0, "$A u32 variable_frame(u32 a, u32 b) {\nu32 count = 1 + (a & 7);\nu32 *area = (u32 *)__builtin_alloca(4 * count);\nscatter(area, count, b);\nreturn area[b % count] + helper(a);\n}"},
    {"early_exit", 0, "NOINLINE u32 early_exit(u32 a, u32 b) {\nif (a & 1) return b;\nu32 first = helper(a);\nif (first & 4) return helper(b);\nreturn helper(first $a b) + first + a;\n}"},
    {"crowded", 0, "NOINLINE u32 crowded(u32 a, u32 b) {\nu32 c = helper(a), d = helper(b), e = helper(c), f = helper(d + a), g = helper(e), h = helper(f ^ b), i = helper(g);\nu32 j = helper(h), k = helper(i + c), l = helper(j), m = helper(k $a d), n = helper(l), o = helper(m);\nreturn (((((helper(o) * 3 + a) * b + c) * d + e) * f + g) * h + i) * j + (k ^ l) * m + n * o;\n}"},
    {"remote_read", 0, "u32 remote_read(volatile u32 *p);"},
    {"remote_write", 0, "void remote_write(volatile u32 *p, u32 value);"},
    {"remote_mix", 0, "extern u32 remote_total;\nu32 remote_mix(s8 a, u16 b);"},
    {"Guard", 0, "struct Guard {\nvolatile u32 *cell;\nu32 saved;\nGuard(volatile u32 *p, u32 value) : cell(p), saved(*p) { *cell = value; }\n~Guard() { *cell = saved; }\n};"},
    {"Register", 0, "template <int n> struct Register {\nstatic u32 get() { return REG32(n); }\nstatic void set(u32 value) { REG32(n) = value; }\n};"},
    {"Port", 0, "struct Port {\nvirtual u32 transfer(u32 value) { REG32(1) = value; return REG32(2); }\n};\nstruct Inverter : Port {\nu32 transfer(u32 value) override { return ~Port::transfer(~value); }\n};"},
    {"twice", 0, "template <typename Body> $A void twice(Body body) { body(1); body(2); }"},
};

constexpr Declaration kLocalDeclarations[] = {
    {"local", 0, "volatile u32 local = a;  // local"},
    {"locals", 0, "volatile u16 locals[2];\nlocals[0] = 1;  // local\nlocals[1] = (u16)b;  // local"},
    {"word", 0, "struct one_word word;"},
    {"fa", 0, "real fa, fb, fc = 0;"},
};

constexpr const char* kLibrary =
    "__UINT32_TYPE__ remote_total;\n"
    "__UINT32_TYPE__ remote_read(volatile __UINT32_TYPE__ *p) { return *p; }\n"
    "void remote_write(volatile __UINT32_TYPE__ *p, __UINT32_TYPE__ value) {\nif (value & $k) *p = value;\n*p = remote_total;\n}\n"
    "__UINT32_TYPE__ remote_mix(__INT8_TYPE__ a, __UINT16_TYPE__ b) { return remote_total = remote_total * 3 + (a $a b); }\n";
// clang-format on

}  // namespace

const char* libraryText() { return kLibrary; }
std::span<const ConstructFamily> families() { return kFamilies; }
std::span<const Production> rules() { return kRules; }
std::span<const Declaration> globalDeclarations() { return kGlobals; }
std::span<const Declaration> localDeclarations() { return kLocalDeclarations; }

}  // namespace stickler::toolchain
