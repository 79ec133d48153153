// LLVM's DWARF readers trust their input in places, and crash there. These are the checks that they lack.

#include <llvm/DebugInfo/DWARF/DWARFDebugAbbrev.h>

#include <algorithm>
#include <utility>

#include "image/dwarf.h"

namespace stickler::image {
namespace {

/// LLVM checks that a number does not run into the end of its section, but not that it starts before it.
bool skip(llvm::dwarf::Form form, const llvm::DataExtractor& data, uint64_t& offset, llvm::dwarf::FormParams sizes) {
  const uint64_t start = offset;
  return llvm::DWARFFormValue::skipValue(form, data, &offset, sizes) && start <= offset && offset <= data.size();
}

/// LLVM crashes on a DWARF 5 line table whose lists of directories and files use a form that it does not know.
bool hasReadableLineTable(llvm::DWARFUnit& unit) {
  using namespace llvm::dwarf;
  constexpr Form kForms[] = {DW_FORM_string, DW_FORM_line_strp, DW_FORM_strp,  DW_FORM_udata,  DW_FORM_data1,
                             DW_FORM_data2,  DW_FORM_data4,     DW_FORM_data8, DW_FORM_data16, DW_FORM_block};
  const std::optional<uint64_t> start = toSectionOffset(unit.getUnitDIE().find(DW_AT_stmt_list));
  if (!start) return true;
  const llvm::DWARFDataExtractor data(unit.getLineSection().Data, true, unit.getAddressByteSize());
  uint64_t offset = *start;
  const DwarfFormat format = data.getInitialLength(&offset).second;
  const FormParams sizes{data.getU16(&offset), unit.getAddressByteSize(), format};
  if (sizes.Version < 5) return true;
  // The header's length, and seven single bytes, come before the number of standard opcodes.
  offset += sizes.getDwarfOffsetByteSize() + 7;
  const unsigned opcodes = data.getU8(&offset);
  offset += std::max(opcodes, 1U) - 1;
  if (!data.isValidOffset(offset)) return false;
  for (int list = 0; list < 2; ++list) {
    std::vector<Form> forms(data.getU8(&offset));
    for (Form& form : forms) {
      data.getULEB128(&offset);
      const auto* const found = std::ranges::find(kForms, data.getULEB128(&offset));
      if (found == std::end(kForms)) return false;
      form = *found;
    }
    const uint64_t entries = data.getULEB128(&offset);
    if (entries > data.size()) return false;
    for (uint64_t field = 0; field < entries * forms.size(); ++field) {
      if (!skip(forms[field % forms.size()], data, offset, sizes)) return false;
    }
  }
  return true;
}

/// LLVM walks off the end of a tree that is cut short, and recurses as deep as the tree is.
bool hasWholeTree(const llvm::DWARFUnit& unit) {
  constexpr int kDeepest = 200;
  const llvm::DWARFAbbreviationDeclarationSet* abbreviations = unit.getAbbreviations();
  const llvm::DWARFDataExtractor data(unit.getDebugInfoExtractor(), unit.getNextUnitOffset());
  uint64_t offset = unit.getOffset() + unit.getHeaderSize();
  int depth = 0;
  do {
    if (abbreviations == nullptr || !data.isValidOffset(offset)) return false;
    const uint64_t start = offset, code = data.getULEB128(&offset);
    if (offset == start) return false;
    if (code == 0) {
      --depth;
      continue;
    }
    const llvm::DWARFAbbreviationDeclaration* entry = abbreviations->getAbbreviationDeclaration(code);
    if (entry == nullptr || !llvm::all_of(entry->attributes(), [&](const auto& attribute) {
          return skip(attribute.Form, data, offset, unit.getFormParams());
        })) {
      return false;
    }
    depth += entry->hasChildren() ? 1 : 0;
  } while (depth > 0 && depth < kDeepest);
  return depth == 0;
}

/// From version 4 on, a CIE gives the size of an address, and LLVM crashes on an odd one.
bool hasReadableFrames(llvm::StringRef section, bool isEhFrame) {
  const llvm::DWARFDataExtractor data(section, true, 0);
  for (uint64_t offset = 0; data.isValidOffset(offset);) {
    const auto [length, format] = data.getInitialLength(&offset);
    if (length == 0) break;
    if (length > data.size() - offset) return false;
    uint64_t field = std::exchange(offset, offset + length);
    const unsigned idBytes = isEhFrame ? 4 : llvm::dwarf::getDwarfOffsetByteSize(format);
    const bool isCie = data.getSigned(&field, idBytes) == (isEhFrame ? 0 : -1);
    if (!isCie || data.getU8(&field) < 4) continue;
    data.getCStr(&field);
    if (!llvm::DWARFContext::isAddressSizeSupported(data.getU8(&field))) return false;
  }
  return true;
}

}  // namespace

bool isIntact(llvm::DWARFContext& context) {
  const llvm::DWARFObject& sections = context.getDWARFObj();
  return hasReadableFrames(sections.getFrameSection().Data, false) &&
         hasReadableFrames(sections.getEHFrameSection().Data, true) &&
         llvm::all_of(context.normal_units(), [](const auto& unit) {
           return hasWholeTree(*unit) && !llvm::errorToBool(unit->tryExtractDIEsIfNeeded(true)) &&
                  hasReadableLineTable(*unit);
         });
}

}  // namespace stickler::image
