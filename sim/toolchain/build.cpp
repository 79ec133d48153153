#include "toolchain/build.h"

#include <fmt/core.h>

#include <future>

#include "toolchain/side.h"

namespace stickler::toolchain {
namespace {

Build awaitReference(std::future<Build>& reference, const BuildOptions& options) {
  try {
    return reference.get();
  } catch (const BuildError& error) {
    const bool isPlain =
        options.referenceFlags.empty() && options.referenceCommand.empty() && options.referenceCompiler.empty();
    if (!isPlain)
      throw BuildError(error.cause(), fmt::format("only the reference build fails: {}", error.what()), error.help());
    throw BuildError(error.cause(), fmt::format("only the -O0 build fails: {}", error.what()),
                     "if the program needs some optimisation to fit or to link, try --ref-flags -Og");
  }
}

}  // namespace

Build buildCandidate(const BuildOptions& options, const std::filesystem::path& folder) {
  return Side(options, Role::Candidate, folder).build();
}

BuildPair buildPair(const BuildOptions& options, const std::filesystem::path& folder) {
  Side reference(options, Role::Reference, folder);
  // Two commands of the user's may well share a build tree.
  const bool atOnce = options.parallel && options.referenceCommand.empty();
  auto built = std::async(atOnce ? std::launch::async : std::launch::deferred, [&] { return reference.build(); });
  BuildPair pair{.candidate = buildCandidate(options, folder)};
  pair.reference = awaitReference(built, options);
  pair.facts = reference.takeFacts();
  return pair;
}

}  // namespace stickler::toolchain
