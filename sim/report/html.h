#pragma once

#include "report/diagnostics.h"

namespace stickler::report {

/// One page that needs no other file and runs no script. It has both builds' effects if the report kept its timeline.
std::string renderHtml(const check::Report& report, const std::optional<Baseline>& baseline = {});

}  // namespace stickler::report
