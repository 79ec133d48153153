#pragma once

#include <array>
#include <optional>

#include "engine/x64/assembly.h"

namespace stickler::engine::x64 {

/// The block's latest vector results, which are in host registers as well as in memory. A vector load waits about ten
/// cycles for the store before it, which would be most of the time of a chain such as
///   vsrl.vi v10, v8, 30; vxor.vv v8, v10, v8; vmul.vx v8, v8, a7
/// A place is a displacement from kBase.
class ForwardedVectors {
 public:
  /// The host register whose low bytes are those at this place.
  std::optional<x86::Vec> find(int32_t place, unsigned bytes) const;
  /// Copies a value that was just stored, into a register that is numbered `firstFree` or higher.
  void keep(Assembly& code, int32_t place, const x86::Vec& value, unsigned bytes, unsigned firstFree);
  void forgetRegister(unsigned number);
  /// At the end of an op that wrote these bytes: only what it kept of them is still true.
  void finishOp(int32_t place, unsigned bytes);
  /// For code that joins the main path: loads whatever this has and `present` lacks.
  void reload(Assembly& code, const ForwardedVectors& present) const;

 private:
  struct Entry {
    int32_t place = 0;
    /// Zero if the register is free.
    unsigned bytes = 0;
    /// When it was kept, counted in ops.
    unsigned time = 0;

    bool overlaps(int32_t start, unsigned size) const {
      return place < start + static_cast<int32_t>(size) && start < place + static_cast<int32_t>(bytes);
    }
  };

  std::array<Entry, kForwardingRegisters> entries_;
  unsigned now_ = 1;
};

/// Saves or restores those registers around a call of C++, if any code uses them.
void transferForwardedVectors(Assembly& code, bool save);

}  // namespace stickler::engine::x64
