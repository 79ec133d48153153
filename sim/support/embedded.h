#pragma once

#include <string_view>
#include <vector>

namespace stickler {

struct EmbeddedFile {
  /// Relative to the folder that was asked for.
  std::string_view path;
  std::string_view contents;
};

/// The files of the source tree under "models" or "programs/runtime", which are built into the binary. Sorted by path.
std::vector<EmbeddedFile> embeddedFiles(std::string_view folder);

}  // namespace stickler
