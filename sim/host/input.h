#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "support/types.h"

namespace stickler::host {

/// Standard input that any number of runs read, each at its own position. Safe to share between threads.
class SharedInput {
 public:
  /// Our own standard input, read only as far as a guest asks.
  SharedInput() = default;
  explicit SharedInput(std::string bytes) : bytes_(std::move(bytes)), ended_(true) {}

  /// Gives the count, which is 0 at the end. It depends on the bytes alone, never on how they arrived.
  size_t read(uint64_t position, std::span<uint8_t> buffer);
  /// For a device that is polled, so it does not wait for a person to type.
  bool hasByte(uint64_t position);
  /// As hasByte, but it neither blocks nor consumes our standard input. With `once`, only the bytes that were
  /// there when this was first asked count, so that every run gets the same answers.
  bool hasByteWaiting(uint64_t position, bool once);
  bool endsAt(uint64_t position);
  /// No run will read the bytes before this position again.
  void forget(uint64_t position);

 private:
  void fetch(size_t most);

  std::mutex mutex_;
  /// The position of the first of `bytes_`.
  uint64_t start_ = 0;
  std::string bytes_;
  bool ended_ = false;
  bool hasWaited_ = false;
  /// The position up to which bytes are known to have come.
  std::optional<uint64_t> arrived_;
};

}  // namespace stickler::host
