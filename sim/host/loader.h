#pragma once

#include <string>
#include <vector>

#include "host/file.h"
#include "host/guest.h"
#include "image/program.h"

namespace stickler::host {

/// Where the host may put things in a loaded program's memory.
struct Layout {
  GuestAddress heapStart{};
  AddressRange mappable;
  /// Empty if the program must bring its own.
  AddressRange stack;
  GuestAddress signalReturn{};
};

/// Builds the board, maps and fills the memory, and sets the pc.
Layout loadProgram(const image::Program& program, Guest& guest, machine::SerialPort& port);

/// Puts argc, argv, an empty environment and the auxiliary vector on the stack, as Linux does.
void pushArguments(const image::Program& program, Guest& guest, AddressRange stack,
                   const std::vector<std::string>& arguments, File& random);

}  // namespace stickler::host
