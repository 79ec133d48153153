#pragma once

#include <optional>

#include "toolchain/job.h"

namespace stickler::toolchain {

/// The finding that we bisect, reduce or report, and the builds that show it.
struct Lead {
  BuildPair pair;
  check::Report report;
  check::Finding finding;
};

/// The job's first finding, if it is at least this severe. Throws a UserError if the job cannot be checked.
std::optional<Lead> findLead(const Job& job, check::Severity least, const std::filesystem::path& folder);

/// The report's finding of the same kind, severity and subject, or null.
const check::Finding* findAgain(const check::Report& report, const check::Finding& finding);

}  // namespace stickler::toolchain
