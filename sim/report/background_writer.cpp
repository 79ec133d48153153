#include "report/background_writer.h"

#include <utility>

namespace stickler::report {

void BackgroundWriter::start(std::string_view text) {
  wait();
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  {
    const std::scoped_lock lock(mutex_);
    text_ = text;
  }
  changed_.notify_all();
}

void BackgroundWriter::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return text_.empty(); });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void BackgroundWriter::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !text_.empty(); })) {
    try {
      file_.write(text_);
    } catch (...) {
      failure_ = std::current_exception();
    }
    text_ = {};
    changed_.notify_all();
  }
}

}  // namespace stickler::report
