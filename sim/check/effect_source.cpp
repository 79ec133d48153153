#include "check/effect_source.h"

#include <algorithm>

namespace stickler::check {

void Output::append(std::span<const uint8_t> bytes) {
  constexpr uint64_t kPrime = 0x100000001b3;
  const size_t kept = std::min(bytes.size(), kKeptBytes - head.size());
  head.append(reinterpret_cast<const char*>(bytes.data()), kept);
  for (const uint8_t byte : bytes.subspan(kept)) tailHash = (tailHash ^ byte) * kPrime + 1;
  size += bytes.size();
}

}  // namespace stickler::check
