#include <algorithm>

#include "check/compare.h"
#include "fuzzing.h"
#include "image/call_frames.h"
#include "image/variables.h"
#include "report/diagnostics.h"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose the names.
extern "C" size_t LLVMFuzzerMutate(uint8_t* bytes, size_t size, size_t room);

/// An ELF file is full of offsets, so a byte put in or taken out would leave nothing for the deeper readers. LLVM's
/// give no coverage to steer by, and so every part of the file gets its turn.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t size, size_t /*room*/, unsigned seed) {
  constexpr size_t kWindow = 16;
  if (size == 0) return 0;
  const size_t start = seed % size, length = std::min(kWindow, size - start);
  LLVMFuzzerMutate(bytes + start, length, length);
  return size;
}
// NOLINTEND(readability-identifier-naming)

namespace stickler {

void fuzzing::tryInput(std::string_view bytes) {
  const auto program = std::make_shared<const image::Program>(image::loadProgram(fileOf(bytes)));
  const image::DebugInfo debug(*program);
  const image::CallFrames frames(debug);
  for (const image::Function& function : image::Variables(*program, debug).functions) {
    for (const AddressRange& range : function.code) {
      debug.describe(range.base);
      frames.ruleAt(range.base + range.size / 2);
    }
  }
  report::renderText(
      check::compare(program, program, {.run = quietOptions(program->architecture), .maxInstructions = 100}));
}

}  // namespace stickler
