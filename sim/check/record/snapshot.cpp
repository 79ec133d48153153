#include "check/record/snapshot.h"

#include <cstring>

#include "support/bits.h"

namespace stickler::check {

Snapshot::Snapshot(LiveRun& run, AddressRange range) : bytes_(range.size), inAddress_(range.size) {
  run.simulator.machine().memory.peek(range.base, bytes_);
  // Descriptors hold 32-bit addresses even on a 64-bit machine, and the upper half of a wider one is alike anyway.
  constexpr size_t kWord = sizeof(uint32_t);
  for (size_t at = alignUp(raw(range.base), kWord) - raw(range.base); at + kWord <= bytes_.size(); at += kWord) {
    uint64_t narrow = 0, wide = 0;
    std::memcpy(&narrow, &bytes_[at], kWord);
    std::memcpy(&wide, &bytes_[at], std::min(sizeof wide, bytes_.size() - at));
    if (narrow >= kLeastLikelyAddress && (run.pointee(narrow) || run.pointee(wide))) {
      std::fill_n(inAddress_.begin() + static_cast<ptrdiff_t>(at), kWord, true);
    }
  }
}

std::optional<size_t> Snapshot::firstDifference(const Snapshot& other, const std::vector<bool>* only) const {
  for (size_t at = 0; at < std::min(bytes_.size(), other.bytes_.size()); ++at) {
    const bool counts = (only == nullptr || (*only)[at]) && !(inAddress_[at] && other.inAddress_[at]);
    if (counts && bytes_[at] != other.bytes_[at]) return at;
  }
  return std::nullopt;
}

}  // namespace stickler::check
