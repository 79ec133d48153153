#include "fuzzing.h"

#include "support/error.h"
#include "support/files.h"

namespace stickler::fuzzing {

std::filesystem::path fileOf(std::string_view bytes) {
  static const TemporaryFolder folder;
  writeFile(folder.path() / "input", bytes);
  return folder.path() / "input";
}

std::shared_ptr<const image::Program> programOf(std::string_view code, image::Architecture architecture) {
  const image::Segment segment{{kCodeAddress, code.size() + 1}, kCodeAddress, {code.begin(), code.end()}, true, true};
  return std::make_shared<image::Program>(
      image::Program{.architecture = architecture, .entry = kCodeAddress, .segments = {segment}});
}

run::Options quietOptions(image::Architecture architecture) {
  static const model::Model riscv = model::loadModel(run::defaultCore(image::Architecture::Riscv64));
  static const model::Model hexagon = model::loadModel(run::defaultCore(image::Architecture::Hexagon));
  return {.model = architecture == image::Architecture::Hexagon ? hexagon : riscv,
          .captureOutput = true,
          .input = std::make_shared<host::SharedInput>("")};
}

}  // namespace stickler::fuzzing

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) try {
  stickler::fuzzing::tryInput({bytes, size});
  return 0;
} catch (const stickler::UserError&) {
  return 0;
}
