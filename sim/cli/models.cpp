#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "model/model.h"
#include "model/setting.h"
#include "run/simulator.h"

namespace stickler::cli {
namespace {

void listStockModels() {
  std::vector<model::ModelSource> models = model::stockModels();
  std::ranges::sort(models, {}, &model::ModelSource::name);
  for (const model::ModelSource& source : models) {
    const model::Setting file = model::Setting::parse(source.text, source.name);
    std::string description;
    file.read("description", description);
    fmt::print("{:<14} {:<6} {}\n", source.name, file.find("core") && !file.find("device") ? "core" : "board",
               description);
  }
}

}  // namespace

int modelsCommand(CommandLine& line) {
  const PositionalArguments operands = line.parse();
  if (operands.positional.size() > 1 || !operands.afterDashes.empty()) line.reject("give at most one model");
  if (operands.positional.empty()) {
    listStockModels();
    return 0;
  }
  // A user's own file is printed only once it has proved to be valid.
  const model::ModelSource source = model::findModel(operands.positional.front());
  model::loadModel(run::defaultCore(image::Architecture::Riscv64), {operands.positional.front()});
  fmt::print("{}", source.text);
  return 0;
}

}  // namespace stickler::cli
