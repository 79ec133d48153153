#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/types.h"

namespace stickler::model {

/// A value in a model file. Whatever goes wrong throws a UserError that names the file, the line and the key.
class Setting {
 public:
  /// The whole of a TOML file, as a table.
  static Setting parse(std::string_view text, const std::string& fileName);

  bool isNumber() const;
  bool isText() const;
  bool isList() const;
  bool isTable() const;

  /// An integer, or a string such as "128M" or "0xffffffffffffffff".
  uint64_t number(uint64_t minimum = 0, uint64_t maximum = UINT64_MAX) const;
  /// As number(), but a negative integer gives its two's complement.
  uint64_t bits() const;
  bool flag() const;
  std::string text() const;
  std::vector<Setting> list() const;
  /// The index of this text among the names.
  size_t choice(const std::vector<std::string>& names) const;

  /// These two need a table, and mark what they give as known.
  std::optional<Setting> find(std::string_view key) const;
  Setting operator[](std::string_view requiredKey) const;

  /// These leave `value` alone if the table has no such key.
  void read(std::string_view key, bool& value) const;
  void read(std::string_view key, std::string& value) const;
  template <typename Unsigned>
  void read(std::string_view key, Unsigned& value, uint64_t minimum = 0,
            uint64_t maximum = static_cast<Unsigned>(-1)) const {
    if (const auto found = find(key)) value = static_cast<Unsigned>(found->number(minimum, maximum));
  }
  /// The items of the list at this key, if there is one.
  std::vector<Setting> items(std::string_view key) const;

  /// Says "FILE:LINE: 'KEY' PROBLEM".
  [[noreturn]] void fail(const std::string& problem, const std::string& help = {}) const;
  /// Fails at any key under this value that nobody has asked for.
  void rejectUnknownKeys() const;

 private:
  struct Document;
  struct Node;

  explicit Setting(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace stickler::model
