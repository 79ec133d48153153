#pragma once

// Private to this folder, because it includes LLVM.

#include <map>

#include "image/dwarf.h"
#include "image/layout.h"

namespace stickler::image {

/// Turns DWARF types into layouts, each once.
class TypeReader {
 public:
  explicit TypeReader(llvm::DWARFContext& context) : context_(context) {}

  /// The type of a variable or member. Never null: an unknown type is a plain one of no size.
  std::shared_ptr<const Layout> typeOf(const llvm::DWARFDie& owner);

 private:
  Layout read(const llvm::DWARFDie& type);
  Layout readArray(const llvm::DWARFDie& type);
  Layout readRecord(const llvm::DWARFDie& type);
  Layout::Member readMember(const llvm::DWARFDie& die);
  llvm::DWARFDie definitionOf(const llvm::DWARFDie& declaration);

  llvm::DWARFContext& context_;
  std::unordered_map<const llvm::DWARFDebugInfoEntry*, std::shared_ptr<const Layout>> layouts_;
  const std::shared_ptr<const Layout> unknown_ = std::make_shared<Layout>();
  std::optional<std::multimap<std::string, llvm::DWARFDie>> definitions_;
  unsigned depth_ = 0;
};

}  // namespace stickler::image
