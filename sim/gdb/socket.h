#pragma once

#include <functional>
#include <memory>

#include "gdb/channel.h"

namespace stickler::gdb {

/// Listens on the loopback interface alone, since a debugger can make the guest do anything, and waits for one to
/// connect. Port 0 means any that is free; `announce` is told which it is. Throws a UserError if it cannot listen.
std::unique_ptr<Connection> awaitDebugger(uint16_t port, const std::function<void(uint16_t)>& announce);

}  // namespace stickler::gdb
