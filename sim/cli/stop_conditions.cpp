#include "cli/stop_conditions.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "run/relay.h"
#include "run/start_up.h"

namespace stickler::cli {
namespace {

using Kind = run::Outcome::Kind;

}  // namespace

/// Stops before the destination, and copies the hooks to a second observer.
class StopConditions::Watcher : public run::Relay {
 public:
  Watcher(machine::Machine& machine, std::optional<GuestAddress> destination, machine::Observer& second)
      : Relay(machine), destination_(destination), second_(second) {}

  uint8_t interestIn(const ir::Packet& packet) override {
    const auto [first, second] = interests_[packet.pc] = {Relay::interestIn(packet), second_.interestIn(packet)};
    return first | second | (packet.pc == destination_ ? machine::kBeforePacket : 0);
  }

  void beforePacket(const ir::Packet& packet) override {
    hasArrived = packet.pc == destination_;
    if (hasArrived) return machine_.requestStop();
    if ((interests_[packet.pc].first & machine::kBeforePacket) != 0) Relay::beforePacket(packet);
    if ((interests_[packet.pc].second & machine::kBeforePacket) != 0) second_.beforePacket(packet);
  }

  void afterPacket(const ir::Packet& packet) override {
    if ((interests_[packet.pc].first & machine::kAfterPacket) != 0) Relay::afterPacket(packet);
    if ((interests_[packet.pc].second & machine::kAfterPacket) != 0) second_.afterPacket(packet);
  }

  void onAccess(machine::Access& access) override {
    const auto [first, second] = interests_[machine_.state.pc];
    const bool isSpecial = !machine_.isPlain({access.address, access.size});
    if (isSpecial || (first & machine::kAllAccesses) != 0) Relay::onAccess(access);
    if (isSpecial || (second & machine::kAllAccesses) != 0) second_.onAccess(access);
  }

  void onVectorAccess(machine::VectorAccess& access) override {
    const auto [first, second] = interests_[machine_.state.pc];
    const bool isSpecial = std::ranges::any_of(access.elements, [this](const machine::Access& element) {
      return !machine_.isPlain({element.address, element.size});
    });
    if (isSpecial || (first & machine::kAllAccesses) != 0) Relay::onVectorAccess(access);
    if (isSpecial || (second & machine::kAllAccesses) != 0) second_.onVectorAccess(access);
  }

  void onRegister(machine::RegisterAccess& access) override {
    Relay::onRegister(access);
    second_.onRegister(access);
  }

  void onMarker(machine::Marker& marker) override {
    Relay::onMarker(marker);
    second_.onMarker(marker);
  }

  void onTrap(const ir::Trap& trap) override {
    Relay::onTrap(trap);
    second_.onTrap(trap);
  }

  void onHostTransfer(machine::HostTransfer& transfer) override {
    Relay::onHostTransfer(transfer);
    second_.onHostTransfer(transfer);
  }

  bool onWait() override { return second_.onWait() && Relay::onWait(); }

  bool hasArrived = false;

 private:
  const std::optional<GuestAddress> destination_;
  machine::Observer& second_;
  std::unordered_map<GuestAddress, std::pair<uint8_t, uint8_t>> interests_;
};

StopConditions::StopConditions(const MachineOptions& options, run::Simulator& simulator)
    : options_(options), simulator_(simulator) {
  if (options.untilSymbol) destination_ = run::findPlace(simulator.program(), *options.untilSymbol);
  if (!options.maxEffects) return;
  effects_.emplace(simulator, options.watchedSymbols, [this](const check::Effect& /*effect*/) {
    if (++effectCount_ >= options_.maxEffects) simulator_.machine().requestStop();
  });
  simulator.machine().setObserver(nullptr);
}

run::Outcome StopConditions::run(uint64_t retiredLimit) {
  if (!destination_ && !effects_) return simulator_.run(retiredLimit);
  machine::Observer nobody;
  Watcher watcher(simulator_.machine(), destination_, effects_ ? effects_->observer() : nobody);
  const auto hasAllEffects = [this] { return effects_ && effectCount_ >= options_.maxEffects; };
  run::Outcome outcome = hasAllEffects() ? run::Outcome{Kind::Paused} : simulator_.run(retiredLimit);
  if (outcome.kind != Kind::Paused) return outcome;
  if (watcher.hasArrived)
    return {.kind = Kind::LimitReached, .message = fmt::format("reached '{}'", *options_.untilSymbol)};
  if (!hasAllEffects()) return outcome;
  // It ends as at any other limit.
  outcome = simulator_.run(0);
  outcome.message = fmt::format("stopped at the limit of {} effects", *options_.maxEffects);
  return outcome;
}

}  // namespace stickler::cli
