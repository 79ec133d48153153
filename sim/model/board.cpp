#include <bit>

#include "model/sections.h"

namespace stickler::model {
namespace {

constexpr size_t kMaximumItems = 4096;
constexpr unsigned kExternalLine = 11;
/// Far beyond any run, and small enough that sums of cycles cannot wrap.
constexpr uint64_t kMaximumCycles = uint64_t{1} << 56;

GuestAddress addressOf(const Setting& setting) { return GuestAddress{setting.number()}; }

void readWidth(const Setting& entry, DeviceModel& device) {
  entry.read("width", device.width, 1, 8);
  if (!std::has_single_bit(device.width)) entry["width"].fail("must be 1, 2, 4 or 8");
}

void readCells(const Setting& entry, DeviceModel& device) {
  readWidth(entry, device);
  if (const auto value = entry.find("value")) device.value = value->bits();
}

void readWindow(const Setting& entry, DeviceModel& device) {
  readCells(entry, device);
  if (const auto step = entry.find("step")) device.step = step->bits();
}

void readSequence(const Setting& entry, DeviceModel& device) {
  readWidth(entry, device);
  for (const Setting& value : entry["values"].list()) device.values.push_back(value.bits());
  if (device.values.empty()) entry["values"].fail("cannot be empty");
  entry.read("repeat", device.repeats);
}

void readReady(const Setting& entry, DeviceModel& device) {
  readCells(entry, device);
  device.readyBits = entry["bits"].number(1);
  if (const auto trigger = entry.find("trigger")) device.trigger = addressOf(*trigger);
  entry.read("trigger_bits", device.triggerBits);
  entry.read("busy_reads", device.busyReads);
}

void readDivider(const Setting& entry, DeviceModel& device) { entry.read("divider", device.divider, 1, UINT32_MAX); }

void readLine(const Setting& entry, DeviceModel& device) {
  device.line = kExternalLine;
  entry.read("line", device.line, 0, kLastInterruptLine);
}

void readTimer(const Setting& entry, DeviceModel& device) {
  readDivider(entry, device);
  readLine(entry, device);
}

void readInterruptSource(const Setting& entry, DeviceModel& device) {
  readLine(entry, device);
  entry.read("period", device.period, 1, kMaximumCycles);
  device.first = device.period;
  if (entry.find("first") || device.period == 0) device.first = entry["first"].number(0, kMaximumCycles);
}

void readAlias(const Setting& entry, DeviceModel& device) { device.aliasOf = addressOf(entry["of"]); }

struct KindForm {
  const char* name;
  DeviceKind kind;
  /// With 0, one register; otherwise what the range must hold.
  uint64_t defaultSize;
  void (*read)(const Setting&, DeviceModel&);
};

constexpr KindForm kKinds[] = {
    {"cells", DeviceKind::Cells, 0, readCells},
    {"read-to-clear", DeviceKind::ReadToClear, 0, readCells},
    {"window", DeviceKind::Window, 0, readWindow},
    {"sequence", DeviceKind::Sequence, 0, readSequence},
    {"ready", DeviceKind::Ready, 0, readReady},
    {"timer", DeviceKind::Timer, 16, readTimer},
    {"interrupt", DeviceKind::InterruptSource, 0, readInterruptSource},
    {"trap", DeviceKind::Trap, 0, nullptr},
    {"alias", DeviceKind::Alias, 0, readAlias},
    {"uart", DeviceKind::Uart, 0x100, nullptr},
    {"clint", DeviceKind::Clint, 0x10000, readDivider},
    {"finisher", DeviceKind::Finisher, 0, nullptr},
};

AddressRange readRange(const Setting& entry, uint64_t size) {
  const AddressRange range{addressOf(entry["base"]), size};
  if (range.end() < range.base) entry["base"].fail("and its size reach past the end of the address space");
  return range;
}

DeviceModel readDevice(const Setting& entry) {
  std::vector<std::string> names;
  for (const KindForm& form : kKinds) names.emplace_back(form.name);
  const KindForm& form = kKinds[entry["kind"].choice(names)];
  DeviceModel device{.name = form.name, .kind = form.kind};
  entry.read("name", device.name);
  if (form.read != nullptr) form.read(entry, device);
  uint64_t size = form.defaultSize != 0 ? form.defaultSize : device.width;
  entry.read("size", size, 1);
  device.range = readRange(entry, size);
  if (device.kind == DeviceKind::Alias && device.range.overlaps({device.aliasOf, size})) {
    entry["of"].fail("overlaps the alias itself");
  }
  return device;
}

}  // namespace

void readBoard(const Setting& file, Board& board) {
  if (const auto section = file.find("board")) section->read("inherit", board.inherits);
  for (const Setting& entry : file.items("ram")) {
    MemoryModel memory{readRange(entry, entry["size"].number(1, kMaximumMemoryBytes))};
    entry.read("writable", memory.writable);
    board.memories.push_back(memory);
    if (board.memories.size() > kMaximumItems) entry.fail("passes the limit of 4096 ranges");
  }
  for (const Setting& entry : file.items("device")) {
    board.devices.push_back(readDevice(entry));
    if (board.devices.size() > kMaximumItems) entry.fail("passes the limit of 4096 devices");
  }
}

}  // namespace stickler::model
