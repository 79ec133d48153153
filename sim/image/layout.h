#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/types.h"

namespace stickler::image {

/// Bytes counted from the start of an object.
struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// What lies under an access of up to eight bytes. A mask has one bit for each byte; padding is in neither.
struct Footprint {
  uint8_t volatileBytes = 0;
  /// A byte is in both masks if a union or a run of bit-fields gives it both views.
  uint8_t plainBytes = 0;
  /// The volatile bits of the value that is loaded or stored.
  uint64_t volatileBits = 0;
  bool hasBitField = false;
  /// The access is no single scalar: it spans several, or is a part of one that is misaligned.
  bool isPiece = false;
  bool inWiderScalar = false;
  /// The access is exactly such a scalar. In a union it can be both.
  bool fitsVolatileScalar = false, fitsPlainScalar = false;

  uint8_t onlyVolatile() const { return volatileBytes & ~plainBytes; }
};

/// A type, as far as its bytes and their volatility go.
struct Layout {
  struct Member {
    /// Empty for a base class or an anonymous member.
    std::string name;
    /// For a bit-field, the bytes that hold any of its bits.
    Extent extent;
    bool isBitField = false;
    /// Where a bit-field starts in its first byte, and its width.
    uint8_t firstBit = 0, bits = 0;
    std::shared_ptr<const Layout> layout;
  };

  uint64_t size = 0;
  /// Whether all of it is volatile, and whether any part is.
  bool isVolatile = false, hasVolatile = false;
  /// A record has members, and an array an element.
  std::vector<Member> members;
  std::shared_ptr<const Layout> element;

  bool isScalar() const { return members.empty() && !element; }
  Footprint footprint(Extent access) const;
  /// In order. They cover every volatile byte, and in a very long array the plain ones between them too.
  std::vector<Extent> volatileExtents() const;
  /// The scalar that holds this byte. Padding counts as one of a byte.
  Extent scalarAt(uint64_t offset) const;
  /// ".slots[2].head", down to the smallest part that holds the access; "+2" if that is a part of a scalar.
  std::string pathTo(Extent access) const;
};

}  // namespace stickler::image
