#include "toolchain/fuzz/generator.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <ranges>

#include "support/files.h"
#include "toolchain/c_tokens.h"
#include "toolchain/fuzz/grammar.h"

namespace stickler::toolchain {
namespace {

constexpr std::string_view kConstructMark = "  // ";
constexpr unsigned kMaximumDepth = 2;
constexpr unsigned kLongestLoop = 4;
/// About how many statements one call of a function may run.
constexpr uint64_t kCallBudget = 400;
/// The first clang that keeps to the strict floating-point model on RISC-V.
constexpr unsigned kFirstStrictClang = 17;

/// The standard fixes what mt19937_64 gives, but not what its distributions make of that.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}
  uint64_t below(uint64_t limit) { return engine_() % limit; }

 private:
  std::mt19937_64 engine_;
};

uint32_t needsMetBy(const Platform& platform) {
  const bool isClang = platform.family == Family::Clang;
  if (platform.architecture == image::Architecture::Hexagon) return kHexagon | kClang;
  return kRiscv | (isClang ? kClang : 0U) | (!isClang || platform.major >= kFirstStrictClang ? kStrictFp : 0U);
}

bool uses(std::string_view text, std::string_view name) {
  const LexedFile file = lex(text);
  const auto has = [&](const std::vector<Token>& tokens) {
    return std::ranges::count(tokens, name, &Token::text) != 0;
  };
  return has(file.code) || std::ranges::any_of(file.directives, has);
}

std::string indent(std::string_view text) {
  std::string indented;
  size_t depth = 0;
  for (const auto range : std::views::split(text, '\n')) {
    const std::string_view line(range.begin(), range.end());
    const std::string_view code = line.substr(0, line.find(kConstructMark));
    depth -= code.starts_with('}') ? 1 : 0;
    indented.append(line.empty() ? 0 : 2 * depth, ' ').append(line).append("\n");
    depth += code.ends_with('{') ? 1 : 0;
  }
  indented.pop_back();
  return indented;
}

class Generator {
 public:
  Generator(uint64_t seed, const Platform& platform) : shape_(seed), detail_(~seed), met_(needsMetBy(platform)) {
    for (uint32_t family = kFirstFamily; family <= kLastFamily; family <<= 1) met_ |= shape_.below(5) < 2 ? family : 0;
    if (!platform.hasFpu) met_ &= ~(kFp | kWindows);
  }

  std::string program() {
    std::string text;
    if ((met_ & kWindows) != 0) text = function("NOINLINE u32 window(u32 a, u32 b, volatile u32 *p)", "$W");
    met_ |= kUnitsOn;
    for (uint64_t count = 2 + shape_.below(3); functions_.size() < count;) {
      const bool hasParameter = (met_ & kParameters) != 0 && shape_.below(2) == 0;
      const std::string name = fmt::format("f{}", functions_.size());
      met_ |= hasParameter ? kHasParameter : 0U;
      text += function(fmt::format("$A u32 {}(u32 a, u32 b, volatile u32 *p{}", name,
                                   hasParameter ? ", volatile u32 parameter)" : ")"),
                       std::string("$s$s$s$s$s").substr(2 * shape_.below(5)));
      met_ &= ~kHasParameter;
      functions_.push_back({name, hasParameter, cost_});
    }

    // Each function runs with opaque arguments, and with others that take its branches the other way.
    std::string calls = "u32 x = 1, y = 2;\nvolatile u32 *p = &REG32(0);\n";
    for (const Function& callee : functions_) {
      for (const char* arguments : {"a, b", "~a, $e"}) {
        calls +=
            expand(fmt::format("$x += {}({}, $p{});\n", callee.name, arguments, callee.hasParameter ? ", $e" : ""));
      }
    }
    calls += "REG32(0) = x ^ y;\nreturn 0;\n";
    text += "int main(void) {\nu32 a = seeds[0];\nu32 b = seeds[1];\n" + declare(localDeclarations(), calls) + "}\n";
    return indent(declare(globalDeclarations(), "\n" + text));
  }

 private:
  struct Function {
    std::string name;
    bool hasParameter = false;
    uint64_t cost = 0;
  };

  bool meets(uint32_t needs) const {
    const uint32_t met = met_ | (depth_ < kMaximumDepth ? kCanNest : 0U) | (affordable().empty() ? 0U : kCanCall);
    return (needs & ~met) == 0;
  }

  std::vector<const Function*> affordable() const {
    std::vector<const Function*> callees;
    for (const Function& callee : functions_) {
      if (cost_ + repeats_ * callee.cost <= kCallBudget) callees.push_back(&callee);
    }
    return callees;
  }

  /// Puts the declarations that the text needs in front of it.
  std::string declare(std::span<const Declaration> declarations, std::string text) {
    for (const Declaration& declaration : std::views::reverse(declarations)) {
      if (meets(declaration.needs) && uses(text, declaration.name)) text.insert(0, expand(declaration.text) + "\n");
    }
    return text;
  }

  std::string function(const std::string& header, const std::string& body) {
    cost_ = 1;
    const std::string opening = expand(header) + ((met_ & kHasParameter) != 0 ? " {  // parameter\n" : " {\n");
    return opening + declare(localDeclarations(), expand("u32 x = a, y = $k;\n$P" + body + "return $R;\n")) + "}\n\n";
  }

  std::string expand(std::string_view text) {
    const char* const own = construct_;
    std::string expanded;
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '$') {
        expanded += symbol(text[++at]);
        continue;
      }
      if (text[at] == '\n' && construct_ != nullptr) expanded.append(kConstructMark).append(construct_);
      if (text[at] == '\n') construct_ = own;
      expanded += text[at];
    }
    return expanded;
  }

  std::string symbol(char letter) {
    switch (letter) {
      case 'b': return block();
      case 'l': return loopBody();
      case 'm': return mirroredArms();
      case 'f': return call();
      // Whether setting up a parameter counts as an access is open, unless the function uses it.
      case 'P': return (met_ & kHasParameter) != 0 ? "y += parameter;  // parameter\n" : "";
      case 'E': return expand((met_ & kUnitsOn) != 0 ? "return $e;" : "{ UNIT_ON(); return $e; }");
      case 'i': return fmt::format("i{}", depth_);
      case 'j': return std::to_string(detail_.below(8));
      default: return applyRule(letter);
    }
  }

  std::string applyRule(char letter) {
    std::vector<const Rule*> lots;
    for (const Rule& rule : rules()) {
      if (rule.symbol == letter && meets(rule.needs)) lots.insert(lots.end(), rule.weight, &rule);
    }
    const bool isStatement = letter == 's' || letter == 't' || letter == 'W';
    const Rule& rule = *lots.at((isStatement || letter == 'x' ? shape_ : detail_).below(lots.size()));
    const char* const outer = construct_;
    if (isStatement || rule.construct != nullptr) construct_ = rule.construct;
    cost_ += letter == 't' ? repeats_ : 0;
    std::string text = expand(rule.text);
    if (isStatement) construct_ = outer;
    return text;
  }

  std::string block() {
    ++depth_;
    std::string text;
    for (uint64_t count = 1 + shape_.below(3); count > 0; --count) text += symbol('s');
    --depth_;
    return text;
  }

  std::string loopBody() {
    repeats_ *= kLongestLoop;
    std::string text = block();
    repeats_ /= kLongestLoop;
    return text;
  }

  /// Two arms of one shape, with other operands: what an optimiser likes to hoist, sink and merge.
  std::string mirroredArms() {
    const Random start = shape_;
    const std::string first = block();
    shape_ = start;
    return first + "} else {\n" + block();
  }

  std::string call() {
    const std::vector<const Function*> callees = affordable();
    const Function& callee = *callees[detail_.below(callees.size())];
    cost_ += repeats_ * callee.cost;
    return expand(callee.name + (callee.hasParameter ? "($e, $e, $p, $e)" : "($e, $e, $p)"));
  }

  /// One chooses statements and their destinations, and the other their operands.
  Random shape_, detail_;
  uint32_t met_;
  std::vector<Function> functions_;
  const char* construct_ = nullptr;
  unsigned depth_ = 0;
  uint64_t repeats_ = 1;
  uint64_t cost_ = 0;
};

struct FlagChoice {
  uint32_t needs;
  /// One of these is taken.
  const char* alternatives;
};

constexpr FlagChoice kFlagChoices[] = {
    {0, "-O1 -O2 -O2 -O2 -O3 -O3 -Os -Oz"},
    {0, "'' '' '' -funroll-loops -fno-inline -fno-omit-frame-pointer"},
    {kRiscv, "'' '' -mtune=sifive-7-series"},
    {0, "'' '' '' '' -fno-strict-aliasing -fno-optimize-sibling-calls"},
};

}  // namespace

GeneratedProgram generateProgram(uint64_t seed, const Platform& platform) {
  GeneratedProgram program{Generator(seed, platform).program()};
  const uint32_t met = needsMetBy(platform);
  if (uses(program.source, "real")) {
    program.flags = {"-fno-fast-math"};
    if ((met & kStrictFp) != 0) {
      program.flags =
          program.flags + ((met & kClang) != 0 ? Flags{"-ffp-model=strict"}
                                               : Flags{"-frounding-math", "-ftrapping-math", "-ffp-contract=off"});
    }
  }
  if ((met & kHexagon) != 0 && uses(program.source, "lanes")) program.flags.emplace_back("-mhvx");
  return program;
}

GeneratedProgram generateWithCsmith(uint64_t seed, const Platform& platform, const std::filesystem::path& folder) {
  constexpr const char* kHeaders = "/usr/include/csmith";
  if (!findProgram("csmith") || !std::filesystem::is_directory(kHeaders)) {
    throw UserError("cannot find Csmith", "on Debian, install the packages csmith and libcsmith-dev");
  }
  const bool isWide = platform.architecture == image::Architecture::Riscv64;
  writeFile(folder / "platform.info", fmt::format("integer size = 4\npointer size = {}\n", isWide ? 8 : 4));
  // A pointer to a member of a packed struct would be misaligned, which is undefined.
  const Command command{
      "csmith",      "--seed", std::to_string(seed), "--strict-volatile-rule", "--no-argc", "--no-packed-struct",
      "--max-funcs", "5"};
  return {runStep(command, {.directory = folder, .timeLimit = std::chrono::minutes(5)}).out, {"-w", "-I", kHeaders}};
}

Flags varyFlags(uint64_t seed, const Platform& platform) {
  Random random(seed + 0x9e3779b97f4a7c15);
  Flags flags;
  for (const FlagChoice& choice : kFlagChoices) {
    const Flags alternatives = splitCommand(choice.alternatives);
    const std::string& flag = alternatives[random.below(alternatives.size())];
    if ((choice.needs & ~needsMetBy(platform)) == 0 && !flag.empty()) flags.push_back(flag);
  }
  return flags;
}

std::string constructAt(std::string_view source, unsigned line) {
  for (const auto range : std::views::split(source, '\n')) {
    const std::string_view text(range.begin(), range.end());
    const size_t mark = text.find(kConstructMark);
    if (--line == 0 && mark != std::string_view::npos) return std::string(text.substr(mark + kConstructMark.size()));
  }
  return "";
}

}  // namespace stickler::toolchain
