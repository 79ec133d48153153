#include "fuzzing.h"

namespace stickler {

void fuzzing::tryInput(std::string_view bytes) {
  run::Options options = quietOptions();
  model::addToModel(options.model, {"fuzzed.toml", std::string(bytes)});
  options.engine.compileAfter = 2;
  run::Simulator(programOf(kCountingLoop), std::move(options)).run(50);
}

}  // namespace stickler
