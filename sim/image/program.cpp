#include "image/program.h"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/ELFAttrParserCompact.h>
#include <llvm/Support/RISCVAttributes.h>
#include <llvm/TargetParser/RISCVISAInfo.h>

#include <algorithm>
#include <set>

#include "image/environment.h"
#include "image/libraries.h"
#include "support/error.h"
#include "support/files.h"

namespace stickler::image {
namespace {

namespace elf = llvm::ELF;

constexpr uint64_t kMaximumSegmentBytes = uint64_t{4} << 30;
constexpr uint64_t kMaximumLoadedBytes = uint64_t{1} << 30;
constexpr size_t kMaximumSegments = 1024;
/// What loading needs from the file, and Program does not keep.
struct ElfDetails {
  EnvironmentHints hints;
  bool isLibrary = false;
  /// The symbols that do not move with the load address.
  std::vector<Symbol> absoluteSymbols;
};

[[noreturn]] void refuse(const Program& program, std::string_view problem, const std::string& help = {}) {
  throw UserError(fmt::format("'{}' {}", program.path.string(), problem), help);
}

template <typename Value>
Value intact(const Program& program, llvm::Expected<Value> value) {
  if (!value) refuse(program, "is truncated or damaged: " + llvm::toString(value.takeError()));
  return std::move(*value);
}

void checkKind(const Program& program, uint16_t type) {
  if (type == elf::ET_REL)
    refuse(program, "is a relocatable object file, not a program", "link it, or use `stickler build`");
  if (type != elf::ET_EXEC && type != elf::ET_DYN) refuse(program, "is not an executable ELF file");
}

Architecture architectureOf(const Program& program, const llvm::object::ELFObjectFileBase& file) {
  const bool is64 = file.getBytesInAddress() == 8;
  if (file.isLittleEndian() && file.getEMachine() == elf::EM_RISCV)
    return is64 ? Architecture::Riscv64 : Architecture::Riscv32;
  if (file.isLittleEndian() && file.getEMachine() == elf::EM_HEXAGON && !is64) return Architecture::Hexagon;
  refuse(program, fmt::format("is for another machine ({})", file.getFileFormatName().str()),
         "Stickler runs little-endian RISC-V and Hexagon programs; build it with a cross compiler");
}

template <typename Header>
Segment readSegment(const Program& program, const Header& header, llvm::ArrayRef<uint8_t> bytes) {
  const uint64_t size = header.p_memsz;
  const uint64_t highest = std::max<uint64_t>(header.p_vaddr, header.p_paddr);
  if (size > kMaximumSegmentBytes)
    refuse(program, fmt::format("has a segment of {:#x} bytes; the limit is 4 GiB", size));
  if (bytes.size() > size) refuse(program, "is damaged: a segment holds more bytes than its size");
  if (size - 1 > (program.architecture == Architecture::Riscv64 ? UINT64_MAX : UINT32_MAX) - highest) {
    refuse(program, "is damaged: a segment reaches past the end of the address space");
  }
  return {.virtualRange = {GuestAddress{uint64_t{header.p_vaddr}}, size},
          .physicalAddress = GuestAddress{uint64_t{header.p_paddr}},
          .bytes = bytes.vec(),
          .writable = (header.p_flags & elf::PF_W) != 0,
          .executable = (header.p_flags & elf::PF_X) != 0,
          .fileOffset = header.p_offset};
}

template <typename File>
bool hasLinuxNote(const File& file, const typename File::Elf_Phdr& header) {
  llvm::Error error = llvm::Error::success();
  bool found = false;
  for (const auto& note : file.notes(header, error)) {
    found |= note.getName() == elf::ELF_NOTE_GNU && note.getType() == elf::NT_GNU_ABI_TAG;
  }
  llvm::consumeError(std::move(error));
  return found;
}

template <typename File>
void readSegments(Program& program, const File& file, ElfDetails& details) {
  const uint64_t tableOffset = file.getHeader().e_phoff;
  const auto headers = intact(program, file.program_headers());
  if (headers.size() > kMaximumSegments) refuse(program, "has more than the limit of 1024 segments");
  uint64_t loadedBytes = 0;
  for (const auto& header : headers) {
    if (header.p_type == elf::PT_INTERP)
      program.interpreter = llvm::toStringRef(intact(program, file.getSegmentContents(header))).split('\0').first;
    details.hints.hasLinuxNote |= header.p_type == elf::PT_NOTE && hasLinuxNote(file, header);
    details.hints.hasStackHeader |= header.p_type == elf::PT_GNU_STACK;
    if (header.p_type != elf::PT_LOAD || header.p_memsz == 0) continue;
    const auto bytes =
        header.p_filesz == 0 ? llvm::ArrayRef<uint8_t>() : intact(program, file.getSegmentContents(header));
    loadedBytes += bytes.size();
    if (loadedBytes > kMaximumLoadedBytes) refuse(program, "holds more than the limit of 1 GiB of code and data");
    const Segment& segment = program.segments.emplace_back(readSegment(program, header, bytes));
    if (tableOffset - header.p_offset < bytes.size()) {
      program.headerTable = {segment.virtualRange.base + (tableOffset - header.p_offset),
                             headers.size() * sizeof header};
    }
  }
  if (program.segments.empty()) refuse(program, "has nothing to load");
}

/// Gives the ISA strings of RISC-V's `$x<isa>` mapping symbols, which `.option arch` leaves.
template <typename File>
std::set<std::string> readSymbols(Program& program, const File& file, ElfDetails& details) {
  std::set<std::string> isas;
  const auto sections = intact(program, file.sections());
  const bool isStripped = llvm::none_of(sections, [](const auto& each) { return each.sh_type == elf::SHT_SYMTAB; });
  for (const auto& section : sections) {
    if (section.sh_type != (isStripped ? elf::SHT_DYNSYM : elf::SHT_SYMTAB)) continue;
    const llvm::StringRef names = intact(program, file.getStringTableForSymtab(section));
    for (const auto& symbol : intact(program, file.symbols(&section))) {
      const llvm::StringRef name = intact(program, symbol.getName(names));
      const uint8_t type = symbol.getType();
      if (name.starts_with("$xrv")) isas.insert(name.drop_front(2).split('.').first.str());
      if (name.empty() || name.starts_with('$') || name.starts_with(".L") || symbol.isUndefined()) continue;
      if (type == elf::STT_SECTION || type == elf::STT_FILE || type == elf::STT_TLS) continue;
      (symbol.isAbsolute() ? details.absoluteSymbols : program.symbols)
          .push_back({.name = name.str(),
                      .range = {GuestAddress{uint64_t{symbol.st_value}}, symbol.st_size},
                      .kind = type == elf::STT_FUNC     ? Symbol::Kind::Function
                              : type == elf::STT_OBJECT ? Symbol::Kind::Object
                                                        : Symbol::Kind::Other,
                      .local = symbol.getBinding() == elf::STB_LOCAL});
    }
  }
  return isas;
}

/// LLVM's own parser refuses the tags that it does not know, but the psABI gives each a type by its parity.
class RiscvAttributes final : public llvm::ELFCompactAttrParser {
 public:
  RiscvAttributes() : ELFCompactAttrParser(llvm::RISCVAttrs::getRISCVAttributeTags(), "riscv") {}

 private:
  llvm::Error handler(uint64_t tag, bool& handled) override {
    handled = true;
    // Past the end of the section, LLVM would read the same tag for ever.
    if (!cursor) return cursor.takeError();
    return tag % 2 == 0 ? integerAttribute(tag) : stringAttribute(tag);
  }
};

/// Also notes the ABI in the program.
std::vector<std::string> riscvFeatures(Program& program, const llvm::object::ELFObjectFileBase& file,
                                       std::set<std::string> isas) {
  RiscvAttributes attributes;
  for (const llvm::object::ELFSectionRef section : file.sections()) {
    if (section.getType() != elf::SHT_RISCV_ATTRIBUTES) continue;
    const auto bytes = llvm::arrayRefFromStringRef(intact(program, section.getContents()));
    if (llvm::Error error = attributes.parse(bytes, llvm::endianness::little)) {
      refuse(program, "has damaged RISC-V attributes: " + llvm::toString(std::move(error)));
    }
  }
  const unsigned floatAbi = (file.getPlatformFlags() & elf::EF_RISCV_FLOAT_ABI) / elf::EF_RISCV_FLOAT_ABI_SINGLE;
  program.floatAbiBytes = floatAbi == 0 ? 0 : 2U << floatAbi;
  program.stackAlignment = attributes.getAttributeValue(llvm::RISCVAttrs::STACK_ALIGN);
  std::set<std::string> features;
  if (const auto isa = attributes.getAttributeString(llvm::RISCVAttrs::ARCH)) {
    isas.insert(isa->str());
    for (const std::string& each : isas) {
      const auto info = intact(program, llvm::RISCVISAInfo::parseNormalizedArchString(each));
      for (const std::string& feature : info->toFeatures(false, /*IgnoreUnknown=*/false)) features.insert(feature);
    }
    // The flag is also set for Zca, which must not bring in C's floating-point loads and stores.
    if ((file.getPlatformFlags() & elf::EF_RISCV_RVC) != 0 && !features.contains("+zca")) features.insert("+c");
  }
  if ((file.getPlatformFlags() & elf::EF_RISCV_RVE) != 0) features.insert("+e");
  return {features.begin(), features.end()};
}

template <typename File>
bool isMarkedExecutable(const Program& program, const File& file) {
  return llvm::any_of(intact(program, file.dynamicEntries()), [](const auto& entry) {
    return entry.getTag() == elf::DT_FLAGS_1 && (entry.getVal() & elf::DF_1_PIE) != 0;
  });
}

/// No attribute has HVX's length, but a compiler may have recorded its command line.
std::vector<std::string> hexagonFeatures(const Program& program, const llvm::object::ELFObjectFileBase& file) {
  std::vector<std::string> features = intact(program, file.getFeatures()).getFeatures();
  for (const llvm::object::SectionRef section : file.sections()) {
    if (intact(program, section.getName()) != ".GCC.command.line") continue;
    const llvm::StringRef commands = intact(program, section.getContents());
    if (!commands.contains("-mhvx")) continue;
    features.emplace_back(commands.contains("-mhvx-length=64")    ? "+hvx-length64b"
                          : commands.contains("-mhvx-length=128") ? "+hvx-length128b"
                                                                  : "+hvx-length-default");
  }
  return features;
}

template <typename Layout>
ElfDetails readFileAs(Program& program, const llvm::object::ELFObjectFile<Layout>& object) {
  const auto& file = object.getELFFile();
  ElfDetails details{{.isPositionIndependent = file.getHeader().e_type == elf::ET_DYN}};
  checkKind(program, file.getHeader().e_type);
  readSegments(program, file, details);
  details.isLibrary =
      details.hints.isPositionIndependent && program.interpreter.empty() && !isMarkedExecutable(program, file);
  program.entry = GuestAddress{uint64_t{file.getHeader().e_entry}};
  std::set<std::string> isas = readSymbols(program, file, details);
  program.features = program.architecture == Architecture::Hexagon ? hexagonFeatures(program, object)
                                                                   : riscvFeatures(program, object, std::move(isas));
  return details;
}

/// Leaves the addresses as the file has them. `place` must follow.
ElfDetails readElf(Program& program) {
  std::error_code ignored;
  if (is_other(status(program.path, ignored))) refuse(program, "is not a regular file");
  const std::string bytes = readFile(program.path);
  if (bytes.empty()) refuse(program, "is empty");
  if (!bytes.starts_with(elf::ElfMagic)) {
    refuse(program, "is not an ELF file", "to compile a source file, use `stickler check` or `stickler build`");
  }
  const auto object = intact(program, llvm::object::ObjectFile::createELFObjectFile({bytes, "program"}));
  program.architecture = architectureOf(program, llvm::cast<llvm::object::ELFObjectFileBase>(*object));
  return program.architecture == Architecture::Riscv64
             ? readFileAs(program, llvm::cast<llvm::object::ELF64LEObjectFile>(*object))
             : readFileAs(program, llvm::cast<llvm::object::ELF32LEObjectFile>(*object));
}

void place(Program& program, const ElfDetails& details, uint64_t bias) {
  program.loadBias = bias;
  const auto move = [bias](GuestAddress& address) { address = address + bias; };
  move(program.entry);
  move(program.headerTable.base);
  for (Segment& segment : program.segments) {
    move(segment.virtualRange.base);
    move(segment.physicalAddress);
  }
  for (Symbol& symbol : program.symbols) move(symbol.range.base);
  program.symbols.insert(program.symbols.end(), details.absoluteSymbols.begin(), details.absoluteSymbols.end());
  std::ranges::stable_sort(program.symbols, {}, [](const Symbol& symbol) { return symbol.range.base; });
}

uint64_t loadBiasOf(const Program& program, const ElfDetails& details) {
  if (!details.hints.isPositionIndependent || raw(program.segments.front().virtualRange.base) != 0) return 0;
  if (program.environment == Environment::BareMetal) return kDefaultRam;
  // A 64-bit program leaves all 32-bit addresses to devices.
  return program.architecture == Architecture::Riscv64 ? uint64_t{1} << 32 : uint64_t{4} << 20;
}

}  // namespace

const Symbol* Program::findSymbol(std::string_view name) const {
  const Symbol* found = nullptr;
  for (const Symbol& symbol : symbols) {
    if (symbol.name == name && (found == nullptr || !symbol.local)) found = &symbol;
  }
  return found;
}

bool Program::holds(GuestAddress address) const {
  return std::ranges::any_of(segments, [&](const Segment& segment) { return segment.virtualRange.contains(address); });
}

bool Program::holdsCode(GuestAddress address) const {
  return std::ranges::any_of(imageAt(address).segments, [&](const Segment& segment) {
    return segment.executable && segment.virtualRange.contains(address);
  });
}

const Program& Program::imageAt(GuestAddress address) const {
  const Program* library = libraries && !holds(address) ? libraries->at(address) : nullptr;
  return library != nullptr ? *library : *this;
}

const Symbol* Program::symbolAt(GuestAddress address) const {
  if (const Program& image = imageAt(address); &image != this) return image.symbolAt(address);
  auto after = std::ranges::upper_bound(symbols, address, {}, [](const Symbol& symbol) { return symbol.range.base; });
  const Symbol* holder = nullptr;
  const Symbol* label = nullptr;
  const Symbol* sized = nullptr;
  // Back to the nearest symbols that have a size. Labels within them are passed over, and globals name aliases best.
  for (; after != symbols.begin() && (sized == nullptr || after[-1].range.base == sized->range.base); --after) {
    const Symbol& symbol = after[-1];
    if (symbol.range.size != 0) sized = &symbol;
    if (symbol.range.contains(address) && (holder == nullptr || holder->name.starts_with('_'))) holder = &symbol;
    if (sized == nullptr &&
        (label == nullptr || (label->local && !symbol.local && label->range.base == symbol.range.base))) {
      label = &symbol;
    }
  }
  if (holder != nullptr || label == nullptr) return holder;
  // Assembly often gives its functions no size.
  const auto holdsBoth = [&](const Segment& segment) {
    return segment.executable && segment.virtualRange.contains(address) &&
           segment.virtualRange.contains(label->range.base);
  };
  return std::ranges::any_of(segments, holdsBoth) ? label : nullptr;
}

Program loadProgram(const std::filesystem::path& path) {
  Program program{.path = path};
  const ElfDetails details = readElf(program);
  if (details.isLibrary) refuse(program, "is a shared library, not a program", "run a program that links to it");
  program.environment = environmentOf(program, details.hints);
  if (program.environment == Environment::Linux) program.libraries = std::make_shared<Libraries>();
  place(program, details, loadBiasOf(program, details));
  return program;
}

Program loadLibrary(const std::filesystem::path& path, uint64_t offset, GuestAddress address) {
  Program library{.path = path, .environment = Environment::Linux};
  const ElfDetails details = readElf(library);
  const auto mapped = std::ranges::find_if(library.segments, [&](const Segment& segment) {
    return offset == 0 || (segment.executable && offset < segment.fileOffset + segment.bytes.size());
  });
  if (!details.hints.isPositionIndependent || mapped == library.segments.end())
    refuse(library, "is not a shared library");
  place(library, details, address - (mapped->virtualRange.base - mapped->fileOffset + offset));
  return library;
}

}  // namespace stickler::image
