#include "host/console.h"

#include <cerrno>
#include <cstring>

#include "support/error.h"
#include "support/files.h"

namespace stickler::host {

using machine::HostTransfer;

Console::Console(machine::Machine& machine, std::shared_ptr<SharedInput> input, bool capture)
    : machine_(machine),
      sharesInput_(input != nullptr),
      input_(sharesInput_ ? std::move(input) : std::make_shared<SharedInput>()),
      capture_(capture) {}

size_t Console::read(std::span<uint8_t> buffer) {
  drain();
  const size_t count = input_->read(position_, buffer);
  position_ += count;
  if (!sharesInput_) input_->forget(position_);
  HostTransfer transfer{HostTransfer::Kind::Input, kInput,
                        buffer.first(count),       {},
                        position_ - count,         machine_.memory.addressOf(buffer.data())};
  machine_.observer().onHostTransfer(transfer);
  return count;
}

void Console::write(int stream, std::span<uint8_t> bytes) {
  HostTransfer transfer{
      HostTransfer::Kind::Output, stream, bytes, {}, written_.at(stream), machine_.memory.addressOf(bytes.data())};
  written_.at(stream) += bytes.size();
  machine_.observer().onHostTransfer(transfer);
  if (capture_) return;
  if (stream != pendingStream_) drain();
  pendingStream_ = stream;
  pending_.append(bytes.begin(), bytes.end());
  if (bytes.size() > 1 || pending_.ends_with('\n') || pending_.size() >= BUFSIZ) drain();
}

void Console::drain() {
  if (writeError_ == 0 && !writeAll(pendingStream_, pending_)) {
    // Generated code may be on the stack, and no exception can pass through it.
    writeError_ = errno;
    machine_.requestStop();
  }
  pending_.clear();
}

void Console::flush() {
  drain();
  if (writeError_ != 0) throw UserError(std::string("cannot write the program's output: ") + strerror(writeError_));
}

bool Console::canReceive() {
  drain();
  return input_->hasByte(position_);
}

uint8_t Console::receive() {
  uint8_t byte = 0;
  read({&byte, 1});
  return byte;
}

}  // namespace stickler::host
