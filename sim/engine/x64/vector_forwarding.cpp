#include "engine/x64/vector_forwarding.h"

#include <algorithm>

#include "engine/x64/vector_code.h"

namespace stickler::engine::x64 {
namespace {

/// They are the last of VectorCode's temporaries, which few ops reach.
constexpr unsigned kFirstForwardingRegister = kBroadcastRegister - kForwardingRegisters;

x86::Vec forwardingRegister(size_t index, unsigned bytes) {
  return resized(x86::xmm(kFirstForwardingRegister + index), bytes);
}

}  // namespace

std::optional<x86::Vec> ForwardedVectors::find(int32_t place, unsigned bytes) const {
  for (size_t index = 0; index < entries_.size(); ++index) {
    if (entries_[index].place == place && entries_[index].bytes >= bytes) return forwardingRegister(index, bytes);
  }
  return std::nullopt;
}

void ForwardedVectors::keep(Assembly& code, int32_t place, const x86::Vec& value, unsigned bytes, unsigned firstFree) {
  for (Entry& entry : entries_) {
    if (entry.overlaps(place, bytes)) entry = {};
  }
  const size_t taken = std::max(firstFree, kFirstForwardingRegister) - kFirstForwardingRegister;
  if (bytes < 16 || taken >= entries_.size()) return;
  Entry* oldest = std::ranges::min_element(entries_.begin() + taken, entries_.end(), {}, &Entry::time);
  *oldest = {place, bytes, now_};
  code.frame.forwardsVectors = true;
  code.vmovdqa64(forwardingRegister(oldest - entries_.begin(), bytes), resized(value, bytes));
}

void ForwardedVectors::forgetRegister(unsigned number) {
  if (number >= kFirstForwardingRegister) entries_[number - kFirstForwardingRegister] = {};
}

void ForwardedVectors::finishOp(int32_t place, unsigned bytes) {
  for (Entry& entry : entries_) {
    if (entry.time != now_ && entry.overlaps(place, bytes)) entry = {};
  }
  ++now_;
}

void ForwardedVectors::reload(Assembly& code, const ForwardedVectors& present) const {
  for (size_t index = 0; index < entries_.size(); ++index) {
    const Entry &wanted = entries_[index], &held = present.entries_[index];
    if (wanted.bytes == 0 || (held.place == wanted.place && held.bytes == wanted.bytes)) continue;
    code.vmovdqu64(forwardingRegister(index, wanted.bytes), x86::ptr(kBase, wanted.place));
  }
}

void transferForwardedVectors(Assembly& code, bool save) {
  if (code.runtime.simd != Simd::Avx512) return;
  const Label done = code.newLabel();
  code.cmp(code.near(code.frame.forwardsVectors), 0);
  code.je(done);
  for (size_t index = 0; index < kForwardingRegisters; ++index) {
    const x86::Mem saved = code.near(code.frame.forwardedVectors[index]);
    const x86::Vec reg = forwardingRegister(index, saved.size());
    save ? code.vmovdqu64(saved, reg) : code.vmovdqu64(reg, saved);
  }
  code.bind(done);
}

}  // namespace stickler::engine::x64
