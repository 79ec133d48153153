#pragma once

#include <string_view>

namespace stickler::test {

enum class Needs : unsigned char { Nothing, Rv64 };

/// In `operands`, x is an integer register, f a register with a value of the instruction's precision and g one of the
/// other, i a 12-bit immediate, h a shift amount, w one for a word, and m a rounding mode. In a name, '*' stands for
/// the precision's letter and '%' for the other's.
struct InstructionForm {
  std::string_view names;
  std::string_view operands;
  Needs needs = Needs::Nothing;
  /// QEMU 7.2 lacks Zicond, and its ctzw counts on into the upper word.
  bool worksInQemu = true;
};

constexpr InstructionForm kIntegerForms[] = {
    {"add sub and or xor sll srl sra slt sltu", "xxx"},
    {"addi andi ori xori slti sltiu", "xxi"},
    {"slli srli srai", "xxh"},
    {"mul mulh mulhu mulhsu div divu rem remu", "xxx"},
    {"sh1add sh2add sh3add andn orn xnor min max minu maxu rol ror bset bclr binv bext", "xxx"},
    {"rori bseti bclri binvi bexti", "xxh"},
    {"clz ctz cpop rev8 orc.b sext.b sext.h zext.h mv neg not seqz snez", "xx"},
    {"czero.eqz czero.nez", "xxx", Needs::Nothing, false},
    {"addw subw sllw srlw sraw mulw divw divuw remw remuw", "xxx", Needs::Rv64},
    {"addiw", "xxi", Needs::Rv64},
    {"slliw srliw sraiw roriw", "xxw", Needs::Rv64},
    {"add.uw sh1add.uw sh2add.uw sh3add.uw rolw rorw", "xxx", Needs::Rv64},
    {"slli.uw", "xxh", Needs::Rv64},
    {"clzw cpopw sext.w zext.w", "xx", Needs::Rv64},
    {"ctzw", "xx", Needs::Rv64, false},
};

constexpr InstructionForm kFloatForms[] = {
    {"fadd.* fsub.* fmul.* fdiv.*", "fffm"},
    {"fmadd.* fmsub.* fnmadd.* fnmsub.*", "ffffm"},
    {"fsqrt.*", "ffm"},
    {"fmin.* fmax.* fsgnj.* fsgnjn.* fsgnjx.*", "fff"},
    {"fmv.* fneg.* fabs.*", "ff"},
    {"feq.* flt.* fle.*", "xff"},
    {"fclass.* fmv.x.w", "xf"},
    {"fmv.w.x", "fx"},
    {"fmv.x.d", "xf", Needs::Rv64},
    {"fmv.d.x", "fx", Needs::Rv64},
    {"fcvt.*.%", "fgm"},
    {"fcvt.w.* fcvt.wu.*", "xfm"},
    {"fcvt.l.* fcvt.lu.*", "xfm", Needs::Rv64},
    {"fcvt.*.w fcvt.*.wu", "fxm"},
    {"fcvt.*.l fcvt.*.lu", "fxm", Needs::Rv64},
};

constexpr std::string_view kRoundingModes[] = {"rne", "rtz", "rdn", "rup", "rmm", "dyn"};

}  // namespace stickler::test
