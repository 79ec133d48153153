#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "image/call_frames.h"
#include "image/labels.h"
#include "image/variables.h"

namespace stickler::check {

/// A file's name without its folder, which two builds need not agree on, and a line in it.
using Line = std::pair<std::string, uint32_t>;

bool isCopyRoutine(std::string_view function);

/// What the checker knows about one program before it runs.
class Build {
 public:
  explicit Build(std::shared_ptr<const image::Program> elf, bool readsLabels = true);

  const std::shared_ptr<const image::Program> program;
  const image::DebugInfo debug;
  const image::Variables variables;
  const image::CallFrames callFrames;
  const image::Labels labels;
  /// Our own start-up code, whose effects are not the user's.
  const AddressRange runtime;

  /// Where a function or label starts, by its symbol or by its name in the source.
  std::optional<GuestAddress> entryOf(const std::string& name) const;
  Line lineAt(GuestAddress pc) const;
  /// Its debug info says which of the user's variables are volatile.
  bool describesTypes() const;
  /// It has code of its own, and was inlined nowhere.
  bool staysOutOfLine(const std::string& function) const;
  /// Nor was it cloned, so its code cannot know its arguments.
  bool staysGeneral(const std::string& function) const;
  /// The name and version of what compiled `main`, if its debug info says.
  const std::string& compiler() const { return compiler_; }
  /// It is prebuilt: it was optimised otherwise than `main` was.
  bool isLibrary(const image::Function& function) const;
  /// The code was compiled with the program, and is no library's.
  bool isUsers(GuestAddress pc) const;
  /// It lies in memcpy, memset or the like.
  bool isInCopyRoutine(GuestAddress pc) const { return isCopyRoutine(debug.framesAt(pc).back().function); }
  /// As far as its debug info says.
  bool isOptimised() const;
  /// The compiler's label, or else what the debug info implies.
  image::Label labelAt(GuestAddress pc, bool isStore) const;
  /// The instruction comes before the first statement of its function.
  bool isInPrologue(GuestAddress pc) const;
  /// The bytes that the program expects there when `main` starts.
  uint64_t initialValue(GuestAddress address, uint8_t size) const;

 private:
  std::set<std::string> outOfLine_;
  std::string mainLevel_, compiler_;
  bool hasRust_ = false;
};

/// "ns::Timer::read<int>" as DWARF names it: "read<int>".
std::string unqualified(const std::string& function);

inline bool haveOtherCompilers(const Build& a, const Build& b) {
  return !a.compiler().empty() && !b.compiler().empty() && a.compiler() != b.compiler();
}

}  // namespace stickler::check
