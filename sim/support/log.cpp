#include "support/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace stickler::log {
namespace {

constexpr const char* kLogger = "stickler";

}  // namespace

void enable() {
  if (!enabled()) spdlog::stderr_logger_mt(kLogger)->set_pattern("%n: [%T.%e] %v");
}

bool enabled() { return spdlog::get(kLogger) != nullptr; }

void write(std::string_view line) {
  spdlog::get(kLogger)->log(spdlog::level::info, spdlog::string_view_t(line.data(), line.size()));
}

}  // namespace stickler::log
