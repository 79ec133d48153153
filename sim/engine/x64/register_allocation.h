#pragma once

#include "engine/x64/location.h"
#include "engine/x64/region.h"
#include "machine/hart.h"

namespace stickler::engine::x64 {

/// The architecture's most used registers. Every region starts and ends with this map.
RegisterMap standardRegisterMap(const machine::HartTraits& traits);

/// The standard map, but with the registers that the region uses so much that swapping them in and out pays.
RegisterMap allocateRegisters(const Region& region, const RegisterMap& standard, const machine::HartTraits& traits);

}  // namespace stickler::engine::x64
