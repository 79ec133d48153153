#pragma once

#include <string>
#include <vector>

#include "host/process.h"

namespace stickler::host {

/// Arm's semihosting calls, as RISC-V adopts them.
class Semihosting {
 public:
  Semihosting(Process& process, Console& console, const std::vector<std::string>& arguments)
      : process_(process), guest_(process.guest), console_(console), arguments_(arguments) {}

  /// Gives the value for the result register.
  CallResult serve(uint64_t operation, uint64_t parameter);

 private:
  CallResult perform(uint64_t operation, uint64_t parameter);
  CallResult open(const std::string& name, uint64_t mode);
  CallResult transfer(uint64_t block, bool writes);
  CallResult readCharacter();
  CallResult commandLine(uint64_t block);
  CallResult exit(uint64_t reason, uint64_t status);
  std::string nameAt(uint64_t address, uint64_t length);
  Path pathAt(uint64_t block, uint64_t index);

  Process& process_;
  Guest& guest_;
  Console& console_;
  const std::vector<std::string>& arguments_;
  CallResult lastError_ = 0;
  uint64_t readsPastEnd_ = 0;
};

}  // namespace stickler::host
