// The extensions beyond GC. Each instruction runs on seeded random and edge operands, and must leave the same registers
// and memory on both engines and under QEMU. Where the installed QEMU is too old for an extension, the outcome is held
// against the digest of what Spike gave, or for T-Head's QEMU 10.0.2; put a newer QEMU on the path to see what differs.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <regex>
#include <sstream>

#include "edge_values.h"
#include "harness/digest.h"
#include "harness/guest.h"
#include "run/simulator.h"

namespace stickler::test {
namespace {

using enum ir::Format;

/// Everything that a trial starts from, and afterwards what it left. t6 and gp are the driver's; sp and a4 point into
/// `memory`.
struct Record {
  std::array<uint64_t, 32> x{};
  /// fa0 to fa3.
  std::array<uint64_t, 4> f{};
  uint64_t fcsr = 0;
  std::array<uint64_t, 27> padding{};
  std::array<uint64_t, 64> memory{};
};

constexpr uint64_t kRecordsAddress = 0x1000'0000;
constexpr size_t kTrials = 64;

struct Forms {
  /// Each choice of the alternatives in braces makes one.
  std::string pattern;
  /// Of the operands, if they are not integers.
  std::optional<ir::Format> format;
  /// Only for this XLEN, if it is not zero.
  unsigned xlen = 0;
  /// What QEMU runs in its place.
  std::string standIn;
};

struct Suite {
  std::string extensions;
  std::string qemuOptions;
  std::vector<Forms> forms;
  /// For RV32 and RV64, if QEMU 7.2 lacks the extensions.
  std::array<uint64_t, 2> digests{};

  bool has(std::string_view extension) const { return contains(extensions, extension); }
};

std::vector<std::string> expand(const std::string& pattern) {
  static const std::regex kChoice(R"(\{([^{}]*\|[^{}]*)\})");
  std::smatch match;
  if (!std::regex_search(pattern, match, kChoice)) return {pattern};
  std::vector<std::string> texts;
  std::istringstream choices(match.str(1) + '|');
  for (std::string choice; std::getline(choices, choice, '|');) {
    for (std::string& text : expand(match.prefix().str() + choice + match.suffix().str())) texts.push_back(text);
  }
  return texts;
}

Record randomRecord(Dice& dice, const Suite& suite, const Forms& forms, unsigned xlen, uint64_t address) {
  Record record;
  for (uint64_t& value : record.x) value = dice.oneIn(2) ? dice.integer() : dice.bits();
  for (uint64_t& value : record.memory) value = dice.oneIn(2) ? dice.integer() : dice.bits();
  for (size_t index = 0; forms.format && index < record.f.size(); ++index) {
    const uint64_t box = ~lowMask(ir::bitsOf(*forms.format)), value = dice.floating(*forms.format);
    record.f[index] = index > 1 && dice.oneIn(8) ? record.f[1] : value | (dice.oneIn(24) ? box << 1 : box);
    // For Zfinx the sources are a2, a6 and s2, which all start a pair.
    const size_t number = std::array{10, 12, 16, 18}[index];
    record.x[number] = value | (record.x[number] & box);
    if (xlen == 32 && suite.has("inx")) record.x[number + 1] = value >> 32;
  }
  const uint64_t rounding = dice.below(5);
  record.fcsr = rounding << 5 | (dice.oneIn(4) ? dice.below(32) : 0);
  record.x[2] = record.x[14] = address + offsetof(Record, memory) + sizeof record.memory / 2;
  return record;
}

/// `load` and `store` move the state between the registers and the record at gp, and `store` goes on to the next.
std::string transferRoutine(const Suite& suite, unsigned xlen, bool stores) {
  const char letter = stores ? 's' : 'l';
  const std::string move = fmt::format("{}{}", letter, xlen == 64 ? 'd' : 'w');
  std::string text = stores ? "store:\n" : "load:\n";
  if (!stores && suite.has("f")) text += fmt::format("lw t0, {}(gp); fscsr t0\n", offsetof(Record, fcsr));
  for (unsigned number = 1; number < 31; ++number) {
    if (number != 3 && number != 4) text += fmt::format("{} x{}, {}(gp)\n", move, number, 8 * number);
  }
  for (unsigned index = 0; suite.has("fd") && index < 4; ++index) {
    text += fmt::format("f{}d fa{}, {}(gp)\n", letter, index, offsetof(Record, f) + 8 * size_t{index});
  }
  if (stores && suite.has("f")) text += fmt::format("frcsr t0; sw t0, {}(gp)\n", offsetof(Record, fcsr));
  if (stores) text += fmt::format("addi gp, gp, {}; addi tp, tp, -1\n", sizeof(Record));
  return text + "jr t6\n";
}

class Sweep {
 public:
  Sweep(const Suite& suite, unsigned xlen) : suite_(suite), xlen_(xlen) {
    Dice dice(xlen);
    for (const Forms& forms : suite.forms) {
      if (forms.xlen != 0 && forms.xlen != xlen) continue;
      for (const std::string& text : expand(forms.pattern)) {
        texts_.push_back(text);
        standIns_.push_back(forms.standIn.empty() ? text : forms.standIn);
        for (size_t trial = 0; trial < kTrials; ++trial) {
          const Record record = randomRecord(dice, suite, forms, xlen, kRecordsAddress + records_.size());
          records_.append(reinterpret_cast<const char*>(&record), sizeof record);
        }
      }
    }
    path_ = build(texts_);
  }

  size_t forms() const { return texts_.size(); }

  std::string onEngine(engine::Options engine) const {
    run::Options options{.model = model::loadModel("rocket"), .engine = engine, .captureOutput = true};
    const auto program = std::make_shared<image::Program>(image::loadProgram(path_));
    program->environment = image::Environment::Linux;
    run::Simulator simulator(program, std::move(options));
    const run::Outcome outcome = simulator.run(UINT32_MAX);
    REQUIRE_MESSAGE(outcome.kind == run::Outcome::Kind::Exited, outcome.message);
    std::vector<uint8_t> bytes(records_.size());
    REQUIRE(simulator.machine().memory.peek(GuestAddress{kRecordsAddress}, bytes));
    return {bytes.begin(), bytes.end()};
  }

  Result underQemu() {
    return runProgram({fmt::format("qemu-riscv{}", xlen_), "-cpu", fmt::format("rv{},{}", xlen_, suite_.qemuOptions),
                       standIns_ == texts_ ? path_ : build(standIns_)});
  }

  /// Reports the first difference of each form.
  void expectSame(const std::string& actual, const std::string& expected) const {
    REQUIRE(actual.size() == expected.size());
    constexpr size_t kFormBytes = kTrials * sizeof(Record);
    const auto wordAt = [](const std::string& bytes, size_t offset) {
      uint64_t word = 0;
      bytes.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
      return word;
    };
    for (size_t form = 0; form < texts_.size(); ++form) {
      size_t offset = form * kFormBytes;
      if (actual.compare(offset, kFormBytes, expected, offset, kFormBytes) == 0) continue;
      while (wordAt(actual, offset) == wordAt(expected, offset)) offset += 8;
      const size_t start = offset - offset % sizeof(Record);
      const auto before = [&](size_t word) { return wordAt(records_, start + 8 * word); };
      FAIL_CHECK(fmt::format("`{}` leaves {:x} for {:x} in word {}; a1={:x} a2={:x} fa1={:x} fa2={:x} fcsr={:x}",
                             texts_[form], wordAt(actual, offset), wordAt(expected, offset), (offset - start) / 8,
                             before(11), before(12), before(33), before(34), before(36)));
    }
  }

 private:
  std::string build(const std::vector<std::string>& texts) {
    std::string source = ".globl _start; _start: la gp, records\n";
    for (const std::string& text : texts) {
      source += fmt::format("li tp, {}\n9: jal t6, load\n{}\njal t6, store; bnez tp, 9b\n", kTrials, text);
    }
    source += fmt::format("li a0, 1; la a1, records; li a2, {}; li a7, 64; ecall; li a0, 0; li a7, 93; ecall\n",
                          records_.size());
    source += transferRoutine(suite_, xlen_, false) + transferRoutine(suite_, xlen_, true);
    source +=
        fmt::format(".section .records, \"aw\"\nrecords: .incbin \"{}\"\n", workspace_.write("records", records_));
    return workspace_.build(
        {"clang-22", "-nostdlib", "-static", "-fuse-ld=lld", "-mno-relax", fmt::format("--target=riscv{}-linux", xlen_),
         fmt::format("-march=rv{}ima{}{}", xlen_, suite_.extensions, xlen_ == 32 && suite_.has("zcmt") ? "_zclsd" : ""),
         xlen_ == 32 ? "-mabi=ilp32" : "-mabi=lp64",
         fmt::format("-Wl,--section-start=.records={:#x}", kRecordsAddress)},
        "sweep.s", source);
  }

  const Suite& suite_;
  const unsigned xlen_;
  std::vector<std::string> texts_, standIns_;
  std::string records_;
  Workspace workspace_;
  std::string path_;
};

void check(const Suite& suite) {
  for (const unsigned xlen : {32, 64}) {
    Sweep sweep(suite, xlen);
    INFO("rv", xlen);
    const std::string records = sweep.onEngine({.kind = engine::Kind::Interpreter});
    sweep.expectSame(sweep.onEngine({.compileAfter = 0}), records);
    const uint64_t digest = suite.digests[xlen / 64];
    const Result qemu = sweep.underQemu();
    if (qemu.status == 0 || digest == 0) {
      REQUIRE_MESSAGE(qemu.status == 0, qemu.err);
      sweep.expectSame(records, qemu.out);
    }
    MESSAGE(fmt::format("{} trials against {}", sweep.forms() * kTrials, qemu.status == 0 ? "QEMU" : "the digest"));
    if (digest != 0) CHECK(fmt::format("{:#x}", digestOf(records)) == fmt::format("{:#x}", digest));
  }
}

/// With `@` for the format's letter, and the registers of F or else of Zfinx.
void addFloatForms(Suite& suite, ir::Format format, std::initializer_list<Forms> rows) {
  const std::array<std::pair<const char*, const char*>, 5> places{{{"@", format == Half     ? "h"
                                                                         : format == Single ? "s"
                                                                                            : "d"},
                                                                   {"fa0", "a0"},
                                                                   {"fa1", "a2"},
                                                                   {"fa2", "a6"},
                                                                   {"fa3", "s2"}}};
  for (Forms row : rows) {
    for (const auto& [from, to] : std::span(places).first(suite.has("inx") ? places.size() : 1)) {
      row.pattern = std::regex_replace(row.pattern, std::regex(from), to);
    }
    row.format = format;
    suite.forms.push_back(row);
  }
}

void addArithmetic(Suite& suite, ir::Format format) {
  addFloatForms(suite, format,
                {{"f{add|sub|mul|div}.@ fa0, fa1, fa2{|, rmm}"},
                 {"f{min|max|sgnj}.@ fa0, fa1, fa2"},
                 // QEMU 10.0 gets these wrong for RV32's Zhinx.
                 {.pattern = "fsgnj{n|x}.@ fa0, fa1, fa2", .xlen = format == Half && suite.has("inx") ? 64U : 0U},
                 {"f{|n}m{add|sub}.@ fa0, fa1, fa2, fa3"},
                 {"fsqrt.@ fa0, fa1"},
                 {"f{eq|lt|le}.@ a0, fa1, fa2"},
                 {"fclass.@ a0, fa1"},
                 {"fcvt.{w|wu}.@ a0, fa1{|, rtz}"},
                 {"fcvt.@.{w|wu} fa0, a5"},
                 {.pattern = "fcvt.{l|lu}.@ a0, fa1", .xlen = 64},
                 {.pattern = "fcvt.@.{l|lu} fa0, a5", .xlen = 64}});
}

void addConversions(Suite& suite) {
  addFloatForms(suite, Half, {{"fcvt.{s|d}.h fa0, fa1"}});
  addFloatForms(suite, Single, {{"fcvt.{h|d}.s fa0, fa1"}, {"fcvt.h.s fa0, fa1, {rne|rtz|rdn|rup|rmm}"}});
  addFloatForms(suite, Double, {{"fcvt.{h|s}.d fa0, fa1"}});
}

TEST_CASE("extension: Zfh") {
  Suite suite{"fd_zfh", "Zfh=true"};
  addArithmetic(suite, Half);
  addConversions(suite);
  addFloatForms(suite, Half, {{"f{l|s}h fa1, 6(a4)"}, {"fmv.x.h a0, fa1"}, {"fmv.h.x fa0, a1"}});
  check(suite);
}

TEST_CASE("extension: Zfinx, Zdinx and Zhinx") {
  Suite suite{"_zfinx_zdinx_zhinx", "f=false,d=false,zfinx=true,zdinx=true,zhinx=true"};
  for (const ir::Format format : {Half, Single, Double}) addArithmetic(suite, format);
  addConversions(suite);
  addFloatForms(suite, Double, {{"fadd.d {zero|a2}, {zero|a2}, a6"}});
  check(suite);
}

TEST_CASE("extension: Zfa") {
  Suite suite{"fd_zfh_zfa", "zfh=true,zfa=true", {}, {0xad5b6b19055e8efa, 0x466573df0979f982}};
  for (const ir::Format format : {Half, Single, Double}) {
    addFloatForms(suite, format,
                  {{"f{min|max}m.@ fa0, fa1, fa2"},
                   {"f{lt|le}q.@ a0, fa1, fa2"},
                   {"fround{|nx}.@ fa0, fa1{|, rne|, rtz|, rdn|, rup|, rmm}"}});
  }
  for (unsigned index = 0; index < 32; ++index) {
    suite.forms.push_back(
        {fmt::format(".insn r 0x53, 0, 0x78, fa0, x{0}, x1; .insn r 0x53, 0, 0x79, fa1, x{0}, x1;"
                     ".insn r 0x53, 0, 0x7a, fa2, x{0}, x1",
                     index)});
  }
  addFloatForms(suite, Double,
                {{"fcvtmod.w.d a{0|1|2}, fa1, rtz"},
                 {.pattern = "fmvh.x.d a0, fa1", .xlen = 32},
                 {.pattern = "fmvp.d.x fa0, a1, a2", .xlen = 32}});
  check(suite);
}

TEST_CASE("extension: Zbc, scalar cryptography and Ventana's") {
  check({"_zbc_zkn_zks_xventanacondops",
         "zbc=true,zkn=true,zks=true,xventanacondops=true",
         {{"{clmul|clmulh|clmulr|pack|packh|xperm4|xperm8} a0, a1, a2"},
          {"li t0, 0x0b070307; and a2, a2, t0; xperm8 a0, a1, a2"},
          {"{brev8|sha256sig0|sha256sig1|sha256sum0|sha256sum1|sm3p0|sm3p1} a0, a1"},
          {"sm4{ed|ks} a0, a1, a2, {0|1|2|3}"},
          {"{zip|unzip} a0, a1", {}, 32},
          {"aes32{e|d}s{|m}i a0, a1, a2, {0|1|2|3}", {}, 32},
          {"sha512{sig0l|sig0h|sig1l|sig1h|sum0r|sum1r} a0, a1, a2", {}, 32},
          {"{packw|aes64es|aes64esm|aes64ds|aes64dsm|aes64ks2} a0, a1, a2", {}, 64},
          {"{aes64im|sha512sig0|sha512sig1|sha512sum0|sha512sum1} a0, a1", {}, 64},
          {"aes64ks1i a0, a1, {0|1|2|3|4|5|6|7|8|9|10}", {}, 64},
          {"andi a2, a2, 2; vt.maskc{|n} a0, a1, a2", {}, 64}}});
}

TEST_CASE("extension: Zabha, Zacas and the hints") {
  check({"c_zabha_zacas_zawrs_zimop_zcmop_zicboz_zicbop_zihintntl_zihintpause",
         "zabha=true,zacas=true,zawrs=true,zimop=true,zcmop=true",
         {{"amo{swap|add|and|or|xor|min|max|minu|maxu}.{b|h}{|.aqrl} a0, a1, (a4)"},
          {"{|lbu a0, (a4);|lh a0, (a4);|lw a0, (a4);} amocas.{b|h|w} a0, a2, (a4)"},
          {"{|lw a0, (a4);}{|lw a1, 4(a4);} amocas.d a0, {a2|zero}, (a4)", {}, 32},
          {"{|sw zero, (a4); sw zero, 4(a4);} amocas.d zero, a2, (a4)", {}, 32},
          {"{|ld a0, (a4);} amocas.d a0, a2, (a4)", {}, 64},
          {"{|ld a0, (a4);}{|ld a1, 8(a4);} amocas.q a0, {a2|zero}, (a4)", {}, 64},
          {"andi a1, a1, 127; add a1, a1, a4; cbo.zero (a1)"},
          {"{mop.r.0 a0, a1|mop.r.31 a0, a1|mop.rr.0 a0, a1, a2|mop.rr.7 a0, a1, a2|c.mop.1|c.mop.5|c.mop.15}"},
          {"{wrs.nto|wrs.sto|pause|ntl.all|c.ntl.p1|prefetch.i 0(a1)|prefetch.r 32(a1)|prefetch.w 0(a1)}"}},
         {0xe4788bf59603c319, 0xd10dedaddca2e92d}});
}

TEST_CASE("extension: Zalasr and Zicbom, which with one hart are plain accesses and nothing") {
  Suite suite{"_zalasr_zicbom", "c=true", {{"cbo.{clean|flush|inval} (a4)", {}, 0, "nop"}}};
  for (const char size : {'b', 'h', 'w', 'd'}) {
    const unsigned xlen = size == 'd' ? 64 : 0;
    suite.forms.push_back({fmt::format("l{}.{{aq|aqrl}} a0, (a4)", size), {}, xlen, fmt::format("l{} a0, (a4)", size)});
    suite.forms.push_back({fmt::format("s{}.{{rl|aqrl}} a1, (a4)", size), {}, xlen, fmt::format("s{} a1, (a4)", size)});
  }
  check(suite);
}

TEST_CASE("extension: Zcmp, Zcmt and Zilsd") {
  Suite suite{"_zca_zcmp_zcmt",
              "f=false,d=false,zfa=false,c=false,zca=true,zcmp=true,zcmt=true",
              {{"cm.{mvsa01|mva01s} {s0|s2|s7}, {s1|s6}"},
               // QEMU 10.0 has no Zilsd.
               {"{ld|c.ld} a0, 8(a4)", {}, 32, "lw a0, 8(a4); lw a1, 12(a4)"},
               {"ld a4, -8(a4)", {}, 32, "lw a5, -4(a4); lw a4, -8(a4)"},
               {"{sd|c.sd} a2, 8(a4)", {}, 32, "sw a2, 8(a4); sw a3, 12(a4)"},
               {"c.ldsp s2, 16(sp)", {}, 32, "lw s2, 16(sp); lw s3, 20(sp)"},
               {"c.sdsp s2, 16(sp)", {}, 32, "sw s2, 16(sp); sw s3, 20(sp)"},
               {"sd zero, 8(a4)", {}, 32, "sw zero, 8(a4); sw zero, 12(a4)"},
               {"ld zero, 8(a4)", {}, 32, "nop"}},
              {0xe90b447125a8fccd, 0x48e02cfa37bbead9}};
  for (unsigned list = 4; list < 16; ++list) {
    const auto encoded = [&](unsigned opcode) {
      return fmt::format(".insn 2, {}\n", opcode | list << 4 | list % 4 << 2);
    };
    suite.forms.push_back({encoded(0xb802)});
    suite.forms.push_back({encoded(0xba02)});
    for (const unsigned popAndReturn : {0xbc02, 0xbe02}) {
      // Addresses of code depend on the linker, so none may stay in the record.
      suite.forms.push_back({"la ra, 1f;" + encoded(0xb802) + "li ra, 0; li s0, 0;" + encoded(popAndReturn) +
                             "li a1, 0; 1: li ra, 0;" + encoded(0xb802)});
    }
  }
  suite.forms.push_back(
      {"la t0, 2f; csrw jvt, t0; li t0, 0; {cm.jt 0|cm.jt 31|cm.jalt 32|cm.jalt 255}; li a0, 0; 1: "
       "la a1, 1b; sub a1, a1, ra; sltiu ra, a1, 8; neg ra, ra; and a1, a1, ra\n"
       ".subsection 1; .balign 64; 2: .rept 256; .dc.a 1b; .endr; .subsection 0"});
  check(suite);
}

TEST_CASE("extension: T-Head's") {
  const std::string index = "andi a2, a2, 31; addi a2, a2, -16;";
  const std::string wordIndex = "andi a2, a2, 15; slli t0, a1, 16; slli t0, t0, 16; or a2, a2, t0;";
  check({"fd_xtheadba_xtheadbb_xtheadbs_xtheadcondmov_xtheadmac_xtheadmemidx_xtheadfmemidx_xtheadmempair",
         "xtheadba=true,xtheadbb=true,xtheadbs=true,xtheadcondmov=true,xtheadmac=true,xtheadmemidx=true,"
         "xtheadfmemidx=true,xtheadmempair=true",
         {{"th.addsl a0, a1, a2, {0|1|2|3}"},
          {"th.{srri|tst} a0, a1, {0|7|31}"},
          {"th.{srri|tst} a0, a1, {32|63}", {}, 64},
          {"th.srriw a0, a1, {0|7|31}", {}, 64},
          {"th.ext{|u} a0, a1, {0, 0|7, 0|20, 9|31, 0|31, 31}"},
          {"th.ext{|u} a0, a1, {63, 0|47, 16|63, 32}", {}, 64},
          {"th.{ff0|ff1|rev|tstnbz} a0, a1"},
          {"th.revw a0, a1", {}, 64},
          {"andi a2, a2, 2; th.mv{eqz|nez} a0, a1, a2"},
          {"th.mul{a|s}{|h} a0, a1, a2"},
          {"th.mul{a|s}w a0, a1, a2", {}, 64},
          {"th.{lb|lbu|lh|lhu|lw|sb|sh|sw}i{a|b} a0, (a4), {-16, 3|15, 0}"},
          {"th.{lwu|ld|sd}i{a|b} a0, (a4), {-16, 3|15, 0}", {}, 64},
          {index + "th.{lrb|lrbu|lrh|lrhu|lrw|srb|srh|srw} a0, a4, a2, {0|3}"},
          {index + "th.{lrwu|lrd|srd} a0, a4, a2, {0|3}", {}, 64},
          {wordIndex + "th.{lurb|lurbu|lurh|lurhu|lurw|lurwu|lurd|surb|surh|surw|surd} a0, a4, a2, {0|3}", {}, 64},
          {index + "th.f{l|s}r{w|d} fa1, a4, a2, 2", Double},
          {wordIndex + "th.f{l|s}ur{w|d} fa1, a4, a2, 2", Double, 64},
          {"th.{lwd|swd} a0, a3, (a4), {0|3}, 3"},
          {"th.lwud a0, a3, (a4), {0|3}, 3", {}, 64},
          {"th.{ldd|sdd} a0, a3, (a4), {0|3}, 4", {}, 64}},
         {0xf8e86fda750d2b46, 0xe6bafb1aea92e076}});
}

}  // namespace
}  // namespace stickler::test
