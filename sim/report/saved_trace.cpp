#include "report/saved_trace.h"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <unordered_map>
#include <utility>

#include "report/json_text.h"
#include "report/trace_context.h"
#include "report/trace_names.h"
#include "support/error.h"
#include "support/text.h"

namespace stickler::report {
namespace {

namespace json = llvm::json;
using check::Effect;

constexpr const char* kHowToSave = "save one with: stickler trace --effects --format jsonl -o FILE PROG.elf";

/// A JSON object from a trace. Whatever is missing or of the wrong type throws a UserError that names the line.
class TraceRecord {
 public:
  TraceRecord(const json::Value& value, const std::string& place) : object_(value.getAsObject()), place_(place) {
    if (object_ == nullptr) throw UserError(place + ": expected a JSON object", kHowToSave);
  }

  bool has(llvm::StringRef key) const { return object_->get(key) != nullptr; }
  bool flag(llvm::StringRef key) const { return object_->getBoolean(key).value_or(false); }
  std::string text(llvm::StringRef key) const { return textOf(object_->get(key), key); }
  uint64_t number(llvm::StringRef key) const { return numberOf(object_->get(key), key); }
  GuestAddress address(llvm::StringRef key) const { return GuestAddress{number(key)}; }

  template <typename Enum>
  Enum choice(llvm::StringRef key, std::span<const std::string_view> names) const {
    const auto found = std::ranges::find(names, text(key));
    if (found == names.end()) fail(key);
    return static_cast<Enum>(found - names.begin());
  }

  /// Empty if there is none.
  std::span<const json::Value> list(llvm::StringRef key) const {
    const json::Array* array = object_->getArray(key);
    if (array == nullptr && has(key)) fail(key);
    return array != nullptr ? std::span(array->data(), array->size()) : std::span<const json::Value>();
  }

  std::array<uint64_t, 2> pair(llvm::StringRef key) const {
    const std::span<const json::Value> items = list(key);
    if (items.empty()) return {};
    if (items.size() != 2) fail(key);
    return {numberOf(items.data(), key), numberOf(&items[1], key)};
  }

  std::string textOf(const json::Value* value, llvm::StringRef key) const {
    const std::optional<llvm::StringRef> text = value != nullptr ? value->getAsString() : std::nullopt;
    if (!text) fail(key);
    return text->str();
  }

  [[noreturn]] void fail(llvm::StringRef key) const {
    throw UserError(fmt::format("{}: '{}' is missing or not valid", place_, key.str()));
  }

 private:
  uint64_t numberOf(const json::Value* value, llvm::StringRef key) const {
    std::optional<uint64_t> number = value != nullptr ? value->getAsUINT64() : std::nullopt;
    if (!number) number = parseNumber(textOf(value, key));
    if (!number) fail(key);
    return *number;
  }

  const json::Object* object_;
  const std::string& place_;
};

class RecordReader {
 public:
  explicit RecordReader(const std::filesystem::path& path) : path_(path), file_(path) {
    if (!file_) throw UserError(fmt::format("cannot read {}: {}", path_, strerror(errno)));
  }

  /// It is valid until the next call.
  TraceRecord next() {
    std::string line;
    while (line.find_first_not_of(" \t\r") == std::string::npos) {
      if (!std::getline(file_, line)) throw UserError(path_ + " stops short of its 'end' record", kHowToSave);
      if (++lineNumber_ == 1) line = withoutByteOrderMark(line);
    }
    place_ = fmt::format("{}:{}", path_, lineNumber_);
    if (nestsTooDeeply(line)) throw UserError(place_ + ": this is no record of a trace", kHowToSave);
    llvm::Expected<json::Value> parsed = json::parse(line);
    if (!parsed) {
      llvm::consumeError(parsed.takeError());
      throw UserError(lineNumber_ == 1 ? path_ + " is neither a program nor a JSONL trace" : place_ + ": invalid JSON",
                      kHowToSave);
    }
    value_ = std::move(*parsed);
    return {value_, place_};
  }

  TraceRecord nested(const json::Value& value) const { return {value, place_}; }

 private:
  const std::string path_;
  std::ifstream file_;
  uint64_t lineNumber_ = 0;
  std::string place_;
  json::Value value_ = nullptr;
};

class SavedTrace final : public check::EffectSource {
 public:
  SavedTrace(const std::filesystem::path& path, check::Subjects& subjects) : reader_(path), subjects_(subjects) {}

  std::optional<run::Outcome> produce(std::vector<Effect>& effects, size_t count) override {
    for (const size_t wanted = effects.size() + count; effects.size() < wanted;) {
      const TraceRecord record = reader_.next();
      const std::string type = record.text("type");
      if (type == "end") return readOutcome(record);
      if (type == "effect") effects.push_back(readEffect(record));
      if (type == "site") readSite(record);
      if (type == "output") readOutput(record);
    }
    return std::nullopt;
  }

  const check::Outputs& outputs() const override { return outputs_; }
  bool isTraced() const override { return false; }

  const std::vector<image::SourceFrame>& framesAt(GuestAddress pc) const override {
    const auto found = sites_.find(pc);
    return found != sites_.end() ? found->second : unknownSite_;
  }

  std::optional<check::Pointee> pointee(uint64_t value) const override {
    for (const Pointees* generation : {&pointees_, &olderPointees_}) {
      if (const auto found = generation->find(value); found != generation->end()) return found->second;
    }
    return std::nullopt;
  }

 private:
  using Pointees = std::unordered_map<uint64_t, check::Pointee>;
  /// Far more than a comparison looks ahead, so forgetting older ones loses nothing and bounds memory.
  static constexpr size_t kPointeesPerGeneration = 1U << 19;

  Effect readEffect(const TraceRecord& record) {
    for (const json::Value& item : record.list("pointees")) {
      if (pointees_.size() == kPointeesPerGeneration) olderPointees_ = std::exchange(pointees_, {});
      const TraceRecord pointee = reader_.nested(item);
      pointees_[pointee.number("value")] = {pointee.text("symbol"), pointee.number("offset"), pointee.flag("code")};
    }
    if (record.number("size") > sizeof(uint64_t)) record.fail("size");
    const std::array<uint64_t, 2> callers = record.pair("callers");
    const auto kind = record.choice<Effect::Kind>("kind", kEffectNames);
    return {.kind = kind,
            .size = static_cast<uint8_t>(record.number("size")),
            .optional = record.flag("optional"),
            .isCounter = record.flag("counter"),
            .label = record.has("label") ? record.choice<image::Label>("label", kLabelNames) : image::Label::Unknown,
            .area = record.has("area") ? record.choice<Effect::Area>("area", kAreaNames) : Effect::Area::Other,
            .subject = subjects_.intern({record.choice<check::Subject::Kind>("subject_kind", kSubjectNames),
                                         record.text("subject"), record.text("scope")}),
            // A trap is saved by its name, which outlasts our numbering.
            .offset = kind == Effect::Kind::Trap ? record.choice<uint64_t>("subject", ir::kTrapNames)
                                                 : record.number("offset"),
            .value = record.number("value"),
            .operands = record.pair("operands"),
            .timedBits = record.has("timed_bits") ? record.number("timed_bits") : 0,
            .address = record.address("address"),
            .pc = record.address("pc"),
            .callers = {GuestAddress{callers[0]}, GuestAddress{callers[1]}},
            .frame = record.address("frame"),
            .retired = record.number("index"),
            .cycles = Cycles{record.number("cycle")}};
  }

  void readSite(const TraceRecord& record) {
    std::vector<image::SourceFrame> frames;
    for (const json::Value& item : record.list("frames")) {
      const TraceRecord frame = reader_.nested(item);
      frames.push_back({.function = frame.text("function"),
                        .file = frame.text("file"),
                        .directory = frame.text("directory"),
                        .line = static_cast<uint32_t>(frame.number("line")),
                        .column = static_cast<uint32_t>(frame.number("column")),
                        .functionLine = static_cast<uint32_t>(frame.number("function_line"))});
    }
    if (frames.empty()) record.fail("frames");
    sites_.try_emplace(record.address("pc"), std::move(frames));
  }

  void readOutput(const TraceRecord& record) {
    std::string head;
    if (!record.has("hex")) {
      head = record.text("text");
    } else if (!llvm::tryGetFromHex(record.text("hex"), head)) {
      record.fail("hex");
    }
    const int stream = static_cast<int>(record.number("stream"));
    check::Output& output = outputs_[record.has("name") ? record.text("name") : check::outputName(stream, {})];
    output.stream = stream;
    output.write(output.size(), {reinterpret_cast<const uint8_t*>(head.data()), head.size()});
    output.abridged = {record.number("size"), record.number("tail_hash")};
  }

  static run::Outcome readOutcome(const TraceRecord& record) {
    run::Outcome outcome{record.choice<run::Outcome::Kind>("outcome", kOutcomeNames),
                         static_cast<int>(record.number("status"))};
    if (record.has("cause")) {
      outcome.trap = {.cause = record.choice<ir::TrapCause>("cause", ir::kTrapNames),
                      .pc = record.address("pc"),
                      .value = record.number("value"),
                      .detail = record.text("detail")};
    }
    return outcome;
  }

  RecordReader reader_;
  check::Subjects& subjects_;
  check::Outputs outputs_;
  std::map<GuestAddress, std::vector<image::SourceFrame>> sites_;
  const std::vector<image::SourceFrame> unknownSite_{1};
  Pointees pointees_, olderPointees_;
};

}  // namespace

bool isSavedTrace(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string head(64, ' ');
  std::ifstream(path).read(head.data(), std::ssize(head));
  const size_t first = head.find_first_not_of(" \t\r\n", head.size() - withoutByteOrderMark(head).size());
  // Text traces start with a cycle count, and commit logs with "core": their users deserve to hear what is wrong.
  return first != std::string::npos && (head[first] == '{' || llvm::isDigit(head[first]) || head.starts_with("core "));
}

check::SourceFactory openSavedTrace(const std::filesystem::path& path, const image::Program& candidate,
                                    check::Options& options) {
  RecordReader reader(path);
  const TraceRecord header = reader.next();
  const auto refuse = [&](const std::string& problem, const std::string& help = kHowToSave) {
    throw UserError(fmt::format("{} {}", path.string(), problem), help);
  };
  if (!header.has("schema")) refuse("is not a trace of Stickler's");
  if (header.number("schema") > kTraceSchema) {
    refuse(fmt::format("has schema {}, but this Stickler reads traces of schema {}", header.number("schema"),
                       kTraceSchema),
           "use a newer Stickler");
  }
  if (!header.has("content") || header.text("content") != "effects") refuse("is not a trace of effects");
  if (header.flag("filtered"))
    refuse("holds only some of the effects", "save it without --function, --addresses, --from and --to");
  if (header.choice<image::Architecture>("architecture", kArchitectureNames) != candidate.architecture) {
    refuse(fmt::format("is of a program for {}, but {} is for {}", header.text("architecture"), candidate.path.string(),
                       kArchitectureNames[raw(candidate.architecture)]),
           "");
  }
  // Each side finds its volatile objects by its own debug info, so one without any would seem to have lost them all.
  if (header.flag("debug_info") != image::DebugInfo(candidate).present()) {
    refuse(fmt::format("is of a program {} debug info, unlike {}", header.flag("debug_info") ? "with" : "without",
                       candidate.path.string()),
           "build both with -g");
  }
  options.referenceHasLabels = header.flag("labels");
  for (const json::Value& symbol : header.list("watched")) {
    options.watchedSymbols.push_back(header.textOf(&symbol, "watched"));
  }
  return [path](check::Subjects& subjects) { return std::make_unique<SavedTrace>(path, subjects); };
}

}  // namespace stickler::report
