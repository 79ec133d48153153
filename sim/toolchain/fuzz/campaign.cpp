#include "toolchain/fuzz/campaign.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <boost/json.hpp>
#include <ranges>

#include "support/error.h"
#include "support/process.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

constexpr int kSchema = 1;
constexpr const char* kSettingsFile = "campaign.json";
constexpr const char* kJournalFile = "results.jsonl";
constexpr const char* kFindingFile = "finding.json";
constexpr std::string_view kOutcomeNames[] = {"clean", "finding", "failure", "inconclusive", "skipped"};

[[noreturn]] void failOn(const fs::path& path) {
  throw UserError(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
}

/// Applies `read` to the JSON text, which came from this file.
template <typename Reader>
auto readJson(const fs::path& file, std::string_view text, Reader read) {
  try {
    // A compiler's messages and the user's paths were written as the bytes that they are.
    json::parse_options options;
    options.allow_invalid_utf8 = true;
    const json::object object = json::parse(text, {}, options).as_object();
    if (object.contains("schema") && object.at("schema").to_number<int>() > kSchema) {
      throw UserError(fmt::format("{} has schema {}, and this Stickler reads up to {}", file.string(),
                                  object.at("schema").to_number<int>(), kSchema),
                      "use the newer Stickler that wrote it");
    }
    return read(object);
  } catch (const UserError&) {
    throw;
  } catch (const std::exception&) {
    throw UserError(fmt::format("{} is damaged near: {}", file.string(), text.substr(0, 60)));
  }
}

json::object toJson(const Result& result) {
  json::object object{{"seed", result.seed}, {"outcome", kOutcomeNames[raw(result.outcome)]}};
  if (!result.group.empty())
    object.insert({{"group", result.group}, {"message", result.message}, {"bytes", result.bytes}});
  return object;
}

Result toResult(const json::object& object) {
  const auto* name = std::ranges::find(kOutcomeNames, json::value_to<std::string>(object.at("outcome")));
  if (name == std::end(kOutcomeNames)) throw std::invalid_argument("outcome");
  Result result{object.at("seed").to_number<uint64_t>(), static_cast<Outcome>(name - kOutcomeNames)};
  if (!object.contains("group")) return result;
  result.group = object.at("group").as_string();
  // It names a folder that we replace.
  if (result.group.empty() || result.group.find_first_of("./") != std::string::npos)
    throw std::invalid_argument("group");
  result.message = object.at("message").as_string();
  result.bytes = object.at("bytes").to_number<uint64_t>();
  return result;
}

bool isSmaller(const Result& one, const Result& other) {
  return std::pair(one.bytes, one.seed) < std::pair(other.bytes, other.seed);
}

/// Each distinct finding has a folder. A compiler's failures are rare and each may be news, so each has its own.
fs::path relativeFolder(const Result& result) {
  if (result.outcome == Outcome::Finding) return fs::path("findings") / result.group;
  return fs::path("unchecked") / fmt::format("{}-{}", result.group, result.seed);
}

}  // namespace

Campaign::Campaign(fs::path folder, const Settings& settings) : folder_(std::move(folder)), settings_(settings) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) throw UserError(fmt::format("cannot make the folder {}: {}", folder_.string(), error.message()));
  const fs::path journal = folder_ / kJournalFile;
  if (!fs::exists(journal) && !fs::is_empty(folder_)) {
    throw UserError(fmt::format("{} is neither empty nor a campaign", folder_.string()), "give --out a new folder");
  }
  journal_ = Descriptor(open(journal.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!journal_) failOn(journal);
  if (flock(journal_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UserError(fmt::format("another campaign is running in {}", folder_.string()),
                    "give each shard a folder of its own, and join them with --merge");
  }
  if (fs::exists(folder_ / kSettingsFile)) {
    requireSettings(folder_, settings);
  } else {
    writeFile(folder_ / kSettingsFile,
              json::serialize(json::object{{"schema", kSchema}, {"settings", json::value_from(settings)}}) + "\n");
  }
  for (const Result& result : readResults(folder_)) remember(result);
  // A kill may have left half a line.
  fs::resize_file(journal, readFile(journal).rfind('\n') + 1);
}

bool Campaign::wantsFiles(const Result& result) const {
  if (result.group.empty()) return false;
  const auto group = groups_.find(result.group);
  return result.outcome != Outcome::Finding || group == groups_.end() || isSmaller(result, group->second.smallest);
}

void Campaign::remember(const Result& result) {
  if (!results_.emplace(result.seed, result).second || result.group.empty()) return;
  Group& group = groups_[result.group];
  if (group.count++ == 0 || isSmaller(result, group.smallest)) group.smallest = result;
}

void Campaign::record(const Result& result, const Files& files) {
  if (wantsFiles(result)) {
    const fs::path folder = folderOf(result);
    const fs::path draft = folder_ / ".draft";
    fs::remove_all(draft);
    fs::create_directories(draft);
    for (const auto& [name, contents] : files) writeFile(draft / name, contents);
    fs::create_directories(folder);
    // Only our own files are replaced: the user may have put a reduced source or a report beside them.
    for (const auto& file : files) fs::rename(draft / file.first, folder / file.first);
    fs::remove(draft);
  }
  const std::string line = json::serialize(toJson(result)) + "\n";
  if (write(journal_.number(), line.data(), line.size()) != std::ssize(line)) failOn(folder_ / kJournalFile);
  remember(result);
}

void Campaign::merge(const fs::path& other) {
  requireSettings(other, settings_);
  std::vector<Result> results = readResults(other);
  // The first of each group is then the one whose files the other folder holds.
  std::ranges::sort(results, isSmaller);
  for (const Result& result : results) {
    if (has(result.seed)) continue;
    Files files;
    if (wantsFiles(result)) {
      for (const auto& entry : fs::directory_iterator(other / relativeFolder(result))) {
        if (entry.is_regular_file()) files[entry.path().filename()] = readFile(entry.path());
      }
    }
    record(result, files);
  }
}

size_t Campaign::count(Outcome outcome) const {
  return std::ranges::count(std::views::values(results_), outcome, &Result::outcome);
}

fs::path Campaign::folderOf(const Result& result) const { return folder_ / relativeFolder(result); }

Settings readSettings(const fs::path& folder) {
  const fs::path file = folder / kSettingsFile;
  if (!fs::exists(file))
    throw UserError(fmt::format("{} is not a campaign: it has no {}", folder.string(), kSettingsFile));
  return readJson(file, readFile(file),
                  [](const json::object& object) { return json::value_to<Settings>(object.at("settings")); });
}

void requireSettings(const fs::path& folder, const Settings& settings) {
  const Settings theirs = readSettings(folder);
  for (const auto& [name, value] : settings) {
    const std::string other = theirs.contains(name) ? theirs.at(name) : "";
    if (other == value) continue;
    throw UserError(
        fmt::format("the campaign in {} has another {}: '{}', not '{}'", folder.string(), name, other, value),
        "only campaigns with the same settings can be resumed or merged; give --out a new folder");
  }
}

std::vector<Result> readResults(const fs::path& folder) {
  const fs::path file = folder / kJournalFile;
  const std::string text = fs::exists(file) ? readFile(file) : "";
  std::vector<Result> results;
  for (size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
    results.push_back(readJson(file, std::string_view(text).substr(start, end - start), toResult));
  }
  return results;
}

Files describeResult(const Result& result, const Flags& options, const Flags& flags) {
  json::object object{{"schema", kSchema}};
  for (const auto& field : toJson(result)) object.insert(field);
  object.insert({{"options", json::value_from(options)}, {"flags", json::value_from(flags)}});
  const Command command = Flags{"stickler", "check", "program.c"} + options + Flags{"--"} + flags;
  return {{kFindingFile, json::serialize(object) + "\n"}, {"command.txt", quoteCommand(command) + "\n"}};
}

std::optional<Flags> readCheckArguments(const fs::path& folder) {
  const fs::path file = folder / kFindingFile;
  if (std::error_code ignored; !fs::is_regular_file(file, ignored)) return std::nullopt;
  return readJson(file, readFile(file), [&](const json::object& object) {
    return Flags{folder / "program.c"} + json::value_to<Flags>(object.at("options")) + Flags{"--"} +
           json::value_to<Flags>(object.at("flags"));
  });
}

}  // namespace stickler::toolchain
