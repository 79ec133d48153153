#include "vector_program.h"

#include <fmt/core.h>

#include <map>

#include "harness/guest.h"
#include "isa/riscv/decoder.h"
#include "unit/riscv/edge_values.h"

namespace stickler::test {
namespace {

constexpr uint32_t kOpVector = 0x57, kLoad = 0x07, kStore = 0x27;
constexpr unsigned kRd = 7, kRs1 = 15, kRs2 = 20, kUnmasked = 25;
/// The program's memory operands lie in these two pages.
constexpr unsigned kPage = 4096;

/// Registers are filled from these, for each element width.
enum Pool : uint8_t { kIntegers, kSmall, kFloats, kTameFloats, kPools };

/// s1 points at the record, and s2 at the two pages.
constexpr std::string_view kRuntime = R"(
.macro word value, index
  sw \value, 8*\index(t0)
#if __riscv_xlen == 64
  sd \value, 8*\index(t0)
#endif
.endm
.macro protect rights
  li a0, 4096; add a0, a0, s2; li a1, 4096; li a2, \rights; li a7, 226; ecall
.endm
.globl _start
_start:
  la s1, record; la s2, pages
.irp signal, 4, 7, 11
  li a0, \signal; la a1, action; li a2, 0; li a3, 8; li a7, 134; ecall
.endr
  j cases

// An illegal or misaligned instruction is skipped, by the pc in the signal's context. One that faulted is resumed, once.
handler:
  li t0, 11; beq a0, t0, 1f
  lw t1, 144+__riscv_xlen/2(a2); addi t1, t1, 4; sw t1, 144+__riscv_xlen/2(a2)
  j 2f
1:csrr t1, vstart; la t2, signalled; sw t1, 4(t2)
  lw t1, 0(t2); beqz t1, 2f; li a7, 93; ecall
2:la t2, signalled; sw a0, 0(t2)
  protect 3
  ret

fill:
  vl8re8.v v0, (a0); vl8re8.v v8, (a1); vl8re8.v v16, (a2); vl8re8.v v24, (a3)
  ret

fill_pages:
  li t0, 8192; mv t1, s2; li t2, 0x9e3779b9
1:mul a0, t0, t2; sw a0, 0(t1); addi t1, t1, 4; addi t0, t0, -4; bnez t0, 1b
  ret

// With the integer result in a0, and a1 set if memory may have changed.
report:
  csrr t2, vlenb; slli t2, t2, 3; slli t0, t2, 2; add t0, t0, s1
  word a0, 2; fsd fa0, 24(t0)
  la t1, signalled; lw a0, 0(t1); word a0, 0; lw a0, 4(t1); word a0, 1; sw zero, 0(t1); sw zero, 4(t1)
  csrr a0, fcsr; word a0, 4; csrr a0, vcsr; word a0, 5; csrr a0, vl; word a0, 6; csrr a0, vtype; word a0, 7
  csrrw a0, vstart, zero; word a0, 8
  vsetivli zero, 1, e8, m1, ta, ma
  mv t1, s1
.irp group, v0, v8, v16, v24
  vs8r.v \group, (t1); add t1, t1, t2
.endr
  li a0, 0; beqz a1, 2f
  protect 3
  li a2, 2048; mv t1, s2; li a3, 31
1:lw a4, 0(t1); mul a0, a0, a3; add a0, a0, a4; addi t1, t1, 4; addi a2, a2, -1; bnez a2, 1b
2:word a0, 9
  li a0, 1; mv a1, s1; sub a2, t0, s1; addi a2, a2, 80; li a7, 64; ecall
  ret

.data
.balign 8
#if __riscv_xlen == 64
action: .quad handler, 4, 0
#else
action: .word handler, 4, 0, 0
#endif
signalled: .word 0, 0
.bss
.balign 4096
pages: .zero 8192
record: .zero 16384 + 80
.text
cases:
)";

uint32_t withField(uint32_t bits, unsigned lowest, unsigned value) {
  const uint32_t mask = lowest == kUnmasked ? 1 : 31;
  return (bits & ~(mask << lowest)) | (value & mask) << lowest;
}

/// One encoding for each of the assembler's mnemonics.
class Catalogue {
 public:
  explicit Catalogue(bool withZvbb) : decoder_(image::Architecture::Riscv64, features(withZvbb)) {
    for (uint32_t upper = 0; upper < 128; ++upper) {
      for (uint32_t funct3 = 0; funct3 < 8; ++funct3) {
        const uint32_t bits = upper << 25 | funct3 << 12 | 8U << kRd;
        for (uint32_t selector = 0; selector < 32 && funct3 != 7; ++selector) {
          for (const uint32_t vs2 : {16, 0}) add(bits | kOpVector | vs2 << kRs2 | (selector ^ 24) << kRs1);
          if (funct3 != 1 && funct3 != 2 && upper >> 1 != 0b100111) break;
        }
        for (const uint32_t variant : {0, 8, 11, 16}) {
          for (const uint32_t opcode : {kLoad, kStore}) add(bits | opcode | variant << kRs2);
        }
      }
    }
  }

  std::string text(uint32_t bits) { return decoder_.disassemble({bits}, {}).value_or(""); }
  std::string mnemonic(uint32_t bits) {
    const std::string whole = text(bits);
    return whole.substr(0, whole.find(' '));
  }

  std::map<std::string, uint32_t> encodings;

 private:
  static std::vector<std::string> features(bool withZvbb) { return {"+v", "+zvfh", withZvbb ? "+zvbb" : "+v"}; }
  void add(uint32_t bits) {
    const std::string name = mnemonic(bits);
    if (name.starts_with('v')) encodings.emplace(name, bits);
  }

  isa::riscv::Decoder decoder_;
};

Catalogue& catalogueFor(bool withZvbb) {
  static std::map<bool, Catalogue> known;
  return known.try_emplace(withZvbb, withZvbb).first->second;
}

/// It aborts on the first. On RV32 it allows 64-bit offsets, which are reserved, and cuts a double that is slid in.
bool troublesQemu7(std::string_view name, unsigned xlen) {
  return contains(name, ".rtz.") || (xlen == 32 && (contains(name, "ei64") || contains(name, "vfslide1")));
}

/// No call has two draws among its arguments, since compilers evaluate those in different orders.
class Generator {
 public:
  Generator(const VectorShape& shape, uint64_t seed)
      : shape_(shape), dice_(seed), catalogue_(catalogueFor(shape.judge != Judge::Qemu7)) {}

  VectorProgram generate() {
    VectorProgram program{std::string(kRuntime), {}, size_t{4} * shape_.vlen + 8 * std::size(VectorProgram::kWords)};
    for (const auto& [name, bits] : catalogue_.encodings) {
      if (shape_.judge == Judge::Qemu7 && troublesQemu7(name, shape_.xlen)) continue;
      program.cases.push_back(makeCase(name, bits));
      program.source += program.cases.back();
    }
    program.source += "li a0, 0; li a7, 93; ecall\n.data\n";
    for (unsigned pool = 0; pool < kPools; ++pool) {
      for (const unsigned bits : {8, 16, 32, 64}) program.source += makePool(static_cast<Pool>(pool), bits);
    }
    return program;
  }

 private:
  unsigned poolBytes() const { return 2 * shape_.vlen; }

  uint64_t element(Pool pool, unsigned bits) {
    const ir::Format format = bits <= 16 ? ir::Format::Half : bits == 32 ? ir::Format::Single : ir::Format::Double;
    switch (pool) {
      case kIntegers: return dice_.oneIn(4) ? (uint64_t{1} << (bits - 1)) - dice_.below(2) : dice_.integer();
      case kSmall: return dice_.below(dice_.oneIn(2) ? 8 : 70);
      case kFloats: return dice_.floating(format);
      default:
        // From an eighth up to 128, and seldom negative.
        const unsigned fraction = bits <= 16 ? 10 : bits == 32 ? 23 : 52;
        const uint64_t exponent = lowMask(ir::bitsOf(format) - fraction - 2) - 3 + dice_.below(10);
        return uint64_t{dice_.oneIn(40)} << (bits - 1) | exponent << fraction |
               (zeroExtend(dice_.bits(), fraction) & ~lowMask(dice_.below(fraction + 1)));
    }
  }

  std::string makePool(Pool pool, unsigned bits) {
    std::string text = fmt::format(".balign 8\npool{}_{}:\n", raw(pool), bits);
    for (unsigned word = 0; word < poolBytes() / 8; ++word) {
      uint64_t value = 0;
      for (unsigned lane = 0; lane < 64 / bits; ++lane) value |= zeroExtend(element(pool, bits), bits) << (lane * bits);
      text += fmt::format(".quad {:#x}\n", value);
    }
    return text;
  }

  std::string somewhereIn(Pool pool, unsigned bits) {
    return fmt::format("pool{}_{}+{}", raw(pool), std::clamp(bits, 8U, 64U), 8 * dice_.below(poolBytes() / 16));
  }

  /// A constant, or a value that the JIT cannot know.
  std::string set(unsigned reg, uint64_t value) {
    value = zeroExtend(value, shape_.xlen);
    if (dice_.oneIn(3)) return fmt::format("li x{}, {:#x}\n", reg, value);
    return fmt::format(".data; 9: .quad {:#x}; .text; l{} x{}, 9b\n", value, shape_.xlen == 64 ? 'd' : 'w', reg);
  }

  /// Unless the field is part of the opcode.
  void vary(uint32_t& bits, unsigned field, unsigned value) {
    const uint32_t other = withField(bits, field, value);
    if (catalogue_.mnemonic(other) == catalogue_.mnemonic(bits)) bits = other;
  }
  unsigned vectorRegister() { return dice_.oneIn(8) ? dice_.below(32) : dice_.oneIn(12) ? 0 : 8 + 8 * dice_.below(3); }

  std::string fillRegisters(bool isFloat) {
    const auto pool = static_cast<Pool>((isFloat && !dice_.oneIn(6) ? kFloats : kIntegers) + (dice_.oneIn(3) ? 1 : 0));
    std::string text = fmt::format("la a0, {}\n", somewhereIn(dice_.oneIn(5) ? kSmall : kIntegers, 8));
    for (unsigned bank = 1; bank < 4; ++bank) {
      text += fmt::format("la a{}, {}\n", bank, somewhereIn(pool, dice_.oneIn(4) ? 2 * sew_ : sew_));
    }
    const uint64_t box = dice_.oneIn(10) ? 0 : ~lowMask(sew_);
    return text + fmt::format("call fill\n.data; 9: .quad {:#x}; .text; fld fa0, 9b, t0; fmv.d ft11, fa0\n",
                              box | element(std::max(pool, kFloats), sew_));
  }

  std::string setType(bool keepsTail, bool keepsMasked) {
    constexpr std::array kGroups{"mf8", "mf4", "mf2", "m1", "m2", "m4", "m8"};
    const char mask = dice_.oneIn(2) && !keepsMasked ? 'a' : 'u';
    const char tail = dice_.oneIn(2) && !keepsTail ? 'a' : 'u';
    const std::string type = fmt::format("e{}, {}, t{}, m{}", sew_, kGroups[groupShift_], tail, mask);
    length_ = dice_.oneIn(3) ? lanes() : dice_.oneIn(25) ? 0 : 1 + dice_.below(lanes());
    if (length_ < 32 && dice_.oneIn(2)) return fmt::format("vsetivli zero, {}, {}\n", length_, type);
    if (length_ == lanes() && dice_.oneIn(3)) return fmt::format("vsetvli t0, zero, {}\n", type);
    const std::string length = set(6, length_);
    return length + fmt::format("vsetvli t0, t1, {}\n", type);
  }
  unsigned lanes() const { return std::max((shape_.vlen << groupShift_) / 8 / sew_, 1U); }

  std::string prepareAccess(uint32_t& bits) {
    const unsigned mode = bitField(bits, 26, 2), width = 8U << bitField(bits, 12, 2);
    const unsigned base = dice_.oneIn(2) ? 13 : 29, stride = dice_.oneIn(2) ? 14 : 30;
    const unsigned size = mode % 2 == 1 ? sew_ / 8 : width / 8;
    faults_ = dice_.oneIn(5);
    std::string text = "call fill_pages\n";
    if (faults_) text += "protect 0\n";
    // Offsets are held to less than 128 elements.
    if (mode % 2 == 1) {
      text += fmt::format("li t1, {}; vsetvli t0, zero, e{}, m8, ta, ma; vand.vx v24, v24, t1\n",
                          127 * (faults_ ? size : 1), width);
      bits = withField(bits, kRs2, 24);
    } else if (mode == 2) {
      const int most = static_cast<int>(std::clamp(2048 / lanes() / size, 1U, 40U));
      operands_ += set(stride, (dice_.below(2 * most + 1) - most) * static_cast<int64_t>(size));
      bits = withField(bits, kRs2, stride);
    }
    const unsigned offset =
        kPage - size * dice_.below(faults_ ? 12 : 60) - (faults_ || !dice_.oneIn(4) ? 0 : dice_.below(8));
    operands_ += fmt::format("li t1, {}; add x{}, s2, t1\n", offset, base);
    bits = withField(bits, kRs1, base);
    return text;
  }

  void prepareArithmetic(uint32_t& bits, const std::string& name) {
    const unsigned funct3 = bitField(bits, 12, 3);
    vary(bits, kRs2, vectorRegister());
    if (funct3 <= 3) {
      vary(bits, kRs1, funct3 == 3 ? dice_.below(32) : vectorRegister());
    } else if (funct3 == 5) {
      bits = withField(bits, kRs1, dice_.oneIn(2) ? 10 : 31);
    } else {
      const unsigned reg = dice_.oneIn(2) ? 13 : 29;
      const bool isIndex = name.starts_with("vslide") || name.starts_with("vrgather");
      operands_ += set(reg, isIndex && !dice_.oneIn(5) ? dice_.below(lanes() + 2) : element(kIntegers, sew_));
      bits = withField(bits, kRs1, reg);
    }
    if (bitField(bits, 26, 6) == 0b010000 && (funct3 == 1 || funct3 == 2)) bits = withField(bits, kRd, 10);
  }

  /// Legal under any valid type. They leave v24 alone if it holds the offsets of an access.
  std::string neighbours(bool isAccess) {
    constexpr std::array kForms{"vadd.vv v{0}, v{0}, v{1}", "vxor.vv v{0}, v{0}, v{1}",
                                "vsub.vv v{0}, v{0}, v{1}, v0.t", "vmv.v.v v{0}, v{0}", "vmseq.vv v{0}, v{0}, v{1}",
                                "vmv1r.v v{0}, v{1}",
                                // `clmul`, for which generated code calls C++.
                                ".insn r 0x33, 1, 5, t0, t0, t0"};
    std::string text;
    for (uint64_t count = shape_.isChained ? dice_.below(5) : 0; count > 0; --count) {
      const char* form = kForms[dice_.below(kForms.size())];
      const uint64_t target = 8 + 8 * dice_.below(isAccess ? 2 : 3);
      text += fmt::format(fmt::runtime(form), target, 8 + 8 * dice_.below(3)) + "\n";
    }
    return text;
  }

  std::string makeCase(const std::string& name, uint32_t bits) {
    const bool isAccess = (bits & 0x7f) != kOpVector;
    const bool isFloat = (name.starts_with("vf") && name != "vfirst.m") || name.starts_with("vmf");
    const unsigned shift = isFloat && !dice_.oneIn(8) ? 1 + dice_.below(3) : dice_.below(4);
    sew_ = 8U << shift;
    const uint64_t largestGroup = isAccess ? shift + dice_.below(7 - shift) : 6;
    groupShift_ = std::min<uint64_t>(shift + dice_.below(7 - shift), largestGroup);
    operands_.clear();
    faults_ = false;
    vary(bits, kRd, vectorRegister());
    vary(bits, kUnmasked, dice_.oneIn(3) ? 0 : 1);

    std::string text = fillRegisters(isFloat);
    if (isAccess) {
      text += prepareAccess(bits);
    } else {
      prepareArithmetic(bits, name);
    }
    const int vcsr = 2 * dice_.below(4);
    text += fmt::format("li t0, {}; csrw fcsr, t0; csrwi vcsr, {}; li a0, 0\n", dice_.below(5) << 5, vcsr);
    // Compilers change the rounding for one instruction.
    const bool changesRounding = isFloat && dice_.oneIn(3);
    if (changesRounding) {
      text += "csrwi frm, 1; j 8f; 8:\n";
      operands_ += fmt::format("csrwi frm, {}\n", 2 + dice_.below(3));
    }
    // Each ends a block, so that what follows starts with less known.
    text += dice_.oneIn(2) ? "j 8f; 8:\n" : "";
    // QEMU does not fill all the agnostic elements of these, as it need not.
    const bool isForQemu = shape_.judge != Judge::Interpreter;
    text += setType(isForQemu && contains(name, "mv.s."), isForQemu && contains(name, "slidedown"));
    text += dice_.oneIn(4) ? "j 8f; 8:\n" : "";
    // QEMU 7.2 does not clear vstart after a move to or from a scalar.
    const bool mayResume = shape_.judge != Judge::Qemu7 || !(contains(name, "mv.s.") || name.ends_with(".s"));
    const bool isWhole = isAccess && name[3] == 'r';
    const unsigned starts = isWhole ? std::min(length_, shape_.vlen / 64) : length_;
    if (starts > 1 && dice_.oneIn(8) && mayResume)
      text += fmt::format("li t1, {}; csrw vstart, t1\n", 1 + dice_.below(starts - 1));
    text += neighbours(isAccess);
    text += operands_ + fmt::format(".insn {:#x}  // {}\n", bits, catalogue_.text(bits));
    text += neighbours(isAccess);
    if (changesRounding) text += "csrwi frm, 1\n";
    // QEMU 7.2 does not clear vstart after a slide either.
    if (shape_.judge == Judge::Qemu7 && contains(name, "slide")) text += "csrwi vstart, 0\n";
    return text + fmt::format("li a1, {}; call report\n", isAccess ? 1 : 0);
  }

  const VectorShape shape_;
  Dice dice_;
  Catalogue& catalogue_;
  // Of the present case. LMUL is 2 to the power of `groupShift_`, in eighths.
  unsigned sew_ = 0, groupShift_ = 0, length_ = 0;
  bool faults_ = false;
  std::string operands_;
};

}  // namespace

VectorProgram randomVectorProgram(const VectorShape& shape, uint64_t seed) { return Generator(shape, seed).generate(); }

}  // namespace stickler::test
