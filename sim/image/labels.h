#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "image/program.h"

namespace stickler::image {

/// What the compiler says of a load or a store. It is the compiler under test, so this is evidence and not truth.
enum class Label : uint8_t {
  /// Inline assembly, a library, or code that somebody else built.
  Unknown,
  Plain,
  Volatile,
  /// Flagged as volatile, but perhaps only because it was combined with a volatile access: either side of a struct
  /// copy, or two merged stores.
  MaybeVolatile,
  /// Atomic, and not volatile.
  Atomic,
};

/// The labels of a program's instructions, as `stickler build` keeps them in its ELF file.
struct Labels {
  struct Packet {
    Label loads = Label::Plain;
    Label stores = Label::Plain;
    /// It accesses a control register, or is a marker.
    bool usesSystem = false;

    bool operator==(const Packet&) const = default;
  };

  /// The size of each labelled function, by its address.
  std::map<GuestAddress, uint64_t> functions;
  /// Those in labelled functions that may have an effect.
  std::map<GuestAddress, Packet> packets;

  bool empty() const { return functions.empty(); }
  bool covers(GuestAddress pc) const;
  Label at(GuestAddress pc, bool isStore) const;
};

/// The contents of the labels' section. Addresses in it leave out the load bias.
std::string encodeLabels(const Labels& labels, uint64_t loadBias);
/// Damaged labels count as absent, and so do more than 64 MiB of them.
Labels decodeLabels(std::string_view bytes, uint64_t loadBias);

Labels readLabels(const Program& program);
/// Adds them to the program's file.
void writeLabels(const Program& program, const Labels& labels);

}  // namespace stickler::image
