// LLVM's DWARF readers trust their input in places, and crash there. These are the checks that they lack.

#include <algorithm>

#include "image/dwarf.h"

namespace stickler::image {
namespace {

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
      llvm::DWARFFormValue::skipValue(forms[field % forms.size()], data, &offset, sizes);
    }
  }
  return true;
}

/// LLVM walks off the end of a tree that is cut short, and recurses as deep as the tree is.
bool hasWholeTree(llvm::DWARFUnit& unit) {
  constexpr int kDeepest = 200;
  if (llvm::errorToBool(unit.tryExtractDIEsIfNeeded(false)) || unit.getNumDIEs() == 0) return false;
  int depth = 0;
  for (const llvm::DWARFDebugInfoEntry& entry : unit.dies()) {
    depth += entry.getAbbreviationDeclarationPtr() == nullptr ? -1 : entry.hasChildren() ? 1 : 0;
    if (depth > kDeepest) return false;
  }
  return depth == 0;
}

}  // namespace

bool isIntact(llvm::DWARFContext& context) {
  return llvm::all_of(context.normal_units(),
                      [](const auto& unit) { return hasWholeTree(*unit) && hasReadableLineTable(*unit); });
}

}  // namespace stickler::image
