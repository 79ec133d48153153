#include "toolchain/ir_edits.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "support/text.h"

namespace stickler::toolchain {
namespace {

using Kind = IrStatement::Kind;

/// Far above the numbers that any module gives its own metadata.
constexpr unsigned kFirstMetadata = 1'000'000'000;

std::string irString(std::string_view text) {
  std::string escaped = "\"";
  for (const unsigned char c : text) {
    escaped += c == '"' || c == '\\' || c < ' ' ? fmt::format("\\{:02X}", c) : std::string(1, static_cast<char>(c));
  }
  return escaped + "\"";
}

/// A malformed instruction may have no opcode at all.
bool hasOpcode(const IrStatement& statement, std::string_view opcode) {
  if (statement.kind != Kind::Instruction) return false;
  const std::vector<std::string> words = operationOf(statement);
  return !words.empty() && words.front() == opcode;
}

/// Instruction selection sees one basic block at a time, so a call alone in its block has nothing to merge with,
/// and one whose result another block uses is not dead.
class IntrinsicHolder {
 public:
  IntrinsicHolder(const IrModule& module, const std::vector<std::string>& names) {
    for (const IrStatement& statement : module) {
      if (!statement.text.starts_with("declare ")) continue;
      IrSignature declared = signatureOf(statement.text);
      const auto matches = [&](const std::string& name) { return (declared.name + ".").starts_with(name + "."); };
      if (std::ranges::any_of(names, matches)) held_[declared.name] = declared;
    }
  }

  IrModule rewrite(const IrModule& module) {
    for (const IrStatement& statement : module) {
      if (statement.kind == Kind::Define) beginFunction(statement);
      if (statement.kind == Kind::Label) block_ = statement.text;
      if (statement.kind == Kind::End) renamePredecessors();
      const IrSignature call = statement.kind == Kind::Instruction ? signatureOf(statement.text) : IrSignature{};
      if (held_.contains(call.name) && hasOpcode(statement, "call")) {
        isolate(call, held_[call.name]);
      } else {
        result_.push_back(statement);
      }
    }
    return std::move(result_);
  }

 private:
  /// An entry block without a label takes the number that follows the unnamed parameters'.
  void beginFunction(const IrStatement& header) {
    const auto isUnnamed = [](const std::string& parameter) {
      const std::string last = splitOutsideBrackets(parameter, ' ').back();
      return last != "..." && (!last.starts_with('%') || std::isdigit(last[1]));
    };
    block_ = std::to_string(std::ranges::count_if(signatureOf(header.text).arguments, isUnnamed));
    functionStart_ = result_.size();
    lastPieces_.clear();
  }

  std::string freshName() { return fmt::format("stickler.{}", names_++); }
  void emit(std::string text) { result_.push_back({Kind::Instruction, std::move(text)}); }

  void splitBlock() {
    const std::string& piece = lastPieces_[block_] = freshName();
    emit("br label %" + piece);
    result_.push_back({Kind::Label, piece});
  }

  void isolate(IrSignature call, const IrSignature& declared) {
    // A constant that comes from another block cannot be folded either.
    for (size_t index = 0; index < std::min(call.arguments.size(), declared.arguments.size()); ++index) {
      const std::vector<std::string> words = splitOutsideBrackets(call.arguments[index], ' ');
      const bool isNumber = std::isdigit(words.back()[0]) || words.back()[0] == '-';
      if (!isNumber || declared.arguments[index].find("immarg") != std::string::npos) continue;
      const std::string name = freshName();
      emit(fmt::format("%{} = freeze {} {}", name, words.front(), words.back()));
      call.arguments[index] = fmt::format("{} %{}", words.front(), name);
    }
    const std::string type = splitOutsideBrackets(declared.before, ' ').back();
    if (type != "void" && !call.before.starts_with('%')) call.before.insert(0, fmt::format("%{} = ", freshName()));
    splitBlock();
    emit(fmt::format("{}@{}({}){}", call.before, call.name, join(call.arguments, ", "), call.after));
    splitBlock();
    if (type == "void") return;
    emit(fmt::format("%{} = freeze {} {}", freshName(), type, splitOutsideBrackets(call.before, '=').front()));
  }

  void renamePredecessors() {
    if (lastPieces_.empty()) return;
    for (size_t at = functionStart_; at < result_.size(); ++at) {
      if (!hasOpcode(result_[at], "phi")) continue;
      std::vector<std::string> incoming = splitOutsideBrackets(result_[at].text, ',');
      for (std::string& pair : incoming) {
        const size_t label = pair.rfind('%');
        if (!pair.ends_with(']') || label == std::string::npos) continue;
        const auto piece = lastPieces_.find(pair.substr(label + 1, pair.find_last_not_of(" ]") - label));
        if (piece != lastPieces_.end()) pair = fmt::format("{}%{} ]", pair.substr(0, label), piece->second);
      }
      result_[at].text = join(incoming, ", ");
    }
  }

  std::map<std::string, IrSignature> held_;
  IrModule result_;
  size_t functionStart_ = 0;
  /// The current block's label in the input.
  std::string block_;
  std::map<std::string, std::string> lastPieces_;
  unsigned names_ = 0;
};

}  // namespace

void addLines(IrModule& module, const std::filesystem::path& file) {
  if (anyMentions(module, "!dbg") || anyMentions(module, "!llvm.dbg.cu")) return;
  std::vector<std::string> nodes;
  const auto node = [&](const std::string& text) {
    std::string name = fmt::format("!{}", kFirstMetadata + nodes.size());
    nodes.push_back(fmt::format("{} = {}", name, text));
    return name;
  };
  const std::string source = node(fmt::format("!DIFile(filename: {}, directory: {})", irString(file.string()),
                                              irString(std::filesystem::current_path().string())));
  const std::string unit = node(fmt::format(
      R"(distinct !DICompileUnit(language: DW_LANG_C99, file: {}, producer: "LLVM IR", emissionKind: FullDebug))",
      source));
  const std::string type = node("!DISubroutineType(types: !{})");
  const std::string version = node(R"(!{i32 2, !"Debug Info Version", i32 3})");

  bool hasVersion = false;
  std::string scope;
  for (IrStatement& statement : module) {
    hasVersion |= statement.text.find(R"(!"Debug Info Version")") != std::string::npos;
    if (statement.kind == Kind::Define) {
      scope =
          node(fmt::format(R"(distinct !DISubprogram(name: "{0}", scope: {1}, file: {1}, line: {2}, scopeLine: {2}, )"
                           "type: {3}, unit: {4}, spFlags: DISPFlagDefinition)",
                           signatureOf(statement.text).name, source, statement.line, type, unit));
      statement.text += " !dbg " + scope;
    } else if (statement.kind == Kind::Instruction) {
      statement.text += ", !dbg " + node(fmt::format("!DILocation(line: {}, column: {}, scope: {})", statement.line,
                                                     statement.column, scope));
    }
  }
  nodes.push_back(fmt::format("!llvm.dbg.cu = !{{{}}}", unit));
  if (!hasVersion) nodes.push_back(fmt::format("!llvm.module.flags = !{{{}}}", version));
  for (std::string& text : nodes) module.push_back({Kind::Other, std::move(text)});
}

void holdIntrinsics(IrModule& module, std::vector<std::string> names) {
  names.insert(names.end(), {"llvm.readcyclecounter", "llvm.readsteadycounter"});
  module = IntrinsicHolder(module, names).rewrite(module);
}

}  // namespace stickler::toolchain
