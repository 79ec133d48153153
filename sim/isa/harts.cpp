#include "isa/harts.h"

#include "isa/riscv/hart.h"
#include "support/error.h"

namespace stickler::isa {

std::unique_ptr<machine::Hart> makeHart(const image::Program& program, machine::Machine& machine, StartMode mode) {
  if (program.architecture == image::Architecture::Hexagon) throw UserError("Hexagon programs cannot be run yet");
  return riscv::makeHart(program, machine, mode);
}

}  // namespace stickler::isa
