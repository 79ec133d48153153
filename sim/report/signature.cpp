#include "report/signature.h"

#include <fmt/core.h>

#include <ranges>

#include "support/error.h"

namespace stickler::report {

AddressRange findSignature(const image::Program& program) {
  const image::Symbol* begin = program.findSymbol("begin_signature");
  const image::Symbol* end = program.findSymbol("end_signature");
  if (begin == nullptr || end == nullptr || end->range.base < begin->range.base) {
    throw UserError(fmt::format("'{}' has no signature to write", program.path.string()),
                    "it needs the symbol begin_signature, and end_signature after it");
  }
  return {begin->range.base, end->range.base - begin->range.base};
}

std::string renderSignature(const machine::Memory& memory, AddressRange range, uint64_t bytesInLine) {
  std::string text;
  for (uint64_t offset = 0; offset < range.size; offset += bytesInLine) {
    std::vector<uint8_t> line(bytesInLine);
    if (!memory.peek(range.base + offset, std::span(line).first(std::min(bytesInLine, range.size - offset)))) {
      throw UserError(fmt::format("the signature is not in memory at {:#x}", raw(range.base + offset)));
    }
    for (const uint8_t byte : std::views::reverse(line)) text += fmt::format("{:02x}", byte);
    text += '\n';
  }
  return text;
}

}  // namespace stickler::report
