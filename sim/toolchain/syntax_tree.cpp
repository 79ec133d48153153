#include "toolchain/syntax_tree.h"

#include <clang-c/Index.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "support/log.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;
using Kind = SyntaxNode::Kind;

// libclang would take over SIGSEGV, which generated code needs. This runs before there are other threads.
[[maybe_unused]] const int kKeepsSignals = setenv("LIBCLANG_DISABLE_CRASH_RECOVERY", "1", 1);

void* findInLibclang(const char* name) {
  void* library = dlopen(STICKLER_LIBCLANG, RTLD_LAZY | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function != nullptr) return function;
  throw UserError(fmt::format("cannot load clang's parser: {}", dlerror()), "on Debian, install the package clang-22");
}

#define LIBCLANG(name)                                                                                      \
  [] {                                                                                                      \
    static const auto function = reinterpret_cast<decltype(&clang_##name)>(findInLibclang("clang_" #name)); \
    return function;                                                                                        \
  }()

std::string take(CXString string) {
  const char* characters = LIBCLANG(getCString)(string);
  std::string text = characters != nullptr ? characters : "";
  LIBCLANG(disposeString)(string);
  return text;
}

std::vector<CXCursor> childrenOf(CXCursor cursor) {
  std::vector<CXCursor> children;
  const CXCursorVisitor append = [](CXCursor child, CXCursor, CXClientData list) {
    static_cast<std::vector<CXCursor>*>(list)->push_back(child);
    return CXChildVisit_Continue;
  };
  LIBCLANG(visitChildren)(cursor, append, &children);
  return children;
}

struct Place {
  CXFile file = nullptr;
  SourcePosition position;
  unsigned lineInFile = 0, offset = 0;
};

Place expansionOf(CXSourceLocation location) {
  Place place;
  LIBCLANG(getExpansionLocation)(location, &place.file, &place.lineInFile, &place.position.column, &place.offset);
  // Debug info follows `#line`.
  LIBCLANG(getPresumedLocation)(location, nullptr, &place.position.line, nullptr);
  return place;
}

CXSourceLocation startOf(CXCursor cursor) { return LIBCLANG(getRangeStart)(LIBCLANG(getCursorExtent)(cursor)); }
CXSourceLocation endOf(CXCursor cursor) { return LIBCLANG(getRangeEnd)(LIBCLANG(getCursorExtent)(cursor)); }

bool isFunction(CXCursor cursor) {
  constexpr CXCursorKind kFunctions[] = {CXCursor_FunctionDecl, CXCursor_CXXMethod,          CXCursor_Constructor,
                                         CXCursor_Destructor,   CXCursor_ConversionFunction, CXCursor_FunctionTemplate};
  return std::ranges::count(kFunctions, cursor.kind) != 0;
}

Kind unaryKind(CXCursor cursor) {
  switch (LIBCLANG(getCursorUnaryOperatorKind)(cursor)) {
    case CXUnaryOperator_Deref: return Kind::Object;
    case CXUnaryOperator_AddrOf: return Kind::AddressOf;
    case CXUnaryOperator_PostInc:
    case CXUnaryOperator_PostDec:
    case CXUnaryOperator_PreInc:
    case CXUnaryOperator_PreDec: return Kind::Update;
    default: return Kind::OtherExpression;
  }
}

Kind kindOf(CXCursor cursor) {
  switch (cursor.kind) {
    case CXCursor_DeclRefExpr:
    case CXCursor_MemberRefExpr:
    case CXCursor_ArraySubscriptExpr: return Kind::Object;
    case CXCursor_UnaryOperator: return unaryKind(cursor);
    case CXCursor_BinaryOperator:
      return LIBCLANG(getCursorBinaryOperatorKind)(cursor) == CXBinaryOperator_Assign ? Kind::Assignment
                                                                                      : Kind::OtherExpression;
    case CXCursor_CompoundAssignOperator: return Kind::Update;
    case CXCursor_CallExpr:
    case CXCursor_CXXNewExpr:
    case CXCursor_CXXDeleteExpr: return Kind::Call;
    case CXCursor_CStyleCastExpr:
    case CXCursor_CXXConstCastExpr:
    case CXCursor_CXXReinterpretCastExpr:
    case CXCursor_CXXStaticCastExpr: return Kind::Cast;
    case CXCursor_ParenExpr:
    case CXCursor_UnexposedExpr: return Kind::Implicit;
    case CXCursor_UnaryExpr: return Kind::Unevaluated;
    case CXCursor_GCCAsmStmt: return Kind::Assembly;
    default: break;
  }
  if (isFunction(cursor)) return Kind::Function;
  if (LIBCLANG(isDeclaration)(cursor.kind) != 0) return Kind::Declaration;
  if (LIBCLANG(isAttribute)(cursor.kind) != 0) return Kind::Attribute;
  return LIBCLANG(isExpression)(cursor.kind) != 0 ? Kind::OtherExpression : Kind::Statement;
}

SyntaxNode::Assembly assemblyOf(CXCursor cursor) {
  CXString file;
  LIBCLANG(getPresumedLocation)(startOf(cursor), &file, nullptr, nullptr);
  SyntaxNode::Assembly assembly{.code = take(LIBCLANG(Cursor_getGCCAssemblyTemplate)(cursor)),
                                .isVolatile = LIBCLANG(Cursor_isGCCAssemblyVolatile)(cursor) != 0,
                                .file = take(file)};
  const auto list = [&](auto operandAt, std::vector<SyntaxNode::Assembly::Operand>& operands) {
    CXString constraint;
    for (CXCursor expression; operandAt(cursor, operands.size(), &constraint, &expression) != 0;)
      operands.push_back(
          {take(constraint), expansionOf(startOf(expression)).offset, expansionOf(endOf(expression)).offset});
  };
  list(LIBCLANG(Cursor_getGCCAssemblyOutput), assembly.outputs);
  list(LIBCLANG(Cursor_getGCCAssemblyInput), assembly.inputs);
  for (unsigned index = 0; index < LIBCLANG(Cursor_getGCCAssemblyNumClobbers)(cursor); ++index)
    assembly.clobbers.push_back(take(LIBCLANG(Cursor_getGCCAssemblyClobber)(cursor, index)));
  return assembly;
}

bool namesVariable(CXCursor expression) {
  return (expression.kind == CXCursor_DeclRefExpr &&
          LIBCLANG(getCursorReferenced)(expression).kind == CXCursor_VarDecl) ||
         std::ranges::any_of(childrenOf(expression), namesVariable);
}

/// A `const` variable does not count, since GCC does not fold one without optimisation.
std::optional<int> constantOf(CXCursor expression) {
  if (namesVariable(expression)) return std::nullopt;
  CXEvalResult result = LIBCLANG(Cursor_Evaluate)(expression);
  if (result == nullptr) return std::nullopt;
  const bool isInteger = LIBCLANG(EvalResult_getKind)(result) == CXEval_Int;
  const std::optional value = isInteger ? std::optional(LIBCLANG(EvalResult_getAsInt)(result)) : std::nullopt;
  LIBCLANG(EvalResult_dispose)(result);
  return value;
}

/// libclang has no kind for an atomic builtin. Its operands are the pointer, the order, a value, and the order on
/// failure.
std::vector<CXCursor> ordersOf(const SyntaxNode& node, const std::vector<CXCursor>& children) {
  if (node.kind == Kind::Call && node.name.ends_with("atomic_thread_fence")) return {children.back()};
  if (node.kind != Kind::Implicit || children.size() < 2 || !node.children.front().isPointer) return {};
  return children.size() > 4 ? std::vector{children[1], children[3]} : std::vector{children[1]};
}

/// GCC's own options mean nothing to clang, and its warnings nothing to us.
Flags frontEndFlags(const Driver& driver, const TranslationUnit& unit) {
  const Command command = driver.command(unit);
  Flags flags{command.begin() + 1, command.end()};
  if (!driver.isClang()) {
    const std::string triple = runStep({driver.compiler().path, "-dumpmachine"}, {}).out;
    flags = Flags{"--target=" + triple.substr(0, triple.find('\n'))} + without(flags, {"-mtune", "-mcpu"});
  }
  flags = without(flags, {"-W", "-mllvm", "-fplugin", "-fpass-plugin"});
  if (!unit.directory.empty()) flags = flags + Flags{"-working-directory", unit.directory};
  return flags + Flags{"-x", unit.language == Language::Cxx ? "c++" : "c"};
}

}  // namespace

struct SyntaxTree::Parsed {
  std::unique_ptr<void, void (*)(CXIndex)> index{LIBCLANG(createIndex)(0, 0), LIBCLANG(disposeIndex)};
  std::unique_ptr<CXTranslationUnitImpl, void (*)(CXTranslationUnit)> unit{nullptr, LIBCLANG(disposeTranslationUnit)};
  bool isCxx = false, isCxx17 = false;

  std::string_view textBetween(const Place& begin, const Place& end) const {
    size_t size = 0;
    const char* text = begin.file != nullptr ? LIBCLANG(getFileContents)(unit.get(), begin.file, &size) : nullptr;
    if (text == nullptr || end.offset > size || end.offset < begin.offset) return {};
    return {text + begin.offset, end.offset - begin.offset};
  }

  /// C11 6.5 and 6.7.9; C++17 [expr] and [dcl.init.list].
  bool sequencesChildren(CXCursor cursor, const SyntaxNode& node, std::string_view text) const {
    const auto isSequencing = [&](std::string_view spelling) {
      const bool assigns =
          spelling.ends_with('=') && spelling != "==" && spelling != "!=" && spelling != "<=" && spelling != ">=";
      const bool sinceCxx17 = assigns || spelling == "<<" || spelling == ">>" || spelling == "[]" ||
                              spelling.ends_with(".*") || spelling == "->*";
      return spelling == "&&" || spelling == "||" || spelling == "," || (isCxx17 && sinceCxx17);
    };
    switch (cursor.kind) {
      case CXCursor_BinaryOperator:
      case CXCursor_CompoundAssignOperator: return isSequencing(node.name);
      case CXCursor_ArraySubscriptExpr: return isCxx17;
      case CXCursor_InitListExpr: return isCxx;
      case CXCursor_ConditionalOperator:
      case CXCursor_LambdaExpr:
      case CXCursor_StmtExpr: return true;
      case CXCursor_CallExpr:
        // An overloaded operator keeps the built-in one's order, and a constructor's braces are a list.
        if (node.name.starts_with("operator")) return isCxx17 && isSequencing(node.name.substr(8));
        return text.ends_with('}');
      default: return !node.isExpression();
    }
  }

  SyntaxNode convert(CXCursor cursor) const {
    const CXType type = LIBCLANG(getCanonicalType)(LIBCLANG(getCursorType)(cursor));
    const Place begin = expansionOf(startOf(cursor));
    const Place end = expansionOf(endOf(cursor));
    const std::string_view text = textBetween(begin, end);
    SyntaxNode node{.kind = kindOf(cursor),
                    .name = take(LIBCLANG(getCursorSpelling)(cursor)),
                    .type = take(LIBCLANG(getTypeSpelling)(type)),
                    .isVolatile = LIBCLANG(isVolatileQualifiedType)(type) != 0,
                    .isArray = LIBCLANG(getArrayElementType)(type).kind != CXType_Invalid,
                    .isPointer = type.kind == CXType_Pointer,
                    .isUnion = cursor.kind == CXCursor_UnionDecl,
                    .isRecord = type.kind == CXType_Record,
                    .isStatic = LIBCLANG(Cursor_getStorageClass)(cursor) == CX_SC_Static,
                    .begin = begin.position,
                    .end = end.position,
                    .offset = begin.offset,
                    .endOffset = end.offset,
                    .nameOffset = expansionOf(LIBCLANG(getCursorLocation)(cursor)).offset};
    LIBCLANG(getFileLocation)(startOf(cursor), nullptr, &node.written.line, &node.written.column, nullptr);
    node.written.line += begin.position.line - begin.lineInFile;
    node.sequencesChildren = sequencesChildren(cursor, node, text);
    if (node.kind == Kind::Assembly) {
      node.text = text;
      node.assembly = assemblyOf(cursor);
    }
    if (node.kind == Kind::Attribute) node.name = text;
    const std::vector<CXCursor> children = childrenOf(cursor);
    for (const CXCursor& child : children) node.children.push_back(convert(child));
    const std::vector<CXCursor> orders = ordersOf(node, children);
    node.isAtomic = !orders.empty();
    if (node.isAtomic && constantOf(orders.back())) node.memoryOrder = constantOf(orders.front());
    return node;
  }

  void findFunctions(CXCursor parent, CXFile file, uint32_t line, std::vector<SyntaxNode>& found) const {
    for (const CXCursor& child : childrenOf(parent)) {
      const Place begin = expansionOf(startOf(child));
      const bool isAround = LIBCLANG(File_isEqual)(begin.file, file) != 0 && begin.position.line <= line &&
                            line <= expansionOf(endOf(child)).position.line;
      // A namespace or `extern "C"` may stand around an #include.
      const bool isScope = child.kind == CXCursor_Namespace || child.kind == CXCursor_LinkageSpec;
      if (isAround && (isFunction(child) || child.kind == CXCursor_VarDecl || child.kind == CXCursor_FieldDecl)) {
        found.push_back(convert(child));
      } else if (isAround || isScope) {
        findFunctions(child, file, line, found);
      }
    }
  }

  CXCursor root() const { return LIBCLANG(getTranslationUnitCursor)(unit.get()); }
  CXFile find(const fs::path& file) const { return LIBCLANG(getFile)(unit.get(), fs::absolute(file).c_str()); }
};

SyntaxTree::SyntaxTree(const Driver& driver, const TranslationUnit& unit)
    : SyntaxTree(unit.source, frontEndFlags(driver, unit)) {}

SyntaxTree::SyntaxTree(const fs::path& source, const Flags& flags) : parsed_(std::make_unique<Parsed>()) {
  // libclang does not know where clang's own headers are, such as <stdint.h>.
  const Flags words = flags + Flags{"-w", "-ferror-limit=0", "-resource-dir", STICKLER_CLANG_RESOURCES};
  log::debug("parsing {} with {}", source.string(), quoteCommand(words));
  std::vector<const char*> arguments;
  for (const std::string& word : words) arguments.push_back(word.c_str());
  parsed_->unit.reset(LIBCLANG(parseTranslationUnit)(parsed_->index.get(), source.c_str(), arguments.data(),
                                                     static_cast<int>(arguments.size()), nullptr, 0,
                                                     CXTranslationUnit_KeepGoing));
  if (!parsed_->unit) throw UserError(fmt::format("clang cannot parse {}", source.string()));

  constexpr std::string_view kBeforeCxx17[] = {"98", "03", "0x", "11", "1y", "14"};
  const std::string standard = lastValue(flags, "-std=").value_or("");
  parsed_->isCxx = lastValue(flags, "-x") == "c++";
  parsed_->isCxx17 = parsed_->isCxx && std::ranges::none_of(kBeforeCxx17, [&](std::string_view year) {
                       return standard.ends_with(year);
                     });
}

SyntaxTree::~SyntaxTree() = default;

std::vector<SyntaxNode> SyntaxTree::functionsAt(const fs::path& file, uint32_t line) const {
  std::vector<SyntaxNode> found;
  if (CXFile known = parsed_->find(file)) parsed_->findFunctions(parsed_->root(), known, line, found);
  return found;
}

std::vector<SyntaxNode> SyntaxTree::declarations() const {
  std::vector<SyntaxNode> nodes;
  for (const CXCursor& child : childrenOf(parsed_->root())) {
    if (LIBCLANG(Location_isInSystemHeader)(startOf(child)) == 0) nodes.push_back(parsed_->convert(child));
  }
  return nodes;
}

}  // namespace stickler::toolchain
