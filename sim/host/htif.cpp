#include "host/htif.h"

#include <algorithm>

#include "support/bits.h"

namespace stickler::host {
namespace {

constexpr unsigned kPayloadBits = 48;
/// The device and its command, which make up the top 16 bits.
constexpr uint64_t kSystemCall = 0x0000, kGetCharacter = 0x0100, kPutCharacter = 0x0101;
constexpr uint64_t kCharacterValid = 0x100;

}  // namespace

Htif::Htif(Process& process, Console& console)
    : Device("tohost"), process_(process), console_(console), fromHost_(process.program.findSymbol("fromhost")) {}

std::optional<uint64_t> Htif::read(uint64_t /*offset*/, uint8_t /*size*/) {
  finishCommand();
  return 0;
}

bool Htif::write(uint64_t offset, uint8_t size, uint64_t value) {
  if (machine::readPart(writtenBytes_, offset, size) != 0) finishCommand();
  command_ = machine::writePart(command_, offset, size, value);
  writtenBytes_ = machine::writePart(writtenBytes_, offset, size, UINT64_MAX);
  if (writtenBytes_ == UINT64_MAX) finishCommand();
  return true;
}

bool Htif::finishCommand() {
  writtenBytes_ = 0;
  const uint64_t command = std::exchange(command_, 0);
  if (command == 0) return false;
  const uint64_t payload = zeroExtend(command, kPayloadBits);
  auto character = static_cast<uint8_t>(payload);
  switch (command >> kPayloadBits) {
    case kSystemCall:
      if (payload % 2 == 0) {
        serveSystemCall(payload);
        respond(command, 1);
      } else {
        // The number of a failed test must not wrap round to success.
        process_.guest.machine.exit(static_cast<int>(std::min<uint64_t>(payload >> 1, UINT8_MAX)));
      }
      break;
    case kPutCharacter:
      console_.send(character);
      respond(command, kCharacterValid | character);
      break;
    case kGetCharacter:
      if (console_.read({&character, 1}) == 1) respond(command, kCharacterValid | character);
      break;
    default:
      addNotice(process_.notices,
                {"the guest sent a command to an HTIF device that is not implemented", "", Notice::Kind::UnknownCall});
  }
  process_.guest.takeFault();
  return true;
}

/// The block holds the call's number, which the result replaces, and then its arguments, in 64 bits each.
void Htif::serveSystemCall(uint64_t block) {
  enum : uint8_t { OpenAt = 56, Close = 57, Seek = 62, Read = 63, Write = 64, Exit = 93, ExitGroup = 94 };
  Guest& guest = process_.guest;
  Descriptors& descriptors = process_.descriptors;
  const auto field = [&](uint64_t index) { return guest.load(block + index * 8, 8); };
  // A 32-bit program may sign-extend its pointers.
  const auto word = [&](uint64_t index) { return zeroExtend(field(index), guest.wordBytes * 8); };
  CallResult result = -ENOSYS;
  switch (field(0)) {
    case OpenAt:
      result = descriptors.open(descriptors.resolve(guest.text(word(2)), static_cast<int>(field(1))),
                                static_cast<uint32_t>(field(4)));
      process_.memory.refresh();
      break;
    case Close: result = descriptors.close(field(1)); break;
    case Seek: result = descriptors.seek(field(1), guest.asSigned(field(2)), field(3)); break;
    case Read: result = descriptors.read(field(1), guest.writable(word(2), word(3))); break;
    case Write: result = descriptors.write(field(1), guest.readable(word(2), word(3))); break;
    case Exit:
    case ExitGroup: guest.machine.exit(static_cast<int>(field(1))); return;
    default:
      addNotice(process_.notices, {"HTIF system call " + std::to_string(field(0)) + " is not implemented", "",
                                   Notice::Kind::UnknownCall});
  }
  guest.store(block, 8, guest.takeFault() ? -EFAULT : result);
}

void Htif::respond(uint64_t command, uint64_t payload) {
  if (fromHost_ != nullptr)
    process_.guest.store(raw(fromHost_->range.base), 8, (command & ~lowMask(kPayloadBits)) | payload);
}

}  // namespace stickler::host
