#include "model/setting.h"

// toml++ 3.3 asserts, or under NDEBUG assumes, things that a bad file makes false. Its own errors then catch them.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>

#include "support/error.h"
#include "support/text.h"

namespace stickler::model {

struct Setting::Document {
  std::string fileName;
  toml::table root;
  std::map<const toml::node*, std::vector<std::string>> knownKeys;
};

struct Setting::Node {
  std::shared_ptr<Document> document;
  const toml::node* value;
  /// Dotted, from the root.
  std::string key;

  Setting child(const toml::node& inner, std::string_view name) const {
    const std::string path = fmt::format("{}{}{}", key, key.empty() || name.empty() ? "" : ".", name);
    return Setting(std::make_shared<Node>(Node{document, &inner, path}));
  }

  std::vector<std::string>& knownKeys() const { return document->knownKeys[value]; }

  bool knows(std::string_view name) const { return std::ranges::find(knownKeys(), name) != knownKeys().end(); }

  template <typename Type>
  const auto& as(const Setting& self, std::string_view description) const {
    const auto* typed = value->as<Type>();
    if (typed == nullptr) self.fail(fmt::format("must be {}", description));
    return *typed;
  }

  const toml::table& table(const Setting& self) const { return as<toml::table>(self, "a table"); }
};

Setting Setting::parse(std::string_view text, const std::string& fileName) {
  try {
    const auto document = std::make_shared<Document>(Document{fileName, toml::parse(text), {}});
    return Setting(std::make_shared<Node>(Node{document, &document->root, ""}));
  } catch (const toml::parse_error& error) {
    throw UserError(fmt::format("{}:{}: {}", fileName, error.source().begin.line, error.description()),
                    "a model file is TOML, saved as UTF-8");
  }
}

bool Setting::isNumber() const { return node_->value->is_integer() || (isText() && parseNumber(text())); }
bool Setting::isText() const { return node_->value->is_string(); }
bool Setting::isList() const { return node_->value->is_array(); }
bool Setting::isTable() const { return node_->value->is_table(); }

uint64_t Setting::bits() const {
  if (!isNumber()) fail("must be a whole number");
  return isText() ? *parseNumber(text()) : static_cast<uint64_t>(node_->value->as_integer()->get());
}

uint64_t Setting::number(uint64_t minimum, uint64_t maximum) const {
  const uint64_t value = bits();
  if (!isText() && static_cast<int64_t>(value) < 0) fail("cannot be negative");
  if (value < minimum) fail(fmt::format("must be at least {}", minimum));
  if (value > maximum) fail(fmt::format("must be at most {}", maximum));
  return value;
}

bool Setting::flag() const { return node_->as<bool>(*this, "true or false").get(); }

std::string Setting::text() const { return node_->as<std::string>(*this, "a string in quotes").get(); }

std::vector<Setting> Setting::list() const {
  std::vector<Setting> items;
  const std::string description = isTable() ? fmt::format("a list: write [[{}]]", node_->key) : "a list";
  for (const toml::node& item : node_->as<toml::array>(*this, description)) items.push_back(node_->child(item, ""));
  return items;
}

size_t Setting::choice(const std::vector<std::string>& names) const {
  const auto found = std::ranges::find(names, text());
  if (found == names.end()) fail(fmt::format("cannot be \"{}\"", text()), suggest(text(), names));
  return found - names.begin();
}

std::optional<Setting> Setting::find(std::string_view key) const {
  const toml::node* found = node_->table(*this).get(key);
  if (!node_->knows(key)) node_->knownKeys().emplace_back(key);
  if (found == nullptr) return std::nullopt;
  return node_->child(*found, key);
}

Setting Setting::operator[](std::string_view requiredKey) const {
  if (auto found = find(requiredKey)) return *found;
  std::vector<std::string> others;
  for (const auto& [key, value] : node_->table(*this)) {
    if (!node_->knows(key.str())) others.emplace_back(key.str());
  }
  const auto misspelt = closestWord(requiredKey, others);
  if (!misspelt) fail(fmt::format("needs the key '{}'", requiredKey));
  find(*misspelt)->fail(fmt::format("is given, but the key '{}' is missing", requiredKey),
                        fmt::format("did you mean '{}'?", requiredKey));
}

std::vector<std::pair<std::string, Setting>> Setting::entries() const {
  std::vector<std::pair<std::string, Setting>> all;
  for (const auto& [key, value] : node_->table(*this)) all.emplace_back(key.str(), *find(key.str()));
  return all;
}

void Setting::read(std::string_view key, bool& value) const {
  if (const auto found = find(key)) value = found->flag();
}

void Setting::read(std::string_view key, std::string& value) const {
  if (const auto found = find(key)) value = found->text();
}

std::vector<Setting> Setting::items(std::string_view key) const {
  const auto found = find(key);
  return found ? found->list() : std::vector<Setting>{};
}

void Setting::fail(const std::string& problem, const std::string& help) const {
  const std::string subject = node_->key.empty() ? "the file" : fmt::format("'{}'", node_->key);
  const uint32_t line = std::max(node_->value->source().begin.line, 1U);
  throw UserError(fmt::format("{}:{}: {} {}", node_->document->fileName, line, subject, problem), help);
}

void Setting::rejectUnknownKeys() const {
  if (isList()) {
    for (const Setting& item : list()) item.rejectUnknownKeys();
  }
  if (!isTable()) return;
  for (const auto& [key, value] : node_->table(*this)) {
    const Setting inner = node_->child(value, key.str());
    if (!node_->knows(key.str())) inner.fail("is not a known key", suggest(key.str(), node_->knownKeys()));
    inner.rejectUnknownKeys();
  }
}

}  // namespace stickler::model
