#include "toolchain/blame/repairs.h"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <algorithm>

#include "support/files.h"
#include "support/text.h"
#include "toolchain/side.h"
#include "toolchain/syntax_tree.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;
using Kind = SyntaxNode::Kind;
using llvm::StringRef;

std::vector<StringRef> wordsOf(StringRef text, StringRef separators) {
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words, separators);
  return {words.begin(), words.end()};
}

/// "const" for `__const__`, `gnu::const` and `const`; "section" for `section(".init")`.
StringRef attributeName(const SyntaxNode& node) {
  const StringRef name = StringRef(node.name).split('(').first;
  return node.kind == Kind::Attribute ? name.substr(name.rfind(':') + 1).trim("_ ") : "";
}

bool hasAttribute(const SyntaxNode& node, StringRef name) {
  return std::ranges::any_of(node.children, [&](const SyntaxNode& child) { return attributeName(child) == name; });
}

bool mayHaveEffects(const SyntaxNode& node) {
  return node.isVolatile || node.kind == Kind::Call || node.kind == Kind::Assembly ||
         std::ranges::any_of(node.children, mayHaveEffects);
}

/// Libraries spell it `_setjmp` or `__sigsetjmp`, so the name need only end so.
const SyntaxNode* findCall(const SyntaxNode& node, std::string_view name) {
  if (node.kind == Kind::Call && node.name.ends_with(name)) return &node;
  for (const SyntaxNode& child : node.children) {
    if (const SyntaxNode* call = findCall(child, name)) return call;
  }
  return nullptr;
}

bool isChangedAfter(const SyntaxNode& node, const std::string& variable, size_t offset) {
  const bool changes = (node.kind == Kind::Assignment || node.kind == Kind::Update) && !node.children.empty() &&
                       node.offset > offset && node.children.front().name == variable;
  return changes || std::ranges::any_of(node.children, [&](const SyntaxNode& child) {
           return isChangedAfter(child, variable, offset);
         });
}

std::vector<StringRef> unqualifiedWords(StringRef type) {
  std::vector<StringRef> words = wordsOf(type, " *&");
  std::erase_if(words, [](StringRef word) { return word == "const" || word == "volatile" || word == "restrict"; });
  return words;
}

bool punsTypes(const SyntaxNode& node) {
  if (node.isUnion) return true;
  if ((node.kind != Kind::Cast && node.kind != Kind::Implicit) || !node.isPointer || node.children.empty())
    return false;
  const SyntaxNode& operand = node.children.back();
  const std::vector<StringRef> target = unqualifiedWords(node.type);
  const bool aliasesAll = target.back() == "void" || target.back() == "char";
  const bool isFixedAddress = operand.kind == Kind::OtherExpression && operand.children.empty();
  const bool onlyDecays = node.kind == Kind::Implicit && !operand.isPointer;
  return !aliasesAll && !isFixedAddress && !onlyDecays && target != unqualifiedWords(operand.type);
}

/// Finds the repairs in one preprocessed text.
class Surveyor {
 public:
  explicit Surveyor(SourceSurvey& survey) : survey_(survey), text_(survey.texts.back().preprocessed) {}

  void visit(const SyntaxNode& node, const SyntaxNode* function) {
    survey_.mayPunTypes |= punsTypes(node);
    if (node.kind == Kind::Function) visitFunction(node);
    if (node.isStatic && hasAttribute(node, "section") && !hasAttribute(node, "used")) {
      add({.reason = fmt::format("no code refers to {}, so the compiler drops it from its section", node.name),
           .help = fmt::format("give {} __attribute__((used))", node.name)},
          {.offset = node.offset, .inserted = "__attribute__((used)) "});
    }
    if (node.assembly && function != nullptr && !hasAttribute(*function, "naked")) visitAssembly(node, function->name);
    for (const SyntaxNode& child : node.children) visit(child, node.kind == Kind::Function ? &node : function);
  }

 private:
  /// A header's may be in several texts.
  void add(Repair repair, Repair::Edit edit) {
    edit.text = survey_.texts.size() - 1;
    auto known = std::ranges::find(survey_.repairs, repair.reason, &Repair::reason);
    if (known == survey_.repairs.end()) known = survey_.repairs.insert(known, std::move(repair));
    const auto isSame = [&](const Repair::Edit& other) {
      return other.text == edit.text && other.offset == edit.offset;
    };
    if (std::ranges::none_of(known->edits, isSame)) known->edits.push_back(std::move(edit));
  }

  void visitFunction(const SyntaxNode& function) {
    if (const SyntaxNode* call = findCall(function, "setjmp")) visitLocals(function, function, call->offset);
    const bool hasBody = std::ranges::count(function.children, Kind::Statement, &SyntaxNode::kind) != 0;
    for (const SyntaxNode& child : function.children) {
      const StringRef name = attributeName(child);
      if ((name != "const" && name != "pure") || (hasBody && !mayHaveEffects(function))) continue;
      add({.reason = fmt::format("{} is declared `{}`, which it is not", function.name, name.str()),
           .help = "remove the attribute: it lets a compiler merge, move and drop the calls",
           .function = function.name},
          {.offset = child.offset, .erased = child.endOffset - child.offset});
    }
  }

  void visitLocals(const SyntaxNode& node, const SyntaxNode& function, size_t setjmpOffset) {
    if (node.kind == Kind::Declaration && !node.isVolatile && !node.isStatic && node.offset < setjmpOffset &&
        isChangedAfter(function, node.name, setjmpOffset)) {
      add({.reason = fmt::format("{} changes in {} after `setjmp`, so its value is lost at the `longjmp`", node.name,
                                 function.name),
           .help = fmt::format("make {} `volatile`", node.name),
           .function = function.name,
           .changesReference = true},
          {.offset = node.nameOffset, .inserted = " volatile "});
    }
    for (const SyntaxNode& child : node.children) visitLocals(child, function, setjmpOffset);
  }

  void visitAssembly(const SyntaxNode& node, const std::string& function) {
    const SyntaxNode::Assembly& assembly = *node.assembly;
    const std::string file = fs::path(assembly.file).filename();
    const std::string name = fmt::format("the asm statement at {}:{}", file, node.begin.line);
    if (!assembly.isVolatile && !assembly.outputs.empty()) {
      add({.reason = name + " is not `volatile`",
           .function = function,
           .file = file,
           .firstLine = node.begin.line,
           .lastLine = node.end.line},
          {.offset = text_.find('(', node.offset), .inserted = " __volatile__"});
    }
    for (size_t output = 0; output < assembly.outputs.size(); ++output) {
      if (!isWrittenEarly(assembly, output)) continue;
      add({.reason = name + " writes an output before it has read its inputs, and they may share a register",
           .help = "mark the output as early-clobbered, with \"=&r\"",
           .function = function},
          {.offset = text_.rfind("\"=", assembly.outputs[output].offset) + 2, .inserted = "&"});
    }
    for (size_t input = 0; input < assembly.inputs.size(); ++input) {
      if (!mayChange(assembly, input)) continue;
      const auto& [constraint, offset, endOffset] = assembly.inputs[input];
      // It gets a copy that nothing else uses.
      add({.reason = name + " changes one of its inputs",
           .help = "make that operand an output too, with \"+r\", and give it a variable of its own",
           .function = function},
          {.offset = offset,
           .erased = endOffset - offset,
           .inserted = fmt::format(
               R"(({{ __typeof__(({0}) + 0) copy_ = ({0}); __asm__ __volatile__("" : "+r"(copy_)); copy_; }}))",
               text_.substr(offset, endOffset - offset))});
    }
    if (const std::vector<std::string> unnamed = unnamedClobbers(assembly); !unnamed.empty()) {
      const std::string list = '"' + join(unnamed, "\", \"") + '"';
      add({.reason = fmt::format("{} uses {} and does not say so", name, join(unnamed, " and ")),
           .help = fmt::format("add {} to its clobbers", list),
           .function = function},
          addClobbers(node, list));
    }
  }

  /// LLVM spells an operand "$1" or "${1:z}".
  static bool mentions(StringRef code, size_t operand) {
    return llvm::Regex(fmt::format("\\$\\{{?{}([^0-9]|$)", operand)).match(code);
  }

  // An output that is not also an input is written where it is first named:
  //   asm("not %0, %1; sll %0, %0, %2" : "=r"(mask) : "r"(keep), "r"(bit));
  static bool isWrittenEarly(const SyntaxNode::Assembly& assembly, size_t output) {
    const StringRef constraint = assembly.outputs[output].constraint;
    if (!constraint.starts_with("=") || constraint.find_first_of("&mA") != StringRef::npos) return false;
    bool isWritten = false;
    for (const StringRef instruction : wordsOf(assembly.code, ";\n")) {
      for (size_t input = 0; isWritten && input < assembly.inputs.size(); ++input) {
        const bool isConstant =
            StringRef(assembly.inputs[input].constraint).find_first_not_of("inIJK") == StringRef::npos;
        if (!isConstant && mentions(instruction, assembly.outputs.size() + input)) return true;
      }
      isWritten |= mentions(instruction, output);
    }
    return false;
  }

  /// The input is the first of an instruction's operands, and that is no store, branch or jump.
  static bool mayChange(const SyntaxNode::Assembly& assembly, size_t input) {
    const std::vector<StringRef> instructions = wordsOf(assembly.code, ";\n");
    return assembly.inputs[input].constraint == "r" && std::ranges::any_of(instructions, [&](StringRef instruction) {
             const auto [head, rest] = instruction.split(instruction.contains('=') ? '=' : ',');
             const StringRef code = head.substr(head.find(": ") + 1).ltrim();
             const bool isStore =
                 instruction.contains('=') ? head.contains('(') : code.starts_with("s") && rest.contains('(');
             return !rest.empty() && !isStore && !code.starts_with("b") &&
                    mentions(code, assembly.outputs.size() + input);
           });
  }

  /// The registers that the code names, and the memory that it reaches through an operand.
  static std::vector<std::string> unnamedClobbers(const SyntaxNode::Assembly& assembly) {
    static const llvm::Regex kRegister("^(f?[ast][0-9]+|[fprv][0-9]+|x[1-9][0-9]*|ra)$");
    static const llvm::Regex kAddress(R"(\( *\$)");
    const std::vector<StringRef> words = wordsOf(assembly.code, " \t\n,;(){}=+");
    // Code that uses the stack saves what it needs, or switches tasks.
    if (std::ranges::count(words, "sp") != 0) return {};
    std::vector<std::string> unnamed;
    const auto addUnnamed = [&](StringRef word) {
      if (std::ranges::count(assembly.clobbers, word) + std::ranges::count(unnamed, word) == 0)
        unnamed.push_back(word.str());
    };
    for (const StringRef word : words) {
      if (kRegister.match(word)) addUnnamed(word);
      if (word == "call" && !StringRef(assembly.code).contains('{')) addUnnamed("ra");
    }
    const auto isMemory = [](const auto& operand) { return operand.constraint.find('m') != std::string::npos; };
    if (kAddress.match(assembly.code) && std::ranges::none_of(assembly.inputs, isMemory) &&
        std::ranges::none_of(assembly.outputs, isMemory))
      addUnnamed("memory");
    return unnamed;
  }

  Repair::Edit addClobbers(const SyntaxNode& node, const std::string& list) const {
    const SyntaxNode::Assembly& assembly = *node.assembly;
    const size_t end = text_.rfind(')', node.endOffset - 1);
    if (!assembly.clobbers.empty()) return {.offset = end, .inserted = ", " + list};
    // Clobbers come after the third colon, and some may stand after the last operand already.
    const size_t last = std::max(text_.rfind('"', end), node.children.empty() ? 0 : node.children.back().endOffset);
    const size_t colons = (!assembly.inputs.empty()   ? 2
                           : assembly.outputs.empty() ? 0
                                                      : 1) +
                          StringRef(text_).slice(last, end).count(':');
    return {.offset = end,
            .inserted = join(std::vector<std::string>(4 - std::min<size_t>(colons, 3), " "), ":") + list};
  }

  SourceSurvey& survey_;
  const std::string& text_;
};

}  // namespace

SourceSurvey::SourceSurvey(const BuildOptions& options, const fs::path& folder) {
  Side side(options, Role::Candidate, folder);
  for (TranslationUnit unit : side.project().units) {
    if (!isSourceText(unit)) continue;
    const fs::path file = folder / fmt::format("{}{}", texts.size(), unit.language == Language::Cxx ? ".ii" : ".i");
    side.compile(unit, {"-E"}, file);
    texts.push_back({unit.original, file, readFile(file)});
    hasFenvAccess |= texts.back().preprocessed.find("FENV_ACCESS") != std::string::npos;
    unit.source = file;
    unit.flags = without(unit.flags, {"-include"});
    Surveyor surveyor(*this);
    for (const SyntaxNode& declaration : SyntaxTree(side.driver(unit), unit).declarations())
      surveyor.visit(declaration, nullptr);
  }
}

std::map<fs::path, fs::path> SourceSurvey::apply(const Repair& repair) const {
  std::vector<Repair::Edit> edits = repair.edits;
  std::ranges::sort(edits, std::greater(), &Repair::Edit::offset);
  std::map<size_t, std::string> edited;
  for (const Repair::Edit& edit : edits) {
    edited.try_emplace(edit.text, texts[edit.text].preprocessed)
        .first->second.replace(edit.offset, edit.erased, edit.inserted);
  }
  std::map<fs::path, fs::path> substitutes;
  for (const auto& [index, text] : edited) {
    writeFile(texts[index].file, text);
    substitutes[texts[index].source] = texts[index].file;
  }
  return substitutes;
}

}  // namespace stickler::toolchain
