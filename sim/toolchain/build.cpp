#include "toolchain/build.h"

#include <fmt/core.h>

#include <future>

#include "toolchain/side.h"

namespace stickler::toolchain {

BuildResult buildCandidate(const BuildOptions& options, const std::filesystem::path& folder) {
  return Side(options, Role::Candidate, folder).build();
}

BuildPair buildPair(const BuildOptions& options, const std::filesystem::path& folder) {
  Side reference(options, Role::Reference, folder);
  // Two commands of the user's may well share a build tree.
  const bool atOnce = options.parallel && options.referenceCommand.empty();
  auto built = std::async(atOnce ? std::launch::async : std::launch::deferred, [&] { return reference.build(); });
  BuildPair pair{.candidate = buildCandidate(options, folder)};
  try {
    pair.reference = built.get();
    pair.facts = reference.takeFacts();
  } catch (const BuildError& error) {
    const BuildError failure(error.cause(), fmt::format("only the reference build fails: {}", error.what()),
                             error.help());
    if (!hasDefaultReference(options) || error.cause() != BuildError::Cause::Rejected) throw BuildError(failure);
    try {
      fallBackToOg(options, folder, "does not build", pair);
    } catch (const BuildError&) {
      throw BuildError(failure);
    }
  }
  return pair;
}

bool hasDefaultReference(const BuildOptions& options) {
  return options.referenceFlags.empty() && options.referenceCommand.empty() && options.referenceCompiler.empty();
}

void fallBackToOg(BuildOptions options, const std::filesystem::path& folder, const std::string& why, BuildPair& pair) {
  options.referenceFlags = {"-Og"};
  Side reference(options, Role::Reference, folder);
  pair.reference = reference.build();
  pair.reference.isFallback = true;
  pair.reference.caveats.push_back(fmt::format("what -Og loses too: the reference is built so, since -O0 {}", why));
  pair.facts = reference.takeFacts();
}

}  // namespace stickler::toolchain
