#include "image/labels.h"

#include <fmt/core.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/LEB128.h>
#include <llvm/Support/raw_ostream.h>

#include "support/error.h"
#include "support/files.h"

namespace stickler::image {
namespace {

/// It is no debug section, so `strip` leaves it. Its numbers are ULEB128: the version, the count of functions, each
/// function's address and size, and then each packet's address, its two labels and `usesSystem`.
constexpr const char* kSection = ".stickler.labels";
constexpr uint64_t kVersion = 1;
constexpr size_t kMostBytes = size_t{64} << 20;

// LLVM's objcopy refuses some of GNU ld's static programs. Appending a section also leaves the program's own bytes
// untouched.
template <typename Format>
llvm::Expected<std::string> withSection(const std::string& original, const std::string& contents) {
  auto elf = llvm::object::ELFFile<Format>::create(original);
  auto sections = elf ? elf->sections() : elf.takeError();
  auto names = sections ? elf->getSectionStringTable(*sections) : sections.takeError();
  if (!names) return names.takeError();
  typename Format::Ehdr header = elf->getHeader();
  if (header.e_shnum == 0 || header.e_shstrndx == 0 || header.e_shnum + 1 >= llvm::ELF::SHN_LORESERVE) return original;

  std::string file = original;
  const auto append = [&](typename Format::Shdr& section, const std::string& bytes) {
    section.sh_offset = file.size();
    section.sh_size = bytes.size();
    file += bytes;
  };
  std::vector<typename Format::Shdr> table(sections->begin(), sections->end());
  append(table[header.e_shstrndx], names->str() + kSection + '\0');
  typename Format::Shdr& added = table.emplace_back();
  added.sh_name = names->size();
  added.sh_type = llvm::ELF::SHT_PROGBITS;
  added.sh_addralign = 1;
  append(added, contents);
  file.resize(llvm::alignTo(file.size(), sizeof(uint64_t)));
  header.e_shoff = file.size();
  header.e_shnum = table.size();
  file.append(reinterpret_cast<const char*>(table.data()), table.size() * sizeof table.front());
  return file.replace(0, sizeof header, reinterpret_cast<const char*>(&header), sizeof header);
}

}  // namespace

bool Labels::covers(GuestAddress pc) const {
  const auto after = functions.upper_bound(pc);
  return after != functions.begin() && pc - std::prev(after)->first < std::prev(after)->second;
}

Label Labels::at(GuestAddress pc, bool isStore) const {
  if (!covers(pc)) return Label::Unknown;
  const auto found = packets.find(pc);
  return found == packets.end() ? Label::Plain : isStore ? found->second.stores : found->second.loads;
}

std::string encodeLabels(const Labels& labels, uint64_t loadBias) {
  std::string bytes;
  llvm::raw_string_ostream out(bytes);
  const auto put = [&](std::initializer_list<uint64_t> numbers) {
    for (const uint64_t number : numbers) llvm::encodeULEB128(number, out);
  };
  put({kVersion, labels.functions.size()});
  for (const auto& [address, size] : labels.functions) put({raw(address) - loadBias, size});
  for (const auto& [pc, packet] : labels.packets)
    put({raw(pc) - loadBias, raw(packet.loads), raw(packet.stores), packet.usesSystem});
  return bytes;
}

Labels decodeLabels(std::string_view bytes, uint64_t loadBias) {
  if (bytes.size() > kMostBytes) return {};
  const llvm::DataExtractor data(bytes, true, sizeof(uint64_t));
  llvm::DataExtractor::Cursor cursor(0);
  bool isSound = data.getULEB128(cursor) == kVersion;
  const auto address = [&] { return GuestAddress{data.getULEB128(cursor) + loadBias}; };
  const auto label = [&] {
    const uint64_t number = data.getULEB128(cursor);
    isSound &= number <= raw(Label::Atomic);
    return static_cast<Label>(isSound ? number : 0);
  };
  Labels labels;
  for (uint64_t count = data.getULEB128(cursor); cursor && count != 0; --count) {
    const GuestAddress function = address();
    labels.functions[function] = data.getULEB128(cursor);
  }
  while (cursor && !data.eof(cursor)) {
    const GuestAddress pc = address();
    labels.packets[pc] = {label(), label(), data.getULEB128(cursor) != 0};
  }
  return !llvm::errorToBool(cursor.takeError()) && isSound ? labels : Labels{};
}

Labels readLabels(const Program& program) {
  const auto file = llvm::expectedToOptional(llvm::object::ObjectFile::createObjectFile(program.path.string()));
  if (!file) return {};
  for (const llvm::object::SectionRef& section : file->getBinary()->sections()) {
    if (llvm::expectedToOptional(section.getName()) != kSection) continue;
    return decodeLabels(llvm::expectedToOptional(section.getContents()).value_or(""), program.loadBias);
  }
  return {};
}

void writeLabels(const Program& program, const Labels& labels) {
  const std::string original = readFile(program.path), contents = encodeLabels(labels, program.loadBias);
  const bool isWide = program.architecture == Architecture::Riscv64;
  llvm::Expected<std::string> labelled = isWide ? withSection<llvm::object::ELF64LE>(original, contents)
                                                : withSection<llvm::object::ELF32LE>(original, contents);
  if (!labelled)
    throw UserError(fmt::format("cannot add labels to {}: {}", program.path.string(), toString(labelled.takeError())));
  writeFile(program.path, *labelled);
}

}  // namespace stickler::image
