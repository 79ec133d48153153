#pragma once

#include "toolchain/triage/lead.h"

namespace stickler::toolchain {

/// The reducer's test of whether a variant of one source is worth keeping. Reducers ask from other processes, so what
/// it knows of the original lives in a file.
class InterestingnessTest {
 public:
  /// Studies the original. The job's substitutes hold the sources as they are now; `source` is the one to reduce.
  static void prepare(const Job& job, const check::Finding& finding, const std::filesystem::path& source,
                      const std::filesystem::path& notes);

  InterestingnessTest(Job job, const std::filesystem::path& notes);

  /// Why the variant will not do, or nothing if it shows the finding and is as sound as the original.
  std::optional<std::string> objectionTo(const std::filesystem::path& variant);

 private:
  Job job_;
  check::Finding finding_;
  std::filesystem::path source_;
  /// Preprocessed.
  std::string original_;
  std::vector<std::string> warnings_;
  bool atVolatileSite_ = false;
  bool passesSanitizers_ = false;
};

}  // namespace stickler::toolchain
