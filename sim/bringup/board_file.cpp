#include "bringup/board_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace stickler::bringup {
namespace {

using Kind = Guess::Kind;

constexpr unsigned kGuessedSources = 256;

std::string listOf(const std::vector<uint64_t>& values) {
  std::vector<std::string> items;
  std::ranges::transform(values, std::back_inserter(items), hex);
  return values.size() == 1 ? items.front() : fmt::format("[{}]", join(items, ", "));
}

std::string sizeOf(AddressRange range) {
  constexpr uint64_t kKibibyte = 1024;
  return range.size % kKibibyte == 0 ? fmt::format("\"{}K\"", range.size / kKibibyte) : hex(range.size);
}

std::string deviceHead(const Guess& guess, std::string_view kind) {
  const bool hasWidth = guess.kind != Kind::Registers && guess.range.size != sizeof(uint32_t);
  return fmt::format("[[device]]\nkind = \"{}\"\nbase = {}\n{}", kind, hex(raw(guess.range.base)),
                     hasWidth ? fmt::format("width = {}\n", guess.range.size) : "");
}

std::string renderCounter(const Guess& guess) {
  if (guess.step != 0) return deviceHead(guess, "window") + fmt::format("name = \"counter\"\nstep = {}\n", guess.step);
  return fmt::format("[[device]]\nkind = \"alarm-timer\"\nbase = {}\nname = \"counter\"\ncount = 0\n{}{}",
                     hex(raw(guess.range.base)), guess.range.size == sizeof(uint64_t) ? "count_high = 4\n" : "",
                     guess.divider != 1 ? fmt::format("divider = {}\n", guess.divider) : "");
}

std::string renderUpperHalf(const Guess& counter) {
  const uint64_t base = raw(counter.range.base);
  return fmt::format("\n# Its upper half.\n[[device]]\nkind = \"alias\"\nbase = {}\nof = {}\n", hex(base - 4),
                     hex(base + 4));
}

std::string renderStatus(const Guess& guess) {
  std::string text = deviceHead(guess, "status") + fmt::format("bits = {}\n", hex(guess.bits));
  text += guess.followedBits != 0
              ? fmt::format("follows = {}\nfollows_bits = {}\n", hex(raw(guess.range.base)), hex(guess.followedBits))
              : fmt::format("reads = {}\n", listOf(guess.values));
  return guess.isBusyAtFirst ? text + "busy_reads = 1\n" : text;
}

std::string renderInterrupt(const model::PeriodicInterrupt& interrupt) {
  std::string text = "[[interrupt]]\n";
  text += interrupt.source            ? fmt::format("irq = {}\n", *interrupt.source)
          : interrupt.handler.empty() ? fmt::format("cause = {}\n", interrupt.cause)
                                      : fmt::format("handler = {}\n", quote(interrupt.handler));
  text += fmt::format("period = {}\n", interrupt.period);
  if (interrupt.first != interrupt.period) text += fmt::format("first = {}\n", interrupt.first);
  if (interrupt.trigger)
    text += fmt::format("trigger = {}\ntrigger_bits = {}\n", hex(raw(*interrupt.trigger)), hex(interrupt.triggerBits));
  return interrupt.savesRegisters ? text + "saves_registers = true\n" : text;
}

std::string renderEntry(const Guess& guess) {
  const uint64_t base = raw(guess.range.base);
  switch (guess.kind) {
    case Kind::Entry: return fmt::format("[board]\nboot_symbols = [{}]\n", quote(guess.name));
    case Kind::Memory: return fmt::format("[[ram]]\nbase = {}\nsize = {}\n", hex(base), sizeOf(guess.range));
    case Kind::Stub:
      return fmt::format("[[stub]]\nfunction = {}\nvalue = {}\n", guess.name.empty() ? hex(base) : quote(guess.name),
                         guess.values.empty() ? "0" : hex(guess.values.front()));
    case Kind::Csr:
      return fmt::format("[[csr]]\nname = \"csr_{0:x}\"\nmatch = {0:#x}\n{1}", base,
                         guess.step != 0        ? "result = \"cycle\"\n"
                         : guess.values.empty() ? ""
                                                : fmt::format("result = {}\n", listOf(guess.values)));
    case Kind::Instruction:
      return fmt::format("[[instruction]]\nname = {}\nmatch = {}\noperands = 0\n", quote(guess.name), hex(base));
    case Kind::Registers:
      return deviceHead(guess, "cells") +
             fmt::format("size = {}\n{}", sizeOf(guess.range), guess.fillsGaps ? "fills_gaps = true\n" : "");
    case Kind::Counter: return renderCounter(guess) + (guess.hasUpperHalfBelow ? renderUpperHalf(guess) : "");
    case Kind::SoftwareInterrupt: return deviceHead(guess, "clint") + "name = \"msip\"\nsize = 4\n";
    case Kind::Status: return renderStatus(guess);
    case Kind::Controller:
      return guess.range.size != 0 ? fmt::format("[[device]]\nkind = {}\nbase = {}\nsources = {}\n", quote(guess.name),
                                                 hex(base), kGuessedSources)
                                   : fmt::format("[[device]]\nkind = {}\n", quote(guess.name));
    case Kind::Interrupt: break;
  }
  return renderInterrupt(guess.interrupt);
}

/// TOML wants UTF-8 even in a comment, and a file's name may be anything.
std::string comment(const std::string& reason) {
  std::string text;
  for (const char letter : reason) {
    text += letter == '\n' ? "\n# " : letter >= ' ' && letter <= '~' ? std::string(1, letter) : "?";
  }
  return text.empty() ? "" : fmt::format("# {}\n", text);
}

}  // namespace

std::string render(Guesses guesses) {
  std::ranges::stable_sort(guesses, {}, [](const Guess& guess) {
    // A counter may be one byte of a register that has status bits too.
    return std::pair(guess.kind == Kind::Counter ? Kind::Status : guess.kind, guess.range.base);
  });
  std::string text;
  for (const Guess& guess : guesses) text += '\n' + comment(guess.reason) + renderEntry(guess);
  return text;
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const bool isControl = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
    quoted += isControl || letter == '"' || letter == '\\' ? fmt::format("\\u{:04x}", static_cast<int>(letter))
                                                           : std::string(1, letter);
  }
  return quoted + '"';
}

std::string hex(uint64_t value) {
  constexpr size_t kGroup = 4;
  std::string digits = fmt::format("{:x}", value);
  for (size_t end = digits.size(); end > kGroup; end -= kGroup) digits.insert(end - kGroup, "_");
  // TOML's own integers are signed.
  return value > INT64_MAX ? fmt::format("\"0x{}\"", digits) : "0x" + digits;
}

}  // namespace stickler::bringup
