#include "toolchain/side.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/files.h"
#include "support/text.h"
#include "support/version.h"
#include "toolchain/custom_build.h"
#include "toolchain/dependencies.h"
#include "toolchain/expressions.h"
#include "toolchain/ir_source.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

/// From this release on, clang reads `ptr` without being asked to.
constexpr unsigned kFirstOpaquePointers = 15;
/// And from this one on, RISC-V has a pass that comes after the outliner and after pushes and pops are formed.
constexpr unsigned kFirstLatePass = 17;

/// The unit's output, as the input of the next step.
TranslationUnit nextStage(const TranslationUnit& unit, fs::path file, Language language) {
  const Flags flags = without(unit.flags, {"-x", "-include"});
  return {std::move(file), language, flags, unit.directory, {}, unit.compiler};
}

/// As GNU ld words it.
bool isOnlyTooLarge(std::string_view message) {
  const auto says = [&](std::string_view text) { return message.find(text) != std::string_view::npos; };
  return says("will not fit in region") && !says("undefined") && !says("overlap");
}

/// The flags that define the macros of optimisation as the candidate has them, for those that the texts mention.
Flags optimisationMacros(const std::vector<fs::path>& texts, const Flags& candidateFlags, const Flags& referenceFlags) {
  const std::string level = lastValue(candidateFlags, "-O").value_or("0");
  const bool onlyCandidate = level != "0" && lastValue(referenceFlags, "-O") == "0";
  const std::pair<std::string_view, bool> changes[] = {
      {"-D__OPTIMIZE__", onlyCandidate},
      {"-D__OPTIMIZE_SIZE__", level == "s" || level == "z"},
      {"-D__FAST_MATH__", level == "fast"},
      {"-U__NO_INLINE__", onlyCandidate && std::ranges::count(candidateFlags, "-fno-inline") == 0},
  };
  Flags flags;
  for (const fs::path& file : texts) {
    const std::string text = readFile(file);
    for (const auto& [flag, applies] : changes) {
      if (applies && text.find(flag.substr(2)) != std::string::npos && std::ranges::count(flags, flag) == 0)
        flags.emplace_back(flag);
    }
  }
  return flags;
}

}  // namespace

Side::Side(const BuildOptions& options, Role role, const fs::path& folder)
    : options_(options),
      role_(role),
      folder_(fs::absolute(folder) / (role == Role::Reference ? "reference" : "candidate")),
      command_(role == Role::Reference ? options.referenceCommand : options.candidateCommand),
      project_(loadProject(options)),
      build_{.elf = folder_ / "program.elf"} {
  fs::create_directories(folder_);
  if (project_.units.empty() && command_.empty()) throw UserError("there is no source file to build");
  if (role == Role::Candidate) {
    for (size_t step = 0; step < options.stepFlags.size(); ++step) {
      Flags& flags = step < project_.units.size() ? project_.units[step].flags : project_.flags;
      flags = flags + options.stepFlags[step];
    }
    return;
  }
  candidateFlags_ = project_.units.empty() ? project_.flags : project_.units.front().flags;
  if (!options.referenceCompiler.empty()) project_.compiler = options.referenceCompiler;
  const Flags unoptimised = Flags{"-O0"} + withoutOutputFlags(options.referenceFlags) + Flags{"-fno-lto"};
  project_.flags = project_.flags + unoptimised;
  for (TranslationUnit& unit : project_.units) {
    unit.flags = unit.flags + unoptimised;
    if (!options.referenceCompiler.empty()) unit.compiler.clear();
  }
}

const Driver& Side::driver(const TranslationUnit& unit) {
  const std::string& compiler = unit.compiler.empty() ? project_.compiler : unit.compiler;
  if (const auto known = drivers_.find(compiler); known != drivers_.end()) return known->second;
  return drivers_
      .try_emplace(compiler, compiler, findTarget(options_.target), project_.flags, FolderCache(folder_.parent_path()),
                   options_.timeLimit)
      .first->second;
}

BuildResult Side::build() {
  if (command_.empty()) {
    Flags objects;
    for (const TranslationUnit& unit : project_.units) objects.push_back(buildUnit(unit));
    link(objects);
  } else {
    buildWithCommand();
  }
  build_.diagnostics = join(printed_, "");
  if (!dump_.empty()) {
    const image::Program program = image::loadProgram(build_.elf);
    image::writeLabels(program, placeLabels(dump_, program));
  }
  if (role_ == Role::Reference) {
    std::ranges::sort(texts_);
    texts_.erase(std::ranges::unique(texts_).begin(), texts_.end());
    addSourceQueries(options_, facts_);
    if (command_.empty()) build_.candidateMacros = optimisationMacros(texts_, candidateFlags_, project_.flags);
  } else if (command_.empty() && std::ranges::all_of(project_.units, [](const TranslationUnit& unit) {
               return lastValue(unit.flags, "-O") == "0";
             })) {
    build_.caveats.emplace_back("the candidate is built with -O0, so no optimisation was checked");
  }
  return build_;
}

fs::path Side::fileFor(const TranslationUnit& unit, std::string_view extension) const {
  const auto index = std::ranges::find(project_.units, unit.source, &TranslationUnit::source) - project_.units.begin();
  return folder_ / fmt::format("{}-{}{}", index, unit.source.stem().string(), extension);
}

fs::path Side::buildUnit(const TranslationUnit& unit) {
  std::string& printed = printed_.emplace_back();
  if (unit.language == Language::Object) return unit.source;
  fs::path object = fileFor(unit, ".o");
  const Driver& compiler = driver(unit);
  const bool listsHeaders = role_ == Role::Reference && isSourceText(unit);
  const Flags listing = listsHeaders ? dependencyFlags(unit) : Flags{};
  if (unit.language == Language::Assembly) {
    printed = compile(unit, {"-c"}, object);
  } else if (role_ == Role::Reference && compiler.isClang() && unit.language != Language::Ir) {
    // The reference goes through its IR, where calls of intrinsics can be held in place.
    const fs::path ir = fileFor(unit, ".ll");
    printed = compiler.compile(unit, Flags{"-S", "-emit-llvm"} + listing, ir);
    const TranslationUnit held = saveIr(unit, readFile(ir));
    dumping(compiler, object, [&](const Flags& dump) {
      return compiler.compile(held, Flags{"-c", "-w", "-Xclang", "-disable-llvm-passes"} + dump, object);
    });
  } else {
    printed = dumping(compiler, object,
                      [&](const Flags& dump) { return compile(unit, Flags{"-c"} + listing + dump, object); });
  }
  if (listsHeaders) readDependencies(unit);
  return object;
}

std::string Side::dumping(const Driver& compiler, const fs::path& file,
                          const std::function<std::string(const Flags&)>& step) {
  if (!compiler.isClang()) {
    const fs::path dump = fs::path(file).replace_extension(".rtl");
    fs::remove(dump);
    std::string printed = step({"-fdump-rtl-final=" + dump.string()});
    if (fs::exists(dump)) std::ranges::move(readGccDump(readFile(dump)), std::back_inserter(dump_));
    return printed;
  }
  const bool hasLatePass = compiler.macros().defines("__riscv") && compiler.compiler().major >= kFirstLatePass;
  try {
    std::string printed =
        step({"-mllvm", hasLatePass ? "-print-after=unpack-mi-bundles" : "-print-after=funclet-layout"});
    std::ranges::move(extractLlvmDump(printed), std::back_inserter(dump_));
    return printed;
  } catch (const BuildError& error) {
    std::string message = error.what();
    extractLlvmDump(message);
    throw BuildError(error.cause(), message, error.help());
  }
}

Flags Side::dependencyFlags(const TranslationUnit& unit) const {
  return {"-MMD", "-MT", "unit", "-MF", fileFor(unit, ".d")};
}

void Side::readDependencies(const TranslationUnit& unit) {
  texts_.push_back(unit.source);
  const fs::path rule = fileFor(unit, ".d");
  if (!fs::exists(rule)) return;
  for (const fs::path& file : parseDependencies(readFile(rule))) {
    if (fs::is_regular_file(unit.directory / file)) texts_.push_back(unit.directory / file);
  }
}

std::string Side::compile(const TranslationUnit& unit, const Flags& action, const fs::path& output) {
  if (unit.language != Language::Ir) return driver(unit).compile(unit, action, output);
  const std::string text = loadIr(unit);
  Flags flags = action;
  if (driver(unit).compiler().major < kFirstOpaquePointers && IrSource(text).hasOpaquePointers()) {
    flags = flags + Flags{"-mllvm", "-opaque-pointers"};
  }
  try {
    return driver(unit).compile(saveIr(unit, text), flags, output);
  } catch (const BuildError& error) {
    // A mistake is best reported in the user's own file, not in our copy.
    if (error.cause() == BuildError::Cause::Rejected) driver(unit).compile(unit, flags, output);
    throw;
  }
}

std::string Side::loadIr(const TranslationUnit& unit) {
  IrSource ir(readFile(unit.source));
  if (role_ == Role::Reference) {
    facts_.volatileGlobals = facts_.volatileGlobals + ir.volatileGlobals();
  } else if (!ir.error().empty()) {
    build_.caveats.push_back(
        fmt::format("the lines, volatile globals and intrinsics of {}, which LLVM {} cannot read: {}",
                    unit.source.string(), llvmVersion(), ir.error()));
  } else if (ir.hasOptnone()) {
    build_.caveats.push_back(
        fmt::format("{} has functions marked optnone, which the candidate leaves unoptimised; make IR with -O0 -Xclang "
                    "-disable-O0-optnone",
                    unit.source.string()));
  }
  ir.addLines(unit.source);
  return ir.text();
}

TranslationUnit Side::saveIr(const TranslationUnit& unit, std::string text) {
  if (role_ == Role::Reference) text = holdIntrinsics(std::move(text), options_.heldIntrinsics);
  const fs::path file = fileFor(unit, ".ll");
  writeFile(file, text);
  return nextStage(unit, file, Language::Ir);
}

void Side::buildWithCommand() {
  Flags inputs;
  for (const TranslationUnit& unit : project_.units) {
    const bool isIr = unit.language == Language::Ir && command_.find("{in}") != std::string::npos;
    inputs.push_back(isIr ? saveIr(unit, loadIr(unit)).source : unit.source);
    if (isSourceText(unit)) texts_.push_back(unit.source);
  }
  CustomOutput output = runCustomBuild(command_, inputs, folder_, options_.timeLimit);
  dump_ = extractLlvmDump(output.diagnostics);
  printed_.push_back(output.diagnostics);
  if (output.file.extension() == ".elf") return fs::rename(output.file, build_.elf);
  const fs::path object = fs::path(output.file).replace_extension(".o");
  if (object != output.file) driver().compile({output.file, Language::Assembly, project_.flags}, {"-c", "-g0"}, object);
  link({object});
}

void Side::link(const Flags& objects) {
  const bool hasCxx = std::ranges::count(project_.units, Language::Cxx, &TranslationUnit::language) != 0;
  const auto step = [&](const Flags& flags) {
    // lld is run directly only for bare metal.
    const bool goesThroughClang = !flags.empty() && driver().isClang() && !driver().isBareMetal();
    return driver().link(objects + (goesThroughClang ? Flags{"-Wl," + join(flags, ",")} : flags), hasCxx, build_.elf);
  };
  try {
    printed_.push_back(usesLto(project_.flags) ? dumping(driver(), build_.elf, step) : step({}));
  } catch (const BuildError& error) {
    if (role_ != Role::Reference || driver().isClang() || !isOnlyTooLarge(error.what())) throw;
    // The simulator has memory wherever a segment lies. lld has no such leniency.
    step({"-Wl,--noinhibit-exec"});
    build_.caveats.emplace_back(
        "whether the reference would run on the chip: it does not fit, and was given more room");
    build_.isOversized = true;
  }
  if (driver().isClang() && usesLto(project_.flags) && !driver().hasOwnLld()) {
    build_.caveats.push_back(
        fmt::format("link-time optimisation by {}: another release's lld did it", driver().compiler().name));
  }
}

}  // namespace stickler::toolchain
