#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/types.h"

/// Just enough of LLVM's textual IR to edit it. LLVM's own parser would not do: what it prints only its own release
/// can read, and it forgets the lines.
namespace stickler::toolchain {

struct IrStatement {
  enum class Kind : uint8_t {
    /// A function's header, without its opening brace.
    Define,
    /// Without its colon.
    Label,
    Instruction,
    /// A function's closing brace.
    End,
    /// Declarations, globals, metadata and debug records.
    Other,
  };

  Kind kind{};
  /// Without comments.
  std::string text;
  unsigned line = 0;
  unsigned column = 0;
};

using IrModule = std::vector<IrStatement>;

IrModule parseIr(std::string_view text);
std::string printIr(const IrModule& module);

/// Splits at the separators that lie outside quotes and brackets, and trims the parts.
std::vector<std::string> splitOutsideBrackets(std::string_view text, char separator);

/// An instruction's words from its opcode on, without the result's name and `tail`.
std::vector<std::string> operationOf(const IrStatement& instruction);

/// The parts of `... TYPE @name(arguments) ...` in a call, a declaration or a definition.
struct IrSignature {
  std::string before;
  std::string name;
  std::vector<std::string> arguments;
  std::string after;
};

/// The name is empty if the text has no such part.
IrSignature signatureOf(std::string_view text);

/// The word stands alone somewhere, outside strings.
bool mentions(const IrStatement& statement, std::string_view word);
bool anyMentions(const IrModule& module, std::string_view word);

}  // namespace stickler::toolchain
