#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "check/effect.h"
#include "image/debug_info.h"
#include "run/simulator.h"

namespace stickler::check {

/// What a program wrote to one stream, in bounded memory.
struct Output {
  static constexpr size_t kKeptBytes = size_t{4} << 20;

  /// The first kKeptBytes.
  std::string head;
  uint64_t size = 0;
  /// Of what follows the head.
  uint64_t tailHash = 0;

  void append(std::span<const uint8_t> bytes);
  bool operator==(const Output&) const = default;
};

struct OutputPlace {
  /// A file descriptor.
  int stream = 0;
  uint64_t offset = 0;
};

/// Below this, a number that happens to be a mapped address is far more likely to be just a number.
constexpr uint64_t kLeastLikelyAddress = 0x10000;

/// What a value points at, if it is taken as an address.
struct Pointee {
  /// The function or object; empty for the stack, the heap and literals.
  std::string symbol;
  uint64_t offset = 0;
  bool isCode = false;
};

/// One side of a comparison: a running program, or a saved trace of one.
class EffectSource {
 public:
  virtual ~EffectSource() = default;

  /// Appends at least `count` effects, or all that are left and then says how the run ended. Paused stands for a stop
  /// that the user asked for: the run is complete as far as it goes. It is not called again after the end.
  virtual std::optional<run::Outcome> produce(std::vector<Effect>& effects, size_t count) = 0;

  /// By file descriptor, so far. Null if it was not recorded.
  virtual const std::map<int, Output>* output() const = 0;

  /// As image::DebugInfo::framesAt, for the `pc` or a caller of an effect that has been produced.
  virtual const std::vector<image::SourceFrame>& framesAt(GuestAddress pc) const = 0;

  /// For the value or an operand of an effect that has been produced. Nothing if it is no address in the program.
  virtual std::optional<Pointee> pointee(uint64_t value) const = 0;
};

}  // namespace stickler::check
