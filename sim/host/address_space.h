#pragma once

#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>

#include "host/regular_file.h"
#include "machine/machine.h"

namespace stickler::host {

struct Mapping {
  AddressRange range;
  uint8_t permissions = 0;
  /// Null for anonymous memory.
  std::shared_ptr<RegularFile> file;
  uint64_t offset = 0;
  bool isShared = false;
  /// The file was open for writing.
  bool mayWrite = false;
  /// For HostTransfer's `stream` and `file`.
  int descriptor = 0;
  std::string name;
};

/// The heap and the mappings of a process. Permissions are as mmap's, which are also those of machine::PageFlag.
///
/// A shared mapping is the host's own mapping of the file, so that every view of it sees the same bytes at once.
/// A private one is a copy.
class AddressSpace {
 public:
  /// `mappable` is where new mappings go, and the heap ends with it. If it is empty, the heap lies in the board's RAM.
  AddressSpace(machine::Machine& machine, GuestAddress heapStart, AddressRange mappable);

  /// Gives the break, which stays where it was if it cannot move.
  GuestAddress setBreak(GuestAddress wanted);

  enum class Placement : uint8_t { Hint, FixedIfFree, Fixed };
  CallResult map(Mapping mapping, Placement placement = Placement::Hint);
  CallResult unmap(AddressRange range);
  CallResult protect(AddressRange range, uint8_t permissions);
  CallResult remap(AddressRange old, uint64_t size, bool mayMove);
  /// Private pages lose their changes.
  CallResult discard(AddressRange range);
  CallResult sync(AddressRange range);
  /// Tells the observer what the writable shared mappings in the range hold.
  void notifyObserver(AddressRange range = {{}, machine::Memory::kAddressLimit});

  /// Lets the shared mappings follow their files' sizes. It must come between a change of a file and the next access.
  void refresh();
  /// Whether it lies in a shared mapping, on a page past the end of the file.
  bool isPastFile(GuestAddress address) const;

  /// The text of /proc/self/maps, with ranges and permissions but no file names.
  std::string describe() const;

 private:
  struct FileMapping : Mapping {
    bool wasWritable = false;
    /// RegularFile::version when it was last attached.
    uint64_t version = 0;
  };
  using FileMappings = std::map<GuestAddress, FileMapping>;

  uint64_t countPages(AddressRange range, uint8_t flag) const;
  bool isFree(AddressRange range) const;
  std::optional<GuestAddress> findFree(uint64_t size) const;
  bool claim(AddressRange range, uint8_t permissions);
  bool release(AddressRange range);
  bool countChange(AddressRange range, uint8_t flags);
  const FileMapping* fileMappingAt(GuestAddress address) const;
  /// Splits those that reach over the range's ends.
  std::ranges::subrange<FileMappings::iterator> fileMappingsIn(AddressRange range);
  void attach(FileMapping& mapping);
  void copyIn(const FileMapping& mapping);

  machine::Machine& machine_;
  const GuestAddress heapStart_;
  GuestAddress break_;
  const AddressRange mappable_;
  int64_t claimedBytes_ = 0;
  /// The boundaries between pages of different permissions that were added since the start. Each is a mapping on the
  /// host.
  int64_t boundaries_ = 0;
  FileMappings fileMappings_;
};

}  // namespace stickler::host
