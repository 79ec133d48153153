#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "support/interruption.h"
#include "support/types.h"

namespace stickler {

// Everything here throws a UserError that names the file and the cause.

std::string readFile(const std::filesystem::path& path, uint64_t maximumBytes = uint64_t{1} << 31);

/// The file gets all of the contents, or stays as it was.
void writeFile(const std::filesystem::path& path, std::string_view contents);

// These two wait even on a non-blocking descriptor, which a parent such as Node.js or ssh may hand us. They throw
// nothing, and leave the cause of a failure in errno.

bool writeAll(int descriptor, std::string_view bytes);
/// As read(2).
int64_t readSome(int descriptor, std::span<char> buffer);

/// Fills descriptors 0 to 2 if they are closed, so that no file of ours gets their numbers. Using them still fails.
void occupyClosedStreams();

/// Owns a host file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.number_) { other.number_ = -1; }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// Buffered output that replaces a file only when it is committed. "-" is standard output; that, a pipe and a device
/// are written in place.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();

  void write(std::string_view text) {
    buffer_ += text;
    if (buffer_.size() >= kBufferBytes) flush();
  }
  void flush();
  void commit();

 private:
  static constexpr size_t kBufferBytes = 1U << 16;

  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  /// Empty if the output is written in place.
  std::filesystem::path draft_;
  Descriptor file_;
  std::string buffer_;
  std::optional<OnInterruption> removal_;
};

/// A new private folder, which goes with this object or on Ctrl-C.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  void remove() const;

  std::filesystem::path path_;
  OnInterruption removal_;
};

}  // namespace stickler
