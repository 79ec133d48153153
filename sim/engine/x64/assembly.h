#pragma once

#include <asmjit/x86.h>

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "engine/x64/runtime.h"

namespace stickler::engine::x64 {

namespace x86 = asmjit::x86;
using asmjit::Label;

/// Holds the address of guest memory, which is aligned, plus the bits of a data line. The near area lies just below.
constexpr x86::Gpq kBase{kBaseRegister};
/// So this is MemoryPath::dataLineBits. A CPU fuses a branch with a comparison of memory and a register, but not of an
/// immediate; and only a shift by a register leaves its source alone.
constexpr x86::GpbLo kLineBits{kBaseRegister};
constexpr x86::Gpq kCounter{kCounterRegister};
/// The eight MMX registers, which nothing else needs, hold the EventTallies::Sums.
constexpr x86::Mm kBusyUnitSum = x86::mm7;

constexpr bool fitsImmediate(int64_t value) { return value == static_cast<int32_t>(value); }

inline x86::Gp sized(const x86::Gp& reg, ir::Width width) {
  return width == ir::Width::Bits32 ? x86::Gp(reg.r32()) : x86::Gp(reg.r64());
}
inline x86::Gpq gprOf(const Location& location) { return x86::gpq(location.number); }
inline x86::Xmm xmmOf(const Location& location) { return x86::xmm(location.number); }
inline Location locationOf(const x86::Gp& reg) { return {Location::Kind::Gpr, reg.id()}; }
inline Location locationOf(const x86::Xmm& reg) { return {Location::Kind::Xmm, reg.id()}; }

/// A place in the FilterMirror.
inline x86::Mem mirrored(const x86::Gp& address, int32_t offset, uint32_t size = 1) {
  x86::Mem bytes = x86::ptr(address.r64(), offset, size);
  bytes.setSegment(x86::gs);
  return bytes;
}

/// An assembler for one stretch of the code cache, which knows the near area and how to ask for a service.
class Assembly : public x86::Assembler {
 public:
  Assembly(Runtime& owner, std::span<uint8_t> space);

  /// Guest memory.
  x86::Mem guest(const x86::Gp& address, int32_t offset = 0, uint32_t size = 0) const {
    return x86::ptr(kBase, address.r64(), 0, displacement(runtime.context.machine.memory.base()) + offset, size);
  }
  int32_t displacement(const void* nearAddress) const;
  template <typename Field>
  x86::Mem near(const Field& field) const {
    return x86::ptr(kBase, displacement(&field), sizeof field);
  }
  /// An element of a near array.
  template <typename Element>
  x86::Mem element(const Element* array, const x86::Gp& index) const {
    return x86::ptr(kBase, index.r64(), std::countr_zero(sizeof *array), displacement(array), sizeof *array);
  }
  Location slot(const uint64_t& nearValue) const { return {Location::Kind::Near, displacement(&nearValue)}; }
  Location slot(ir::Register reg) const { return slot(runtime.context.state[reg]); }
  x86::Mem constant(uint64_t value, uint32_t size = 8);

  /// Copies all 64 bits. It leaves the flags alone, and may use rcx.
  void move(const Location& to, const Location& from);
  /// May use rcx. The sign flag says whether the slice is over.
  void addToCounter(int64_t delta);

  uint32_t addSite(const ExitSite& site) { return runtime.cache->addSite(site); }
  /// The next instruction touches guest memory. If it faults, the interpreter goes on from the site.
  void mayFault(uint32_t site) { emitted.accesses.push_back({static_cast<uint32_t>(offset()), site}); }
  /// Goes on afterwards, with rcx and the flags changed, unless the service leaves generated code.
  void request(Service service, uint32_t site, const uint8_t* thunk = nullptr);
  /// A label for out-of-line code, which is emitted after the main path.
  Label cold(std::function<void()> emitCode);
  /// Under the condition, runs out-of-line code and comes back.
  void aside(x86::CondCode condition, std::function<void()> emitCode);
  Label coldRequest(Service service, uint32_t site);

  /// Where the next instruction will be, once the code is in place.
  uint8_t* here() const { return space_.data() + offset(); }
  /// Puts the code in place and gives its size, or 0 if it does not fit.
  size_t finish();

  Runtime& runtime;
  Frame& frame;
  EmittedRegion emitted;
  /// Some access relies on Facts::lines, or Facts::fixedLines, for these. That is known in full by the time of the
  /// out-of-line code.
  RegisterSet settledBases;
  std::set<uint32_t> settledLines;

 private:
  std::span<uint8_t> space_;
  asmjit::CodeHolder holder_;
  std::vector<std::pair<Label, std::function<void()>>> cold_;
};

}  // namespace stickler::engine::x64
