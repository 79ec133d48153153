#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "image/debug_info.h"

namespace stickler::image {

/// How to find the caller from one instruction. Registers have their DWARF numbers.
struct FrameRule {
  /// The canonical frame address (CFA), which is the stack pointer at the function's entry, is this register plus the
  /// offset.
  uint16_t baseRegister = 0;
  int64_t offset = 0;
  /// Where registers are saved, as offsets from the CFA.
  std::vector<std::pair<uint16_t, int64_t>> saved;

  std::optional<int64_t> slotOf(uint16_t dwarfRegister) const;
};

/// The call frame information of `.debug_frame` and `.eh_frame`, parsed on demand.
class CallFrames {
 public:
  explicit CallFrames(const DebugInfo& debug);
  ~CallFrames();

  /// Null if there is none. Rules are cached, and live as long as this object.
  const FrameRule* ruleAt(GuestAddress pc) const;

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace stickler::image
