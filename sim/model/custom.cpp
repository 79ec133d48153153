#include <fmt/core.h>

#include "model/sections.h"

namespace stickler::model {
namespace {

using Kind = CustomResult::Kind;

constexpr uint32_t kCsrMask = 0xfff;
/// The opcode, funct3 and funct7.
constexpr uint32_t kRTypeMask = ~(kRdField | kRs1Field | kRs2Field);

struct ResultForm {
  const char* name;
  Kind kind;
  bool suitsRegisters;
};

constexpr ResultForm kResults[] = {
    {"none", Kind::None, true},         {"cycle", Kind::Cycles, true},       {"instret", Kind::Retired, true},
    {"rs1", Kind::FirstOperand, false}, {"rs2", Kind::SecondOperand, false}, {"standard", Kind::Standard, false},
};

CustomResult readResult(const Setting& entry, bool isRegister) {
  const auto setting = entry.find("result");
  if (!setting) return {};
  if (setting->isText() && !setting->isNumber()) {
    std::vector<std::string> names;
    for (const ResultForm& form : kResults) {
      if (form.suitsRegisters || !isRegister) names.emplace_back(form.name);
    }
    return {kResults[setting->choice(names)].kind};
  }
  CustomResult result{Kind::Sequence};
  for (const Setting& value : setting->isList() ? setting->list() : std::vector{*setting}) {
    result.values.push_back(value.bits());
  }
  if (result.values.empty()) setting->fail("cannot be empty");
  return result;
}

template <typename Declared>
void readIdentity(const Setting& entry, Declared& declared, uint32_t defaultMask, uint32_t maximum) {
  declared.name = entry["name"].text();
  declared.mask = defaultMask;
  entry.read("mask", declared.mask, 0, maximum);
  declared.match = static_cast<uint32_t>(entry["match"].number(0, maximum));
  if (const uint32_t outside = declared.match & ~declared.mask; outside != 0) {
    entry["match"].fail(
        fmt::format("has bits {:#x} outside the mask {:#x}, so nothing matches", outside, declared.mask));
  }
}

CustomRegister readRegister(const Setting& entry) {
  CustomRegister csr;
  readIdentity(entry, csr, kCsrMask, kCsrMask);
  if (const auto reset = entry.find("reset")) csr.resetValue = reset->bits();
  csr.result = readResult(entry, true);
  return csr;
}

Gate readGate(const Setting& entry, const std::vector<CustomRegister>& registers) {
  const Setting csr = entry["csr"];
  const auto bit = static_cast<uint8_t>(entry["bit"].number(0, 63));
  if (csr.isNumber()) return {static_cast<uint32_t>(csr.number(0, kCsrMask)), bit};
  const auto found = std::ranges::find(registers, csr.text(), &CustomRegister::name);
  if (found == registers.end()) csr.fail("names no [[csr]]", "declare it, or give a standard CSR by its number");
  return {found->match, bit};
}

CustomInstruction readInstruction(const Setting& entry, Model& model) {
  CustomInstruction instruction;
  readIdentity(entry, instruction, kRTypeMask, UINT32_MAX);
  if ((instruction.match & 3) != 3) entry["match"].fail("must end in the bits 11, as a 32-bit instruction does");
  instruction.operands = (instruction.mask & kRs1Field) != 0 ? 0 : (instruction.mask & kRs2Field) != 0 ? 1 : 2;
  entry.read("operands", instruction.operands, 0, 2);
  instruction.result = readResult(entry, false);
  const Kind kind = instruction.result.kind;
  if (instruction.operands < (kind == Kind::SecondOperand ? 2 : kind == Kind::FirstOperand ? 1 : 0)) {
    entry["result"].fail("names an operand that the instruction does not read");
  }
  entry.read("intrinsic", instruction.intrinsic);
  if (const auto setting = entry.find("gate")) {
    const Gate gate = readGate(*setting, model.registers);
    if (model.gate && *model.gate != gate) setting->fail("differs from an earlier gate; a model has only one");
    model.gate = gate;
    instruction.gated = true;
  }
  return instruction;
}

}  // namespace

void readCustomParts(const Setting& file, Model& model) {
  for (const Setting& entry : file.items("csr")) model.registers.insert(model.registers.begin(), readRegister(entry));
  for (const Setting& entry : file.items("instruction")) {
    model.instructions.insert(model.instructions.begin(), readInstruction(entry, model));
  }
}

}  // namespace stickler::model
