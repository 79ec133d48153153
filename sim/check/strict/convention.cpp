#include "check/strict/convention.h"

#include <algorithm>

#include "support/bits.h"
#include "support/text.h"

namespace stickler::check {
namespace {

using Kind = image::ValueType::Kind;

/// The registers that are named by a prefix and a number.
struct RegisterFamily {
  std::string_view prefix;
  uint64_t first = 0, last = 0;

  bool has(std::string_view name) const {
    const auto number = name.starts_with(prefix) ? parseNumber(name.substr(prefix.size())) : std::nullopt;
    return number && *number >= first && *number <= last;
  }
};

struct Families {
  RegisterFamily saved, savedFloats, arguments;
  std::string_view framePointer;
  unsigned stackAlignment;
};

constexpr Families kRiscv{{"s", 0, 11}, {"fs", 0, 11}, {"a", 0, 7}, "s0", 16};
constexpr Families kHexagon{{"r", 16, 27}, {"none"}, {"r", 0, 5}, "r30", 8};
constexpr unsigned kFloatArguments = 8;

}  // namespace

Convention::Convention(const image::Program& program, const machine::Hart& hart)
    : wordBytes(ir::bitsOf(hart.traits().addressWidth) / 8),
      floatBytes(program.floatAbiBytes),
      wordMask(lowMask(8 * wordBytes)),
      stackPointer(hart.traits().stackPointer) {
  Families families = program.architecture == image::Architecture::Hexagon ? kHexagon : kRiscv;
  if (std::ranges::count(program.features, "+e") != 0) {
    families.saved.last = 1;
    families.arguments.last = 5;
    families.stackAlignment = wordBytes;
  }
  stackAlignment = std::max(program.stackAlignment.value_or(families.stackAlignment), 1U);
  for (const machine::RegisterInfo& info : hart.registers()) {
    if (info.name == families.framePointer) framePointer = info.slot;
    if (info.slot == hart.traits().returnAddress) returnAddress = {&info, wordMask};
    if (families.saved.has(info.name) || info.name == families.framePointer) calleeSaved.push_back({&info, wordMask});
    if (families.savedFloats.has(info.name) && floatBytes != 0) calleeSaved.push_back({&info, lowMask(8 * floatBytes)});
    if (families.arguments.has(info.name)) arguments.push_back(&info);
  }
}

bool Convention::isCalleeSaved(ir::Register slot) const {
  return std::ranges::any_of(calleeSaved, [slot](const Register& saved) { return saved.info->slot == slot; });
}

std::optional<Convention::NarrowValue> Convention::narrowResult(const image::Signature& signature) const {
  if (signature.result.kind != Kind::Integer || signature.result.bytes >= wordBytes) return std::nullopt;
  return NarrowValue{arguments.front(), signature.result};
}

std::vector<Convention::NarrowValue> Convention::narrowArguments(const image::Signature& signature) const {
  std::vector<NarrowValue> narrow;
  // Such a result may take the first register for its address.
  if (signature.result.kind == Kind::Other || signature.result.bytes > 2 * uint64_t{wordBytes}) return narrow;
  size_t integers = 0, floats = 0;
  for (const auto& [name, type] : signature.parameters) {
    if (type.kind == Kind::Float && type.bytes <= floatBytes && floats++ < kFloatArguments) continue;
    if (type.kind == Kind::Other || type.kind == Kind::Void || type.bytes > wordBytes) break;
    if (integers == arguments.size()) break;
    const machine::RegisterInfo* info = arguments[integers++];
    if (type.kind == Kind::Integer && type.bytes < wordBytes) narrow.push_back({info, type, name});
  }
  return narrow;
}

uint64_t Convention::extended(const image::ValueType& type, uint64_t value) const {
  // RV64 sign-extends every 32-bit integer, even an unsigned one.
  const auto bits = static_cast<unsigned>(8 * type.bytes);
  return (type.isSigned || bits == 32 ? signExtend(value, bits) : zeroExtend(value, bits)) & wordMask;
}

}  // namespace stickler::check
