#include "random_program.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "edge_values.h"
#include "instruction_forms.h"

namespace stickler::test {
namespace {

using ir::Format;

/// gp points at the scratch memory, which tables of operands follow. tp counts a case's rounds.
constexpr int kScratch = GeneratedProgram::kScratchBytes, kTableEntries = 32, kTableBytes = 8 * kTableEntries;
constexpr int kIntegers = kScratch, kSingles = kIntegers + kTableBytes, kDoubles = kSingles + kTableBytes;
constexpr uint64_t kBox = ~lowMask(32);

constexpr std::string_view kFrame = R"(
#if __riscv_xlen == 64
#define LX ld
#define SX sd
#else
#define LX lw
#define SX sw
#endif
#define SPILL(n) (-8 - 8 * (n))(gp)
#define DIGEST(n) (-8 * DIGESTS - 80 + 8 * (n))(gp)
#define CURSOR SPILL(9)
.option norelax
.macro fold value, digest, spare
  LX \spare, \digest; rori \spare, \spare, 7; sh1add \spare, \spare, \spare; add \spare, \spare, \value
  SX \spare, \digest
.endm
  la gp, scratch; la t0, results; SX t0, CURSOR
#ifdef MACHINE_MODE
  li t0, 1 << 13; csrs mstatus, t0; la t0, handler; csrw mtvec, t0
  li t0, 0x2004000; sw zero, 0(t0); sw zero, 4(t0); li t0, 0x80; csrw mie, t0; csrsi mstatus, 8
#else
.section .note.ABI-tag, "a", @note; .balign 4; .word 4, 16, 1; .asciz "GNU"; .word 0, 4, 15, 0; .text  // for Linux
#endif
  j cases

digest:
  SX x5, SPILL(0); SX x6, SPILL(1)
  fold x5, DIGEST(5), x6; LX x6, SPILL(1)
  .irp n, 2,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    fold x\n, DIGEST(\n), x5
  .endr
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    fsd f\n, SPILL(2); lw x6, SPILL(2); fold x6, DIGEST(32 + \n), x5; lw x6, 4 + SPILL(2); fold x6, DIGEST(32 + \n), x5
  .endr
  frcsr x6; fold x6, DIGEST(64), x5
  LX x5, SPILL(0); LX x6, SPILL(1); ret

copy:  // a2 bytes from a1 to a0
  lw t0, (a1); sw t0, (a0); addi a0, a0, 4; addi a1, a1, 4; addi a2, a2, -4; bnez a2, copy
  ret

start:  // from the data at a1
  mv a0, gp; li a2, SCRATCH + 3 * TABLE; mv s0, ra; jal copy; mv ra, s0
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    fld f\n, SCRATCH + TABLE + 8 * \n(gp)
  .endr
  .irp n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    fld f\n, SCRATCH + 2 * TABLE + 8 * \n(gp)
  .endr
  .irp n, 2,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    LX x\n, SCRATCH + 8 * \n(gp)
  .endr
  ret

record:
  mv s0, ra; LX a0, CURSOR; la a1, digests; li a2, 8 * DIGESTS; jal copy
  mv a1, gp; li a2, SCRATCH; jal copy; SX a0, CURSOR
  la a0, digests; la a1, zeros; li a2, 8 * DIGESTS; jal copy
  jr s0

#ifdef MACHINE_MODE
.balign 4
handler:
  SX t0, SPILL(3); SX t1, SPILL(4)
  .irp csr, mepc, mcause, mtval, mstatus, mcycle, minstret
    csrr t0, \csr; fold t0, DIGEST(65), t1
  .endr
  csrr t0, mcause; bltz t0, 1f
  csrr t0, mepc; lbu t1, (t0); not t1, t1; andi t1, t1, 3; seqz t1, t1; sh1add t0, t1, t0; addi t0, t0, 2
  csrw mepc, t0; j 2f
1: rdtime t0; li t1, 9973; add t0, t0, t1; li t1, 0x2004000; sw t0, (t1)
2: LX t0, SPILL(3); LX t1, SPILL(4); mret
#endif

finish:
#ifdef MACHINE_MODE
  csrci mstatus, 8; csrw mtvec, zero
#endif
  li a0, 1; la a1, results; li a2, RESULTS; li a7, 64; ecall
  li a0, 0; li a7, 93; ecall

.bss
.balign 4096
digests: .zero 8 * DIGESTS + 80
scratch: .zero SCRATCH + 3 * TABLE
zeros: .zero 8 * DIGESTS
results: .zero RESULTS
.text
cases:
)";

GeneratedProgram framed(ProgramShape shape, std::vector<std::string> cases, std::string_view data = {}) {
  std::string source =
      fmt::format("\n#define DIGESTS {}\n#define SCRATCH {}\n#define TABLE {}\n#define RESULTS {}\n{}{}",
                  GeneratedProgram::kDigests, kScratch, kTableBytes, cases.size() * GeneratedProgram::kRecordBytes,
                  shape.machineMode ? "#define MACHINE_MODE\n" : "", kFrame);
  for (const std::string& each : cases) source += each;
  return {source.append("tail finish\n").append(data), std::move(cases)};
}

std::vector<std::string> namesOf(const InstructionForm& form, ProgramShape shape, Format format) {
  if ((form.needs == Needs::Rv64 && shape.xlen != 64) || (!form.worksInQemu && !shape.machineMode)) return {};
  std::vector<std::string> names(1);
  for (const char letter : form.names) {
    const bool isSingle = (letter == '*') == (format == Format::Single);
    if (letter == ' ') {
      names.emplace_back();
    } else {
      names.back() += letter == '*' || letter == '%' ? (isSingle ? 's' : 'd') : letter;
    }
  }
  return names;
}

Format other(Format format) { return format == Format::Single ? Format::Double : Format::Single; }

/// Writes one case. Every function that emits draws its numbers in statements of their own or in a braced list, whose
/// order the language fixes, so that a seed means the same to every compiler.
class SequenceWriter {
 public:
  SequenceWriter(ProgramShape shape, uint64_t seed) : shape_(shape), seed_(seed), dice_(seed) {
    // Few registers make long chains of dependences, and many make the JIT spill.
    const int sparseness = 1 + dice_.below(5);
    for (int number = 2; number < 32; ++number) {
      const bool always = number >= 13 && number <= 15;
      if (number != 3 && number != 4 && (always || dice_.oneIn(sparseness))) integers_.push_back(number);
      if (always || number == 31 || dice_.oneIn(sparseness)) floats_[number / 16].push_back(number);
    }
    floatShare_ = dice_.pick(std::array{0, 0, 10, 40, 70});
  }

  std::string write() && {
    const std::string data = label(), round = label(), done = label();
    text_ = fmt::format("// seed {}\n", seed_);
    emit("la", {"a1", data}), emit("call", {"start"});
    emit("csrwi", {"fcsr", "0"}), emit("fsrmi", {number(dice_.oneIn(2) ? 0 : dice_.below(5))});
    emit("li", {"tp", number(dice_.pick(std::array{2, 50, 130}))});
    place(round);
    statements(4 + dice_.below(40), 0);
    if (dice_.oneIn(4)) emit("call", {"digest"});
    emit("addi", {"tp", "tp", "-1"}), emit("bnez", {"tp", round});
    emit("call", {"digest"}), emit("call", {"record"}), emit("j", {done});
    text_ += functions_;
    place(done);
    writeData(data);
    return std::move(text_);
  }

 private:
  static std::string number(int64_t value) { return std::to_string(value); }
  static std::string at(int offset, const std::string& base) { return fmt::format("{}({})", offset, base); }
  std::string label() { return fmt::format(".L{}_{}", seed_, labels_++); }
  void place(const std::string& name) { text_ += name + ":\n"; }
  void emit(std::string_view name, std::initializer_list<std::string> operands) { emit(name, std::vector(operands)); }
  void emit(std::string_view name, const std::vector<std::string>& operands) {
    text_.append("  ").append(name);
    for (const std::string& operand : operands) text_.append(&operand == operands.data() ? " " : ", ").append(operand);
    text_ += '\n';
  }

  std::string variable() { return "x" + number(dice_.pick(integers_)); }
  std::string x() { return dice_.oneIn(14) ? "x0" : variable(); }
  /// Mostly, f0-f15 hold singles and f16-f31 doubles; otherwise nearly every single would be badly boxed.
  std::string f(Format format) {
    return "f" + number(dice_.pick(floats_[raw(dice_.oneIn(40) ? other(format) : format)]));
  }
  Format anyFormat() { return dice_.oneIn(2) ? Format::Single : Format::Double; }

  std::string operand(char kind, Format format) {
    switch (kind) {
      case 'x': return x();
      case 'f': return f(format);
      case 'g': return f(other(format));
      case 'i': return number(dice_.pick(std::array{0, 1, -1, 255, 2047, -2048, 3, dice_.below(4096) - 2048}));
      case 'h': return number(dice_.pick(std::array{1, 2, 3, 16, 32, 48, 63, dice_.below(64)}) % shape_.xlen);
      case 'w': return number(dice_.below(32));
      default: return std::string(dice_.oneIn(3) ? dice_.pick(kRoundingModes) : "dyn");
    }
  }

  void compute(const InstructionForm& form) {
    const Format format = anyFormat();
    const std::vector<std::string> names = namesOf(form, shape_, format);
    if (names.empty()) return;
    std::vector<std::string> operands;
    for (const char kind : form.operands) operands.push_back(operand(kind, format));
    // As compilers do, and as the compressed forms need.
    if (form.operands[0] == form.operands[1] && dice_.oneIn(3)) operands[1] = operands[0];
    emit(dice_.pick(names), operands);
  }

  /// Some place in the 256 bytes from `offset`, which may depend on a register.
  std::string address(int offset, int alignment) {
    if (dice_.oneIn(3)) return at(offset + dice_.below(256 / alignment) * alignment, "gp");
    const std::string base = variable();
    emit("andi", {base, dice_.oneIn(2) ? "tp" : x(), number(128 - alignment)}), emit("add", {base, base, "gp"});
    return at(offset + dice_.below(128 / alignment) * alignment, base);
  }

  void access() {
    const int log = dice_.below(shape_.xlen == 64 ? 4 : 3);
    const std::string place = address(dice_.below(2) * 248, dice_.oneIn(8) ? 1 : 1 << log);
    const bool isStore = dice_.oneIn(2), isUnsigned = !isStore && 8U << log < shape_.xlen && dice_.oneIn(2);
    emit(fmt::format("{}{}{}", isStore ? 's' : 'l', "bhwd"[log], isUnsigned ? "u" : ""), {x(), place});
  }

  void atomic() {
    const std::string size = shape_.xlen == 64 && dice_.oneIn(2) ? ".d" : ".w", base = variable();
    const std::string place = at(0, base);
    emit("addi", {base, "gp", number(8 * int64_t{dice_.below(32)})});
    if (dice_.oneIn(3)) {
      const std::string loaded = x();
      if (loaded != base) emit("lr" + size, {loaded, place});
      emit("sc" + size, {x(), x(), place});
    } else {
      constexpr std::array kNames{"swap", "add", "and", "or", "xor", "min", "max", "minu", "maxu"};
      const std::string name = fmt::format("amo{}{}", dice_.pick(kNames), size);
      emit(name, {x(), x(), place});
    }
  }

  void integerStatement() {
    const int choice = dice_.below(20);
    if (choice < 6) return compute(kIntegerForms[dice_.below(3)]);
    if (choice < 13) return compute(dice_.pick(kIntegerForms));
    if (choice < 16) return access();
    if (choice == 16) return emit("li", {x(), number(signExtend(dice_.integer(), shape_.xlen))});
    if (choice == 17) return emit("LX", {x(), address(kIntegers, 8)});
    if (choice == 18) {
      const std::string target = x(), amount = operand('h', {});
      emit("slli", {target, x(), amount});
      const char* back = dice_.oneIn(2) ? "srli" : "srai";
      return emit(back, {target, target, dice_.oneIn(2) ? amount : operand('h', {})});
    }
    dice_.oneIn(4) ? emit("auipc", {x(), number(dice_.below(1 << 20))}) : atomic();
  }

  void floatStatement() {
    const int choice = dice_.below(20);
    const Format format = anyFormat();
    const std::string size = format == Format::Single ? "w" : "d";
    if (choice < 5) return compute(kFloatForms[dice_.below(2)]);
    if (choice < 11) return compute(dice_.pick(kFloatForms));
    if (choice < 15) return emit("fl" + size, {f(format), address(format == Format::Single ? kSingles : kDoubles, 8)});
    if (choice < 17) return emit("fs" + size, {f(format), address(0, 4)});
    switch (dice_.below(7)) {
      case 0: return emit("fsrmi", {x(), number(dice_.below(5))});
      case 1: return emit("fsflags", {x(), x()});
      case 2: return emit("csrrci", {x(), "fflags", number(dice_.below(32))});
      case 3: return emit("csrrsi", {x(), "fcsr", number(dice_.below(32))});
      case 4: return emit("csrrc", {x(), "fcsr", x()});
      default: return emit("frflags", {x()});
    }
  }

  void machineStatement(int depth) {
    constexpr std::array kCounters{"mcycle", "minstret", "time", "hpmcounter3", "hpmcounter4", "mstatus", "mip"};
    switch (dice_.below(9)) {
      case 0: return emit("lw", {x(), at(dice_.below(64), dice_.oneIn(2) ? "x0" : "tp")});
      case 1: return emit("sh", {x(), at(-dice_.below(64) - 2, "x0")});
      case 2: return emit(dice_.pick(std::array{"ecall", "ebreak", "unimp", "fence"}), {});
      case 3: return emit("csrwi", {dice_.oneIn(2) ? "mhpmevent3" : "mhpmevent4", number(dice_.below(18))});
      case 4: return emit(".insn r 0x2b,", {"1", "2", x(), x(), x()});
      case 5: {
        // Meanwhile, floating-point instructions trap.
        const bool byMode = dice_.oneIn(2);
        byMode ? emit("fsrmi", {"5"}) : emit("li ra, 3 << 13; csrc mstatus, ra", {});
        for (int count = depth; count < 3; ++count) floatStatement();
        return byMode ? emit("fsrmi", {"0"}) : emit("li ra, 1 << 13; csrs mstatus, ra", {});
      }
      default: return emit("csrr", {x(), dice_.pick(kCounters)});
    }
  }

  void branchTo(const std::string& target) {
    const char* name = dice_.pick(std::array{"beq", "bne", "blt", "bge", "bltu", "bgeu"});
    if (dice_.oneIn(2)) return emit(name, {x(), x(), target});
    // This one changes its mind from round to round.
    const std::string bit = variable();
    emit("andi", {bit, "tp", number(1 + dice_.below(15))}), emit(name, {"x0", bit, target});
  }

  void conditional(int depth) {
    const std::string otherwise = label(), end = label();
    branchTo(otherwise);
    statements(1 + dice_.below(4), depth);
    const bool hasElse = dice_.oneIn(3);
    if (hasElse) emit("j", {end});
    place(otherwise);
    if (hasElse) statements(1 + dice_.below(4), depth);
    place(end);
  }

  void loop(int depth) {
    const int counter = dice_.pick(integers_);
    const std::string name = "x" + number(counter), top = label(), end = label();
    std::erase(integers_, counter);
    emit("li", {name, number(1 + dice_.below(6))});
    place(top);
    statements(1 + dice_.below(8), depth);
    if (dice_.oneIn(3)) branchTo(end);
    emit("addi", {name, name, "-1"}), emit("bgtz", {name, top});
    place(end);
    integers_.push_back(counter);
  }

  void call(int depth) {
    const std::string function = label(), saved = fmt::format("SPILL({})", 5 + depth);
    std::string caller = std::exchange(text_, function + ":\n");
    emit("SX", {"ra", saved});
    statements(1 + dice_.below(6), depth);
    emit("LX", {"ra", saved});
    // Now and then it returns to somewhere else than it was called from, against any prediction.
    const bool skips = dice_.oneIn(5);
    emit("jalr", {"x0", at(skips ? 4 : 0, "ra")});
    functions_ += std::exchange(text_, std::move(caller));

    for (int calls = 1 + dice_.below(2); calls > 0; --calls) {
      const std::string pointer = variable();
      if (dice_.oneIn(3)) {
        emit("la", {pointer, function}), emit("jalr", {pointer});
      } else {
        emit(dice_.oneIn(2) ? "call" : "jal", {function});
      }
      if (skips) emit("xori", {pointer, pointer, "99"});
    }
  }

  void jumpTable(int depth) {
    const std::string table = label(), end = label(), index = variable();
    emit("andi", {index, dice_.oneIn(2) ? "tp" : x(), "3"}), emit("la", {"ra", table});
    emit("sh2add", {index, index, "ra"}), emit("lw", {index, at(0, index)}), emit("add", {index, index, "ra"});
    emit("jr", {index});
    const std::array arms{label(), label(), label(), label()};
    emit(".balign", {"4"}), place(table);
    for (const std::string& arm : arms) emit(".word", {fmt::format("{} - {}", arm, table)});
    for (const std::string& arm : arms) {
      place(arm);
      statements(dice_.below(3), depth);
      if (dice_.oneIn(2)) emit("j", {end});
    }
    place(end);
  }

  void statements(int count, int depth) {
    for (; count > 0; --count) {
      const int choice = depth < 3 ? dice_.below(size_t{60} << depth) : -1;
      if (choice >= 0 && choice < 6) {
        conditional(depth + 1);
      } else if ((choice == 6 || choice == 7) && integers_.size() > 1) {
        loop(depth + 1);
      } else if (choice == 8 || choice == 9) {
        call(depth + 1);
      } else if (choice == 10) {
        jumpTable(depth + 1);
      } else if (shape_.machineMode && dice_.oneIn(25)) {
        machineStatement(depth);
      } else {
        dice_.below(100) < floatShare_ ? floatStatement() : integerStatement();
      }
    }
  }

  void writeData(const std::string& name) {
    text_ += ".data\n";
    place(name);
    std::vector<std::string> words;
    for (int offset = 0; offset < kDoubles + kTableBytes; offset += 8) {
      const uint64_t word = offset < kSingles   ? dice_.integer()
                            : offset < kDoubles ? kBox | dice_.floating(Format::Single)
                                                : dice_.floating(Format::Double);
      words.push_back(fmt::format("{:#x}", word));
    }
    emit(".quad", words);
    text_ += ".text\n";
  }

  const ProgramShape shape_;
  const uint64_t seed_;
  Dice dice_;
  std::vector<int> integers_;
  std::array<std::vector<int>, 2> floats_;
  int floatShare_ = 0;
  int labels_ = 0;
  std::string text_, functions_;
};

std::string edgeTables() {
  std::string text = ".data\nedges_x:\n";
  for (const uint64_t value : kEdgeIntegers) text += fmt::format(".quad {:#x}\n", value);
  text += "edges_x_end:\nedges_s:\n.quad 0x3f800000, 0xfffffffe3f800000\n";  // badly boxed
  for (const uint64_t value : kEdgeSingleMagnitudes) {
    text += fmt::format(".quad {:#x}, {:#x}\n", kBox | value, kBox | 1U << 31 | value);
  }
  text += "edges_s_end:\nedges_d:\n";
  for (const uint64_t value : kEdgeDoubleMagnitudes) {
    text += fmt::format(".quad {:#x}, {:#x}\n", value, uint64_t{1} << 63 | value);
  }
  return text + "edges_d_end:\n";
}

/// s1 and s2 walk over the first two sources' values. The third's, at s3, move on with the second's, and wrap around
/// at another point each time.
std::string sweep(const std::string& name, std::string_view kinds, Format format, std::string_view mode,
                  int immediate) {
  std::string head, loads, tail, instruction = name + (kinds[0] == 'x' ? " a0" : " fa0");
  for (size_t place = 1; place < kinds.size(); ++place) {
    const char kind = kinds[place];
    if (kind != 'x' && kind != 'f' && kind != 'g') {
      instruction += kind == 'm' ? fmt::format(", {}", mode) : fmt::format(", {}", immediate);
      continue;
    }
    const char table = kind == 'x' ? 'x' : (kind == 'f') == (format == Format::Single) ? 's' : 'd';
    loads += fmt::format("{}a{}, (s{})\n", kind == 'x' ? "LX " : "fld f", place, place);
    instruction += fmt::format(", {}a{}", kind == 'x' ? "" : "f", place);
    if (place < 3) {
      head += fmt::format("la s{0}, edges_{1}; la t{0}, edges_{1}_end\n{0}:\n", place, table);
      tail.insert(0, fmt::format("addi s{0}, s{0}, 8; bne s{0}, t{0}, {0}b\n", place));
    } else {
      head.insert(0, fmt::format("la s4, edges_{}; mv s3, s4\n", table));
      tail.insert(0, "addi s3, s3, 8; addi t3, t2, -8; bne s3, t3, 3f; mv s3, s4\n3:\n");
    }
  }
  const std::string_view result = kinds[0] == 'x' ? "" : "fsd fa0, (gp); lw a0, (gp); lw a4, 4(gp); add s5, s5, a4\n";
  return fmt::format(
      "{}{}{}\n{}fsflags a4, zero; add s6, s6, a4; add s5, s5, a0; mul s5, s5, s7; mul s6, s6, s7\n"
      "rori s5, s5, 11\n{}",
      head, loads, instruction, result, tail);
}

std::string sweepsOf(const std::string& name, const InstructionForm& form, Format format, int xlen) {
  std::string text = "li s7, 0x1e3779b1\n";
  const char last = form.operands.back();
  const std::vector<int> immediates = last == 'i'   ? std::vector{0, 1, -1, 255, 2047, -2048}
                                      : last == 'h' ? std::vector{0, 1, 11, 31, 32 % xlen, xlen - 1}
                                      : last == 'w' ? std::vector{0, 1, 31}
                                                    : std::vector{0};
  for (const int immediate : immediates) text += sweep(name, form.operands, format, kRoundingModes[0], immediate);
  for (int mode = 0; last == 'm' && mode < 5; ++mode) {
    if (mode != 0) text += sweep(name, form.operands, format, kRoundingModes[mode], 0);
    text += fmt::format("fsrmi {}\n", mode) + sweep(name, form.operands, format, "dyn", 0);
  }
  return text + "fsrmi 0; call digest; call record; li s5, 0; li s6, 0\n";
}

}  // namespace

GeneratedProgram randomSequences(ProgramShape shape, uint64_t firstSeed, size_t count) {
  std::vector<std::string> cases;
  for (uint64_t seed = firstSeed; seed < firstSeed + count; ++seed)
    cases.push_back(SequenceWriter(shape, seed).write());
  return framed(shape, std::move(cases));
}

GeneratedProgram edgeSweeps(unsigned xlen) {
  const ProgramShape shape{xlen};
  // A process starts with a stack pointer that depends on who runs it.
  std::vector<std::string> cases{"la a1, scratch; call start; call record\n"};
  const auto add = [&](const InstructionForm& form, Format format) {
    for (const std::string& name : namesOf(form, shape, format)) {
      cases.push_back(sweepsOf(name, form, format, static_cast<int>(xlen)));
    }
  };
  for (const InstructionForm& form : kIntegerForms) add(form, {});
  for (const InstructionForm& form : kFloatForms) add(form, Format::Single), add(form, Format::Double);
  return framed(shape, std::move(cases), edgeTables());
}

}  // namespace stickler::test
