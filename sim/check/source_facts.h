#pragma once

#include <string>
#include <vector>

#include "support/types.h"

namespace stickler::check {

/// Code of the reference build that makes a volatile access. Its accesses in a direction that is not flagged are plain.
struct VolatileSite {
  AddressRange code;
  bool reads = false;
  bool writes = false;
  /// It copies or fills a whole aggregate, so its accesses are pieces of one. The code may be a call to `memcpy`.
  bool whole = false;
};

/// A full expression, from its first character to its last. One that comes out of a macro has the extent of the
/// macro's use.
struct Expression {
  std::string file;
  uint32_t line = 0, column = 0, endLine = 0, endColumn = 0;
  /// Sequence points order its parts, or it is a macro that expands to several statements.
  bool sequenced = false;
};

/// What only the source can tell about the reference build. It adds to what DWARF says.
struct SourceFacts {
  /// The compiler was asked which accesses are volatile, so no sites means none.
  bool knowsVolatileSites = false;
  /// Sorted by address.
  std::vector<VolatileSite> volatileSites;
  /// For IR input, which has no types to tell: the symbols of globals that only volatile accesses use.
  std::vector<std::string> volatileGlobals;
  /// Where none covers a position, its line counts as one expression.
  std::vector<Expression> expressions;
};

}  // namespace stickler::check
