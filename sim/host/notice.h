#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace stickler::host {

/// Something that the guest asked for and did not quite get.
struct Notice {
  std::string message;
  std::string help;

  bool operator==(const Notice&) const = default;
};

/// Keeps the first few, each once.
inline void addNotice(std::vector<Notice>& notices, const Notice& notice) {
  constexpr size_t kMost = 5;
  if (notices.size() < kMost && std::ranges::find(notices, notice) == notices.end()) notices.push_back(notice);
}

}  // namespace stickler::host
