#include "gdb/register_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "support/text.h"

namespace stickler::gdb {
namespace {

struct ArchitectureNames {
  std::string_view architecture;
  /// The features in which GDB looks for the general, floating-point, system and vector registers.
  std::array<std::string_view, 4> features;
};

constexpr std::array<std::string_view, 4> kRiscvFeatures{"riscv.cpu", "riscv.fpu", "riscv.csr", "riscv.vector"};
/// Indexed by image::Architecture.
constexpr ArchitectureNames kNames[] = {
    {"riscv:rv32", kRiscvFeatures},
    {"riscv:rv64", kRiscvFeatures},
    {"hexagon", {"hexagon.core", "hexagon.fpu", "hexagon.sys"}},
};

/// A union of a vector's views, so that `$v8.w[0]` is a word.
std::string describeVectorType(unsigned bytes) {
  constexpr std::tuple<char, const char*, unsigned> kViews[] = {{'b', "uint8", 1},       {'s', "uint16", 2},
                                                                {'w', "uint32", 4},      {'l', "uint64", 8},
                                                                {'f', "ieee_single", 4}, {'d', "ieee_double", 8}};
  std::string types, fields;
  for (const auto& [name, type, size] : kViews) {
    if (size > bytes) continue;
    types += fmt::format(R"(<vector id="lanes_{}" type="{}" count="{}"/>)", name, type, bytes / size);
    fields += fmt::format(R"(<field name="{0}" type="lanes_{0}"/>)", name);
  }
  return fmt::format(R"({}<union id="vector">{}</union>)", types, fields);
}

}  // namespace

RegisterTable::RegisterTable(run::Simulator& simulator) : simulator_(simulator) {
  const machine::Hart& hart = simulator.hart();
  const machine::HartTraits& traits = hart.traits();
  for (const machine::RegisterInfo& info : hart.registers()) {
    const bool isFloat = std::ranges::count(traits.floatRegisters, info.slot) != 0;
    entries_.push_back({info.name, isFloat ? Kind::Float : Kind::General, raw(info.slot), info.bytes});
  }
  entries_.push_back({"pc", Kind::ProgramCounter, 0, static_cast<uint8_t>(ir::bitsOf(traits.addressWidth) / 8)});
  for (const machine::SystemRegisterInfo& info : hart.systemRegisters()) {
    entries_.push_back({info.name, Kind::System, info.number, info.bytes});
  }
  for (uint16_t number = 0; traits.showsVectors && number < ir::kVectorRegisters; ++number) {
    entries_.push_back({fmt::format("v{}", number), Kind::Vector, number, static_cast<uint16_t>(traits.vectorBytes)});
  }
  std::ranges::stable_sort(entries_, {}, &Entry::kind);
  coreCount_ = std::ranges::count(entries_, Kind::General, &Entry::kind) + 1;
}

std::string RegisterTable::describe() const {
  const ArchitectureNames& names = kNames[raw(simulator_.program().architecture)];
  std::array<std::string, 4> features;
  if (entries_.back().kind == Kind::Vector) features.back() = describeVectorType(entries_.back().bytes);
  for (size_t number = 0; number < entries_.size(); ++number) {
    const Entry& entry = entries_[number];
    const char* type = entry.kind == Kind::Vector  ? "vector"
                       : entry.kind == Kind::Float ? (entry.bytes == 8 ? "ieee_double" : "ieee_single")
                                                   : "int";
    // GDB would otherwise put the counters back after calling a function of the guest.
    features[std::max(raw(entry.kind) - 1, 0)] +=
        fmt::format(R"(<reg name="{}" bitsize="{}" regnum="{}" type="{}" save-restore="{}"/>)",
                    escapeMarkup(entry.name), entry.bytes * 8, number, type, entry.kind == Kind::System ? "no" : "yes");
  }
  // With no operating system GDB asks us to step, and so follows traps, in place of planting breakpoints.
  std::string text = fmt::format(R"(<?xml version="1.0"?><target><architecture>{}</architecture><osabi>none</osabi>)",
                                 names.architecture);
  for (size_t index = 0; index < features.size(); ++index) {
    if (features[index].empty()) continue;
    text += fmt::format(R"(<feature name="org.gnu.gdb.{}">{}</feature>)", names.features[index], features[index]);
  }
  return text + "</target>";
}

uint8_t* RegisterTable::bytesOf(const Entry& entry) const {
  machine::CpuState& state = simulator_.machine().state;
  if (entry.kind == Kind::Vector) return &state.vectors[size_t{entry.place} * entry.bytes];
  // A register of more than eight bytes is a run of slots.
  return entry.kind == Kind::General || entry.kind == Kind::Float ? state.bytes() + entry.place * sizeof(uint64_t)
                                                                  : nullptr;
}

std::optional<std::string> RegisterTable::read(uint64_t number) const {
  if (number >= entries_.size()) return std::nullopt;
  const Entry& entry = entries_[number];
  if (const uint8_t* bytes = bytesOf(entry)) return std::string(bytes, bytes + entry.bytes);
  const uint64_t value = entry.kind == Kind::System ? simulator_.hart().peekSystemRegister(entry.place).value_or(0)
                                                    : raw(simulator_.machine().state.pc);
  return std::string(reinterpret_cast<const char*>(&value), entry.bytes);
}

bool RegisterTable::write(uint64_t number, std::string_view bytes) {
  if (number >= entries_.size() || bytes.size() != entries_[number].bytes) return false;
  const Entry& entry = entries_[number];
  if (uint8_t* place = bytesOf(entry)) {
    std::memcpy(place, bytes.data(), bytes.size());
    return true;
  }
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  if (entry.kind == Kind::System) return simulator_.hart().pokeSystemRegister(entry.place, value);
  simulator_.machine().state.pc = GuestAddress{value};
  return true;
}

}  // namespace stickler::gdb
