#pragma once

#include <string_view>
#include <vector>

#include "isa/riscv/profile.h"
#include "machine/hart.h"

namespace stickler::isa::riscv {

/// As the ABI names it.
std::string_view integerName(unsigned number);

std::vector<machine::RegisterInfo> describeRegisters(const Profile& profile);
machine::HartTraits describeTraits(const Profile& profile);

}  // namespace stickler::isa::riscv
