#pragma once

#include "isa/harts.h"

namespace stickler::isa::riscv {

std::unique_ptr<machine::Hart> makeHart(const image::Program& program, machine::Machine& machine, StartMode mode);

}  // namespace stickler::isa::riscv
