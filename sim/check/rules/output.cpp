#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "check/rules/rules.h"
#include "check/rules/second_look.h"

namespace stickler::check {
namespace {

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

constexpr const char* kFoldingHelp =
    "a compiler may fold a call of the maths library more exactly than that computes it: try -fno-builtin, and then "
    "look for undefined behaviour";

struct Difference {
  std::string words;
  uint64_t offset = 0;
  bool inFraction = false;
};

/// How the two differ, other than in the addresses that they print.
std::optional<Difference> differenceIn(const Matcher& matcher, const Output& reference, const Output& candidate,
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
    const size_t point = ours.find_last_not_of("0123456789", left);
    return Difference{fmt::format("differs in line {}: {}, not {}", std::ranges::count(ours.substr(0, left), '\n') + 1,
                                  quoteLine(theirs, right), quoteLine(ours, left)),
                      left, point != std::string_view::npos && ours[point] == '.'};
  }
  if (reference.tailHash == candidate.tailHash) return std::nullopt;
  return Difference{fmt::format("differs after its first {} bytes", ours.size()), UINT64_MAX};
}

/// Finds the call by which the user's code prints one byte. The C library cannot be unwound, so it follows the calls.
class OutputProbe final : public Probe {
 public:
  explicit OutputProbe(OutputPlace place) : place_(place) {}

  uint8_t interestIn(const ir::Packet& packet) override {
    return has(packet, ir::ExitKind::Call) || has(packet, ir::ExitKind::Return) ? machine::kBeforePacket : 0;
  }

  void beforePacket(const ir::Packet& packet) override {
    if (has(packet, ir::ExitKind::Call)) lastCall_ = run().recorder().stack().stamp();
    if (has(packet, ir::ExitKind::Return)) lastCall_.reset();
  }

  void onHostTransfer(machine::HostTransfer& transfer) override {
    if (transfer.kind != machine::HostTransfer::Kind::Output || transfer.stream != place_.stream) return;
    const uint64_t index = place_.offset - std::exchange(printed_, printed_ + transfer.bytes.size());
    // A buffer of several lines is flushed long after the calls that filled it.
    if (index >= transfer.bytes.size() || std::ranges::count(transfer.bytes.first(index), '\n') != 0) return;
    printer = isUsers(run().state().pc) ? run().recorder().stack().stamp() : lastCall_;
  }

  std::optional<Effect> printer;

 private:
  bool isUsers(GuestAddress pc) const {
    const image::Function* function = run().build.variables.functionAt(pc);
    return function != nullptr && !run().build.isLibrary(*function);
  }
  bool has(const ir::Packet& packet, ir::ExitKind kind) const {
    return std::ranges::count(packet.exits, kind, &ir::Exit::kind) != 0 && isUsers(packet.pc);
  }

  const OutputPlace place_;
  uint64_t printed_ = 0;
  std::optional<Effect> lastCall_;
};

}  // namespace

std::optional<OtherOutput> findOtherOutput(const Matcher& matcher, const std::map<int, Output>& reference,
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
      const std::string message = fmt::format("{} {}", name, difference->words);
      return OtherOutput{{FindingKind::Diverged, Severity::Error, "output", 1, message,
                          difference->inFraction ? kFoldingHelp : kUndefinedHelp},
                         {stream, difference->offset}};
    }
  }
  return std::nullopt;
}

void locateOutput(const Comparison& comparison, Pass& pass) {
  const auto finding = std::ranges::find_if(pass.report.findings, [](const Finding& other) {
    return other.kind == FindingKind::Diverged && other.subject == "output";
  });
  if (finding == pass.report.findings.end() || !pass.otherOutput) return;
  OutputProbe probe(*pass.otherOutput);
  comparison.run({.probes = {{{&probe}, {}}}});
  if (probe.printer) finding->reference = accessorCall(*comparison.reference, *probe.printer);
}

}  // namespace stickler::check
