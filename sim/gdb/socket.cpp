#include "gdb/socket.h"

#include <fmt/core.h>
#include <poll.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>

#include "support/error.h"

namespace stickler::gdb {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;

/// A failed read or write shows as the debugger's going, at the next read.
class SocketConnection final : public Connection {
 public:
  SocketConnection(uint16_t port, const std::function<void(uint16_t)>& announce) : socket_(context_) {
    Tcp::acceptor acceptor(context_, {asio::ip::address_v4::loopback(), port});
    announce(acceptor.local_endpoint().port());
    acceptor.accept(socket_);
    socket_.set_option(Tcp::no_delay(true));
  }

  std::string read() override {
    std::string bytes(PacketChannel::kMaxPacketBytes, '\0');
    bytes.resize(socket_.read_some(asio::buffer(bytes), error_));
    return bytes;
  }

  bool isReadable() override {
    pollfd request{socket_.native_handle(), POLLIN, 0};
    return poll(&request, 1, 0) > 0;
  }

  void write(std::string_view bytes) override { asio::write(socket_, asio::buffer(bytes), error_); }

 private:
  asio::io_context context_;
  Tcp::socket socket_;
  boost::system::error_code error_;
};

}  // namespace

std::unique_ptr<Connection> awaitDebugger(uint16_t port, const std::function<void(uint16_t)>& announce) {
  try {
    return std::make_unique<SocketConnection>(port, announce);
  } catch (const boost::system::system_error& error) {
    throw UserError(fmt::format("cannot listen for GDB on port {}: {}", port, error.code().message()),
                    "choose another port; with `--gdb 0`, any free one is taken");
  }
}

}  // namespace stickler::gdb
