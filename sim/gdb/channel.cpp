#include "gdb/channel.h"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

#include <numeric>

namespace stickler::gdb {
namespace {

std::string checksumOf(std::string_view payload) {
  return std::string(1, static_cast<char>(std::accumulate(payload.begin(), payload.end(), 0U)));
}

}  // namespace

std::string toHex(std::string_view bytes) { return llvm::toHex(bytes, /*LowerCase=*/true); }

std::optional<std::string> fromHex(std::string_view text) {
  std::string bytes;
  return text.size() % 2 == 0 && llvm::tryGetFromHex(text, bytes) ? std::optional(bytes) : std::nullopt;
}

std::optional<char> PacketChannel::nextByte() {
  if (position_ == input_.size()) {
    input_ = connection_.read();
    position_ = 0;
  }
  return input_.empty() ? std::nullopt : std::optional(input_[position_++]);
}

void PacketChannel::acknowledge(bool isWhole) {
  if (acknowledges_) connection_.write(isWhole ? "+" : "-");
}

std::optional<std::string> PacketChannel::receive() {
  std::optional<std::string> payload;
  while (const std::optional<char> byte = nextByte()) {
    if (byte == '$') {
      payload.emplace();
    } else if (!payload) {
      if (byte == '-' && acknowledges_) connection_.write(lastSent_);
    } else if (byte == '#') {
      const std::string checksum{nextByte().value_or(0), nextByte().value_or(0)};
      const bool isWhole = payload->size() <= kMaxPacketBytes && fromHex(checksum) == checksumOf(*payload);
      acknowledge(isWhole);
      if (isWhole) return payload;
      payload.reset();
    } else if (payload->size() <= kMaxPacketBytes) {
      *payload += *byte;
    }
  }
  return std::nullopt;
}

void PacketChannel::send(std::string_view payload) {
  std::string escaped;
  for (const char byte : payload) {
    const bool isSpecial = byte == '$' || byte == '#' || byte == '}' || byte == '*';
    escaped += isSpecial ? std::string{'}', static_cast<char>(byte ^ 0x20)} : std::string{byte};
  }
  lastSent_ = fmt::format("${}#{}", escaped, toHex(checksumOf(escaped)));
  connection_.write(lastSent_);
}

bool PacketChannel::isInterrupted() {
  constexpr char kControlC = 3;
  while (position_ < input_.size() || connection_.isReadable()) {
    if (nextByte().value_or(kControlC) == kControlC) return true;
  }
  return false;
}

}  // namespace stickler::gdb
