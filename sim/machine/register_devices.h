#pragma once

#include <memory>

#include "machine/machine.h"

namespace stickler::machine {

// Placeholders for a chip's registers. They follow the guest's accesses alone and never the clock, so two builds that
// make the same accesses see the same values.

std::shared_ptr<Device> makeCells(const model::DeviceModel& model, const Machine& machine);
std::shared_ptr<Device> makeReadToClear(const model::DeviceModel& model);
std::shared_ptr<Device> makeWindow(const model::DeviceModel& model);
std::shared_ptr<Device> makeSequence(const model::DeviceModel& model);
/// It also takes over the register at its trigger address, on top of any device that is there.
std::shared_ptr<Device> makeReady(const model::DeviceModel& model, Machine& machine);
/// It passes accesses on to the device that is at its address now.
std::shared_ptr<Device> makeStatus(const model::DeviceModel& model, const Machine& machine);

/// Tells the listener of each value that is written to this register. If no device is there, it gets a plain one of
/// this name. Call it from Machine::addDeviceBuilder.
void listenToWrites(Machine& machine, AddressRange range, const std::string& name,
                    std::function<void(uint64_t)> listener);

}  // namespace stickler::machine
