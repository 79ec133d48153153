#pragma once

#include <map>
#include <vector>

#include "support/types.h"

namespace stickler::report {

/// What an observer keeps for each packet, by address, found fast enough to ask for at every packet that runs.
template <typename Entry>
class PacketTable {
 public:
  /// An entry starts value-initialised, and never moves.
  Entry& operator[](GuestAddress pc) {
    Recent& recent = recent_[(raw(pc) >> 1) % kRecent];
    if (recent.entry == nullptr || recent.pc != pc) recent = {pc, &entries_[pc]};
    return *recent.entry;
  }

  const std::map<GuestAddress, Entry>& entries() const { return entries_; }

 private:
  struct Recent {
    GuestAddress pc{};
    Entry* entry = nullptr;
  };
  static constexpr size_t kRecent = 1U << 15;

  std::map<GuestAddress, Entry> entries_;
  std::vector<Recent> recent_ = std::vector<Recent>(kRecent);
};

}  // namespace stickler::report
