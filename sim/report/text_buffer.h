#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <string_view>
#include <vector>

#include "report/background_writer.h"

namespace stickler::report {

/// Formats into a large buffer by hand: a trace has millions of lines, and a formatting library would be most of its
/// cost. The kernel takes as long again to write them, so another thread does that meanwhile.
class TextBuffer {
 public:
  explicit TextBuffer(OutputFile& file)
      : file_(file), bytes_(kCapacity + kSlack), full_(kCapacity + kSlack), end_(bytes_.data()) {}

  [[gnu::always_inline]] TextBuffer& operator<<(std::string_view text) {
    if (text.size() > kCapacity) {
      flush();
      file_.write(text);
    } else if (!text.empty()) {
      std::memcpy(claim(text.size()), text.data(), text.size());
    }
    return *this;
  }

  [[gnu::always_inline]] TextBuffer& operator<<(char character) {
    *claim(1) = character;
    return *this;
  }

  /// Padded on the left with spaces.
  TextBuffer& decimal(uint64_t value, size_t width = 0) {
    std::array<char, 20> digits{};
    const size_t length = std::to_chars(digits.begin(), digits.end(), value).ptr - digits.begin();
    if (length < width) std::memset(claim(width - length), ' ', width - length);
    return *this << std::string_view(digits.data(), length);
  }

  /// Two digits for each of the low `bytes` bytes, which are at most eight.
  [[gnu::always_inline]] TextBuffer& hexDigits(uint64_t value, size_t bytes) {
    char* const digits = claim(2 * bytes);
    // It writes all sixteen, and what follows overwrites those that were not wanted.
    const uint64_t highFirst = __builtin_bswap64(value << (64 - 8 * bytes) % 64);
    const auto packed = std::bit_cast<Bytes>(std::array<uint64_t, 2>{highFirst, 0});
    const Bytes nibbles =
        __builtin_shufflevector(packed >> 4, packed & 15, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const Bytes text = nibbles + '0' + ((nibbles > 9) & ('a' - '0' - 10));
    std::memcpy(digits, &text, sizeof text);
    return *this;
  }

  /// A little-endian number of any size.
  TextBuffer& hexDigits(const uint8_t* number, size_t bytes) {
    while (bytes-- > 0) hexDigits(number[bytes], 1);
    return *this;
  }

  /// With "0x", and without leading zeros.
  TextBuffer& hex(uint64_t value) {
    std::array<char, 16> digits{};
    const char* const end = std::to_chars(digits.begin(), digits.end(), value, 16).ptr;
    return *this << "0x" << std::string_view(digits.data(), end);
  }

  void flush() {
    writer_.wait();
    file_.write({bytes_.data(), end_});
    end_ = bytes_.data();
  }

 private:
  static constexpr size_t kCapacity = 1U << 19, kSlack = 16;
  using Bytes [[gnu::vector_size(16)]] = uint8_t;

  [[gnu::always_inline]] char* claim(size_t size) {
    if (end_ - bytes_.data() + size > kCapacity) startWriting();
    end_ += size;
    return end_ - size;
  }

  [[gnu::noinline]] void startWriting() {
    writer_.start({bytes_.data(), end_});
    bytes_.swap(full_);
    end_ = bytes_.data();
  }

  OutputFile& file_;
  std::vector<char> bytes_, full_;
  char* end_;
  /// For what is in `full_`. It waits when it is destroyed, so it comes last.
  BackgroundWriter writer_{file_};
};

}  // namespace stickler::report
