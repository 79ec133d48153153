#include "toolchain/runtime.h"

#include "support/embedded.h"
#include "support/files.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;

std::vector<EmbeddedFile> filesFor(const Target& target) {
  std::vector<EmbeddedFile> files = embeddedFiles("programs/runtime");
  std::erase_if(files, [&](const EmbeddedFile& file) {
    const std::string_view folder = file.path.substr(0, file.path.find('/'));
    return folder != "common" && folder != target.runtime;
  });
  return files;
}

/// For -x, without which g++ would take C for C++. Null if it is not a source.
const char* languageOf(const fs::path& path) {
  const fs::path extension = path.extension();
  return extension == ".S" ? "assembler-with-cpp" : extension == ".c" ? "c" : extension == ".cpp" ? "c++" : nullptr;
}

}  // namespace

GuestRuntime prepareRuntime(const Target& target, const Compiler& compiler, const Flags& machine,
                            const FolderCache& cache, TimeLimit limit) {
  const fs::path headers = fs::path(target.runtime) / "include";
  Command compile =
      Flags{compiler.path} + machine +
      Flags{"-c", "-O2", "-w", "-ffreestanding", "-fno-exceptions", "-ffunction-sections", "-isystem", headers};
  if (compiler.family == Family::Clang) compile.emplace_back("-nostdlibinc");

  const std::vector<EmbeddedFile> files = filesFor(target);
  std::string contents;
  Flags objects;
  for (const EmbeddedFile& file : files) {
    contents.append(file.path).append(file.contents);
    if (languageOf(file.path) == nullptr) continue;
    compile = compile + Flags{"-x", languageOf(file.path), std::string(file.path)};
    objects.push_back(fs::path(file.path).filename().replace_extension(".o"));
  }

  const fs::path folder = cache.entry(compiler.identity + quoteCommand(compile) + contents, [&](const fs::path& draft) {
    for (const EmbeddedFile& file : files) {
      fs::create_directories((draft / file.path).parent_path());
      writeFile(draft / file.path, file.contents);
    }
    const ProcessOptions inDraft{.directory = draft, .timeLimit = limit};
    runStep(compile, inDraft);
    if (compiler.family == Family::Clang) return;
    const std::string archiver = runStep({compiler.path, "-print-prog-name=ar"}, inDraft).out;
    runStep(Flags{archiver.substr(0, archiver.find('\n')), "rcsD", "libstickler.a"} + objects, inDraft);
  });

  GuestRuntime runtime{.linkerScript = folder / target.runtime / "link.ld", .archive = {folder / "libstickler.a"}};
  if (fs::is_directory(folder / headers)) runtime.headers = folder / headers;
  if (compiler.family == Family::Clang) {
    for (std::string& object : objects) object = folder / object;
    runtime.archive = Flags{"--start-lib"} + objects + Flags{"--end-lib"};
  }
  return runtime;
}

}  // namespace stickler::toolchain
