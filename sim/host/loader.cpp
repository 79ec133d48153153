#include "host/loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/process.h"
#include "support/bits.h"
#include "support/error.h"
#include "support/log.h"

namespace stickler::host {
namespace {

using image::Program;
using image::Segment;
using machine::Memory;

constexpr uint8_t kReadExecute = machine::kReadable | machine::kExecutable;

/// Where a flash programmer would put the segment's bytes.
AddressRange imageOf(const Segment& segment) { return {segment.physicalAddress, segment.bytes.size()}; }

bool overlapsProgram(const Program& program, AddressRange range) {
  return std::ranges::any_of(program.segments, [&](const Segment& segment) {
    return range.overlaps(segment.virtualRange) || range.overlaps(imageOf(segment));
  });
}

/// Two ranges may share a page, which then allows what either does.
void addMemory(Memory& memory, AddressRange range, uint8_t permissions) {
  if (range.size == 0) return;
  const auto edge = [&](GuestAddress at) { return std::pair(at, memory.flagsAt(at) & machine::kAllPermissions); };
  const std::array edges{edge(range.base), edge(range.end() - 1)};
  memory.map(range, permissions);
  for (const auto& [address, before] : edges) {
    if ((before & ~permissions) != 0) memory.map({address, 1}, before | permissions);
  }
}

void addMemories(Memory& memory, const model::Board& board) {
  for (const auto& [range, writable] : board.memories)
    addMemory(memory, range, writable ? machine::kAllPermissions : kReadExecute);
}

bool namesStack(const image::Symbol& symbol) {
  std::string name = symbol.name;
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  return symbol.range.size == 0 && ((has("stack") && !has("size")) || name == "_sp");
}

/// A linker script says where its RAM ends only through the symbol for the top of the stack. Such RAM reaches down to
/// the data.
void addStackMemory(const Program& program, Memory& memory) {
  constexpr uint64_t kFarthest = 256U << 20, kWithoutData = 64U << 10;
  for (const image::Symbol& symbol : program.symbols) {
    const GuestAddress top = symbol.range.base;
    if (raw(top) <= kWithoutData || raw(top) > Memory::kAddressLimit || memory.flagsAt(top - 1) != 0 ||
        !namesStack(symbol))
      continue;
    uint64_t size = 0;
    for (const Segment& segment : program.segments) {
      const uint64_t distance = top - segment.virtualRange.base;
      if (segment.writable && distance <= kFarthest && (size == 0 || distance < size)) size = distance;
    }
    if (size == 0) size = kWithoutData;
    log::debug("taking {:#x} to {:#x} for RAM, as {} points there", raw(top - size), raw(top), symbol.name);
    addMemory(memory, {top - size, size}, machine::kAllPermissions);
  }
}

GuestAddress endOfData(const Program& program) {
  GuestAddress end{};
  for (const Segment& segment : program.segments) end = std::max(end, segment.virtualRange.end());
  return end;
}

MemoryLayout loadFirmware(const Program& program, machine::Machine& machine, const model::Board& beneath) {
  Memory& memory = machine.memory;
  for (const Segment& segment : program.segments) addMemory(memory, imageOf(segment), kReadExecute);
  for (const Segment& segment : program.segments) {
    const bool isCopied = segment.physicalAddress != segment.virtualRange.base;
    addMemory(memory, segment.virtualRange, segment.writable || isCopied ? machine::kAllPermissions : kReadExecute);
  }
  addMemories(memory, beneath);
  addMemories(memory, machine.model.board);
  if (machine.model.board.memories.empty()) addStackMemory(program, memory);
  for (const Segment& segment : program.segments) memory.poke(segment.physicalAddress, segment.bytes);

  MemoryLayout layout{.heapStart = endOfData(program)};
  // newlib's start-up code expects the host to have set up a stack.
  if (!beneath.memories.empty()) {
    const GuestAddress top = beneath.memories.front().range.end();
    const AddressRange stack{top - Process::kStackBytes, Process::kStackBytes};
    if (!overlapsProgram(program, stack)) layout.stack = stack;
    layout.mappable = {stack.base, 0};
  }
  return layout;
}

MemoryLayout loadProcess(const Program& program, Guest& guest, const std::vector<model::DeviceModel>& devices) {
  Memory& memory = guest.machine.memory;
  // The heap and the mappings must keep clear of devices.
  for (const model::DeviceModel& device : devices) {
    if (raw(device.range.end()) <= Memory::kAddressLimit) memory.map(device.range, 0);
  }
  for (const Segment& segment : program.segments) addMemory(memory, segment.virtualRange, permissionsOf(segment));
  addMemories(memory, guest.machine.model.board);
  for (const Segment& segment : program.segments) memory.poke(segment.virtualRange.base, segment.bytes);

  // The gaps make an overflow of the stack fault.
  constexpr uint64_t kGap = 1U << 20;
  const uint64_t limit = guest.wordBytes == 8 ? Memory::kAddressLimit : uint64_t{1} << 31;
  const GuestAddress top{limit - kGap}, firstMapping{limit / 2};
  const AddressRange stack{top - Process::kStackBytes, Process::kStackBytes};
  if (overlapsProgram(program, {stack.base, stack.size + Memory::kPageSize})) {
    throw UserError(fmt::format("the program is linked where its stack belongs, below {:#x}", raw(top)));
  }
  // GCC puts the trampolines of nested functions on the stack.
  memory.map(stack, machine::kAllPermissions);
  memory.map({top, Memory::kPageSize}, kReadExecute);
  memory.poke(top, guest.hart.traits().signalReturnCode);
  return {endOfData(program), {firstMapping, stack.base - kGap - firstMapping}, stack, top};
}

}  // namespace

MemoryLayout loadIntoMemory(const Program& program, Guest& guest, machine::SerialPort& port) {
  machine::Machine& machine = guest.machine;
  const bool isFirmware = program.environment == image::Environment::BareMetal;
  // A Hexagon program runs as a process, so that it runs under QEMU too, but it stands in for firmware.
  const bool hasCells = program.architecture == image::Architecture::Hexagon;
  const model::Board beneath =
      machine.model.board.inherits && (isFirmware || hasCells) ? model::defaultBoard() : model::Board{};

  std::vector<model::DeviceModel> devices = beneath.devices;
  std::erase_if(devices, [&](const model::DeviceModel& device) {
    const auto hides = [&](const model::MemoryModel& memory) { return memory.range.overlaps(device.range); };
    return (!isFirmware && device.kind != model::DeviceKind::Cells) || overlapsProgram(program, device.range) ||
           std::ranges::any_of(machine.model.board.memories, hides);
  });
  devices.insert(devices.end(), machine.model.board.devices.begin(), machine.model.board.devices.end());

  const MemoryLayout layout =
      isFirmware ? loadFirmware(program, machine, beneath) : loadProcess(program, guest, devices);
  for (const model::DeviceModel& device : devices) attachDevice(machine, device, port);
  machine.state.pc = program.entry;
  return layout;
}

uint8_t permissionsOf(const Segment& segment) {
  return machine::kReadable | (segment.writable ? machine::kWritable : 0) |
         (segment.executable ? machine::kExecutable : 0);
}

}  // namespace stickler::host
