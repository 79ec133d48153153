#include "bringup/controllers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "isa/trap_code.h"
#include "machine/controllers.h"

namespace stickler::bringup {
namespace {

constexpr uint16_t kFirstHazard3Csr = 0xbe0, kHazard3Next = 0xbe4, kLastHazard3Csr = 0xbe5, kNucleiNext = 0x7ed;

bool usesCsr(const image::Program& program, uint16_t csr) {
  return std::ranges::any_of(program.segments, [&](const image::Segment& segment) {
    uint32_t encoding = 0;
    for (size_t offset = 0; offset + sizeof encoding <= segment.bytes.size(); offset += 2) {
      std::memcpy(&encoding, &segment.bytes[offset], sizeof encoding);
      if (isa::csrOf(encoding) == csr) return true;
    }
    return false;
  });
}

}  // namespace

std::optional<Guess> guessControllerOf(uint16_t csr, GuestAddress pc, const Firmware& firmware) {
  if (csr < kFirstHazard3Csr || csr > kLastHazard3Csr || !usesCsr(*firmware.program, kFirstHazard3Csr) ||
      !usesCsr(*firmware.program, kHazard3Next)) {
    return std::nullopt;
  }
  return Guess{.kind = Guess::Kind::Controller,
               .reason = fmt::format("{} uses the CSRs of Hazard3's interrupt controller.", firmware.describe(pc)),
               .name = "hazard3"};
}

/// A CLIC's second page has four bytes for each source: pending, enable, attributes and priority.
std::optional<Guess> guessClic(GuestAddress address, const std::set<GuestAddress>& bytesWritten,
                               const Firmware& firmware, run::Simulator& simulator) {
  constexpr uint64_t kPage = 0x1000, kFirstUsedSource = 3;
  const machine::Machine& machine = simulator.machine();
  const GuestAddress word{alignDown(raw(address), 4)}, base{alignDown(raw(address), kPage) - kPage};
  const uint64_t source = raw(word) % kPage / 4;
  if (!bytesWritten.contains(word + 1) || !(bytesWritten.contains(word + 2) || bytesWritten.contains(word + 3)) ||
      source < kFirstUsedSource || raw(address) < kPage ||
      (machine.controller && machine.controller->findCsr(isa::kVectorTableCsr)) ||
      simulator.hart().peekSystemRegister(isa::kVectorTableCsr).value_or(0) == 0) {
    return std::nullopt;
  }
  Guess guess{.kind = Guess::Kind::Controller,
              .reason = fmt::format("The program has set mtvt, and {} sets up what looks like source {} of a CLIC.",
                                    firmware.describe(machine.state.pc), source),
              .range = {base, 2 * kPage},
              .name = "clic",
              .values = {isa::kVectorTableCsr, 0x345, 0x346, 0x347, 0x348, 0x349, 0xfb1}};
  if (usesCsr(*firmware.program, kNucleiNext)) {
    guess.name = "eclic";
    guess.values.insert(guess.values.end(), {0x7c4, 0x7eb, 0x7ec, kNucleiNext, 0x7ee, 0x7ef});
  }
  return guess;
}

}  // namespace stickler::bringup
