#include "fuzzing.h"
#include "report/saved_trace.h"

namespace stickler {

void fuzzing::tryInput(std::string_view bytes) {
  check::Options options;
  check::Subjects subjects;
  const auto source = report::openSavedTrace(fileOf(bytes), *programOf(kCountingLoop), options)(subjects);
  std::vector<check::Effect> effects;
  while (!source->produce(effects, 16)) continue;
  for (const check::Effect& effect : effects) {
    describe(effect, subjects);
    source->framesAt(effect.pc).at(0).position();
    source->pointee(effect.value);
  }
}

}  // namespace stickler
