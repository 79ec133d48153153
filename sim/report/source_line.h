#pragma once

#include <optional>
#include <string>

#include "image/debug_info.h"

namespace stickler::report {

/// A line of the frame's file, counted from 1, without its ending or a byte-order mark. Nothing if it cannot be read.
std::optional<std::string> readSourceLine(const image::SourceFrame& frame, uint32_t line);

}  // namespace stickler::report
