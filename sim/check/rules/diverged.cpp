#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "check/rules/rules.h"

namespace stickler::check {
namespace {

constexpr const char* kUndefinedHelp =
    "no effect is out of place, so look for undefined behaviour: try -fno-strict-aliasing, -fwrapv and a sanitizer";

bool isHex(char character) { return std::isxdigit(static_cast<unsigned char>(character)) != 0; }

/// The hexadecimal number that the text has at or just before `at`, and where it ends.
std::pair<uint64_t, size_t> numberAround(std::string_view text, size_t at) {
  while (at != 0 && isHex(text[at - 1])) --at;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data() + at, text.data() + text.size(), number, 16);
  return {number, end - text.data()};
}

std::string quoteLine(std::string_view text, size_t at) {
  constexpr size_t kBefore = 40, kLength = 80;
  const size_t start = std::max(at == 0 ? 0 : text.rfind('\n', at - 1) + 1, at - std::min(at, kBefore));
  std::string quoted = "\"";
  for (const char character : text.substr(start, std::min(kLength, text.find('\n', at) - start))) {
    const bool prints = character >= ' ' && character <= '~';
    quoted += prints ? std::string(1, character) : fmt::format("\\x{:02x}", static_cast<uint8_t>(character));
  }
  return start == text.size() ? "nothing" : quoted + '"';
}

/// How the two differ, other than in the addresses that they print.
std::optional<std::string> differenceIn(const Matcher& matcher, const Output& reference, const Output& candidate,
                                        bool complete) {
  const std::string_view ours = reference.head, theirs = candidate.head;
  size_t left = 0, right = 0;
  for (;;) {
    const auto [a, b] = std::ranges::mismatch(ours.substr(left), theirs.substr(right));
    left = a - ours.begin();
    right = b - theirs.begin();
    if (left == ours.size() || right == theirs.size()) break;
    const auto [ourNumber, ourEnd] = numberAround(ours, left);
    const auto [theirNumber, theirEnd] = numberAround(theirs, right);
    // Without a letter or a prefix it is as likely to be a decimal number.
    const auto looksHex = [](std::string_view text, size_t end) {
      const size_t start = text.find_last_not_of("0123456789", end - 1);
      return start != std::string_view::npos && (isHex(text[start]) || text[start] == 'x');
    };
    if (ourEnd <= left || theirEnd <= right || ourNumber == theirNumber ||
        !(looksHex(ours, ourEnd) || looksHex(theirs, theirEnd)) || !matcher.sameAddress(ourNumber, theirNumber)) {
      complete = true;
      break;
    }
    left = ourEnd;
    right = theirEnd;
  }
  if (!complete) return std::nullopt;
  if (left != ours.size() || right != theirs.size()) {
    return fmt::format("differs in line {}: {}, not {}", std::ranges::count(ours.substr(0, left), '\n') + 1,
                       quoteLine(theirs, right), quoteLine(ours, left));
  }
  if (reference.tailHash == candidate.tailHash) return std::nullopt;
  return fmt::format("differs after its first {} bytes", ours.size());
}

}  // namespace

Finding describeSpin(const Evidence& evidence, Site loop, bool proven) {
  const Effect* next = evidence.reference.at(0);
  const std::string where = loop.source.line != 0 ? loop.source.position() : fmt::format("{:#x}", raw(loop.pc));
  const std::string spins =
      fmt::format("the candidate {} in the loop at {}", proven ? "spins for ever" : "is still running", where);
  const auto isPolled = [&](size_t back) {
    const Effect* earlier = evidence.reference.before(back);
    return earlier != nullptr && earlier->pc == next->pc && Matcher::overlap(*earlier, *next);
  };
  if (next != nullptr && next->kind == Effect::Kind::Read && (isPolled(1) || isPolled(2))) {
    Finding finding = describeElided(evidence, Severity::Error);
    finding.message += ", and " + spins;
    finding.candidate = std::move(loop);
    return finding;
  }
  Finding finding{FindingKind::Diverged, Severity::Error, "termination"};
  finding.message = fmt::format("{}, where the reference went on to {}", spins,
                                next != nullptr ? "its " + evidence.phrase(*next) : "its end");
  finding.help = "a variable that an interrupt handler or a device changes must be `volatile`";
  finding.candidate = std::move(loop);
  if (next != nullptr) finding.remarks.push_back({"the reference goes on here", evidence.referenceSite()});
  return finding;
}

std::optional<Finding> findOtherStatus(const run::Outcome& reference, const run::Outcome& candidate) {
  if (reference.status == candidate.status) return std::nullopt;
  return Finding{.kind = FindingKind::Diverged,
                 .severity = Severity::Error,
                 .subject = "exit status",
                 .message = fmt::format("the candidate exits with status {}, and the reference with {}",
                                        candidate.status, reference.status),
                 .help = kUndefinedHelp};
}

std::optional<Finding> findOtherOutput(const Matcher& matcher, const std::map<int, Output>& reference,
                                       const std::map<int, Output>& candidate, bool complete) {
  std::set<int> streams;
  for (const auto* outputs : {&reference, &candidate}) {
    for (const auto& entry : *outputs) streams.insert(entry.first);
  }
  const Output nothing;
  for (const int stream : streams) {
    const auto of = [&](const std::map<int, Output>& outputs) -> const Output& {
      return outputs.contains(stream) ? outputs.at(stream) : nothing;
    };
    if (const auto difference = differenceIn(matcher, of(reference), of(candidate), complete)) {
      const std::string name = stream == 1   ? "standard output"
                               : stream == 2 ? "standard error"
                                             : fmt::format("the output to file {}", stream);
      return Finding{FindingKind::Diverged, Severity::Error, "output", 1, fmt::format("{} {}", name, *difference),
                     kUndefinedHelp};
    }
  }
  return std::nullopt;
}

}  // namespace stickler::check
