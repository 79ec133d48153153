#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/board.h"
#include "run/wait_solver.h"

namespace stickler::bringup {

/// One entry of the board file.
struct Guess {
  /// In the order in which they are written, as a later device lies on top of an earlier one.
  enum class Kind : uint8_t {
    Entry,
    Memory,
    Stub,
    Csr,
    Instruction,
    Registers,
    Counter,
    Status,
    Controller,
    SoftwareInterrupt,
    Interrupt
  };

  Kind kind{};
  /// For the comment: what the program did, and where.
  std::string reason;
  /// A CSR has its number for an address, and an instruction its encoding.
  AddressRange range;
  /// The symbol of an Entry or Stub; the name of Registers or an Instruction; the kind of a Controller.
  std::string name;
  /// Registers: other devices are among them.
  bool fillsGaps = false;

  /// Status and Csr: each read shows the next of the values in these bits.
  uint64_t bits = 0;
  std::vector<uint64_t> values;
  /// Status: the bits copy these of the same register instead.
  uint64_t followedBits = 0;
  /// Status: what the program had written to the register when it needed the first value.
  uint64_t held = 0;
  /// Status: whether it ends a wait, and whether it reads as not ready the first time.
  bool endsWait = false, isBusyAtFirst = false;

  /// Counter and Csr: how far each read moves it on. A counter with 0 counts cycles.
  int64_t step = 0;
  /// Counter: the cycles in each tick, if it counts those.
  uint64_t divider = 1;
  /// Counter: the program reads its upper half from the word below it.
  bool hasUpperHalfBelow = false;

  model::PeriodicInterrupt interrupt;
};

using Guesses = std::vector<Guess>;

/// Whether it has the number of the interrupt that a program raises for itself.
bool isSoftwareInterrupt(const model::PeriodicInterrupt& interrupt);

/// Adds the guess, and removes any that it contradicts.
void add(Guesses& guesses, const Guess& guess);

}  // namespace stickler::bringup
