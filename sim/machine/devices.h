#pragma once

#include "machine/machine.h"

namespace stickler::machine {

/// The far end of a UART.
class SerialPort {
 public:
  virtual ~SerialPort() = default;

  virtual void send(uint8_t byte) = 0;
  /// Whether `receive` has a byte to give.
  virtual bool canReceive() = 0;
  /// As canReceive, but it never blocks or consumes the host's input, so it can miss a byte that is on its way.
  virtual bool hasByteWaiting() { return canReceive(); }
  /// Waits for a byte if there is none yet.
  virtual uint8_t receive() = 0;
  /// No byte will come any more.
  virtual bool hasHungUp() = 0;
};

/// Builds the device and attaches it. The port must outlive the machine's use.
void attachDevice(Machine& machine, const model::DeviceModel& model, SerialPort& port);

/// The bytes of a 64-bit register that an access at this offset covers.
uint64_t readPart(uint64_t whole, uint64_t offset, uint8_t size);
uint64_t writePart(uint64_t whole, uint64_t offset, uint8_t size, uint64_t value);

}  // namespace stickler::machine
