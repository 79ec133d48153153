#include "fuzzing.h"
#include "image/call_frames.h"
#include "image/variables.h"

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
  run::Simulator(program, quietOptions(program->architecture)).run(20);
}

}  // namespace stickler
