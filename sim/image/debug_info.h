#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "image/program.h"

namespace stickler::image {

/// A place in the source. What is unknown is empty or zero.
struct SourceFrame {
  /// Demangled, without its parameters.
  std::string function;
  /// As the compiler was given it, so it may be relative to `directory`.
  std::string file;
  std::string directory;
  uint32_t line = 0;
  uint32_t column = 0;
  /// Where the function is declared.
  uint32_t functionLine = 0;

  /// "timer.c:17", or nothing if the file is unknown.
  std::string position() const;
  std::filesystem::path path() const { return std::filesystem::path(directory) / file; }
  bool operator==(const SourceFrame&) const = default;
};

class Dwarf;

/// A program's DWARF. The file is opened at once and parsed on demand; what is broken counts as absent. It belongs to
/// one thread, and the program must outlive it.
class DebugInfo {
 public:
  explicit DebugInfo(const Program& program);
  ~DebugInfo();

  bool present() const;

  /// The innermost frame first, and then the calls that it was inlined at. Never empty: without DWARF, the function
  /// comes from the symbol table. Answers are cached, and live as long as this object.
  const std::vector<SourceFrame>& framesAt(GuestAddress pc) const;

  /// "clock_init (rcc.c:41)", or as much of that as is known, down to the bare address.
  std::string describe(GuestAddress pc) const;

  /// For the other readers in this folder.
  Dwarf& dwarf() const { return *dwarf_; }

 private:
  const Program& program_;
  std::unique_ptr<Dwarf> dwarf_;
};

/// Without parameters or return type. A name that is not mangled stays as it is.
std::string demangle(const std::string& symbol);

}  // namespace stickler::image
