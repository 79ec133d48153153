#include "isa/riscv/csr_table.h"

#include <fmt/core.h>

#include "isa/riscv/float_csrs.h"
#include "isa/riscv/vector_state.h"
#include "machine/controllers.h"

namespace stickler::isa::riscv {
namespace {

using enum Csr::Kind;

enum class Needs : uint8_t { Nothing, Rv32, Fpu, Vectors, Zcmt };

/// The members of a family are numbered from `firstIndex`, which takes the place of "{}" in their names.
struct CsrForm {
  uint16_t number;
  std::string_view name;
  Csr::Kind kind;
  Needs needs = Needs::Nothing;
  uint16_t count = 1;
  uint16_t firstIndex = 0;
};

constexpr CsrForm kStandardCsrs[] = {
    {kFflags, "fflags", Float, Needs::Fpu},
    {kFrm, "frm", Float, Needs::Fpu},
    {kFcsr, "fcsr", Float, Needs::Fpu},
    {kVstart, "vstart", Vector, Needs::Vectors},
    {kVxsat, "vxsat", Float, Needs::Vectors},
    {kVxrm, "vxrm", Float, Needs::Vectors},
    {kVcsr, "vcsr", Float, Needs::Vectors},
    {0x017, "jvt", JumpTable, Needs::Zcmt},
    {0x300, "mstatus", Status},
    {0x301, "misa", Isa},
    {0x304, "mie", InterruptEnable},
    {0x305, "mtvec", TrapVector},
    {0x306, "mcounteren", CounterEnable},
    {0x30a, "menvcfg", Zero},
    {0x310, "mstatush", Zero, Needs::Rv32},
    {0x31a, "menvcfgh", Zero, Needs::Rv32},
    {0x320, "mcountinhibit", CounterInhibit},
    {0x323, "mhpmevent{}", EventSelector, Needs::Nothing, 29, 3},
    {0x340, "mscratch", Plain},
    {0x341, "mepc", ExceptionPc},
    {0x342, "mcause", Cause},
    {0x343, "mtval", TrapValue},
    {0x344, "mip", InterruptPending},
    {0x3a0, "pmpcfg0", PmpConfig},
    {0x3a1, "pmpcfg1", PmpConfig, Needs::Rv32},
    {0x3a2, "pmpcfg2", PmpConfig},
    {0x3a3, "pmpcfg3", PmpConfig, Needs::Rv32},
    {0x3b0, "pmpaddr{}", PmpAddress, Needs::Nothing, 16},
    {0x7a0, "tselect", Zero},
    {0x7a1, "tdata{}", Zero, Needs::Nothing, 3, 1},
    {0xb00, "mcycle", Counter},
    {0xb02, "minstret", Counter},
    {0xb03, "mhpmcounter{}", Counter, Needs::Nothing, 29, 3},
    {0xb80, "mcycleh", CounterHigh, Needs::Rv32},
    {0xb82, "minstreth", CounterHigh, Needs::Rv32},
    {0xb83, "mhpmcounter{}h", CounterHigh, Needs::Rv32, 29, 3},
    {0xc00, "cycle", Counter},
    {0xc01, "time", Counter},
    {0xc02, "instret", Counter},
    {0xc03, "hpmcounter{}", Counter, Needs::Nothing, 29, 3},
    {kVl, "vl", Vector, Needs::Vectors},
    {kVtype, "vtype", Vector, Needs::Vectors},
    {kVlenb, "vlenb", Vector, Needs::Vectors},
    {0xc80, "cycleh", CounterHigh, Needs::Rv32},
    {0xc81, "timeh", CounterHigh, Needs::Rv32},
    {0xc82, "instreth", CounterHigh, Needs::Rv32},
    {0xc83, "hpmcounter{}h", CounterHigh, Needs::Rv32, 29, 3},
    {0xf11, "mvendorid", Zero},
    {0xf12, "marchid", Zero},
    {0xf13, "mimpid", Zero},
    {0xf14, "mhartid", Zero},
    {0xf15, "mconfigptr", Zero},
};

bool satisfies(const Profile& profile, Needs needs) {
  switch (needs) {
    case Needs::Nothing: break;
    case Needs::Rv32: return !profile.is64();
    case Needs::Fpu: return profile.hasFloatCsrs();
    case Needs::Vectors: return profile.has('v');
    case Needs::Zcmt: return profile.supports("zcmt");
  }
  return true;
}

std::optional<Csr> findStandard(uint16_t number, const Profile& profile) {
  for (const CsrForm& form : kStandardCsrs) {
    if (number < form.number || number >= form.number + form.count || !satisfies(profile, form.needs)) continue;
    return Csr{fmt::format(fmt::runtime(form.name), form.firstIndex + number - form.number), number, form.kind};
  }
  return std::nullopt;
}

/// Whether the hart's behaviour depends on the CSR. A model may not replace such a one with plain storage.
bool steersHart(Csr::Kind kind) {
  constexpr std::array kKinds{Status, InterruptEnable, TrapVector,     ExceptionPc, Cause,     TrapValue,
                              Float,  CounterEnable,   CounterInhibit, PmpConfig,   PmpAddress};
  return std::ranges::find(kKinds, kind) != kKinds.end();
}

}  // namespace

std::optional<Csr> findCsr(uint16_t number, const Profile& profile, const machine::Machine& machine) {
  const model::Model& model = machine.model;
  std::optional<Csr> standard = findStandard(number, profile);
  for (const model::CustomRegister& custom : model.registers) {
    if (!custom.matches(number)) continue;
    const bool isFamily = custom.mask != kCsrNumbers - 1;
    const bool isKept = standard && steersHart(standard->kind) && custom.result.kind == model::CustomResult::Kind::None;
    if (isKept && isFamily) return standard;
    return Csr{isFamily ? fmt::format("{}_{:x}", custom.name, number) : custom.name, number,
               isKept ? standard->kind : Plain, &custom};
  }
  const model::TrapModel& traps = model.core.traps;
  if (number == traps.enableCsr && (traps.divideByZero || traps.floatExceptions != 0)) {
    return Csr{"trapen", number, TrapEnable};
  }
  if (standard) return standard;
  if (const auto* info = machine.controller ? machine.controller->findCsr(number) : nullptr)
    return Csr{std::string(info->name), number, Controller};
  if (model.gate && model.gate->csr == number) return Csr{fmt::format("csr_{:x}", number), number, Plain};
  return std::nullopt;
}

}  // namespace stickler::isa::riscv
