#pragma once

#include <functional>

namespace stickler {

/// While this lives, SIGINT, SIGTERM, SIGHUP or SIGPIPE runs the clean-up before it ends the process. Clean-ups run on
/// a thread of their own, newest first, and must not make or destroy an OnInterruption. A signal that the process
/// handles or ignores is left alone.
class OnInterruption {
 public:
  explicit OnInterruption(std::function<void()> cleanUp);
  ~OnInterruption();
  OnInterruption(const OnInterruption&) = delete;
  OnInterruption& operator=(const OnInterruption&) = delete;

 private:
  std::function<void()> cleanUp_;
};

}  // namespace stickler
