#include "check/align/doubts.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/align/plain.h"
#include "check/rules/rules.h"
#include "support/text.h"

namespace stickler::check {

void Doubts::seeMatch(const Effect& ours, const Effect& theirs) {
  latest_.reset();
  if (ours.optional || ours.passesArgument || !mayBeInFrame(evidence_, ours)) return;
  const Matcher& matcher = evidence_.matcher;
  const bool isNamedAlike = matcher.samePlace(ours, theirs);
  // An initialiser's stores have the variable's name too.
  if (isNamedAlike && !theirs.optional && !evidence_.watchlist.isCopied(ours.subject)) return;
  // Stores that were merged have no line, and on the heap there is no name to contradict them.
  const bool needsLine = !isNamedAlike && evidence_.subjects().kindOf(ours.subject) == Subject::Kind::Local;
  if ((needsLine ? matcher.onSameLine(ours, theirs) : matcher.mayBeOnSameLine(ours, theirs)) || isPiece(evidence_))
    return;
  Doubt& doubt = bySite_[ours.pc];
  if (doubt.access.empty())
    doubt.access = fmt::format("the {} at {}", evidence_.phrase(ours), evidence_.referenceSite().source.position());
  ++doubt.count;
  latest_ = ours;
}

void Doubts::seePassed(const Effect& theirs) {
  if (!latest_ || !evidence_.matcher.same(*latest_, theirs) || !evidence_.matcher.onSameLine(*latest_, theirs)) return;
  --bySite_.at(latest_->pc).count;
  latest_.reset();
}

std::optional<std::string> Doubts::describe() const {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> accesses;
  for (const auto& [pc, doubt] : bySite_) {
    if (doubt.count != 0 && std::ranges::find(accesses, doubt.access) == accesses.end())
      accesses.push_back(doubt.access);
  }
  if (accesses.empty()) return std::nullopt;
  const size_t more = accesses.size() - std::min(accesses.size(), kMostNamed);
  accesses.resize(accesses.size() - more);
  return fmt::format("{}{}: what matches in the candidate has another line or none, and may be a plain access",
                     join(accesses, ", "), more != 0 ? fmt::format(", and {} more", more) : "");
}

}  // namespace stickler::check
