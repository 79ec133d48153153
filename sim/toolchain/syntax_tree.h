#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/types.h"
#include "toolchain/driver.h"

namespace stickler::toolchain {

struct SourcePosition {
  uint32_t line = 0, column = 0;

  auto operator<=>(const SourcePosition&) const = default;
};

/// A declaration, statement or expression of C or C++.
struct SyntaxNode {
  enum class Kind : uint8_t {
    Function,
    /// Of a variable, a parameter, a member or a type name.
    Declaration,
    Attribute,
    Statement,
    Assembly,
    /// A variable, a member, an element or a dereference.
    Object,
    AddressOf,
    Assignment,
    /// A compound assignment, an increment or a decrement.
    Update,
    Call,
    Cast,
    /// Parentheses, and what the compiler adds.
    Implicit,
    /// The operand of sizeof or the like.
    Unevaluated,
    OtherExpression,
  };

  struct Assembly {
    struct Operand {
      std::string constraint;
      /// Of its expression.
      size_t offset = 0, endOffset = 0;
    };

    /// With LLVM's spelling of the operands.
    std::string code;
    std::vector<Operand> outputs, inputs;
    std::vector<std::string> clobbers;
    bool isVolatile = false;
    /// As `#line` names it.
    std::string file;
  };

  Kind kind{};
  /// What is declared or named; for an attribute, its own name.
  std::string name;
  /// With its type names resolved.
  std::string type;
  bool isVolatile = false;
  bool isArray = false, isPointer = false, isUnion = false;
  /// Its type is a struct, a class or a union.
  bool isRecord = false;
  /// It is an atomic builtin. If its orders are constants, this is the one that it has when it succeeds.
  bool isAtomic = false;
  std::optional<int> memoryOrder;
  /// It declares a function or a variable that other files cannot name.
  bool isStatic = false;
  /// The language evaluates its children one after another.
  bool sequencesChildren = false;
  /// Where it starts and ends in its file. For the parts of a macro, that is where the macro is used.
  SourcePosition begin, end;
  /// The same, in bytes.
  size_t offset = 0, endOffset = 0;
  /// For a declaration, that of its name.
  size_t nameOffset = 0;
  /// Where its first token is written, which differs from `begin` in a macro's argument.
  SourcePosition written;
  /// Its text, for an assembly statement.
  std::string text;
  std::optional<Assembly> assembly;
  std::vector<SyntaxNode> children;

  bool contains(SourcePosition position) const { return begin <= position && position < end; }
  bool isExpression() const { return kind >= Kind::Assembly; }
};

/// A translation unit as clang parses it. libclang is loaded on first use, since that takes longer than a whole check.
class SyntaxTree {
 public:
  /// Parses `unit` as `driver` would compile it. Throws a UserError if it cannot; errors in the source leave gaps.
  SyntaxTree(const Driver& driver, const TranslationUnit& unit);
  /// `flags` are for clang.
  SyntaxTree(const std::filesystem::path& source, const Flags& flags);
  SyntaxTree(const SyntaxTree&) = delete;
  SyntaxTree& operator=(const SyntaxTree&) = delete;
  ~SyntaxTree();

  /// The outermost functions that lie around this line of the source or of a header.
  std::vector<SyntaxNode> functionsAt(const std::filesystem::path& file, uint32_t line) const;
  /// All but those of system headers.
  std::vector<SyntaxNode> declarations() const;

 private:
  struct Parsed;
  std::unique_ptr<Parsed> parsed_;
};

}  // namespace stickler::toolchain
