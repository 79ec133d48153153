#pragma once

#include <memory>
#include <string_view>

#include "run/simulator.h"

/// What the libFuzzer targets share. Each other file here is one target, and defines `tryInput`.
namespace stickler::fuzzing {

/// May throw a UserError, and nothing else.
void tryInput(std::string_view bytes);

/// A file with these contents, which lasts until the next call.
std::filesystem::path fileOf(std::string_view bytes);

constexpr GuestAddress kCodeAddress{0x8000'0000};

/// Firmware that consists of these bytes.
std::shared_ptr<const image::Program> programOf(std::string_view code,
                                                image::Architecture architecture = image::Architecture::Riscv64);

/// The default core, no input, and no output.
run::Options quietOptions(image::Architecture architecture = image::Architecture::Riscv64);

/// RISC-V: it counts at the start of the default board's cells, for ever.
constexpr std::string_view kCountingLoop{"\xb7\x02\x01\x10\x03\xa5\x02\x00\x05\x05\x23\xa0\xa2\x00\xdd\xbf", 16};

}  // namespace stickler::fuzzing
