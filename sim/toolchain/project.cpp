#include "toolchain/project.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/files.h"
#include "toolchain/database.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr std::pair<const char*, Language> kExtensions[] = {
    {".c", Language::C},        {".i", Language::C},        {".cpp", Language::Cxx},     {".cc", Language::Cxx},
    {".cxx", Language::Cxx},    {".c++", Language::Cxx},    {".C", Language::Cxx},       {".ii", Language::Cxx},
    {".s", Language::Assembly}, {".S", Language::Assembly}, {".sx", Language::Assembly}, {".ll", Language::Ir},
    {".bc", Language::Bitcode}, {".o", Language::Object},   {".obj", Language::Object},  {".a", Language::Object},
};

Language languageOf(const TranslationUnit& unit, const std::string& compiler, bool mustKnow) {
  const fs::path& source = unit.source;
  if (const std::optional<Language> language = languageByName(source)) {
    // g++ and clang++ take a .c file for C++.
    const bool isCxxDriver = fs::path(compiler).filename().string().find("++") != std::string::npos;
    const bool asCxx = lastValue(unit.flags, "-x").value_or(isCxxDriver ? "c++" : "") == "c++";
    return language == Language::C && asCxx ? Language::Cxx : *language;
  }
  if (!mustKnow) return Language::Object;
  throw UserError(fmt::format("cannot tell the language of '{}'", source.string()),
                  "sources end in .c, .cpp, .cc, .s, .S, .ll, .bc, .o or .a; to compare two ELF files, use "
                  "`stickler diff`; compiler flags go after --");
}

/// A file may be listed once for each configuration. The first counts.
const TranslationUnit* findEntry(const std::vector<TranslationUnit>& entries, const fs::path& source) {
  std::error_code ignored;
  const auto found = std::ranges::find_if(
      entries, [&](const TranslationUnit& entry) { return fs::equivalent(entry.source, source, ignored); });
  return found == entries.end() ? nullptr : &*found;
}

Flags withDefaultLevel(const Flags& flags) {
  return withoutOutputFlags(lastValue(flags, "-O") ? flags : Flags{"-O2"} + flags);
}

void requireFile(const fs::path& source) {
  std::error_code error;
  if (fs::is_regular_file(source, error)) return;
  throw UserError(fmt::format("cannot read '{}': {}", source.string(), error ? error.message() : "it is not a file"));
}

}  // namespace

std::optional<Language> languageByName(const fs::path& file) {
  for (const auto& [extension, language] : kExtensions) {
    if (file.extension() == extension) return language;
  }
  return std::nullopt;
}

std::vector<fs::path> inputsOf(const BuildOptions& options) {
  std::vector<fs::path> inputs = options.sources;
  if (options.database.empty()) return inputs;
  inputs.push_back(databaseFile(options.database));
  try {
    for (const TranslationUnit& entry : readDatabase(options.database)) inputs.push_back(entry.source);
  } catch (const UserError&) {
    // The build says what is wrong with it, and by then a report can hold that.
    return inputs;
  }
  return inputs;
}

std::optional<std::string> impliedTarget(const BuildOptions& options) try {
  const Project project = loadProject(options);
  const std::string triple =
      lastValue(project.flags, "--target=")
          .value_or(lastValue(project.flags, "-target").value_or(fs::path(project.compiler).filename()));
  for (const char* target : {"riscv32", "riscv64", "hexagon"}) {
    if (triple.starts_with(target)) return target;
  }
  return std::nullopt;
} catch (const UserError&) {
  // The build says what is wrong, and by then a report can hold that.
  return std::nullopt;
}

Project loadProject(const BuildOptions& options) {
  const Flags flags = expandResponseFiles(options.flags, fs::current_path());
  const std::vector<TranslationUnit> entries =
      options.database.empty() ? std::vector<TranslationUnit>{} : readDatabase(options.database);
  std::vector<fs::path> sources = options.sources;
  if (sources.empty()) {
    for (const TranslationUnit& entry : entries) {
      if (std::ranges::count(sources, entry.source) == 0) sources.push_back(entry.source);
    }
  }
  std::ranges::for_each(sources, requireFile);

  Project project{.compiler = options.compiler};
  Flags shared;
  const auto listed = std::ranges::find_if(sources, [&](const fs::path& source) { return findEntry(entries, source); });
  if (listed != sources.end()) {
    const TranslationUnit& first = *findEntry(entries, *listed);
    if (project.compiler.empty()) project.compiler = first.compiler;
    shared = machineFlags(first.flags);
    if (usesLto(first.flags)) shared.emplace_back("-flto");
  } else if (!entries.empty()) {
    throw UserError(fmt::format("{} has no command for '{}'", options.database.string(), sources.front().string()));
  }
  project.flags = withDefaultLevel(shared + flags);

  for (const fs::path& source : sources) {
    const TranslationUnit* entry = findEntry(entries, source);
    TranslationUnit unit = entry != nullptr ? *entry : TranslationUnit{.source = source, .flags = shared};
    unit.flags = withDefaultLevel(unit.flags + flags);
    if (!options.compiler.empty() || unit.compiler == project.compiler) unit.compiler.clear();
    const bool isOursToCompile = options.candidateCommand.empty() || options.referenceCommand.empty();
    unit.language = languageOf(unit, unit.compiler.empty() ? project.compiler : unit.compiler, isOursToCompile);
    if (const auto substitute = options.substitutes.find(source); substitute != options.substitutes.end()) {
      unit.flags = unit.flags + Flags{"-iquote", fs::absolute(unit.source).parent_path()};
      unit.source = substitute->second;
    }
    unit.original = source;
    // A compiler would take these for an option or a response file.
    if (unit.source.string().find_first_of("-@") == 0) unit.source = "." / unit.source;
    project.units.push_back(std::move(unit));
  }
  return project;
}

}  // namespace stickler::toolchain
