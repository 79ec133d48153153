#include "host/exec.h"

#include <elf.h>
#include <fmt/core.h>

#include "host/loader.h"
#include "image/libraries.h"
#include "support/bits.h"
#include "support/error.h"
#include "support/text.h"

namespace stickler::host {
namespace {

using image::Program;
using machine::Memory;

constexpr const char* kSysrootHelp =
    "name the folder that holds the target's lib/ with --sysroot, or link the program with -static";

/// Maps it where the next mapping would go, and has the hart start there.
void loadDynamicLoader(Process& process) {
  const Program& program = process.program;
  const Opened found = process.descriptors.lookUp(process.descriptors.resolve(program.interpreter));
  if (!found.file) {
    throw UserError(fmt::format("'{}' is dynamically linked, but its loader {} is not in the sysroot",
                                program.path.string(), printable(program.interpreter)),
                    kSysrootHelp);
  }
  const Program loader = image::loadLibrary(found.path, 0, GuestAddress{});
  if (loader.architecture != program.architecture)
    throw UserError(fmt::format("the loader '{}' is for another architecture", found.path.string()), kSysrootHelp);

  uint64_t size = 0;
  for (const image::Segment& segment : loader.segments) size = std::max(size, raw(segment.virtualRange.end()));
  const CallResult mapped = process.memory.map({.range = {{}, size}});
  if (mapped < 0) throw UserError(fmt::format("there is no room for the loader '{}'", found.path.string()));
  const GuestAddress base{static_cast<uint64_t>(mapped)};
  for (const image::Segment& segment : loader.segments) {
    const uint64_t start = alignDown(raw(segment.virtualRange.base), Memory::kPageSize);
    process.memory.protect({base + start, raw(segment.virtualRange.end()) - start}, permissionsOf(segment));
    process.guest.machine.memory.poke(base + raw(segment.virtualRange.base), segment.bytes);
  }
  program.libraries->add(found.path, 0, base);
  process.loader = {base, size};
  process.guest.machine.state.pc = base + raw(loader.entry);
}

/// Linux gives a bit for each of these single-letter extensions.
uint64_t hardwareCapabilities(const machine::HartTraits& traits) {
  uint64_t letters = 0;
  for (const std::string& name : traits.extensions) {
    if (name.size() == 1 && std::string_view("imafdcv").find(name) != std::string_view::npos)
      letters |= uint64_t{1} << (name[0] - 'a');
  }
  return letters;
}

}  // namespace

Path chooseSysroot(const Program& program, const Path& given) {
  constexpr std::array kTriples{"riscv32-linux-gnu", "riscv64-linux-gnu", "hexagon-linux-musl"};
  if (given.empty() && program.interpreter.empty()) return {};
  Path folder = given.empty() ? Path("/usr") / kTriples.at(raw(program.architecture)) : given;
  std::error_code ignored;
  if (is_directory(folder, ignored)) return folder;
  if (!given.empty()) throw UserError(fmt::format("the sysroot '{}' is not a folder", given.string()), kSysrootHelp);
  const bool hasPackage = program.architecture == image::Architecture::Riscv64;
  throw UserError(fmt::format("'{}' is dynamically linked, and there is no {}", program.path.string(), folder.string()),
                  std::string(hasPackage ? "install the package libc6-riscv64-cross, " : "") + kSysrootHelp);
}

AddressRange startProcess(Process& process, AddressRange stack, const std::vector<std::string>& arguments,
                          const std::vector<std::string>& environment) {
  const Program& program = process.program;
  Guest& guest = process.guest;
  if (!program.interpreter.empty()) loadDynamicLoader(process);

  constexpr uint64_t kRandomBytes = 16;
  const uint64_t randomAddress = raw(stack.end()) - kRandomBytes;
  process.descriptors.random->read(0, guest.writable(randomAddress, kRandomBytes));

  uint64_t next = randomAddress;
  std::vector<uint64_t> words{arguments.size()};
  for (const std::vector<std::string>* texts : {&arguments, &environment}) {
    for (const std::string& text : *texts) {
      words.push_back(next -= text.size() + 1);
      guest.storeText(next, text);
    }
    words.push_back(0);
  }

  const uint64_t headerBytes = guest.wordBytes == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
  const std::pair<uint64_t, uint64_t> auxiliary[] = {
      {AT_PHDR, raw(program.headerTable.base)},
      {AT_PHENT, headerBytes},
      {AT_PHNUM, program.headerTable.size / headerBytes},
      {AT_PAGESZ, Memory::kPageSize},
      {AT_BASE, raw(process.loader.base)},
      {AT_FLAGS, 0},
      {AT_ENTRY, raw(program.entry)},
      {AT_UID, kUserId},
      {AT_EUID, kUserId},
      {AT_GID, kUserId},
      {AT_EGID, kUserId},
      {AT_HWCAP, hardwareCapabilities(guest.hart.traits())},
      {AT_CLKTCK, Process::kTicksPerSecond},
      {AT_SECURE, 0},
      {AT_RANDOM, randomAddress},
      {AT_EXECFN, words[1]},
      {AT_NULL, 0},
  };
  const uint64_t auxiliaryOffset = words.size() * guest.wordBytes;
  for (const auto& [key, value] : auxiliary) words.insert(words.end(), {key, value});

  // With the stack at the same place in a page, the length of the program's name changes no cache hit.
  const uint64_t bytes = words.size() * guest.wordBytes, start = alignDown(next - bytes, Memory::kPageSize);
  for (size_t index = 0; index < words.size(); ++index)
    guest.store(start + index * guest.wordBytes, guest.wordBytes, words[index]);
  if (guest.takeFault()) throw UserError("the guest's arguments do not fit on its stack");
  guest.machine.state[guest.hart.traits().stackPointer] = start;
  return {GuestAddress{start + auxiliaryOffset}, bytes - auxiliaryOffset};
}

}  // namespace stickler::host
