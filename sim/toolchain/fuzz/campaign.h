#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/files.h"
#include "toolchain/flags.h"

namespace stickler::toolchain {

enum class SeedOutcome : uint8_t {
  Clean,
  Finding,
  /// The compiler crashed, hung or refused the program.
  Failure,
  /// The comparison reached no verdict.
  Inconclusive,
  /// The program runs for too long, as some of Csmith's do.
  Skipped,
  /// An earlier campaign had all of its faults.
  Known,
  /// It was not checked, since a construct in it mostly gives known faults.
  PassedOver,
};

/// A finding, or the reason why a program has no verdict.
struct Fault {
  /// Duplicates share it.
  std::string group;
  std::string message;
  /// Of a finding. With these, `report` finds it among the program's others.
  std::string kind, subject;
  /// Empty unless bisection named one.
  std::string pass;
};

/// What became of one program.
struct Result {
  uint64_t seed = 0;
  SeedOutcome outcome{};
  /// Those that are new.
  std::vector<Fault> faults;
  /// The groups of the others.
  std::vector<std::string> known;
  /// Of the source. The smallest program of a group stands for it.
  uint64_t bytes = 0;
};

struct FindingGroup {
  Result smallest;
  Fault fault;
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
  using FileMaker = std::function<Files(const Fault&)>;

  /// Starts or resumes one. Throws a UserError if the folder holds anything else.
  Campaign(std::filesystem::path folder, const Settings& settings);

  bool has(uint64_t seed) const { return results_.contains(seed); }
  /// `filesFor` is asked for each fault whose folder this result now stands for.
  void record(const Result& result, const FileMaker& filesFor);
  /// Adds the results of another campaign's folder.
  void merge(const std::filesystem::path& other);

  const std::map<uint64_t, Result>& results() const { return results_; }
  /// Of the faults that were new when they were recorded, by name.
  const std::map<std::string, FindingGroup>& groups() const { return groups_; }
  std::filesystem::path folderOf(const FindingGroup& group) const;

 private:
  void remember(const Result& result);

  std::filesystem::path folder_;
  Settings settings_;
  Descriptor journal_;
  std::map<uint64_t, Result> results_;
  std::map<std::string, FindingGroup> groups_;
};

/// What earlier campaigns found.
struct KnownFaults {
  /// How many programs showed each.
  std::map<std::string, uint64_t> counts;

  void add(const std::filesystem::path& campaign);
  /// The result with those of its faults that are known set apart.
  Result sift(Result result) const;
};

bool isCampaign(const std::filesystem::path& folder);
Settings readSettings(const std::filesystem::path& folder);
/// Throws a UserError that names the first difference.
void requireSettings(const std::filesystem::path& folder, const Settings& settings);
/// Works while the campaign is running.
std::vector<Result> readResults(const std::filesystem::path& folder);

/// The `check` that shows a fault, in that fault's folder.
struct Recipe {
  Flags sources, options, flags;
  std::string kind, subject;

  Flags arguments(const std::filesystem::path& folder) const;
};

/// finding.json and command.txt.
Files describeFault(const Result& result, const Fault& fault, const Recipe& recipe);
/// Nothing if this is not a fault's folder.
std::optional<Recipe> readRecipe(const std::filesystem::path& folder);

}  // namespace stickler::toolchain
