#include "host/pipe.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <vector>

namespace stickler::host {
namespace {

constexpr size_t kPageBytes = 4096, kLargestCapacity = 1U << 20;

}  // namespace

/// Linux counts a pipe's room in pages, and a page is free only once all of it has been read.
struct PipeEnd::Buffer {
  std::deque<std::vector<uint8_t>> pages;
  /// Of the first page.
  size_t bytesRead = 0;
  size_t mostPages = 16;
  bool hasBothEnds = true;

  bool isFull() const { return pages.size() >= mostPages; }
};

std::pair<std::shared_ptr<PipeEnd>, std::shared_ptr<PipeEnd>> PipeEnd::makePair() {
  const auto buffer = std::make_shared<Buffer>();
  return {std::make_shared<PipeEnd>(buffer, false), std::make_shared<PipeEnd>(buffer, true)};
}

PipeEnd::PipeEnd(std::shared_ptr<Buffer> buffer, bool writes)
    : File(FileKind::Pipe, 0600), buffer_(std::move(buffer)), writes_(writes) {}

PipeEnd::~PipeEnd() { buffer_->hasBothEnds = false; }

CallResult PipeEnd::read(uint64_t /*offset*/, std::span<uint8_t> buffer) {
  auto& pages = buffer_->pages;
  if (pages.empty() && !buffer.empty()) return buffer_->hasBothEnds ? -EAGAIN : 0;
  size_t done = 0;
  while (done < buffer.size() && !pages.empty()) {
    const size_t count = std::min(buffer.size() - done, pages.front().size() - buffer_->bytesRead);
    std::copy_n(pages.front().data() + buffer_->bytesRead, count, buffer.data() + done);
    done += count;
    buffer_->bytesRead += count;
    if (buffer_->bytesRead < pages.front().size()) break;
    pages.pop_front();
    buffer_->bytesRead = 0;
  }
  return static_cast<CallResult>(done);
}

CallResult PipeEnd::write(uint64_t /*offset*/, std::span<uint8_t> bytes) {
  if (!buffer_->hasBothEnds) return -EPIPE;
  auto& pages = buffer_->pages;
  size_t done = 0;
  const auto append = [&](size_t count) {
    pages.back().insert(pages.back().end(), bytes.data() + done, bytes.data() + done + count);
    done += count;
  };
  // What does not fill a page joins the last one if all of it fits, so a short write is never split.
  const size_t odd = bytes.size() % kPageBytes;
  if (!pages.empty() && pages.back().size() + odd <= kPageBytes) append(odd);
  while (done < bytes.size() && !buffer_->isFull()) {
    pages.emplace_back();
    append(std::min(bytes.size() - done, kPageBytes));
  }
  return done != 0 ? static_cast<CallResult>(done) : -EAGAIN;
}

uint16_t PipeEnd::events() const {
  const bool isReady = writes_ ? !buffer_->isFull() : !buffer_->pages.empty();
  const int ready = writes_ ? kCanWrite : kCanRead, broken = writes_ ? POLLERR : POLLHUP;
  return static_cast<uint16_t>((isReady ? ready : 0) | (buffer_->hasBothEnds ? 0 : broken));
}

uint64_t PipeEnd::unreadBytes() const {
  uint64_t bytes = 0;
  for (const std::vector<uint8_t>& page : buffer_->pages) bytes += page.size();
  return bytes - buffer_->bytesRead;
}

CallResult PipeEnd::capacity() const { return static_cast<CallResult>(buffer_->mostPages * kPageBytes); }

CallResult PipeEnd::setCapacity(uint64_t bytes) {
  if (bytes > kLargestCapacity) return -EPERM;
  const size_t pages = std::bit_ceil(std::max<size_t>(bytes, kPageBytes)) / kPageBytes;
  if (pages < buffer_->pages.size()) return -EBUSY;
  buffer_->mostPages = pages;
  return capacity();
}

}  // namespace stickler::host
