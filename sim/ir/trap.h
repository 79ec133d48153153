#pragma once

#include <string>

#include "support/types.h"

namespace stickler::ir {

enum class TrapCause : uint8_t {
  FetchFault,  // for faults and misalignments, the trap's value is the address
  FetchMisaligned,
  LoadFault,
  LoadMisaligned,
  StoreFault,
  StoreMisaligned,
  IllegalInstruction,
  IllegalPacket,
  Unimplemented,  // a valid instruction that we cannot run: never delivered to the guest
  EndlessWait,    // a wait for an interrupt that can never come: never delivered either
  UnitDisabled,   // the value is the Unit
  DivideByZero,
  FloatException,  // the value is the flags that were raised with their trap enabled
  Breakpoint,
  SystemCall,
  Semihosting,
  Interrupt,  // the value is the line
};

struct Trap {
  TrapCause cause{};
  GuestAddress pc{};
  uint64_t value = 0;
  /// The length of the packet at `pc`, so that a host call can step over it.
  uint32_t packetSize = 0;
  /// The instruction's name, the unknown register or the broken packet rule, where the cause alone says too little.
  std::string detail;
};

}  // namespace stickler::ir
