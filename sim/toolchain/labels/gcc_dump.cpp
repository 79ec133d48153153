// An access looks like this, and notes follow it on further lines:
//   (insn 31 126 127 (set (mem/v/c:SI (plus:DI (reg/f:DI 2 sp) (const_int 20)) [1 x.s+0 S4 A32])
//           (reg:SI 9 s1 [79])) "a.c":6:108 136 {*movsi_internal}

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include "toolchain/labels/dump.h"

namespace stickler::toolchain {
namespace {

using image::Label;
using llvm::StringRef;

/// `memory` starts just after a "(mem".
Label labelOfMemory(StringRef memory) {
  if (!memory.starts_with("/v")) return Label::Plain;
  // The attributes are "[alias-set expression+offset Ssize Aalignment]".
  StringRef attributes = memory.split(") [").second;
  // A symbol in the address has brackets of its own.
  while (attributes.starts_with("flags ")) attributes = attributes.split(") [").second;
  if (attributes.starts_with("-1 ")) return Label::Atomic;
  // Two merged accesses lose their expression, and a temporary for a volatile struct's value has a number for a name.
  const StringRef expression = attributes.split(' ').second;
  const bool isDoubtful = expression.starts_with(" ") || expression.starts_with("+") || expression.starts_with("D.");
  return isDoubtful ? Label::MaybeVolatile : Label::Volatile;
}

uint32_t lineOfPattern(StringRef pattern) {
  uint32_t line = 0;
  return pattern.rsplit("\":").second.take_while(llvm::isDigit).getAsInteger(10, line) ? 0 : line;
}

void readInstruction(StringRef text, std::vector<DumpedAccess>& accesses) {
  const StringRef pattern = text.split("\n     (").first;
  if (pattern.contains("asm_operands") || pattern.contains("asm_input")) return;
  for (const bool wantsStores : {false, true}) {
    for (size_t at = 0; (at = pattern.find("(mem", at + 1)) != StringRef::npos;) {
      const StringRef before = pattern.substr(0, at), memory = pattern.substr(at + 4);
      const bool isBarrier = memory.split(':').second.starts_with("BLK") || before.ends_with("(clobber ");
      if (isBarrier || (before.ends_with("(set ") || before.ends_with("(set/f ")) != wantsStores) continue;
      accesses.push_back({wantsStores, labelOfMemory(memory), lineOfPattern(pattern)});
      break;
    }
  }
}

}  // namespace

Dump readGccDump(std::string_view text) {
  Dump dump;
  for (const StringRef section : llvm::drop_begin(llvm::split(text, ";; Function "))) {
    const StringRef symbol = section.split(", funcdef_no=").first.rsplit(" (").second.ltrim('*');
    DumpedFunction& function = dump.emplace_back(DumpedFunction{symbol.str()});
    for (const StringRef entry : llvm::split(section, "\n(")) {
      if (entry.starts_with("insn")) readInstruction(entry, function.accesses);
    }
  }
  return dump;
}

}  // namespace stickler::toolchain
