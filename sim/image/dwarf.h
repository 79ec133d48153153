#pragma once

// Private to this folder, because it includes LLVM.

#include <llvm/DebugInfo/DWARF/DWARFCompileUnit.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ObjectFile.h>

#include <unordered_map>

#include "image/debug_info.h"

namespace stickler::image {

class Dwarf {
 public:
  explicit Dwarf(const Program& image);

  /// DWARF's addresses are those of the file, so they lack its `loadBias`.
  const Program& program;

  /// That of the library at the address, or else this one.
  Dwarf& at(GuestAddress address);

  /// Null if the file cannot be read, or its DWARF is not intact.
  llvm::DWARFContext* context();

  std::unordered_map<GuestAddress, std::vector<SourceFrame>> frames;

 private:
  llvm::object::OwningBinary<llvm::object::ObjectFile> binary_;
  std::unique_ptr<llvm::DWARFContext> context_;
  std::unordered_map<const Program*, std::unique_ptr<Dwarf>> libraries_;
};

/// Whether LLVM can read it without crashing.
bool isIntact(llvm::DWARFContext& context);

/// Broken DWARF counts as absent.
template <typename Value>
std::optional<Value> ifValid(llvm::Expected<Value> expected) {
  return llvm::expectedToOptional(std::move(expected));
}

// These take and may give an invalid entry.

llvm::DWARFDie referenced(const llvm::DWARFDie& die, llvm::dwarf::Attribute attribute);
/// Follows DW_AT_abstract_origin and DW_AT_specification to the first entry that has the attribute.
llvm::DWARFDie withAttribute(llvm::DWARFDie die, llvm::dwarf::Attribute attribute);
std::string nameOf(const llvm::DWARFDie& die);

}  // namespace stickler::image
