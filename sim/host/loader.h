#pragma once

#include "host/file.h"
#include "host/guest.h"
#include "image/program.h"

namespace stickler::host {

/// Where the host may put things in a loaded program's memory.
struct MemoryLayout {
  GuestAddress heapStart{};
  AddressRange mappable;
  /// Empty if the program must bring its own.
  AddressRange stack;
  GuestAddress signalReturn{};
};

/// Builds the board, maps and fills the memory, and sets the pc.
MemoryLayout loadIntoMemory(const image::Program& program, Guest& guest, machine::SerialPort& port);

/// What a process may do with the segment's pages.
uint8_t permissionsOf(const image::Segment& segment);

}  // namespace stickler::host
