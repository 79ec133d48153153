#pragma once

#include <utility>

#include "host/file.h"

namespace stickler::host {

/// One end of a pipe. The other end learns when it goes.
class PipeEnd final : public File {
 public:
  struct Buffer;

  /// The reading end, and the writing end.
  static std::pair<std::shared_ptr<PipeEnd>, std::shared_ptr<PipeEnd>> makePair();

  PipeEnd(std::shared_ptr<Buffer> buffer, bool writes);
  ~PipeEnd() override;

  CallResult read(uint64_t offset, std::span<uint8_t> buffer) override;
  CallResult write(uint64_t offset, std::span<uint8_t> bytes) override;
  uint16_t events() const override;

  uint64_t unreadBytes() const;
  CallResult capacity() const;
  /// Gives the new capacity.
  CallResult setCapacity(uint64_t bytes);

 private:
  const std::shared_ptr<Buffer> buffer_;
  const bool writes_;
};

}  // namespace stickler::host
