#pragma once

#include <span>
#include <string_view>

#include "support/types.h"

/// What generated programs are made of. In a rule's text, `$e` or `${order}` stands for one of that symbol's rules, or
/// for something that the generator makes: see generator.cpp. No rule may have undefined behaviour, or two volatile
/// accesses whose order is open.
namespace stickler::toolchain {

using Needs = uint64_t;

/// What a rule needs.
enum Need : Needs {
  kRiscv = 1UL << 0,
  kRv64 = 1UL << 1,
  kHexagon = 1UL << 2,
  kClang = 1UL << 3,
  kGcc = 1UL << 4,
  /// It knows the RVA23 profile, Zcmp and recent processors.
  kRecentClang = 1UL << 5,
  /// The compiler has options that promise to respect rounding modes and flags.
  kStrictFp = 1UL << 6,
  /// The program keeps a checksum of what it computes, and writes it to a device. All do, since version 2.
  kChecksum = 1UL << 7,
  /// Nothing reads the FP flags or sets the rounding mode.
  kNoFpControl = 1UL << 8,
  /// The function has a volatile parameter.
  kHasParameter = 1UL << 9,
  /// There is room for another level of nesting, and for the time that a call takes.
  kCanNest = 1UL << 10,
  kCanCall = 1UL << 11,
  /// The FPU and the coprocessor are on.
  kUnitsOn = 1UL << 12,
  /// The program is not built as C++.
  kPlainC = 1UL << 13,

  // Families of constructs. Each program draws on a random part of them, so that a common fault cannot hide the rare
  // ones.
  kWidths = 1UL << 14,
  kAggregates = 1UL << 15,
  kLocals = 1UL << 16,
  kParameters = 1UL << 17,
  kStructValues = 1UL << 18,
  kDiscards = 1UL << 19,
  kCounters = 1UL << 20,
  kMarkers = 1UL << 21,
  kFp = 1UL << 22,
  kWindows = 1UL << 23,
  kArithmetic = 1UL << 24,
  kLoops = 1UL << 25,
  kVectors = 1UL << 26,
  kAtomics = 1UL << 27,
  kInterrupts = 1UL << 28,
  kSignatures = 1UL << 29,
  kFrames = 1UL << 30,
  kTwoFiles = 1UL << 31,
  kCxx = 1UL << 32,
  kBitFields = 1UL << 33,
  kConversions = 1UL << 34,
  kGenericVectors = 1UL << 35,
};

struct ConstructFamily {
  Need need;
  const char* name;
  /// In how many programs of five.
  unsigned share;
  /// The first version of the generator that has it.
  unsigned since;
};

std::span<const ConstructFamily> families();

struct Production {
  std::string_view symbol;
  unsigned weight;
  Needs needs;
  const char* text;
  /// Ends the rule's lines as a comment. It helps to tell faults apart, and --without takes it.
  const char* construct = nullptr;
};

std::span<const Production> rules();

/// It is written out only if the text after it uses its name.
struct Declaration {
  const char* name;
  Needs needs;
  const char* text;
};

std::span<const Declaration> globalDeclarations();
std::span<const Declaration> localDeclarations();

/// The second file of a program that has two. Its names clash with none of the first's.
const char* libraryText();

}  // namespace stickler::toolchain
