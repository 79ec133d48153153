#include "host/file.h"

#include <algorithm>
#include <random>

namespace stickler::host {
namespace {

constexpr uint32_t kDeviceMode = 0666;

class ConsoleFile : public File {
 public:
  ConsoleFile(Console& console, int stream) : File(FileKind::Pipe, 0600), console_(console), stream_(stream) {}

  CallResult read(uint64_t /*offset*/, std::span<uint8_t> buffer) override {
    return stream_ == Console::kInput ? static_cast<CallResult>(console_.read(buffer)) : -EBADF;
  }

  CallResult write(uint64_t /*offset*/, std::span<uint8_t> bytes) override {
    if (stream_ == Console::kInput) return -EBADF;
    console_.write(stream_, bytes);
    return std::ssize(bytes);
  }

  uint16_t events() const override { return stream_ == Console::kInput ? kCanRead : kCanWrite; }

 private:
  Console& console_;
  const int stream_;
};

class ZeroFile : public File {
 public:
  ZeroFile() : File(FileKind::Device, kDeviceMode) {}

  CallResult read(uint64_t /*offset*/, std::span<uint8_t> buffer) override {
    std::ranges::fill(buffer, 0);
    return std::ssize(buffer);
  }
};

class RandomFile : public File {
 public:
  RandomFile() : File(FileKind::Device, kDeviceMode) {}

  CallResult read(uint64_t /*offset*/, std::span<uint8_t> buffer) override {
    std::ranges::generate(buffer, [this] { return static_cast<uint8_t>(generator_()); });
    return std::ssize(buffer);
  }

 private:
  std::mt19937 generator_;
};

}  // namespace

std::shared_ptr<File> makeConsoleFile(Console& console, int stream) {
  return std::make_shared<ConsoleFile>(console, stream);
}
std::shared_ptr<File> makeNullFile() { return std::make_shared<File>(FileKind::Device, kDeviceMode); }
std::shared_ptr<File> makeZeroFile() { return std::make_shared<ZeroFile>(); }
std::shared_ptr<File> makeRandomFile() { return std::make_shared<RandomFile>(); }

}  // namespace stickler::host
