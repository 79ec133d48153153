#include "toolchain/fuzz/generator.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <ranges>

#include "support/files.h"
#include "toolchain/fuzz/faults.h"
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
constexpr unsigned kFirstRecentClang = 19;
constexpr unsigned kShortestVectorBits = 128;

/// The standard fixes what mt19937_64 gives, but not what its distributions make of that.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}
  uint64_t below(uint64_t limit) { return engine_() % limit; }

 private:
  std::mt19937_64 engine_;
};

Needs needsMetBy(const Platform& platform) {
  const bool isClang = platform.family == Family::Clang;
  const Needs compiler =
      (isClang ? kClang : kGcc) | (isClang && platform.major >= kFirstRecentClang ? kRecentClang : 0UL);
  if (platform.architecture == image::Architecture::Hexagon) return kHexagon | compiler;
  return kRiscv | compiler | (platform.architecture == image::Architecture::Riscv64 ? kRv64 : 0UL) |
         (!isClang || platform.major >= kFirstStrictClang ? kStrictFp : 0UL);
}

/// As a whole word, and not in a comment.
bool uses(std::string_view text, std::string_view name) {
  const auto isInName = [&](size_t at) { return at < text.size() && (std::isalnum(text[at]) || text[at] == '_'); };
  for (size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const std::string_view before = text.substr(0, at);
    const bool isComment = before.find("//", before.rfind('\n') + 1) != std::string_view::npos;
    if (!isInName(at - 1) && !isInName(at + name.size()) && !isComment) return true;
  }
  return false;
}

/// Where two families cannot be in one program, the rarer one wins.
Needs withoutConflicts(Needs met, const Platform& platform) {
  if (!platform.hasFpu) met &= ~(kFp | kWindows);
  if (!platform.hasAtomics) met &= ~kAtomics;
  if ((met & kRiscv) != 0 && !platform.hasRvv) met &= ~kVectors;
  // C++ cannot copy a volatile struct.
  if ((met & kCxx) != 0) met &= ~kStructValues;
  // The vectoriser could use HVX in a window.
  if ((met & kHexagon) != 0 && (met & kWindows) != 0) met &= ~kLoops;
  return met | ((met & kFp) == 0 ? kNoFpControl : 0UL) | ((met & kCxx) == 0 ? kPlainC : 0UL);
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
  Generator(uint64_t seed, const Platform& platform, const Dialect& dialect)
      : dialect_(dialect),
        shape_(seed),
        detail_(~seed),
        met_(needsMetBy(platform) | (dialect.version > 1 ? kChecksum : 0UL)) {
    for (const ConstructFamily& family : families()) {
      if (family.since <= dialect.version && shape_.below(5) < family.share && !isLeftOut(family.name))
        met_ |= family.need;
    }
    // Volatile parameters and locals also come from a function's header and declarations, which have no rule.
    if (isLeftOut("parameter")) met_ &= ~kParameters;
    if (isLeftOut("local")) met_ &= ~kLocals;
    met_ = withoutConflicts(met_, platform);
  }

  bool has(Needs needs) const { return (needs & ~met_) == 0; }
  std::string library() { return indent(expand(libraryText())); }

  std::string program() {
    std::string text;
    if ((met_ & kWindows) != 0) text = function("NOINLINE u32 window(u32 a, u32 b, volatile u32 *p)", "$W");
    met_ |= kUnitsOn;
    for (uint64_t count = 2 + shape_.below(3); functions_.size() < count;) {
      const bool hasParameter = (met_ & kParameters) != 0 && shape_.below(2) == 0;
      const std::string name = fmt::format("f{}", functions_.size());
      met_ |= hasParameter ? kHasParameter : 0UL;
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
    if (has(kChecksum)) calls = withChecksum(calls, text + calls);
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

  bool isLeftOut(const char* name) const {
    return name != nullptr && !dialect_.without.empty() && std::ranges::count(dialect_.without, slug(name)) != 0;
  }

  /// Fills the arrays first, and in the end carries all that the program has computed to a device.
  static std::string withChecksum(std::string calls, const std::string& program) {
    for (const char* array : {"data8", "data16", "data32"}) {
      if (!uses(program, array)) continue;
      calls = fmt::format(
          "for (u32 k = 0; k < 144; k++) {0}[k] = (k + b) * 0x9e3779b1u >> (k & 7);\n{1}"
          "for (u32 k = 0; k < 144; k++) sum = sum * 33 + {0}[k];\n",
          array, calls);
    }
    for (const char* object : {"atom8", "atom16", "atom32"})
      calls += uses(program, object) ? fmt::format("sum = sum * 33 + {};\n", object) : "";
    if (uses(program, "plain")) calls += "sum += plain[0] + 3 * plain[1] + 5 * plain[2] + 7 * plain[3];\n";
    return calls + "REG32(1) = sum;\n";
  }

  bool meets(Needs needs) const {
    const Needs met = met_ | (depth_ < kMaximumDepth ? kCanNest : 0UL) | (affordable().empty() ? 0UL : kCanCall);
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
    const char* ending = has(kChecksum) ? "sum = (sum ^ x) * 33 + y;\n" : "";
    const std::string opening = expand(header) + ((met_ & kHasParameter) != 0 ? " {  // parameter\n" : " {\n");
    return opening + declare(localDeclarations(), expand("u32 x = a, y = $k;\n$P" + body + ending + "return $R;\n")) +
           "}\n\n";
  }

  std::string expand(std::string_view text) {
    const char* const own = construct_;
    std::string expanded;
    for (size_t at = 0; at < text.size(); ++at) {
      if (text.substr(at).starts_with("${")) {
        const size_t end = text.find('}', at);
        expanded += applyRule(text.substr(at + 2, end - at - 2));
        at = end;
        continue;
      }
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
      // $H chooses a vector type. $G is then its element width, $h its RVV suffix, $J its RVV name, and $M the
      // elements that it has on the shortest vectors.
      case 'H': vector_ = {8U << detail_.below(3), 1U << detail_.below(3)}; return "";
      case 'G': return std::to_string(vector_.bits);
      case 'h': return fmt::format("u{}m{}", vector_.bits, vector_.registers);
      case 'J': return fmt::format("vuint{}m{}_t", vector_.bits, vector_.registers);
      case 'M': return std::to_string(kShortestVectorBits * vector_.registers / vector_.bits);
      default: return applyRule({&letter, 1});
    }
  }

  std::string applyRule(std::string_view name) {
    std::vector<const Production*> weighted;
    for (const Production& rule : rules()) {
      if (rule.symbol == name && meets(rule.needs) && !isLeftOut(rule.construct))
        weighted.insert(weighted.end(), rule.weight, &rule);
    }
    const bool isStatement = name == "s" || name == "t" || name == "W";
    const Production& rule = *weighted.at((isStatement || name == "x" ? shape_ : detail_).below(weighted.size()));
    const char* const outer = construct_;
    if (isStatement || rule.construct != nullptr) construct_ = rule.construct;
    cost_ += name == "t" ? repeats_ : 0;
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

  const Dialect& dialect_;
  /// One chooses statements and their destinations, and the other their operands.
  Random shape_, detail_;
  Needs met_;
  std::vector<Function> functions_;
  const char* construct_ = nullptr;
  unsigned depth_ = 0;
  uint64_t repeats_ = 1;
  uint64_t cost_ = 0;
  struct {
    unsigned bits = 0, registers = 0;
  } vector_;
};

struct FlagChoice {
  Needs needs;
  /// One of these is taken; it may be several flags.
  const char* alternatives;
};

constexpr FlagChoice kFlagChoices[] = {
    {0, "-O1 -O2 -O2 -O2 -O3 -O3 -Os -Oz"},
    {0, "'' '' '' -funroll-loops -fno-inline -fno-omit-frame-pointer"},
    {kRiscv, "'' '' -mtune=sifive-7-series"},
    {0, "'' '' '' '' -fno-strict-aliasing -fno-optimize-sibling-calls"},
    {kChecksum | kRiscv, "'' '' '' -msave-restore"},
    {kChecksum | kRiscv | kRecentClang, "'' '' '' '-mllvm -enable-machine-outliner'"},
    // Passes that no level runs.
    {kChecksum | kGcc,
     "'' '' '' '' '-fgcse-sm -fgcse-las' -fmodulo-sched '-ftracer -fsched2-use-superblocks' -fipa-pta "
     "-fselective-scheduling2"},
};

/// The first row that the platform meets gives the machine. Each has its own build of the runtime, so they are few.
constexpr FlagChoice kMachines[] = {
    {kRv64 | kRecentClang,
     "'' -march=rva23u64 -march=rva23u64 -march=rva23u64_zvl256b '-march=rv64gcv_zvl512b -mrvv-vector-bits=zvl' "
     "-march=rva22u64 -march=rv64imac_zicsr_zcmp_zcb -mcpu=sifive-u74 -mcpu=spacemit-x60 "
     "-march=rv64gc_zabha_zacas_zbkb_xtheadba_xtheadbb_xtheadbs_xtheadcondmov_xtheadmac_xtheadmemidx_xtheadmempair"},
    {kRiscv | kRecentClang,
     "'' -march=rv32imac_zicsr_zcmp_zcb -march=rv32imafc_zcmp_zba_zbb_zbs_zicond -march=rv32gcv -march=rv32imc_zicsr "
     "-march=rv32imac_zicsr_zcmp_zilsd_zclsd_zbkb"},
    {kRv64, "'' '' -march=rv64gc_zba_zbb_zbs"},
    {kRiscv, "'' -march=rv32imac_zicsr -march=rv32gc_zba_zbb_zbs"},
    {kHexagon, "'' '' -mcpu=hexagonv66"},
};

}  // namespace

std::vector<std::string> constructNames() {
  std::vector<std::string> names;
  for (const ConstructFamily& family : families()) names.emplace_back(family.name);
  for (const Production& rule : rules()) {
    // Every program needs ordinary accesses, and a window has no form but its own.
    const bool isOptional =
        rule.construct != nullptr && rule.needs != 0 && rule.construct != std::string_view("access");
    if (isOptional && std::ranges::count(names, slug(rule.construct)) == 0) names.push_back(slug(rule.construct));
  }
  return names;
}

GeneratedProgram generateProgram(uint64_t seed, const Platform& platform, const Dialect& dialect) {
  Generator generator(seed, platform, dialect);
  const std::string source = generator.program();
  GeneratedProgram program{{{kMainSource, source}}};
  if (source.find("remote_") != std::string::npos) program.sources["remote.c"] = generator.library();
  const Needs met = needsMetBy(platform);
  if (uses(source, "real")) {
    program.flags = {"-fno-fast-math"};
    if ((met & kStrictFp) != 0) {
      program.flags =
          program.flags + ((met & kClang) != 0 ? Flags{"-ffp-model=strict"}
                                               : Flags{"-frounding-math", "-ftrapping-math", "-ffp-contract=off"});
    }
  }
  if (generator.has(kHexagon | kLoops | kVectors)) {
    program.flags = program.flags + Flags{"-mhvx", "-fvectorize"};
  } else if (generator.has(kHexagon) && (uses(source, "lanes") || uses(source, "hvx"))) {
    program.flags.emplace_back("-mhvx");
  }
  if (generator.has(kCxx)) program.flags = program.flags + Flags{"-x", "c++"};
  return program;
}

GeneratedProgram generateWithCsmith(uint64_t seed, const Platform& platform) {
  const TemporaryFolder scratch;
  const std::filesystem::path& folder = scratch.path();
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
  const std::string source = runStep(command, {.directory = folder, .timeLimit = std::chrono::minutes(5)}).out;
  return {{{kMainSource, source}}, {"-w", "-I", kHeaders}};
}

Flags varyFlags(uint64_t seed, const Platform& platform, const Dialect& dialect) {
  Random random(seed + 0x9e3779b97f4a7c15);
  const Generator generator(seed, platform, dialect);
  const auto choose = [&](const FlagChoice& choice) {
    const Flags alternatives = splitCommand(choice.alternatives);
    const std::string& chosen = alternatives[random.below(alternatives.size())];
    return generator.has(choice.needs) ? splitCommand(chosen) : Flags{};
  };
  Flags flags;
  for (const FlagChoice& choice : kFlagChoices) flags = flags + choose(choice);
  if (!generator.has(kChecksum)) return flags;
  flags =
      flags + choose(*std::ranges::find_if(kMachines, [&](const FlagChoice& row) { return generator.has(row.needs); }));
  return flags + choose({kTwoFiles, "-flto -flto ''"});
}

bool hasConstruct(std::string_view source, std::string_view construct) {
  return source.find(fmt::format("{}{}\n", kConstructMark, construct)) != std::string_view::npos;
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
