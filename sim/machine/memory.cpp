#include "machine/memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "support/bits.h"
#include "support/error.h"

namespace stickler::machine {
namespace {

// As much as a signed 32-bit displacement from the base can reach.
constexpr uint64_t kNearBytes = (uint64_t{1} << 31) - 2 * Memory::kGuardBytes;
constexpr uint64_t kReservedBytes = kNearBytes + Memory::kAddressLimit + 2 * Memory::kGuardBytes;
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
constexpr uint8_t kMarks = kSpecial | kHasDevice | kMeasured;

[[noreturn]] void refuse(uint64_t bytes) {
  throw UserError(fmt::format("cannot reserve {} MiB of address space for the guest: {}", bytes >> 20, strerror(errno)),
                  "only the pages that the guest touches take memory; raise `ulimit -v` if it is set");
}

uint8_t* reserve(uint64_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_NONE, kAnonymous, -1, 0);
  if (start == MAP_FAILED) refuse(bytes);
  return static_cast<uint8_t*>(start);
}

void protect(uint8_t* start, uint64_t bytes, uint8_t permissions) {
  const int access = (permissions & kWritable) != 0         ? PROT_READ | PROT_WRITE
                     : (permissions & kAllPermissions) != 0 ? PROT_READ
                                                            : PROT_NONE;
  if (mprotect(start, bytes, access) != 0) refuse(bytes);
}

bool fits(AddressRange range) {
  return range.size <= Memory::kAddressLimit && raw(range.base) <= Memory::kAddressLimit - range.size;
}

struct Pages {
  uint64_t first, end;

  /// Those that the range touches, up to the address limit.
  explicit Pages(AddressRange range) {
    const uint64_t start = std::min(raw(range.base), Memory::kAddressLimit);
    const uint64_t size = std::min(range.size, Memory::kAddressLimit - start);
    first = start >> Memory::kPageBits;
    end = size == 0 ? first : alignUp(start + size, Memory::kPageSize) >> Memory::kPageBits;
  }
  uint64_t offset() const { return first << Memory::kPageBits; }
  uint64_t bytes() const { return (end - first) << Memory::kPageBits; }
};

}  // namespace

Memory::Memory()
    : reservation_(reserve(kReservedBytes)),
      base_(reservation_ + kNearBytes + kGuardBytes),
      nearTop_(reservation_ + kNearBytes) {
  protect(reservation_, kNearBytes, kWritable);
  // Tables here are touched sparsely, so huge pages would waste memory and time.
  madvise(reservation_, kNearBytes, MADV_NOHUGEPAGE);
  // Generated code also looks up addresses in the guard zones.
  constexpr uint64_t kGuardPages = kGuardBytes >> kPageBits;
  pageFlags_ = allocateNear((kAddressLimit >> kPageBits) + 2 * kGuardPages) + kGuardPages;
}

Memory::~Memory() { munmap(reservation_, kReservedBytes); }

uint8_t* Memory::reserveZeros(uint64_t bytes) {
  uint8_t* start = reserve(bytes);
  protect(start, bytes, kReadable);
  madvise(start, bytes, MADV_NOHUGEPAGE);
  return start;
}

void Memory::allowWrites(uint8_t* start, uint64_t bytes) { protect(start, bytes, kWritable); }

uint8_t* Memory::allocateNear(uint64_t bytes) {
  const uint64_t rounded = alignUp(bytes, 64);
  if (rounded > static_cast<uint64_t>(nearTop_ - reservation_)) {
    throw UserError("the model's caches need more table space than there is",
                    "a 64-bit core with two caches needs lines of at least 32 bytes in one of them");
  }
  return nearTop_ -= rounded;
}

void Memory::map(AddressRange range, uint8_t permissions) {
  if (!fits(range)) {
    throw UserError(fmt::format("memory at {:#x} of size {:#x} ends above {:#x}, the limit for RAM", raw(range.base),
                                range.size, kAddressLimit));
  }
  // The host cannot refuse a read of a page that it lets us write or fetch from.
  if (permissions != 0) permissions |= kReadable;
  const Pages pages(range);
  protect(base_ + pages.offset(), pages.bytes(), permissions);
  for (uint64_t page = pages.first; page < pages.end; ++page) {
    pageFlags_[page] = (pageFlags_[page] & kMarks) | kMapped | permissions;
  }
}

void Memory::unmap(AddressRange range) {
  const Pages pages(range);
  if (pages.bytes() == 0) return;
  if (mmap(base_ + pages.offset(), pages.bytes(), PROT_NONE, kAnonymous | MAP_FIXED, -1, 0) == MAP_FAILED) {
    refuse(pages.bytes());
  }
  for (uint64_t page = pages.first; page < pages.end; ++page) pageFlags_[page] &= kMarks;
}

void Memory::mark(AddressRange range, uint8_t flags) {
  const Pages pages(range);
  for (uint64_t page = pages.first; page < pages.end; ++page) pageFlags_[page] |= flags;
}

bool Memory::allows(AddressRange range, uint8_t flags) const {
  if (!fits(range)) return false;
  const Pages pages(range);
  return std::all_of(pageFlags_ + pages.first, pageFlags_ + pages.end,
                     [flags](uint8_t page) { return (page & flags) == flags; });
}

std::optional<std::span<uint8_t>> Memory::view(AddressRange range, uint8_t permissions) const {
  if (!allows(range, permissions | kReadable)) return std::nullopt;
  return std::span(base_ + raw(range.base), range.size);
}

template <typename Copy>
bool Memory::copyUnprotected(AddressRange range, uint8_t needed, Copy copy) const {
  if (!allows(range, kMapped)) return false;
  const Pages pages(range);
  const bool locked = !allows(range, needed);
  if (locked) protect(base_ + pages.offset(), pages.bytes(), kWritable);
  copy(base_ + raw(range.base));
  for (uint64_t page = pages.first; locked && page < pages.end; ++page) {
    protect(base_ + (page << kPageBits), kPageSize, pageFlags_[page]);
  }
  return true;
}

bool Memory::peek(GuestAddress address, std::span<uint8_t> bytes) const {
  return copyUnprotected({address, bytes.size()}, kReadable,
                         [&](const uint8_t* guest) { std::copy_n(guest, bytes.size(), bytes.data()); });
}

bool Memory::poke(GuestAddress address, std::span<const uint8_t> bytes) {
  return copyUnprotected({address, bytes.size()}, kWritable,
                         [&](uint8_t* guest) { std::copy_n(bytes.data(), bytes.size(), guest); });
}

}  // namespace stickler::machine
