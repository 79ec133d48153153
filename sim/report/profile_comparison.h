#pragma once

#include <map>
#include <optional>
#include <string>

#include "report/profile.h"

namespace stickler::report {

/// A profile by source function: inlined code counts to the function that it was written in, so that two builds can
/// be compared however they inline.
struct SourceProfile {
  std::string program;
  std::string core;
  int status = 0;
  bool hasDebugInfo = false;
  Costs total;
  std::map<std::string, Costs> functions;
};

SourceProfile bySourceFunction(const RunProfile& profile, run::Simulator& simulator, int status);

/// Each difference is the profile's figure less the other's.
std::string renderProfileDifference(const SourceProfile& profile, const SourceProfile& other, uint64_t rows);
std::string renderProfileJson(const SourceProfile& profile, const std::optional<SourceProfile>& other);
/// A page with a bar for each function, divided by cause.
std::string renderProfilePage(const SourceProfile& profile, const std::optional<SourceProfile>& other, uint64_t rows);

}  // namespace stickler::report
