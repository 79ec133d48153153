#include "check/record/code_log.h"

#include <algorithm>
#include <cstring>

namespace stickler::check {

std::vector<AddressRange> CodeLog::writtenCode() const {
  const machine::Memory& memory = run().simulator.machine().memory;
  std::vector<AddressRange> ranges;
  for (const auto& [pc, size] : sizes_) {
    if (size == 0 || !memory.allows({pc, size}, machine::kWritable)) continue;
    const auto hasBytes = [&, pc = pc, size = size](const image::Segment& segment) {
      const uint64_t offset = pc - segment.virtualRange.base;
      return segment.executable && offset < segment.bytes.size() && size <= segment.bytes.size() - offset &&
             std::memcmp(&segment.bytes[offset], memory.base() + raw(pc), size) == 0;
    };
    if (std::ranges::any_of(run().simulator.program().imageAt(pc).segments, hasBytes)) continue;
    if (ranges.empty() || ranges.back().end() < pc) ranges.push_back({pc, 0});
    ranges.back().size = std::max(ranges.back().size, pc + size - ranges.back().base);
  }
  return ranges;
}

}  // namespace stickler::check
