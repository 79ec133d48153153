#pragma once

#include <map>

#include "check/record/live_run.h"

namespace stickler::check {

/// Code is lifted when it is about to run, so this tells what did, at no cost to the run.
class CodeLog final : public Probe {
 public:
  uint8_t interestIn(const ir::Packet& packet) override {
    sizes_.emplace(packet.pc, packet.size);
    return 0;
  }

  bool hasRun(GuestAddress pc) const { return sizes_.contains(pc); }
  /// What has run, and is no longer what the file has there, or never was.
  std::vector<AddressRange> writtenCode() const;

 private:
  std::map<GuestAddress, uint32_t> sizes_;
};

}  // namespace stickler::check
