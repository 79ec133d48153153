#include "toolchain/database.h"

#include <fmt/core.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Regex.h>

#include <algorithm>

#include "support/files.h"
#include "toolchain/json_file.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLaunchers[] = {"ccache", "sccache", "buildcache", "distcc", "icecc", "gomacc"};
constexpr const char* kForm =
    R"(it must be a JSON array of objects with "directory", "file", and "arguments" or "command")";

struct DatabaseEntry {
  std::string directory, file;
  Command words;
};

bool fromJSON(const json::Value& value, DatabaseEntry& entry, json::Path path) {
  json::ObjectMapper fields(value, path);
  if (!fields || !fields.map("directory", entry.directory) || !fields.map("file", entry.file)) return false;
  std::string command;
  if (!fields.mapOptional("arguments", entry.words) || !fields.mapOptional("command", command)) return false;
  if (entry.words.empty()) entry.words = splitCommand(command);
  if (entry.words.empty()) path.report("no command");
  return !entry.words.empty();
}

bool isNamedAsCompiler(const std::string& word) {
  static const llvm::Regex kName(R"(^([^-@=][^=]*[-/]|/)?(gcc|g\+\+|clang|clang\+\+|cc|c\+\+)(-[0-9.]+)?$)");
  return kName.match(word);
}

/// In `distcc gcc -c a.c` the compiler follows the launcher; in `distcc -c a.c` the launcher is the compiler.
bool startsWithLauncher(const Command& words, const std::string& file) {
  return words.size() > 1 && std::ranges::count(kLaunchers, fs::path(words[0]).stem().string()) != 0 &&
         words[1].find_first_of("-@") != 0 && words[1] != file;
}

/// The command from its compiler on. Anything may come before a well-known name: `cmake -E env A=1 ./timed clang`.
Command withoutLaunchers(Command words, const std::string& file) {
  auto start = words.begin();
  for (const Flags& option : groupOptions(words)) {
    if (isNamedAsCompiler(option.front())) return {start, words.end()};
    start += std::ssize(option);
  }
  while (startsWithLauncher(words, file)) words.erase(words.begin());
  return words;
}

TranslationUnit toUnit(DatabaseEntry entry, const fs::path& databaseFolder) {
  TranslationUnit unit{.directory = fs::absolute(databaseFolder / entry.directory)};
  unit.source = (unit.directory / entry.file).lexically_normal();
  const Command words = withoutLaunchers(std::move(entry.words), entry.file);
  unit.compiler = words[0].find('/') == std::string::npos ? words[0] : (unit.directory / words[0]).string();
  for (const Flags& option : groupOptions(expandResponseFiles({words.begin() + 1, words.end()}, unit.directory))) {
    const bool isSource = (unit.directory / option.front()).lexically_normal() == unit.source;
    if (!isSource && option.front() != "--") unit.flags = std::move(unit.flags) + option;
  }
  return unit;
}

}  // namespace

fs::path databaseFile(const fs::path& fileOrFolder) {
  return fs::is_directory(fileOrFolder) ? fileOrFolder / "compile_commands.json" : fileOrFolder;
}

std::vector<TranslationUnit> readDatabase(const fs::path& fileOrFolder) {
  const fs::path path = databaseFile(fileOrFolder);
  const std::string complaint = path.string() + " is not a compilation database";
  std::vector<DatabaseEntry> entries;
  if (json::Path::Root root; !json::fromJSON(parseJson(readFile(path), complaint, kForm), entries, root))
    throw UserError(fmt::format("{}: {}", complaint, toString(root.getError())), kForm);
  if (entries.empty()) throw UserError(fmt::format("{} lists no files", path.string()));
  std::vector<TranslationUnit> units;
  units.reserve(entries.size());
  for (DatabaseEntry& entry : entries) units.push_back(toUnit(std::move(entry), path.parent_path()));
  return units;
}

Flags expandResponseFiles(const Flags& words, const fs::path& directory) {
  llvm::SmallVector<const char*> expanded;
  for (const std::string& word : words) expanded.push_back(word.c_str());
  llvm::BumpPtrAllocator allocator;
  llvm::cl::ExpansionContext context(allocator, llvm::cl::TokenizeGNUCommandLine);
  if (llvm::Error error = context.setCurrentDir(directory.native()).expandResponseFiles(expanded))
    throw UserError("cannot read a response file: " + toString(std::move(error)));
  return {expanded.begin(), expanded.end()};
}

}  // namespace stickler::toolchain
