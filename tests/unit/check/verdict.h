#pragma once

#include <doctest/doctest.h>

#include <boost/json.hpp>

#include "harness/guest.h"

namespace stickler::test {

/// Runs `diff` or `check`, and reads its JSON report.
struct Verdict {
  explicit Verdict(std::vector<std::string> arguments, std::string_view input = {}) {
    arguments.insert(arguments.begin() + 1, {"--format", "json"});
    result = stickler(std::move(arguments), input);
    REQUIRE_MESSAGE(!result.out.empty(), result.err);
    json = boost::json::parse(result.out);
  }

  /// By JSON pointer: "/findings/0/kind".
  std::string text(const std::string& pointer) const {
    boost::json::error_code error;
    const boost::json::value* found = json.find_pointer(pointer, error);
    if (found == nullptr) return "(absent)";
    return found->is_string() ? std::string(found->as_string()) : boost::json::serialize(*found);
  }

  /// "elided error", or else the verdict.
  std::string first() const {
    return text("/findings") == "[]" ? text("/verdict") : text("/findings/0/kind") + ' ' + text("/findings/0/severity");
  }

  Result result;
  boost::json::value json;
};

/// Checks a program in which REFERENCE is 1 for the reference and 0 for the candidate.
inline Verdict checkVariants(const std::string& source, std::vector<std::string> options = {},
                             const std::string& name = "variants.c") {
  const Workspace workspace;
  const std::string path = workspace.write(name, "#ifndef REFERENCE\n#define REFERENCE 0\n#endif\n#line 1\n" + source);
  options.insert(options.begin(), {"check", path, "--ref-flags=-DREFERENCE"});
  return Verdict(std::move(options));
}

}  // namespace stickler::test
