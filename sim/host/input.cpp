#include "host/input.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "support/files.h"

namespace stickler::host {

void SharedInput::fetch(size_t most) {
  std::array<char, 1U << 16> chunk;
  const int64_t count = readSome(STDIN_FILENO, std::span(chunk).first(std::min(most, chunk.size())));
  ended_ = count <= 0;
  if (!ended_) bytes_.append(chunk.data(), count);
}

size_t SharedInput::read(uint64_t position, std::span<uint8_t> buffer) {
  const std::scoped_lock lock(mutex_);
  const size_t offset = position - start_;
  // A person expects an answer to each line. Anything else fills the buffer, however a pipe splits it up.
  const bool byLine = (!ended_ || hasWaited_) && isatty(STDIN_FILENO) != 0;
  hasWaited_ |= byLine;
  const auto available = [&] {
    const std::string_view rest = std::string_view(bytes_).substr(offset, buffer.size());
    return byLine ? rest.substr(0, std::min(rest.find('\n'), rest.size()) + 1) : rest;
  };
  while (!ended_ && available().size() < buffer.size() && !(byLine && available().ends_with('\n'))) {
    fetch(buffer.size() - available().size());
  }
  return std::ranges::copy(available(), buffer.begin()).out - buffer.begin();
}

bool SharedInput::hasByte(uint64_t position) {
  const std::scoped_lock lock(mutex_);
  if (!ended_ && position == start_ + bytes_.size()) {
    // Wait once for a pipe's writer to start, so that the run does not depend on that race.
    constexpr int kGraceMilliseconds = 1000;
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, hasWaited_ || isatty(STDIN_FILENO) != 0 ? 0 : kGraceMilliseconds) > 0) {
      fetch(1);
    } else {
      hasWaited_ = true;
    }
  }
  return position < start_ + bytes_.size();
}

bool SharedInput::hasByteWaiting(uint64_t position, bool once) {
  const std::scoped_lock lock(mutex_);
  if (!arrived_ || (!once && position >= *arrived_)) {
    int waiting = 0;
    if (ended_ || ioctl(STDIN_FILENO, FIONREAD, &waiting) != 0) waiting = 0;
    arrived_ = start_ + bytes_.size() + std::max(waiting, 0);
  }
  return position < *arrived_;
}

bool SharedInput::endsAt(uint64_t position) {
  const std::scoped_lock lock(mutex_);
  return ended_ && position == start_ + bytes_.size();
}

void SharedInput::forget(uint64_t position) {
  const std::scoped_lock lock(mutex_);
  bytes_.erase(0, position - start_);
  start_ = position;
}

}  // namespace stickler::host
