#include "report/source_line.h"

#include <fstream>

#include "support/text.h"

namespace stickler::report {

std::optional<std::string> readSourceLine(const image::SourceFrame& frame, uint32_t line) {
  // Debug info may name anything, and a pipe or a device would never end.
  std::error_code ignored;
  const std::filesystem::path path =
      std::filesystem::exists(frame.path(), ignored) ? frame.path() : std::filesystem::path(frame.file);
  if (line == 0 || !std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (uint32_t number = 0; number < line; ++number) {
    if (!std::getline(file, text)) return std::nullopt;
  }
  if (line == 1) text = withoutByteOrderMark(text);
  if (text.ends_with('\r')) text.pop_back();
  return text;
}

}  // namespace stickler::report
