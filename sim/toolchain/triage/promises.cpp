#include "toolchain/triage/promises.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "toolchain/c_tokens.h"
#include "toolchain/ir_text.h"

namespace stickler::toolchain {
namespace {

using Tokens = std::span<const Token>;
using Texts = std::set<std::string>;

bool isVolatile(const Token& token) { return isOneOf(token.text, {"volatile", "__volatile", "__volatile__"}); }
bool isNoInline(const Token& token) { return isOneOf(token.text, {"noinline", "__noinline__", "noipa", "optnone"}); }
bool isName(const Token& token) { return std::isalpha(token.text[0]) || token.text[0] == '_'; }

/// What the source tells the compiler, each by something that outlasts reduction.
struct Promises {
  Texts names;
  Texts volatileNames;
  Texts noInlineNames;
  /// Each statement's template, and which of `volatile` and "memory" it has.
  Texts assembly;
  /// The first token of what is cast to a pointer to something plain.
  Texts plainCasts;
  Texts pragmas;
};

/// The names that the declaration at the start goes on to declare: `x` and `y` of `volatile int x = 1, y[2];`.
void collectDeclared(Tokens tokens, bool isParameter, Texts& names) {
  int depth = 0;
  bool inInitialiser = false;
  for (size_t at = 1; at < tokens.size(); ++at) {
    const std::string_view text = tokens[at].text;
    const bool endsName = isOneOf(text, {";", ",", "=", "[", ")", ":"});
    if (depth == 0 && !inInitialiser && endsName && isName(tokens[at - 1]) && at > 1)
      names.emplace(tokens[at - 1].text);
    if (depth == 0 && (isOneOf(text, {";", ")", "}"}) || (isParameter && text == ","))) return;
    if (depth == 0 && isOneOf(text, {"=", ","})) inInitialiser = text == "=";
    if (text == "{" && tokens[at - 1].text == ")" && !inInitialiser) return;
    depth += isOneOf(text, {"(", "[", "{"}) ? 1 : isOneOf(text, {")", "]", "}"}) ? -1 : 0;
  }
}

std::string describeAssembly(Tokens tokens) {
  const Tokens statement(tokens.begin(), std::ranges::find(tokens, ";", &Token::text));
  const auto text = std::ranges::find_if(statement, [](const Token& token) { return token.text.starts_with('"'); });
  return fmt::format("asm{}({}{})", statement.size() > 1 && isVolatile(statement[1]) ? " volatile" : "",
                     text == statement.end() ? "" : text->text,
                     std::ranges::count(statement, "\"memory\"", &Token::text) != 0 ? R"( ::: "memory")" : "");
}

/// If the tokens start with `(T *) operand`, and no `volatile` is in T.
std::optional<std::string_view> plainCastOperand(Tokens tokens) {
  size_t at = 1;
  while (at < tokens.size() && (isName(tokens[at]) || tokens[at].text == "*") && !isVolatile(tokens[at])) ++at;
  if (at >= tokens.size() || tokens[at].text != ")" || tokens[at - 1].text != "*") return std::nullopt;
  for (++at; at < tokens.size() && isOneOf(tokens[at].text, {"(", "&"});) ++at;
  if (at == tokens.size() || isOneOf(tokens[at].text, {";", ",", ")"})) return std::nullopt;
  return tokens[at].text;
}

Promises collectPromises(std::string_view source) {
  const LexedFile file = lex(source);
  Promises promises;
  int parentheses = 0;
  for (Tokens rest = file.code; !rest.empty(); rest = rest.subspan(1)) {
    const Token& token = rest.front();
    parentheses += token.text == "(" ? 1 : token.text == ")" ? -1 : 0;
    if (isName(token)) promises.names.emplace(token.text);
    if (isOneOf(token.text, {"asm", "__asm", "__asm__"})) promises.assembly.insert(describeAssembly(rest));
    if (isVolatile(token)) collectDeclared(rest, parentheses > 0, promises.volatileNames);
    if (isNoInline(token)) {
      const auto function = std::ranges::adjacent_find(rest, [](const Token& name, const Token& next) {
        return isName(name) && !name.text.starts_with("__") && next.text == "(";
      });
      if (function != rest.end()) promises.noInlineNames.emplace(function->text);
    }
    if (const auto operand = token.text == "(" ? plainCastOperand(rest) : std::nullopt)
      promises.plainCasts.emplace(*operand);
  }
  for (const std::vector<Token>& directive : file.directives) {
    if (directive.size() < 4 || directive[1].text != "pragma") continue;
    if (isOneOf(directive[2].text, {"STDC", "float_control"}) || isOneOf(directive[3].text, {"fp", "optimize"})) {
      promises.pragmas.emplace(directive.front().text.begin(), directive.back().text.end());
    }
  }
  return promises;
}

/// The first of `texts` that is not in `others`, and that passes the filter if there is one.
const std::string* firstMissing(const Texts& texts, const Texts& others, const Texts* filter = nullptr) {
  const auto found = std::ranges::find_if(texts, [&](const std::string& text) {
    return !others.contains(text) && (filter == nullptr || filter->contains(text));
  });
  return found == texts.end() ? nullptr : &*found;
}

struct IrHazard {
  const char* description;
  bool (*holds)(const IrStatement& instruction);
};

constexpr IrHazard kIrHazards[] = {
    {"an undefined value", [](const IrStatement& each) { return mentions(each, "undef") || mentions(each, "poison"); }},
    {"unreachable code", [](const IrStatement& each) { return mentions(each, "unreachable"); }},
    {"assembly without side effects",
     [](const IrStatement& each) { return mentions(each, "asm") && !mentions(each, "sideeffect"); }},
    {"a plain access to a fixed address",
     [](const IrStatement& each) {
       return (mentions(each, "load") || mentions(each, "store")) && !mentions(each, "volatile") &&
              (mentions(each, "inttoptr") || mentions(each, "null"));
     }},
};

}  // namespace

std::optional<std::string> findLostPromise(std::string_view original, std::string_view variant) {
  const Promises before = collectPromises(original);
  const Promises after = collectPromises(variant);
  if (const auto* name = firstMissing(before.volatileNames, after.volatileNames, &after.names)) {
    return *name + " is no longer volatile";
  }
  if (const auto* name = firstMissing(before.noInlineNames, after.noInlineNames, &after.names)) {
    return *name + " may now be inlined";
  }
  if (const auto* text = firstMissing(after.assembly, before.assembly)) return *text + " is new";
  if (const auto* operand = firstMissing(after.plainCasts, before.plainCasts)) {
    return *operand + " is now cast to a plain pointer";
  }
  if (const auto* pragma = firstMissing(before.pragmas, after.pragmas)) return *pragma + " is gone";
  return std::nullopt;
}

std::optional<std::string> findLostPromiseInIr(std::string_view original, std::string_view variant) {
  const IrModule before = parseIr(original);
  const IrModule after = parseIr(variant);
  for (const IrHazard& hazard : kIrHazards) {
    const auto holds = [&](const IrStatement& each) {
      return each.kind == IrStatement::Kind::Instruction && hazard.holds(each);
    };
    if (std::ranges::count_if(after, holds) > std::ranges::count_if(before, holds)) {
      return fmt::format("it has gained {}", hazard.description);
    }
  }
  return std::nullopt;
}

}  // namespace stickler::toolchain
