#include "image/environment.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Endian.h>

#include <algorithm>

namespace stickler::image {
namespace {

/// Where linkers put a program that has no script of its own.
constexpr GuestAddress kDefaultImageBase{0x10000};

bool holdsInstruction(const Program& program, uint32_t mask, uint32_t match) {
  return std::ranges::any_of(program.segments, [&](const Segment& segment) {
    for (size_t offset = 0; segment.executable && offset + sizeof match <= segment.bytes.size(); offset += 2) {
      if ((llvm::support::endian::read32le(&segment.bytes[offset]) & mask) == match) return true;
    }
    return false;
  });
}

bool usesMachineMode(const Program& program) {
  constexpr uint32_t kMachineCsrMask = 0x3000'007f, kMachineCsr = 0x3000'0073;
  constexpr uint32_t kWaitForInterrupt = 0x1050'0073, kSemihostingEntry = 0x01f0'1013;
  return holdsInstruction(program, kMachineCsrMask, kMachineCsr) ||
         holdsInstruction(program, UINT32_MAX, kWaitForInterrupt) ||
         holdsInstruction(program, UINT32_MAX, kSemihostingEntry);
}

/// Whether a program that names no C library expects a kernel beneath it. Firmware has a linker script, which leaves
/// the headers out; but lld leaves them at the default address even when it is told to put the code elsewhere.
bool callsKernel(const Program& program, const EnvironmentHints& hints) {
  constexpr uint64_t kReach = 16U << 20;
  constexpr uint32_t kEcall = 0x73, kWriteMtvec = 0x3050'1073, kAnySource = 0xfff0'7fff;
  const AddressRange first = program.segments.front().virtualRange;
  const bool loadsHeaders = program.headerTable.size != 0 && first.contains(program.headerTable.base);
  if (!loadsHeaders || program.entry - first.base >= kReach || program.findSymbol("tohost") != nullptr ||
      !holdsInstruction(program, UINT32_MAX, kEcall)) {
    return false;
  }
  if (first.base == kDefaultImageBase || hints.isPositionIndependent)
    return !holdsInstruction(program, kAnySource, kWriteMtvec);
  return hints.hasStackHeader && raw(first.base) != kDefaultRam && !usesMachineMode(program);
}

/// newlib's `_start` clears .bss, which a program for Linux leaves to the kernel:
///   sub a2, a2, a0; li a1, 0; call memset
bool startsAsNewlib(const Program& program) {
  constexpr size_t kReach = 96;
  using namespace std::string_view_literals;
  constexpr std::string_view kCompressed = "\x09\x8e\x81\x45"sv, kPlain = "\x33\x06\xa6\x40\x93\x05\x00\x00"sv;
  return std::ranges::any_of(program.segments, [&](const Segment& segment) {
    const llvm::StringRef code =
        llvm::toStringRef(segment.bytes).substr(program.entry - segment.virtualRange.base, kReach);
    return code.contains(kCompressed) || code.contains(kPlain);
  });
}

}  // namespace

/// The header's OS/ABI is no evidence: `__attribute__((retain))` makes it GNU, in firmware too.
Environment environmentOf(const Program& program, const EnvironmentHints& hints) {
  if (hints.hasLinuxNote || !program.interpreter.empty() || program.architecture == Architecture::Hexagon ||
      program.findSymbol("__libc_start_main") != nullptr) {
    return Environment::Linux;
  }
  if (!callsKernel(program, hints)) return Environment::BareMetal;
  const bool hasNewlib = program.findSymbol("_impure_ptr") != nullptr || startsAsNewlib(program);
  return hints.hasStackHeader && !hasNewlib ? Environment::Linux : Environment::ProxyKernel;
}

}  // namespace stickler::image
