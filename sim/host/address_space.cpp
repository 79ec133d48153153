#include "host/address_space.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/bits.h"

namespace stickler::host {
namespace {

using machine::Memory;

/// What the heap and the mappings may take together.
constexpr int64_t kMaximumBytes = int64_t{4} << 30;
/// Linux allows 65,530 mappings (vm.max_map_count), which all the machines in our process share.
constexpr int64_t kMaximumBoundaries = 15'000;
constexpr size_t kMaximumFileMappings = 8192;
constexpr uint8_t kReadWrite = machine::kReadable | machine::kWritable;

uint64_t wholePages(uint64_t bytes) { return alignUp(std::min(bytes, Memory::kAddressLimit), Memory::kPageSize); }

/// Rounds the size up, and tells whether the range is one that a call may name.
bool normalise(AddressRange& range) {
  range.size = wholePages(range.size);
  return raw(range.base) % Memory::kPageSize == 0 && raw(range.base) <= Memory::kAddressLimit - range.size;
}

CallResult asResult(GuestAddress address) { return static_cast<CallResult>(raw(address)); }

/// The part of a mapping for which the file has bytes.
AddressRange partInFile(const Mapping& mapping) {
  const uint64_t size = mapping.file->size();
  return {mapping.range.base, std::min(mapping.range.size, size - std::min(size, mapping.offset))};
}

}  // namespace

AddressSpace::AddressSpace(machine::Machine& machine, GuestAddress heapStart, AddressRange mappable)
    : machine_(machine),
      heapStart_(GuestAddress{wholePages(raw(heapStart))}),
      break_(heapStart_),
      mappable_(mappable) {}

uint64_t AddressSpace::countPages(AddressRange range, uint8_t flag) const {
  const uint8_t* first = machine_.memory.pageFlags() + raw(range.base) / Memory::kPageSize;
  return std::count_if(first, first + range.size / Memory::kPageSize,
                       [flag](uint8_t page) { return (page & flag) != 0; });
}

bool AddressSpace::isFree(AddressRange range) const {
  return normalise(range) && range.end() <= mappable_.end() && countPages(range, machine::kMapped) == 0;
}

/// The lowest, so that the newest mapping can grow where it is.
std::optional<GuestAddress> AddressSpace::findFree(uint64_t size) const {
  const std::span pages(machine_.memory.pageFlags() + raw(mappable_.base) / Memory::kPageSize,
                        mappable_.size / Memory::kPageSize);
  const auto found = std::ranges::search_n(pages, static_cast<int64_t>(size / Memory::kPageSize), 0, {},
                                           [](uint8_t page) { return page & machine::kMapped; });
  if (found.empty()) return std::nullopt;
  return mappable_.base + (found.begin() - pages.begin()) * Memory::kPageSize;
}

/// To be called before the pages get these flags. False if that would make too many mappings.
bool AddressSpace::countChange(AddressRange range, uint8_t flags) {
  const auto accessOf = [](uint8_t page) {
    return (page & machine::kAllPermissions) != 0 ? (page & machine::kAllPermissions) | machine::kReadable : 0;
  };
  const auto accessAt = [&](GuestAddress address) { return accessOf(machine_.memory.flagsAt(address)); };
  if (range.size == 0) return true;
  int64_t change = (accessAt(range.base - 1) != accessOf(flags)) + (accessAt(range.end()) != accessOf(flags));
  for (uint64_t offset = 0; offset <= range.size; offset += Memory::kPageSize) {
    change -= accessAt(range.base + offset - 1) != accessAt(range.base + offset);
  }
  if (boundaries_ + change > kMaximumBoundaries) return false;
  boundaries_ += change;
  return true;
}

bool AddressSpace::claim(AddressRange range, uint8_t permissions) {
  if (claimedBytes_ + static_cast<int64_t>(range.size) > kMaximumBytes || !countChange(range, permissions))
    return false;
  claimedBytes_ += static_cast<int64_t>(range.size);
  machine_.memory.map(range, permissions);
  // A jump to here may have been translated as a fault.
  if ((permissions & machine::kExecutable) != 0) machine_.refetchCode();
  return true;
}

bool AddressSpace::release(AddressRange range) {
  if (!countChange(range, 0)) return false;
  if (countPages(range, machine::kExecutable) != 0) machine_.refetchCode();
  claimedBytes_ -= static_cast<int64_t>(countPages(range, machine::kMapped) * Memory::kPageSize);
  machine_.memory.unmap(range);
  return true;
}

GuestAddress AddressSpace::setBreak(GuestAddress wanted) {
  if (wanted < heapStart_ || wanted > mappable_.end()) return break_;
  if (mappable_.size == 0 && machine_.memory.allows({heapStart_, wanted - heapStart_}, kReadWrite))
    return break_ = wanted;
  const GuestAddress oldEnd{wholePages(raw(break_))};
  const GuestAddress newEnd{wholePages(raw(wanted))};
  if (newEnd < oldEnd && !release({newEnd, oldEnd - newEnd})) return break_;
  if (newEnd > oldEnd && !(isFree({oldEnd, newEnd - oldEnd}) && claim({oldEnd, newEnd - oldEnd}, kReadWrite)))
    return break_;
  return break_ = wanted;
}

const AddressSpace::FileMapping* AddressSpace::fileMappingAt(GuestAddress address) const {
  const auto after = fileMappings_.upper_bound(address);
  const FileMapping* before = after != fileMappings_.begin() ? &std::prev(after)->second : nullptr;
  return before != nullptr && before->range.contains(address) ? before : nullptr;
}

std::ranges::subrange<AddressSpace::FileMappings::iterator> AddressSpace::fileMappingsIn(AddressRange range) {
  for (const GuestAddress edge : {range.base, range.end()}) {
    const FileMapping* whole = fileMappingAt(edge);
    if (whole == nullptr || whole->range.base == edge) continue;
    const uint64_t lowerSize = edge - whole->range.base;
    FileMapping& upper = fileMappings_[edge] = *whole;
    upper.range = {edge, whole->range.size - lowerSize};
    upper.offset += lowerSize;
    fileMappings_[whole->range.base].range.size = lowerSize;
  }
  return {fileMappings_.lower_bound(range.base), fileMappings_.lower_bound(range.end())};
}

/// The host would answer an access past the end of the file with SIGBUS, so those pages are left inaccessible.
void AddressSpace::attach(FileMapping& mapping) {
  RegularFile& file = *mapping.file;
  const AddressRange backed{mapping.range.base, file.makeMappable() == 0 ? wholePages(partInFile(mapping).size) : 0};
  countChange(mapping.range, 0);
  machine_.memory.unmap(mapping.range);
  machine_.memory.map(mapping.range, 0);
  countChange(backed, mapping.permissions);
  machine_.memory.mapFile(backed, mapping.permissions, file.hostDescriptor(), mapping.offset, file.isWritable());
  if ((mapping.permissions & machine::kExecutable) != 0) machine_.refetchCode();
  mapping.wasWritable |= (mapping.permissions & machine::kWritable) != 0;
  mapping.version = file.version();
}

void AddressSpace::copyIn(const FileMapping& mapping) {
  machine_.memory.map(mapping.range, kReadWrite);
  mapping.file->read(mapping.offset, *machine_.memory.view(mapping.range, kReadWrite));
  machine_.memory.map(mapping.range, mapping.permissions);
}

void AddressSpace::refresh() {
  for (auto& [base, mapping] : fileMappings_) {
    if (mapping.isShared && mapping.version != mapping.file->version()) attach(mapping);
  }
}

bool AddressSpace::isPastFile(GuestAddress address) const {
  const FileMapping* mapping = fileMappingAt(address);
  return mapping != nullptr && mapping->isShared && mapping->permissions != 0 &&
         address - mapping->range.base >= wholePages(partInFile(*mapping).size);
}

std::string AddressSpace::describe() const {
  const auto kindOf = [](uint8_t page) { return page & (machine::kMapped | machine::kAllPermissions); };
  const std::span pages(machine_.memory.pageFlags(), Memory::kAddressLimit / Memory::kPageSize);
  std::string text;
  for (size_t first = 0, end = 0; first < pages.size(); first = end) {
    const int kind = kindOf(pages[first]);
    while (end < pages.size() && kindOf(pages[end]) == kind) ++end;
    if (kind == 0) continue;
    const auto letter = [kind](uint8_t flag, char name) { return (kind & flag) != 0 ? name : '-'; };
    text += fmt::format("{:08x}-{:08x} {}{}{}p 00000000 00:00 0\n", first * Memory::kPageSize, end * Memory::kPageSize,
                        letter(machine::kReadable, 'r'), letter(machine::kWritable, 'w'),
                        letter(machine::kExecutable, 'x'));
  }
  return text;
}

CallResult AddressSpace::map(Mapping mapping, Placement placement) {
  AddressRange& range = mapping.range;
  const bool isFixed = placement != Placement::Hint;
  if (range.size == 0 || (isFixed && raw(range.base) % Memory::kPageSize != 0)) return -EINVAL;
  const bool isValid = normalise(range);
  if (mapping.file && fileMappings_.size() >= kMaximumFileMappings) return -ENOMEM;
  if (mapping.file && mapping.isShared && mapping.file->makeMappable() != 0) return -ENOMEM;
  if (isFixed) {
    if (!isValid) return -ENOMEM;
    if (placement == Placement::FixedIfFree && countPages(range, machine::kMapped) != 0) return -EEXIST;
    if (unmap(range) != 0) return -ENOMEM;
  } else if (raw(range.base) == 0 || !isFree(range)) {
    const auto found = findFree(range.size);
    if (!found) return -ENOMEM;
    range.base = *found;
  }
  if (!claim(range, mapping.permissions)) return -ENOMEM;
  if (mapping.file) {
    FileMapping& added = fileMappings_[range.base] = {mapping};
    added.isShared ? attach(added) : copyIn(added);
  }
  return asResult(range.base);
}

CallResult AddressSpace::unmap(AddressRange range) {
  if (!normalise(range) || range.size == 0) return -EINVAL;
  notifyObserver(range);
  if (!release(range)) return -ENOMEM;
  const auto gone = fileMappingsIn(range);
  fileMappings_.erase(gone.begin(), gone.end());
  return 0;
}

CallResult AddressSpace::protect(AddressRange range, uint8_t permissions) {
  if (!normalise(range)) return -EINVAL;
  if (!machine_.memory.allows(range, machine::kMapped)) return -ENOMEM;
  const auto mappings = fileMappingsIn(range);
  for (const auto& [base, mapping] : mappings) {
    if (mapping.isShared && !mapping.mayWrite && (permissions & machine::kWritable) != 0) return -EACCES;
  }
  if (!countChange(range, permissions)) return -ENOMEM;
  if ((permissions & machine::kExecutable) != 0 || countPages(range, machine::kExecutable) != 0) machine_.refetchCode();
  machine_.memory.map(range, permissions);
  for (auto& [base, mapping] : mappings) {
    mapping.permissions = permissions;
    if (mapping.isShared) attach(mapping);
  }
  return 0;
}

CallResult AddressSpace::remap(AddressRange old, uint64_t size, bool mayMove) {
  size = wholePages(size);
  if (!normalise(old) || old.size == 0 || size == 0) return -EINVAL;
  if (!machine_.memory.allows(old, machine::kMapped)) return -EFAULT;
  if (size < old.size && unmap({old.base + size, old.size - size}) != 0) return -ENOMEM;
  if (size <= old.size) return asResult(old.base);

  Mapping whole{.permissions = static_cast<uint8_t>(machine_.memory.flagsAt(old.base) & machine::kAllPermissions)};
  if (const auto mappings = fileMappingsIn(old); !mappings.empty()) whole = mappings.begin()->second;
  Mapping extension = whole;
  extension.range = {old.end(), size - old.size};
  extension.offset += old.size;
  if (isFree(extension.range)) return map(extension) >= 0 ? asResult(old.base) : -ENOMEM;

  whole.range = {{}, size};
  const CallResult moved = mayMove ? map(whole) : -ENOMEM;
  if (moved < 0) return moved;
  if (!whole.isShared && countChange(old, machine::kReadable)) {
    machine_.memory.map(old, machine::kReadable);
    machine_.memory.poke(GuestAddress{static_cast<uint64_t>(moved)}, *machine_.memory.view(old, machine::kReadable));
  }
  unmap(old);
  return moved;
}

CallResult AddressSpace::discard(AddressRange range) {
  if (!normalise(range)) return -EINVAL;
  if (!machine_.memory.allows(range, machine::kMapped)) return -ENOMEM;
  const auto mappings = fileMappingsIn(range);
  for (GuestAddress start = range.base, end; start < range.end(); start = end) {
    const uint8_t flags = machine_.memory.flagsAt(start);
    const FileMapping* mapping = fileMappingAt(start);
    end = start + Memory::kPageSize;
    while (end < range.end() && machine_.memory.flagsAt(end) == flags && fileMappingAt(end) == mapping)
      end = end + Memory::kPageSize;
    if (mapping != nullptr && mapping->isShared) continue;
    machine_.memory.unmap({start, end - start});
    machine_.memory.map({start, end - start}, flags & machine::kAllPermissions);
  }
  for (const auto& [base, mapping] : mappings) {
    if (!mapping.isShared) copyIn(mapping);
  }
  return 0;
}

CallResult AddressSpace::sync(AddressRange range) {
  if (!normalise(range)) return -EINVAL;
  notifyObserver(range);
  return machine_.memory.allows(range, machine::kMapped) ? 0 : -ENOMEM;
}

void AddressSpace::notifyObserver(AddressRange range) {
  for (const auto& [base, mapping] : fileMappingsIn(range)) {
    const AddressRange part = mapping.wasWritable ? partInFile(mapping) : AddressRange{};
    if (part.size == 0) continue;
    machine_.memory.map(part, mapping.permissions | machine::kReadable);
    machine::HostTransfer transfer{.kind = machine::HostTransfer::Kind::Output,
                                   .stream = mapping.descriptor,
                                   .bytes = *machine_.memory.view(part, machine::kReadable),
                                   .file = mapping.name,
                                   .offset = mapping.offset,
                                   .address = base,
                                   .isMapping = true};
    machine_.observer().onHostTransfer(transfer);
    machine_.memory.map(part, mapping.permissions);
  }
}

}  // namespace stickler::host
