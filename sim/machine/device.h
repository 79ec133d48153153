#pragma once

#include <optional>
#include <string>
#include <utility>

#include "support/types.h"

namespace stickler::machine {

/// Something on the bus other than memory. Offsets count from the start of its range.
class Device {
 public:
  explicit Device(std::string name) : name_(std::move(name)) {}
  virtual ~Device() = default;

  const std::string& name() const { return name_; }

  /// Nothing, or false, makes the access fault.
  virtual std::optional<uint64_t> read(uint64_t offset, uint8_t size) = 0;
  virtual bool write(uint64_t offset, uint8_t size, uint64_t value) = 0;

  /// What a read here gives depends on the cycle count, so two builds see different values.
  virtual bool dependsOnTime(uint64_t /*offset*/) const { return false; }
  /// Until the guest writes to some device, every read here gives the same value and changes nothing.
  virtual bool isSteady(uint64_t /*offset*/) const { return false; }

  /// For an alias: the address that this offset is another name for.
  virtual std::optional<GuestAddress> canonicalAddress(uint64_t /*offset*/) const { return std::nullopt; }

 private:
  std::string name_;
};

}  // namespace stickler::machine
