#pragma once

#include <array>
#include <vector>

#include "isa/riscv/profile.h"
#include "machine/machine.h"

namespace stickler::isa::riscv {

class Lifter;

/// Physical memory protection, with 16 entries and a grain of 4 bytes. Until a program writes one of its registers,
/// the hart acts as one that has none, on which user mode may do anything.
class Pmp {
 public:
  Pmp(const Profile& profile, machine::Machine& machine) : profile_(profile), machine_(machine) {}

  /// `pmpcfg` and `pmpaddr`, by their numbers from 0.
  uint64_t config(unsigned number) const;
  void setConfig(unsigned number, uint64_t value);
  uint64_t address(unsigned number) const { return entries_.at(number).address; }
  void setAddress(unsigned number, uint64_t value);

  /// Under `mstatus.MPRV`, machine mode loads and stores as user mode.
  void setMode(bool runsAsUser, bool accessesAsUser);
  /// Makes the packet fault where it may not be fetched.
  void guardFetch(Lifter& lift) const;
  void reset();

 private:
  static constexpr unsigned kEntries = 16;

  struct Entry {
    uint8_t config = 0;
    uint64_t address = 0;
    AddressRange range;
  };
  using Ranges = std::vector<AddressRange>;

  AddressRange rangeOf(unsigned index) const;
  bool allows(AddressRange range, uint8_t rights, bool isUser) const;
  Ranges forbidden(uint8_t right, bool isUser) const;
  void noteChange();
  void findPages();
  void enforce(bool isUser);

  const Profile& profile_;
  machine::Machine& machine_;
  std::array<Entry, kEntries> entries_{};
  bool isInUse_ = false;
  bool runsAsUser_ = false, accessesAsUser_ = false;
  /// What user mode may do has not been worked out since the last change.
  bool isStale_ = false;
  /// What machine mode and user mode may not fetch, as of when the present code was translated.
  std::array<Ranges, 2> unfetchable_;
  /// The mapped pages, and the writable ones.
  Ranges readable_, writable_;
};

}  // namespace stickler::isa::riscv
