// System calls on the heap and on mappings.

#include "host/calls.h"
#include "image/libraries.h"

namespace stickler::host {
namespace {

using machine::Memory;

AddressRange rangeIn(const CallArguments& arguments) { return {GuestAddress{arguments[0]}, arguments[1]}; }
uint8_t permissionsIn(uint64_t argument) { return argument & machine::kAllPermissions; }

CallResult setBreak(Process& process, const CallArguments& arguments) {
  return static_cast<CallResult>(raw(process.memory.setBreak(GuestAddress{arguments[0]})));
}

CallResult mapMemory(Process& process, const CallArguments& arguments) {
  using enum AddressSpace::Placement;
  constexpr uint64_t kShared = 1, kPrivate = 2, kFixed = 0x10, kAnonymous = 0x20, kStack = 0x20000;
  constexpr uint64_t kFixedIfFree = 0x100000;
  // With Sv39, Linux too refuses anything larger.
  constexpr uint64_t kLinuxUserBytes = uint64_t{1} << 38;
  const uint64_t flags = arguments[3];
  Mapping mapping{.range = rangeIn(arguments),
                  .permissions = permissionsIn(arguments[2]),
                  .offset = process.guest.wordBytes == 8 ? arguments[5] : arguments[5] * Memory::kPageSize,
                  .isShared = (flags & kShared) != 0,
                  .descriptor = static_cast<int>(arguments[4])};
  if ((flags & (kShared | kPrivate)) == 0) return -EINVAL;
  std::shared_ptr<OpenFile> opened;
  if ((flags & kAnonymous) == 0) {
    opened = process.descriptors.find(descriptorIn(arguments[4]));
    if (mapping.offset % Memory::kPageSize != 0) return -EINVAL;
    if (!opened) return -EBADF;
    const bool writesFile = mapping.isShared && (mapping.permissions & machine::kWritable) != 0;
    if (!opened->canRead() || (writesFile && !opened->canWrite())) return -EACCES;
    if (mapping.offset > INT64_MAX - Memory::kAddressLimit) return -EOVERFLOW;
    mapping.file = std::dynamic_pointer_cast<RegularFile>(opened->file);
    if (!mapping.file && opened->path != "/dev/zero") return -ENODEV;
    mapping.mayWrite = opened->canWrite();
    mapping.name = opened->name;
  }
  // With no second process, anonymous memory is the same whether it is shared or not.
  mapping.isShared &= mapping.file != nullptr;

  const CallResult address = process.memory.map(mapping, (flags & kFixedIfFree) != 0 ? FixedIfFree
                                                         : (flags & kFixed) != 0     ? Fixed
                                                                                     : Hint);
  const bool isCode = mapping.file && !mapping.file->isPrivate() && (mapping.permissions & machine::kExecutable) != 0;
  if (address >= 0 && isCode && process.program.libraries)
    process.program.libraries->add(opened->path, mapping.offset, GuestAddress{static_cast<uint64_t>(address)});
  if (address == -ENOMEM && (flags & kStack) != 0) {
    addNotice(process.notices, {"the guest was refused a thread, as there is no room for its stack",
                                "give its threads smaller stacks", Notice::Kind::RefusedThread});
  } else if (address == -ENOMEM && arguments[1] < kLinuxUserBytes) {
    addNotice(process.notices, {"the guest was refused memory, and got ENOMEM",
                                "a process can have 4 GiB in about 15,000 mappings, all below 16 GiB"});
  }
  return address;
}

CallResult unmapMemory(Process& process, const CallArguments& arguments) {
  return process.memory.unmap(rangeIn(arguments));
}

CallResult protectMemory(Process& process, const CallArguments& arguments) {
  return process.memory.protect(rangeIn(arguments), permissionsIn(arguments[2]));
}

CallResult remapMemory(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kMayMove = 1;
  if (arguments[3] > kMayMove) return process.unimplemented("this form of mremap", -EINVAL);
  return process.memory.remap(rangeIn(arguments), arguments[2], arguments[3] == kMayMove);
}

CallResult adviseMemory(Process& process, const CallArguments& arguments) {
  constexpr uint64_t kDontNeed = 4;
  return arguments[2] == kDontNeed ? process.memory.discard(rangeIn(arguments)) : 0;
}

CallResult syncMemory(Process& process, const CallArguments& arguments) {
  return process.memory.sync(rangeIn(arguments));
}

CallResult flushCode(Process& process, const CallArguments& /*arguments*/) {
  process.guest.machine.refetchCode();
  return 0;
}

constexpr SystemCall kMemoryCalls[] = {
    {"brk", setBreak},
    {"mmap", mapMemory},
    {"munmap", unmapMemory},
    {"mprotect", protectMemory},
    {"mremap", remapMemory},
    {"madvise", adviseMemory},
    {"msync", syncMemory},
    {"riscv_flush_icache", flushCode},
    // No page is ever swapped out.
    {"mlock", returns<0>},
    {"munlock", returns<0>},
    {"mlockall", returns<0>},
    {"munlockall", returns<0>},
};

}  // namespace

std::span<const SystemCall> memoryCalls() { return kMemoryCalls; }

}  // namespace stickler::host
