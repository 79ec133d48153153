#pragma once

#include <optional>

#include "host/process.h"

namespace stickler::host {

/// The `tohost` word of Spike's host interface. Answers go to `fromhost`, which stays plain memory.
class Htif : public machine::Device {
 public:
  Htif(Process& process, Console& console);

  std::optional<uint64_t> read(uint64_t offset, uint8_t size) override;
  bool write(uint64_t offset, uint8_t size, uint64_t value) override;
  bool isSteady(uint64_t /*offset*/) const override { return writtenBytes_ == 0; }

  /// Acts on a command of which only a part was written. False if there is none.
  bool finishCommand();

 private:
  void serveSystemCall(uint64_t block);
  void respond(uint64_t command, uint64_t payload);

  Process& process_;
  Console& console_;
  const image::Symbol* const fromHost_;
  uint64_t command_ = 0;
  /// A mask over `command_`. A 32-bit program writes it in halves, in either order.
  uint64_t writtenBytes_ = 0;
};

}  // namespace stickler::host
