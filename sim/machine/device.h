#pragma once

#include <optional>
#include <string>
#include <utility>

#include "model/board.h"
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
  /// A write through a SET, CLEAR or XOR alias.
  virtual bool modify(uint64_t offset, uint8_t size, model::BitOperation operation, uint64_t bits);
  /// What the register holds, without a read's side effects. Nothing if it holds no value of the program's.
  virtual std::optional<uint64_t> peek(uint64_t /*offset*/, uint8_t /*size*/) const { return std::nullopt; }

  /// What a read here gives depends on the cycle count, so two builds see different values.
  virtual bool dependsOnTime(uint64_t /*offset*/) const { return false; }
  /// Until the guest writes to some device, every read here gives the same value and changes nothing.
  virtual bool isSteady(uint64_t /*offset*/) const { return false; }
  /// The register is a placeholder, such as `cells`, whose real behaviour is not modelled.
  virtual bool isStandIn(uint64_t /*offset*/) const { return false; }

  /// For an alias: the address that this offset is another name for.
  virtual std::optional<GuestAddress> canonicalAddress(uint64_t /*offset*/) const { return std::nullopt; }

 private:
  std::string name_;
};

uint64_t applyBits(model::BitOperation operation, uint64_t old, uint64_t bits);

}  // namespace stickler::machine
