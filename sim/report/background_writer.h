#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <string_view>
#include <thread>

#include "support/files.h"

namespace stickler::report {

/// Writes to a file on a thread of its own, which starts with the first text.
class BackgroundWriter {
 public:
  explicit BackgroundWriter(OutputFile& file) : file_(file) {}

  /// Waits for the text before. This one must last until the next call of either function.
  void start(std::string_view text);
  /// Throws what the write threw.
  void wait();

 private:
  void serve(const std::stop_token& stop);

  OutputFile& file_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// Empty once it has been written.
  std::string_view text_;
  std::exception_ptr failure_;
  /// It is joined when it is destroyed, so it comes last.
  std::jthread thread_;
};

}  // namespace stickler::report
