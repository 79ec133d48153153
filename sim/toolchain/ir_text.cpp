#include "toolchain/ir_text.h"

#include <algorithm>
#include <utility>

#include "support/text.h"

namespace stickler::toolchain {
namespace {

using Kind = IrStatement::Kind;

constexpr std::string_view kSpace = " \t\r\n";

std::string trim(std::string_view text) {
  const size_t first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos ? ""
                                         : std::string(text.substr(first, text.find_last_not_of(kSpace) - first + 1));
}

/// Follows quotes and brackets, a character at a time.
class Nesting {
 public:
  bool quoted() const { return quoted_; }
  bool outside() const { return !quoted_ && depth_ == 0; }

  void pass(char c) {
    if (c == '"') quoted_ = !quoted_;
    if (quoted_) return;
    if (c == '(' || c == '[' || c == '{' || c == '<') ++depth_;
    if (c == ')' || c == ']' || c == '}' || c == '>') --depth_;
  }

 private:
  int depth_ = 0;
  bool quoted_ = false;
};

/// LLVM prints invoke, callbr and landingpad on several lines.
bool continuesInstruction(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(kSpace));
  return word == "to" || word == "unwind" || word == "cleanup" || word == "catch" || word == "filter" ||
         text.starts_with('[') || text.starts_with(',');
}

class Parser {
 public:
  IrModule parse(std::string_view text) {
    bool inComment = false;
    for (const char c : withoutByteOrderMark(text)) {
      ++column_;
      inComment = c != '\n' && (inComment || (c == ';' && !nesting_.quoted()));
      if (!inComment) take(c);
      if (c == '\n') {
        ++line_;
        column_ = 0;
      }
    }
    finish(Kind::Other);
    return std::move(module_);
  }

 private:
  void take(char c) {
    const std::string& text = current_.text;
    const bool isHeader = !inBody_ && text.starts_with("define") && text.size() > 6 && std::isspace(text[6]);
    if (nesting_.outside()) {
      if (isHeader && c == '{' && text.find('@') != std::string::npos) {
        inBody_ = true;
        return finish(Kind::Define);
      }
      if (inBody_ && c == ':') return finish(Kind::Label);
      if (inBody_ && c == '}') {
        finish(Kind::Instruction);
        inBody_ = false;
        return module_.push_back({Kind::End, "}", line_, column_});
      }
      if (c == '\n' && !isHeader) return finish(inBody_ ? Kind::Instruction : Kind::Other);
    }
    if (text.empty()) {
      if (kSpace.find(c) != std::string_view::npos) return;
      current_.line = line_;
      current_.column = column_;
    }
    nesting_.pass(c);
    current_.text += !nesting_.quoted() && kSpace.find(c) != std::string_view::npos ? ' ' : c;
  }

  void finish(Kind kind) {
    IrStatement statement = std::exchange(current_, {});
    statement.text = trim(statement.text);
    if (statement.text.empty()) return;
    const bool isRecord = statement.text.starts_with("#dbg_") || statement.text.starts_with("uselistorder");
    statement.kind = kind == Kind::Instruction && isRecord ? Kind::Other : kind;
    if (statement.kind == Kind::Instruction && module_.back().kind == Kind::Instruction &&
        (continuesInstruction(statement.text) || module_.back().text.ends_with(',') ||
         module_.back().text.ends_with('='))) {
      module_.back().text += " " + statement.text;
    } else {
      module_.push_back(std::move(statement));
    }
  }

  IrModule module_;
  IrStatement current_;
  Nesting nesting_;
  bool inBody_ = false;
  unsigned line_ = 1;
  unsigned column_ = 0;
};

}  // namespace

IrModule parseIr(std::string_view text) { return Parser().parse(text); }

std::string printIr(const IrModule& module) {
  std::string text;
  for (const IrStatement& statement : module) {
    if (statement.kind == Kind::Instruction) text += "  ";
    text += statement.text;
    text += statement.kind == Kind::Define ? " {\n" : statement.kind == Kind::Label ? ":\n" : "\n";
  }
  return text;
}

std::vector<std::string> splitOutsideBrackets(std::string_view text, char separator) {
  std::vector<std::string> parts;
  Nesting nesting;
  size_t start = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size() && (text[at] != separator || !nesting.outside())) {
      nesting.pass(text[at]);
      continue;
    }
    if (std::string part = trim(text.substr(start, at - start)); !part.empty()) parts.push_back(std::move(part));
    start = at + 1;
  }
  return parts;
}

std::vector<std::string> operationOf(const IrStatement& instruction) {
  std::string_view text = instruction.text;
  if (text.starts_with('%')) text.remove_prefix(text.find('=', splitOutsideBrackets(text, '=').front().size()) + 1);
  std::vector<std::string> words = splitOutsideBrackets(text, ' ');
  if (words.size() > 1 && words.front().ends_with("tail")) words.erase(words.begin());
  return words;
}

IrSignature signatureOf(std::string_view text) {
  Nesting nesting;
  size_t name = std::string_view::npos;
  size_t open = std::string_view::npos;
  for (size_t at = 0; at < text.size(); ++at) {
    if (nesting.outside() && text[at] == '@') name = at;
    if (nesting.outside() && text[at] == '(' && name != std::string_view::npos) open = at;
    nesting.pass(text[at]);
    if (open == std::string_view::npos || !nesting.outside()) continue;
    std::string unquoted = trim(text.substr(name + 1, open - name - 1));
    std::erase(unquoted, '"');
    return {std::string(text.substr(0, name)), unquoted,
            splitOutsideBrackets(text.substr(open + 1, at - open - 1), ','), std::string(text.substr(at + 1))};
  }
  return {};
}

bool mentions(const IrStatement& statement, std::string_view word) {
  const std::string& text = statement.text;
  const auto isInName = [](char c) {
    return std::isalnum(c) || std::string_view("%@._$").find(c) != std::string_view::npos;
  };
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    const bool alone = (at == 0 || !isInName(text[at - 1])) && !isInName(text[at + word.size()]);
    if (alone && std::ranges::count(text.substr(0, at), '"') % 2 == 0) return true;
  }
  return false;
}

bool anyMentions(const IrModule& module, std::string_view word) {
  return std::ranges::any_of(module, [&](const IrStatement& statement) { return mentions(statement, word); });
}

}  // namespace stickler::toolchain
