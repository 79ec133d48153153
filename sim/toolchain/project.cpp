#include "toolchain/project.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json.hpp>

#include "support/files.h"
#include "support/text.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

constexpr std::pair<const char*, Language> kExtensions[] = {
    {".c", Language::C},        {".i", Language::C},        {".cpp", Language::Cxx},     {".cc", Language::Cxx},
    {".cxx", Language::Cxx},    {".c++", Language::Cxx},    {".C", Language::Cxx},       {".ii", Language::Cxx},
    {".s", Language::Assembly}, {".S", Language::Assembly}, {".sx", Language::Assembly}, {".ll", Language::Ir},
    {".bc", Language::Bitcode}, {".o", Language::Object},   {".obj", Language::Object},  {".a", Language::Object},
};

Language languageOf(const fs::path& source, const Flags& flags, bool mustKnow) {
  for (const auto& [extension, language] : kExtensions) {
    if (source.extension() != extension) continue;
    return language == Language::C && lastValue(flags, "-x") == "c++" ? Language::Cxx : language;
  }
  if (!mustKnow) return Language::Object;
  throw UserError(fmt::format("cannot tell the language of '{}'", source.string()),
                  "sources end in .c, .cpp, .cc, .s, .S, .ll, .bc, .o or .a; to compare two ELF files, use "
                  "`stickler diff`; compiler flags go after --");
}

struct Entry {
  std::string compiler;
  Unit unit;
};

Entry readEntry(const json::object& object, const fs::path& databaseFolder) {
  Entry entry;
  entry.unit.directory = fs::absolute(databaseFolder / json::value_to<std::string>(object.at("directory")));
  entry.unit.source = (entry.unit.directory / json::value_to<std::string>(object.at("file"))).lexically_normal();
  Command words = object.contains("arguments") ? json::value_to<Command>(object.at("arguments"))
                                               : splitCommand(json::value_to<std::string>(object.at("command")));
  if (words.at(0).ends_with("ccache")) words.erase(words.begin());
  entry.compiler = words.at(0).find('/') == std::string::npos ? words[0] : (entry.unit.directory / words[0]).string();
  for (const Flags& option : groupOptions({words.begin() + 1, words.end()})) {
    const bool isSource = (entry.unit.directory / option.front()).lexically_normal() == entry.unit.source;
    if (!isSource && option.front() != "--") entry.unit.flags = std::move(entry.unit.flags) + option;
  }
  return entry;
}

fs::path databaseFile(const fs::path& path) { return fs::is_directory(path) ? path / "compile_commands.json" : path; }

std::vector<Entry> readDatabase(const fs::path& fileOrFolder) {
  const fs::path path = databaseFile(fileOrFolder);
  const std::string text(withoutByteOrderMark(readFile(path)));
  std::vector<Entry> entries;
  try {
    const json::value database = json::parse(text);
    for (const json::value& value : database.as_array()) {
      entries.push_back(readEntry(value.as_object(), path.parent_path()));
    }
  } catch (const std::exception& error) {
    const std::string_view cause = error.what();
    throw UserError(
        fmt::format("{} is not a compilation database: {}", path.string(), cause.substr(0, cause.find(" ["))),
        R"(it must be a JSON array of objects with "directory", "file", and "arguments" or "command")");
  }
  if (entries.empty()) throw UserError(fmt::format("{} lists no files", path.string()));
  return entries;
}

/// A file may be listed once for each configuration. The first counts.
const Entry* findEntry(const std::vector<Entry>& entries, const fs::path& source) {
  std::error_code ignored;
  const auto found = std::ranges::find_if(
      entries, [&](const Entry& entry) { return fs::equivalent(entry.unit.source, source, ignored); });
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

std::vector<fs::path> inputsOf(const BuildOptions& options) {
  std::vector<fs::path> inputs = options.sources;
  if (options.database.empty()) return inputs;
  inputs.push_back(databaseFile(options.database));
  try {
    for (const Entry& entry : readDatabase(options.database)) inputs.push_back(entry.unit.source);
  } catch (const UserError&) {
    // The build says what is wrong with it, and by then a report can hold that.
    return inputs;
  }
  return inputs;
}

Project loadProject(const BuildOptions& options) {
  const std::vector<Entry> entries = options.database.empty() ? std::vector<Entry>{} : readDatabase(options.database);
  std::vector<fs::path> sources = options.sources;
  if (sources.empty()) {
    for (const Entry& entry : entries) {
      if (std::ranges::count(sources, entry.unit.source) == 0) sources.push_back(entry.unit.source);
    }
  }
  std::ranges::for_each(sources, requireFile);

  Project project{.compiler = options.compiler};
  Flags shared;
  const auto listed = std::ranges::find_if(sources, [&](const fs::path& source) { return findEntry(entries, source); });
  if (listed != sources.end()) {
    const Entry& first = *findEntry(entries, *listed);
    if (project.compiler.empty()) project.compiler = first.compiler;
    shared = machineFlags(first.unit.flags);
    if (usesLto(first.unit.flags)) shared.emplace_back("-flto");
  } else if (!entries.empty()) {
    throw UserError(fmt::format("{} has no command for '{}'", options.database.string(), sources.front().string()));
  }
  project.flags = withDefaultLevel(shared + options.flags);

  for (const fs::path& source : sources) {
    const Entry* entry = findEntry(entries, source);
    Unit unit = entry != nullptr ? entry->unit : Unit{.source = source, .flags = shared};
    unit.flags = withDefaultLevel(unit.flags + options.flags);
    const bool isOursToCompile = options.candidateCommand.empty() || options.referenceCommand.empty();
    unit.language = languageOf(source, unit.flags, isOursToCompile);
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
