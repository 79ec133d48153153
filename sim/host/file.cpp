#include "host/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <vector>

namespace stickler::host {
namespace {

class HostFile : public File {
 public:
  explicit HostFile(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  FileKind kind() const override { return FileKind::Regular; }

  uint64_t size() const override {
    struct stat status{};
    fstat(descriptor_.number(), &status);
    return status.st_size;
  }

  Result read(uint64_t offset, std::span<uint8_t> buffer) override {
    return resultOf(pread(descriptor_.number(), buffer.data(), buffer.size(), static_cast<off_t>(offset)));
  }

  Result write(uint64_t offset, std::span<uint8_t> bytes) override {
    return resultOf(pwrite(descriptor_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
  }

  Result resize(uint64_t size) override { return resultOf(ftruncate(descriptor_.number(), static_cast<off_t>(size))); }

 private:
  Descriptor descriptor_;
};

class PrivateFile : public File {
 public:
  explicit PrivateFile(Quota quota) : quota_(std::move(quota)) {}
  ~PrivateFile() override { *quota_ += bytes_.size(); }

  FileKind kind() const override { return FileKind::Regular; }
  uint64_t size() const override { return bytes_.size(); }

  Result read(uint64_t offset, std::span<uint8_t> buffer) override {
    const auto rest = std::span(bytes_).subspan(std::min(offset, size()));
    return std::ranges::copy(rest.first(std::min(rest.size(), buffer.size())), buffer.begin()).out - buffer.begin();
  }

  Result write(uint64_t offset, std::span<uint8_t> bytes) override {
    if (offset > INT64_MAX) return -EINVAL;
    if (const Result grown = resize(std::max(size(), offset + bytes.size())); grown < 0) return grown;
    std::ranges::copy(bytes, bytes_.data() + offset);
    return std::ssize(bytes);
  }

  Result resize(uint64_t wanted) override {
    if (wanted > size() + *quota_) return -ENOSPC;
    *quota_ -= wanted - size();
    bytes_.resize(wanted);
    if (wanted < bytes_.capacity() / 4) bytes_.shrink_to_fit();
    return 0;
  }

 private:
  const Quota quota_;
  std::vector<uint8_t> bytes_;
};

/// With one thread, nobody could fill a pipe that is empty: it reads as ended.
class Pipe : public File {
 public:
  explicit Pipe(Quota quota) : contents_(std::move(quota)) {}

  Result read(uint64_t /*offset*/, std::span<uint8_t> buffer) override {
    const Result count = contents_.read(taken_, buffer);
    taken_ += count;
    if (taken_ == contents_.size()) contents_.resize(taken_ = 0);
    return count;
  }

  Result write(uint64_t /*offset*/, std::span<uint8_t> bytes) override {
    return contents_.write(contents_.size(), bytes);
  }

 private:
  PrivateFile contents_;
  uint64_t taken_ = 0;
};

class Folder : public File {
 public:
  FileKind kind() const override { return FileKind::Folder; }
  Result read(uint64_t /*offset*/, std::span<uint8_t> /*buffer*/) override { return -EISDIR; }
};

class ConsoleFile : public File {
 public:
  ConsoleFile(Console& console, int stream) : console_(console), stream_(stream) {}

  Result read(uint64_t /*offset*/, std::span<uint8_t> buffer) override {
    return stream_ == Console::kInput ? static_cast<Result>(console_.read(buffer)) : -EBADF;
  }

  Result write(uint64_t /*offset*/, std::span<uint8_t> bytes) override {
    if (stream_ == Console::kInput) return -EBADF;
    console_.write(stream_, bytes);
    return std::ssize(bytes);
  }

 private:
  Console& console_;
  const int stream_;
};

class ZeroFile : public File {
 public:
  Result read(uint64_t /*offset*/, std::span<uint8_t> buffer) override {
    std::ranges::fill(buffer, 0);
    return std::ssize(buffer);
  }
};

// Every run must give the same bytes.
class RandomFile : public File {
 public:
  Result read(uint64_t /*offset*/, std::span<uint8_t> buffer) override {
    std::ranges::generate(buffer, [this] { return static_cast<uint8_t>(generator_()); });
    return std::ssize(buffer);
  }

 private:
  std::mt19937 generator_;
};

}  // namespace

std::shared_ptr<File> makeHostFile(Descriptor descriptor) { return std::make_shared<HostFile>(std::move(descriptor)); }
std::shared_ptr<File> makePrivateFile(Quota quota) { return std::make_shared<PrivateFile>(std::move(quota)); }
std::shared_ptr<File> makePipe(Quota quota) { return std::make_shared<Pipe>(std::move(quota)); }
std::shared_ptr<File> makeFolder() { return std::make_shared<Folder>(); }
std::shared_ptr<File> makeConsoleFile(Console& console, int stream) {
  return std::make_shared<ConsoleFile>(console, stream);
}
std::shared_ptr<File> makeZeroFile() { return std::make_shared<ZeroFile>(); }
std::shared_ptr<File> makeRandomFile() { return std::make_shared<RandomFile>(); }

}  // namespace stickler::host
