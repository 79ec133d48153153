#pragma once

#include <cstdint>
#include <type_traits>

namespace stickler {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::size_t, std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

/// The number inside one of our distinct types.
template <typename Enum>
constexpr std::underlying_type_t<Enum> raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

enum class GuestAddress : uint64_t {};

constexpr GuestAddress operator+(GuestAddress address, uint64_t bytes) { return GuestAddress{raw(address) + bytes}; }
constexpr GuestAddress operator-(GuestAddress address, uint64_t bytes) { return GuestAddress{raw(address) - bytes}; }
constexpr uint64_t operator-(GuestAddress high, GuestAddress low) { return raw(high) - raw(low); }

/// A point in simulated time, counted from reset.
enum class Cycles : uint64_t {};

constexpr Cycles kNever{UINT64_MAX};

constexpr Cycles operator+(Cycles time, uint64_t cycles) { return Cycles{raw(time) + cycles}; }
constexpr Cycles& operator+=(Cycles& time, uint64_t cycles) { return time = time + cycles; }
constexpr uint64_t operator-(Cycles later, Cycles earlier) { return raw(later) - raw(earlier); }

struct AddressRange {
  GuestAddress base{};
  uint64_t size = 0;

  constexpr GuestAddress end() const { return base + size; }
  constexpr bool contains(GuestAddress address) const { return address - base < size; }
  constexpr bool overlaps(const AddressRange& other) const {
    return size != 0 && other.size != 0 && (contains(other.base) || other.contains(base));
  }
  bool operator==(const AddressRange&) const = default;
};

}  // namespace stickler
