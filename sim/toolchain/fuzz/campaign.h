#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "support/files.h"
#include "toolchain/flags.h"

namespace stickler::toolchain {

enum class Outcome : uint8_t {
  Clean,
  Finding,
  /// The compiler crashed, hung or refused the program.
  Failure,
  /// The comparison reached no verdict.
  Inconclusive,
  /// The program runs for too long, as some of Csmith's do.
  Skipped,
};

/// What became of one program.
struct Result {
  uint64_t seed = 0;
  Outcome outcome{};
  /// Duplicates share it.
  std::string group;
  std::string message;
  /// Of the source. The smallest program of a group stands for it.
  uint64_t bytes = 0;
};

struct Group {
  Result smallest;
  uint64_t count = 0;
};

/// What decides a seed's result, by name. Results are comparable only under equal settings.
using Settings = std::map<std::string, std::string>;

/// A file's contents by its name.
using Files = std::map<std::string, std::string>;

/// A campaign's folder, which one process has open at a time. A result counts once its line is in the journal, and
/// its files are in place before that, so a kill loses only the programs in flight.
class Campaign {
 public:
  /// Starts or resumes one. Throws a UserError if the folder holds anything else.
  Campaign(std::filesystem::path folder, const Settings& settings);

  bool has(uint64_t seed) const { return results_.contains(seed); }
  void record(const Result& result, const Files& files);
  /// Adds the results of another campaign's folder.
  void merge(const std::filesystem::path& other);

  size_t size() const { return results_.size(); }
  size_t count(Outcome outcome) const;
  /// Of everything but clean and skipped programs, by name.
  const std::map<std::string, Group>& groups() const { return groups_; }
  std::filesystem::path folderOf(const Result& result) const;

 private:
  bool wantsFiles(const Result& result) const;
  void remember(const Result& result);

  std::filesystem::path folder_;
  Settings settings_;
  Descriptor journal_;
  std::map<uint64_t, Result> results_;
  std::map<std::string, Group> groups_;
};

Settings readSettings(const std::filesystem::path& folder);
/// Throws a UserError that names the first difference.
void requireSettings(const std::filesystem::path& folder, const Settings& settings);
/// Works while the campaign is running.
std::vector<Result> readResults(const std::filesystem::path& folder);

/// finding.json and command.txt, given the options and flags of the `check` that shows a result in program.c.
Files describeResult(const Result& result, const Flags& options, const Flags& flags);
/// The arguments of that `check`, or nothing if this is not a result's folder.
std::optional<Flags> readCheckArguments(const std::filesystem::path& folder);

}  // namespace stickler::toolchain
