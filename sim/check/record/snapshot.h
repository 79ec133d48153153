#pragma once

#include <vector>

#include "check/record/live_run.h"

namespace stickler::check {

/// Some plain memory at one moment, in a form that can be held against another build's.
class Snapshot {
 public:
  Snapshot() = default;
  Snapshot(LiveRun& run, AddressRange range);

  /// The first byte that differs, other than in a word where both hold an address. With `only`, just those count.
  std::optional<size_t> firstDifference(const Snapshot& other, const std::vector<bool>* only = nullptr) const;
  const std::vector<uint8_t>& bytes() const { return bytes_; }

 private:
  std::vector<uint8_t> bytes_;
  std::vector<bool> inAddress_;
};

}  // namespace stickler::check
