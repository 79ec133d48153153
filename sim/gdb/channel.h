#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/types.h"

namespace stickler::gdb {

/// The bytes to and from a debugger.
class Connection {
 public:
  virtual ~Connection() = default;

  /// Waits for at least one byte. Gives none once the debugger has gone.
  virtual std::string read() = 0;
  /// A read would not wait.
  virtual bool isReadable() = 0;
  virtual void write(std::string_view bytes) = 0;
};

/// Frames the packets of GDB's remote serial protocol.
class PacketChannel {
 public:
  static constexpr size_t kMaxPacketBytes = 0x4000;

  explicit PacketChannel(Connection& connection) : connection_(connection) {}

  /// The next packet that arrives whole, or nothing once the debugger has gone.
  std::optional<std::string> receive();
  void send(std::string_view payload);
  /// Whether the user has pressed Ctrl-C, or the debugger has gone. It does not wait.
  bool isInterrupted();
  void stopAcknowledging() { acknowledges_ = false; }

 private:
  std::optional<char> nextByte();
  void acknowledge(bool isWhole);

  Connection& connection_;
  std::string input_;
  size_t position_ = 0;
  std::string lastSent_;
  bool acknowledges_ = true;
};

std::string toHex(std::string_view bytes);
std::optional<std::string> fromHex(std::string_view text);

}  // namespace stickler::gdb
