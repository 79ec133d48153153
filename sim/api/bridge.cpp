#include "api/bridge.h"

#include "support/version.h"

namespace stickler {

std::string_view v1::libraryVersion() { return version(); }

namespace api {

std::shared_ptr<const image::Program> load(const std::filesystem::path& path) {
  return std::make_shared<const image::Program>(image::loadProgram(path));
}

run::Options settingsFor(const image::Program& program, const Options& options, Callbacks& callbacks) {
  run::Options settings{.model = model::loadModel(run::defaultCore(program.architecture), options.models),
                        .timing = options.timing,
                        .arguments = options.arguments,
                        .captureOutput = true,
                        .input = std::make_shared<host::SharedInput>(options.input),
                        .writableFolders = options.writableFolders,
                        .readableFolders = options.readableFolders};
  settings.arguments.insert(settings.arguments.begin(), program.path.string());
  settings.engine.kind = options.jit ? engine::Kind::Jit : engine::Kind::Interpreter;
  for (const CustomInstruction& custom : options.instructions) {
    const auto compute = [&callbacks, behaviour = custom.behaviour](uint64_t first, uint64_t second) {
      return callbacks.call([&] { return behaviour(first, second); });
    };
    const model::CustomResult result{.kind = model::CustomResult::Kind::Function, .function = compute};
    settings.model.instructions.insert(settings.model.instructions.begin(),
                                       {custom.name, custom.mask, custom.match, 2, result});
  }
  return settings;
}

Location locationOf(GuestAddress pc, const image::SourceFrame& frame) {
  return {raw(pc), frame.function, frame.file, frame.line, frame.column};
}

}  // namespace api
}  // namespace stickler
