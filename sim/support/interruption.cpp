#include "support/interruption.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>
#include <vector>

namespace stickler {
namespace {

/// Signals belong to the process, so there is one of these. It is never destroyed, as its thread outlives `main`.
class SignalWatcher {
 public:
  static SignalWatcher& instance() {
    static SignalWatcher& watcher = *new SignalWatcher;
    return watcher;
  }

  void add(const std::function<void()>* cleanUp) {
    waitIfEnding();
    const std::scoped_lock lock(mutex_);
    cleanUps_.push_back(cleanUp);
  }

  void remove(const std::function<void()>* cleanUp) {
    waitIfEnding();
    const std::scoped_lock lock(mutex_);
    std::erase(cleanUps_, cleanUp);
  }

 private:
  SignalWatcher() {
    sem_init(&signalled_, 0, 0);
    std::thread([this] { watch(); }).detach();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
      struct sigaction action{};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler != SIG_DFL) continue;
      action.sa_handler = [](int number) {
        instance().signal_ = number;
        sem_post(&instance().signalled_);
      };
      action.sa_flags = SA_RESTART;
      sigaction(signal, &action, nullptr);
    }
  }

  /// Ctrl-C also ends our children, so the thread that sees one die stops here and reports no failure.
  void waitIfEnding() const {
    while (signal_ != 0) pause();
  }

  void watch() {
    while (signal_ == 0) sem_wait(&signalled_);
    const std::scoped_lock lock(mutex_);
    for (size_t index = cleanUps_.size(); index-- > 0;) (*cleanUps_[index])();
    std::signal(signal_, SIG_DFL);
    std::raise(signal_);
    _exit(128 + signal_);
  }

  std::mutex mutex_;
  std::vector<const std::function<void()>*> cleanUps_;
  sem_t signalled_{};
  std::atomic<int> signal_ = 0;
};

}  // namespace

OnInterruption::OnInterruption(std::function<void()> cleanUp) : cleanUp_(std::move(cleanUp)) {
  SignalWatcher::instance().add(&cleanUp_);
}

OnInterruption::~OnInterruption() { SignalWatcher::instance().remove(&cleanUp_); }

}  // namespace stickler
