#pragma once

#include "machine/machine.h"

namespace stickler::run {

/// Wraps a machine's observer while it lives, and forwards every hook. Override those that you need.
class Relay : public machine::Observer {
 public:
  explicit Relay(machine::Machine& machine) : machine_(machine), next_(machine.observer()) {
    machine.setObserver(this);
  }
  ~Relay() override { machine_.setObserver(&next_); }
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  uint8_t interestIn(const ir::Packet& packet) override { return next_.interestIn(packet); }
  void beforePacket(const ir::Packet& packet) override { next_.beforePacket(packet); }
  void afterPacket(const ir::Packet& packet) override { next_.afterPacket(packet); }
  void onAccess(machine::Access& access) override { next_.onAccess(access); }
  void onVectorAccess(machine::VectorAccess& access) override { next_.onVectorAccess(access); }
  void onFixedPoint(machine::FixedPointOperation& operation) override { next_.onFixedPoint(operation); }
  void onFloat(machine::FloatOperation& operation) override { next_.onFloat(operation); }
  void onFloatControl(machine::FloatControlAccess& access) override { next_.onFloatControl(access); }
  void onStackPointer(GuestAddress next) override { next_.onStackPointer(next); }
  void onRegister(machine::RegisterAccess& access) override { next_.onRegister(access); }
  void onMarker(machine::Marker& marker) override { next_.onMarker(marker); }
  void onTrap(const ir::Trap& trap) override { next_.onTrap(trap); }
  void onHostTransfer(machine::HostTransfer& transfer) override { next_.onHostTransfer(transfer); }
  bool onWait() override { return next_.onWait(); }

 protected:
  machine::Machine& machine_;

 private:
  machine::Observer& next_;
};

}  // namespace stickler::run
