#include "toolchain/expressions.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "support/files.h"
#include "support/log.h"
#include "toolchain/syntax_tree.h"

namespace stickler::toolchain {
namespace {

namespace fs = std::filesystem;
using check::Evaluation;
using check::Order;
using Kind = SyntaxNode::Kind;

/// From a function down to one of its nodes.
using Path = std::vector<const SyntaxNode*>;

struct Operation {
  Path path;
  Evaluation::Kind kind;
  /// It is an effect by its type. Other accesses can be effects too, as a plain one to a device is.
  bool isEffect = false;
};

/// `isRead` is false for what only names an object: the left of `=`, the operand of `&`, the `s` of `s.member`.
void listOperations(const SyntaxNode& node, bool isRead, Path& path, std::vector<Operation>& operations) {
  if (node.kind == Kind::Unevaluated) return;
  path.push_back(&node);
  if (node.kind == Kind::Object && isRead && !node.isArray)
    operations.push_back({path, Evaluation::Kind::Read, node.isVolatile});
  if ((node.kind == Kind::Assignment || node.kind == Kind::Update) && !node.children.empty())
    operations.push_back({path, Evaluation::Kind::Write, node.children.front().isVolatile});
  if (node.kind == Kind::Call || node.kind == Kind::Assembly)
    operations.push_back({path, Evaluation::Kind::Call, true});
  for (const SyntaxNode& child : node.children) {
    const bool isTarget = node.kind == Kind::Assignment && &child == &node.children.front();
    const bool isWhole = node.kind == Kind::Object && !node.name.empty() && !child.isPointer;
    listOperations(child, node.kind == Kind::Implicit ? isRead : !isTarget && !isWhole && node.kind != Kind::AddressOf,
                   path, operations);
  }
  path.pop_back();
}

/// The operations that a place in the line table may stand for.
struct Candidates {
  std::vector<const Operation*> operations;
  /// If the place is that of an expression around them.
  const SyntaxNode* within = nullptr;
};

/// clang gives an access the place of its first token or of its own operator.
bool isAt(const SyntaxNode& node, SourcePosition position) {
  if (position.column == 0) return node.begin.line <= position.line && position.line <= node.end.line;
  const auto holds = [&](const SyntaxNode& child) { return child.contains(position); };
  return node.begin == position || node.written == position ||
         (node.contains(position) && std::ranges::none_of(node.children, holds));
}

/// The innermost node around both the operation and the position, short of a statement that holds others.
const SyntaxNode* nodeAround(const Operation& operation, SourcePosition position, size_t& depth) {
  for (depth = operation.path.size(); depth-- > 0;) {
    const SyntaxNode* node = operation.path[depth];
    const auto holdsElsewhere = [&](const SyntaxNode& child) {
      return child.kind == Kind::Statement && child.contains(position);
    };
    if (node->contains(position)) return std::ranges::any_of(node->children, holdsElsewhere) ? nullptr : node;
  }
  return nullptr;
}

Candidates findCandidates(const std::vector<Operation>& operations, const Evaluation& evaluation, bool onlyEffects) {
  const SourcePosition position{evaluation.place.line, evaluation.place.column};
  Candidates exact, nearby;
  size_t deepest = 0;
  for (const Operation& operation : operations) {
    if (operation.kind != evaluation.kind || (onlyEffects && !operation.isEffect)) continue;
    if (isAt(*operation.path.back(), position)) exact.operations.push_back(&operation);
    // GCC gives both reads of `a + b` the place of the operator.
    size_t depth = 0;
    const SyntaxNode* around = nodeAround(operation, position, depth);
    if (around == nullptr || depth < deepest) continue;
    if (around != nearby.within) nearby = {{}, around};
    nearby.operations.push_back(&operation);
    deepest = depth;
  }
  if (!exact.operations.empty()) return exact;
  return nearby.operations.empty() && onlyEffects ? findCandidates(operations, evaluation, false) : nearby;
}

/// In `(a + b) && c`, a read at the `&&` is not one of those that have the place of the `+`.
void excludeInner(Candidates& outer, const Candidates& inner) {
  if (outer.within == nullptr || outer.within == inner.within) return;
  std::vector<const Operation*> rest = outer.operations;
  std::erase_if(rest, [&](const Operation* each) { return std::ranges::count(inner.operations, each) != 0; });
  if (!rest.empty()) outer.operations = std::move(rest);
}

bool isOpen(const Operation& one, const Operation& other) {
  const auto [ours, theirs] = std::ranges::mismatch(one.path, other.path);
  if (ours == one.path.begin()) return false;
  if (ours != one.path.end() && theirs != other.path.end()) return !ours[-1]->sequencesChildren;
  if (ours == one.path.end() && theirs == other.path.end()) return false;

  // One is within an operand of the other, so its value comes first. Its store need not: `a = b++`, `a = b = 1`.
  const Operation& inner = ours == one.path.end() ? other : one;
  const auto outer = (ours == one.path.end() ? theirs : ours) - 1;
  return inner.kind == Evaluation::Kind::Write && std::none_of(outer, inner.path.end() - 1, [](const SyntaxNode* node) {
           return node->sequencesChildren || node->kind == Kind::Call || node->kind == Kind::Assembly;
         });
}

Order findOrder(const std::vector<SyntaxNode>& functions, const Evaluation& first, const Evaluation& second) {
  std::vector<Operation> operations;
  Path path;
  for (const SyntaxNode& function : functions) listOperations(function, true, path, operations);
  Candidates ones = findCandidates(operations, first, true);
  Candidates others = findCandidates(operations, second, true);
  // Two accesses for one operation are its pieces.
  if (first.place == second.place && first.kind == second.kind && ones.operations.size() <= 1) return Order::Open;
  excludeInner(ones, others);
  excludeInner(others, ones);
  for (const Operation* one : ones.operations) {
    const auto isOpenWith = [&](const Operation* other) { return isOpen(*one, *other); };
    if (std::ranges::any_of(others.operations, isOpenWith)) return Order::Open;
  }
  return Order::Sequenced;
}

/// The reference's sources, each parsed when a question first needs it.
class Sources {
 public:
  explicit Sources(BuildOptions options) : options_(std::move(options)) {}

  Order orderOf(const Evaluation& first, const Evaluation& second) {
    const fs::path file = first.place.path();
    if (first.place.line == 0 || second.place.line == 0) return Order::Unknown;
    if (file != second.place.path() || isOfFixedOrder(file)) return Order::Sequenced;
    const std::scoped_lock lock(mutex_);
    try {
      const std::vector<SyntaxNode> functions = functionsAt(file, first.place.line);
      return functions.empty() ? Order::Unknown : findOrder(functions, first, second);
    } catch (const UserError& error) {
      log::debug("{}", error.what());
      return Order::Unknown;
    }
  }

  check::MemoryOrders memoryOrdersAt(const image::SourceFrame& place) {
    const std::scoped_lock lock(mutex_);
    const auto [orders, isNew] = memoryOrders_.try_emplace({place.path(), place.line});
    if (!isNew) return orders->second;
    for (const SyntaxNode& function : readableFunctionsAt(place)) listOrders(function, place.line, orders->second);
    return orders->second;
  }

  bool copiesVolatileAt(const image::SourceFrame& place) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(readableFunctionsAt(place),
                               [&](const SyntaxNode& function) { return copiesVolatile(function, place.line); });
  }

 private:
  std::vector<SyntaxNode> readableFunctionsAt(const image::SourceFrame& place) {
    if (place.line == 0 || isOfFixedOrder(place.path())) return {};
    try {
      return functionsAt(place.path(), place.line);
    } catch (const UserError& error) {
      log::debug("{}", error.what());
      return {};
    }
  }

  /// A volatile struct is used whole, and not merely to reach a member.
  static bool copiesVolatile(const SyntaxNode& node, uint32_t line) {
    const auto isWhole = [&](const SyntaxNode& child) {
      return child.isVolatile && child.isRecord && child.begin.line <= line && line <= child.end.line;
    };
    return (node.isRecord && !node.isVolatile && node.kind != SyntaxNode::Kind::Object &&
            std::ranges::any_of(node.children, isWhole)) ||
           std::ranges::any_of(node.children, [&](const SyntaxNode& child) { return copiesVolatile(child, line); });
  }

  static void listOrders(const SyntaxNode& node, uint32_t line, check::MemoryOrders& orders) {
    // The builtins' constants, such as __ATOMIC_RELEASE, are the same for every target.
    if (node.isAtomic && node.begin.line <= line && line <= node.end.line)
      orders.push_back(node.memoryOrder ? std::optional(std::memory_order{*node.memoryOrder}) : std::nullopt);
    for (const SyntaxNode& child : node.children) listOrders(child, line, orders);
  }

  static bool isOfFixedOrder(const fs::path& file) {
    const std::optional<Language> language = languageByName(file);
    return language && language != Language::C && language != Language::Cxx;
  }

  /// The file itself is tried first; a header may be in any unit.
  std::vector<TranslationUnit> unitsFor(const fs::path& file) const {
    std::vector<TranslationUnit> units = project_->units;
    std::erase_if(units, [](const TranslationUnit& unit) { return !isSourceText(unit); });
    std::error_code ignored;
    const auto own = std::ranges::find_if(
        units, [&](const TranslationUnit& unit) { return fs::equivalent(unit.source, file, ignored); });
    if (own != units.end()) return {*own};
    // A build command of the user's may compile files that we were not told of.
    if (const auto language = languageByName(file); language && fs::is_regular_file(file, ignored))
      units.push_back({file, *language, project_->flags});
    return units;
  }

  std::vector<SyntaxNode> functionsAt(const fs::path& file, uint32_t line) {
    if (!project_) project_ = loadProject(options_);
    for (TranslationUnit unit : unitsFor(file)) {
      std::unique_ptr<SyntaxTree>& tree = trees_[unit.source];
      if (!tree) {
        unit.flags = unit.flags + Flags{"-O0"} + withoutOutputFlags(options_.referenceFlags);
        const TemporaryFolder scratch;
        const std::string& own = unit.compiler.empty() ? project_->compiler : unit.compiler;
        const Driver driver(options_.referenceCompiler.empty() ? own : options_.referenceCompiler,
                            findTarget(options_.target), project_->flags, FolderCache(scratch.path()),
                            options_.timeLimit);
        tree = std::make_unique<SyntaxTree>(driver, unit);
      }
      if (std::vector<SyntaxNode> functions = tree->functionsAt(file, line); !functions.empty()) return functions;
    }
    return {};
  }

  BuildOptions options_;
  std::mutex mutex_;
  std::optional<Project> project_;
  std::map<fs::path, std::unique_ptr<SyntaxTree>> trees_;
  /// By file and line. A loop asks for the same ones again and again.
  std::map<std::pair<fs::path, uint32_t>, check::MemoryOrders> memoryOrders_;
};

}  // namespace

void addSourceQueries(const BuildOptions& options, check::SourceFacts& facts) {
  const auto sources = std::make_shared<Sources>(options);
  facts.order = [sources](const Evaluation& first, const Evaluation& second) {
    return sources->orderOf(first, second);
  };
  facts.copiesVolatile = [sources](const image::SourceFrame& place) { return sources->copiesVolatileAt(place); };
  facts.memoryOrders = [sources](const image::SourceFrame& place) { return sources->memoryOrdersAt(place); };
}

}  // namespace stickler::toolchain
