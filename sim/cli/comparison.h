#pragma once

#include "check/compare.h"
#include "cli/machine_options.h"

namespace stickler::cli {

/// Loads the models.
check::Options comparisonOptions(const MachineOptions& machine, image::Architecture architecture);

/// Makes the comparison. If it is slow and the user has set no end, says how to set one.
check::Report compareWithReminder(const MachineOptions& machine, const std::function<check::Report()>& compare);

/// The options that say how `diff` and `check` report.
struct ReportOptions {
  enum class Format : uint8_t { Text, Json, Sarif };

  Format format = Format::Text;
  std::string output = "-";
  std::optional<std::string> html;
  std::optional<std::string> baseline;
  check::Severity failOn = check::Severity::Error;

  void declare(CommandLine& line);

  /// Makes the comparison and writes its report, and gives the exit status. If it cannot be made at all, a script
  /// still gets a report, which is inconclusive. No output may replace one of the inputs.
  int deliver(std::vector<std::filesystem::path> inputs, const MachineOptions& machine,
              const std::function<check::Report()>& compare) const;
};

}  // namespace stickler::cli
