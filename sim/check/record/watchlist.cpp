#include "check/record/watchlist.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace stickler::check {
namespace {

using image::StaticVariable;
using Variables = std::vector<const StaticVariable*>;

template <typename ByName>
Variables named(const ByName& names, const std::string& name) {
  Variables found;
  for (auto [entry, end] = names.equal_range(name); entry != end; ++entry) found.push_back(entry->second);
  return found;
}

std::string unitName(const StaticVariable& variable) { return variable.unit != nullptr ? variable.unit->name : ""; }
std::string fileName(const StaticVariable& variable) { return std::filesystem::path(unitName(variable)).filename(); }

/// An allocator aligns what it hands out, so offsets into its pool shift with the pool's own address.
bool mayBeShiftedPool(const StaticVariable& variable, const StaticVariable& other) {
  constexpr uint64_t kAlignment = 64, kLeastBytePool = 128, kLeastPool = 1024;
  const image::Layout& layout = *variable.layout;
  const bool isUntyped = variable.unit == nullptr || (layout.element && layout.element->size == 1);
  const bool isPool = isUntyped ? layout.size >= kLeastBytePool
                                : layout.size >= kLeastPool && layout.element && layout.element->members.empty();
  return isPool && !other.pieces.empty() &&
         (variable.pieces.front().displacement - other.pieces.front().displacement) % kAlignment != 0;
}

bool isNumbered(const Build& build, const StaticVariable& variable) {
  const image::Symbol* symbol = build.program->symbolAt(GuestAddress{variable.pieces.front().displacement});
  return symbol != nullptr && symbol->name.find('.') != std::string::npos;
}

bool callsMain(const Build& build) { return build.entryOf("main") && build.staysOutOfLine("main"); }

const StaticVariable* variableOfSymbol(const Build& build, const std::string& name) {
  const image::Symbol* symbol = build.program->findSymbol(name);
  const auto place = symbol != nullptr ? build.variables.staticAt(symbol->range.base) : std::nullopt;
  return place ? place->variable : nullptr;
}

}  // namespace

Watchlist::Watchlist(const Build& reference, const Build& candidate, Subjects& table,
                     const std::vector<std::string>& watchedSymbols, const std::vector<std::string>& volatileGlobals)
    : subjects(table),
      bothCallMain(callsMain(reference) && callsMain(candidate)),
      compilersDiffer(haveOtherCompilers(reference, candidate)),
      comparesAtomics(!reference.labels.empty()),
      candidateHasLabels(!candidate.labels.empty()),
      reference_(reference),
      candidate_(candidate),
      candidateIsDescribed_(candidate.describesTypes()) {
  for (const StaticVariable& variable : reference.variables.statics) referenceNames_.emplace(variable.name, &variable);
  for (const StaticVariable& variable : candidate.variables.statics) candidateNames_.emplace(variable.name, &variable);

  std::set<const StaticVariable*> watched;
  for (const std::string& name : watchedSymbols) {
    Variables found = named(referenceNames_, name);
    if (const StaticVariable* variable = variableOfSymbol(reference, name)) found.push_back(variable);
    if (found.empty()) {
      std::vector<std::string> names;
      names.reserve(reference.variables.statics.size());
      for (const StaticVariable& variable : reference.variables.statics) names.push_back(variable.name);
      const std::optional<std::string> near = closestWord(name, names);
      throw UserError(fmt::format("--watch: the program has no object '{}'", name),
                      near ? fmt::format("did you mean '{}'?", *near) : "");
    }
    watched.insert(found.begin(), found.end());
  }
  for (const std::string& name : volatileGlobals) watched.insert(variableOfSymbol(reference, name));
  for (const StaticVariable& variable : reference.variables.statics) {
    if (variable.layout->hasVolatile || watched.contains(&variable)) addTyped(variable, watched.contains(&variable));
  }
}

void Watchlist::addTyped(const StaticVariable& variable, bool watched) {
  if (variable.threadLocal) {
    if (watched || reference_.labels.empty()) {
      unchecked.insert(fmt::format("{}, which is thread-local", variable.name));
    }
    return;
  }
  const std::optional<const StaticVariable*> counterpart = counterpartOf(variable);
  const bool stripped = candidate_.program->symbols.empty() && !candidate_.debug.present();
  if (!counterpart || stripped) {
    blind = true;
    unchecked.insert(fmt::format("{}: the candidate has no debug info that says where it is", variable.name));
    return;
  }
  auto layout = std::make_shared<image::Layout>(*variable.layout);
  if (watched) layout->isVolatile = layout->hasVolatile = true;
  Object* object = add(variable, std::move(layout));
  object->watched = watched;
  typed.push_back(object);
}

Watchlist::Object* Watchlist::add(const StaticVariable& variable, std::shared_ptr<const image::Layout> layout) {
  const StaticVariable* counterpart = counterpartOf(variable).value_or(nullptr);
  // Equal objects that are never written may be folded into one, and then they are one subject.
  const StaticVariable* folded = counterpart == nullptr ? variableOfSymbol(candidate_, variable.name) : nullptr;
  const Variables twins = folded != nullptr ? named(referenceNames_, folded->name) : Variables{};
  const StaticVariable& known = twins.size() == 1 ? *twins.front() : variable;
  const SubjectId subject = subjects.intern({Subject::Kind::Global, known.name, scopeOf(known), layout});
  const Object object{subject, std::move(layout), {&variable, counterpart}};
  return &objects_.emplace(&variable, object).first->second;
}

std::string Watchlist::scopeOf(const StaticVariable& variable) const {
  if (variable.external) return {};
  // Statics of one name in one file are numbered in the order of their declarations.
  const auto earlier = std::ranges::count_if(named(referenceNames_, variable.name), [&](const StaticVariable* other) {
    return fileName(*other) == fileName(variable) && !other->external &&
           std::tuple(unitName(*other), other->line, other) < std::tuple(unitName(variable), variable.line, &variable);
  });
  return earlier == 0 ? fileName(variable) : fmt::format("{}#{}", fileName(variable), earlier + 1);
}

std::optional<const StaticVariable*> Watchlist::counterpartOf(const StaticVariable& variable) const {
  if (&reference_ == &candidate_) return &variable;
  Variables ours = named(referenceNames_, variable.name);
  Variables theirs = named(candidateNames_, variable.name);
  // clang splits an object whose volatile parts are unused, and numbers the rest: "table.0" does not start "table".
  std::erase_if(theirs, [&](const StaticVariable* other) {
    return other->unit == nullptr && other->layout->size < variable.layout->size && isNumbered(candidate_, *other);
  });
  // Narrow both lists down, by one property after another, until one is left of each.
  const auto narrow = [&](auto property) {
    const auto differs = [&](const StaticVariable* other) { return property(*other) != property(variable); };
    if (ours.size() == 1 && theirs.size() <= 1) return;
    if (std::ranges::all_of(theirs, differs) && std::ranges::none_of(ours, differs)) return;
    std::erase_if(ours, differs);
    std::erase_if(theirs, differs);
  };
  if (std::ranges::any_of(theirs, [](const StaticVariable* other) { return other->unit != nullptr; })) {
    narrow(fileName);
    narrow([](const StaticVariable& other) { return other.layout->hasVolatile; });
    if (ours.size() != theirs.size()) narrow([](const StaticVariable& other) { return other.line; });
  }
  if (ours.size() != theirs.size() || theirs.empty() || theirs.front()->unit == nullptr) {
    narrow([](const StaticVariable& other) { return other.layout->size; });
  }
  if (theirs.empty()) return nullptr;
  if (ours.size() != theirs.size() || (theirs.size() > 1 && theirs.front()->unit == nullptr)) return std::nullopt;

  // The two sources may differ, so their order counts and not their lines.
  const auto declared = [](const StaticVariable* other) { return std::pair(unitName(*other), other->line); };
  std::ranges::stable_sort(ours, {}, declared);
  std::ranges::stable_sort(theirs, {}, declared);
  return theirs[std::ranges::find(ours, &variable) - ours.begin()];
}

const Watchlist::Object* Watchlist::objectOf(const StaticVariable& variable, Role role) {
  const auto [known, isNew] = lookedUp_[raw(role)].try_emplace(&variable);
  const Object*& result = known->second;
  if (!isNew) return result;
  if (role == Role::Candidate) {
    for (const StaticVariable* ours : named(referenceNames_, variable.name)) {
      if (counterpartOf(*ours) == &variable) result = objectOf(*ours, Role::Reference);
    }
    return result;
  }
  const Object* object = objects_.contains(&variable) ? &objects_.at(&variable) : add(variable, variable.layout);
  const StaticVariable* other = object->variables[raw(Role::Candidate)];
  if (other == nullptr) return nullptr;
  if (!mayBeShiftedPool(variable, *other)) return result = object;
  pools.insert({&variable, other});
  return nullptr;
}

bool Watchlist::isWatched(SubjectId subject) const {
  return std::ranges::any_of(typed,
                             [&](const Object* object) { return object->watched && object->subject == subject; });
}

void Watchlist::addCast(const Object& object, image::Extent extent) {
  std::vector<bool>& seen = castBytes_[&object];
  seen.resize(std::max<size_t>(seen.size(), extent.offset + extent.size));
  const auto first = seen.begin() + static_cast<ptrdiff_t>(extent.offset);
  const auto end = first + static_cast<ptrdiff_t>(extent.size);
  if (std::find(first, end, false) == end) return;
  std::fill(first, end, true);
  casts.push_back({&object, extent});
}

void Watchlist::addUnnamedAccess(GuestAddress pc) {
  if (!unnamedSites_.insert(pc).second) return;
  addUnnamed(unqualified(reference_.debug.framesAt(pc).front().function));
  addUnnamedLine(pc, Reach::Anywhere);
}

void Watchlist::addUnnamedLine(GuestAddress pc, Reach reach) {
  if (unnamedLines_.insert(pc).second) unnamedAt.emplace(reference_.lineAt(pc), reach);
}

void Watchlist::addUnnamed(const std::string& function) {
  if (std::ranges::find(unnamedIn, function) == unnamedIn.end()) unnamedIn.push_back(function);
}

SubjectId Watchlist::subjectOf(const image::LocalVariable& variable, Role role) {
  const auto [known, isNew] = locals_[raw(role)].try_emplace(&variable);
  if (!isNew) return known->second;
  known->second = subjects.intern({Subject::Kind::Local, variable.name, variable.function, variable.layout});
  if (role == Role::Reference && !candidateLocates(variable)) {
    unnamedLocals_.insert(known->second);
    addUnnamed(variable.function);
  }
  return known->second;
}

bool Watchlist::candidateLocates(const image::LocalVariable& variable) const {
  const auto isLocated = [&](const image::LocalVariable& other) {
    uint64_t bytes = 0;
    for (const image::Piece& piece : other.pieces) bytes += piece.extent.size;
    return other.name == variable.name && other.function == variable.function && bytes >= variable.layout->size;
  };
  return candidate_.debug.present() &&
         std::ranges::all_of(candidate_.variables.functions, [&](const image::Function& function) {
           const auto instances = function.instances.find(variable.function);
           return instances == function.instances.end() ||
                  std::ranges::count_if(function.locals, isLocated) >= instances->second;
         });
}

bool Watchlist::isUnnamed(SubjectId subject) const {
  return subjects.kindOf(subject) == Subject::Kind::Memory || unnamedLocals_.contains(subject);
}

bool Watchlist::isInLibrary(GuestAddress pc, const std::string& function) const {
  if (!candidateIsDescribed_) return false;
  const image::Function* holder = candidate_.variables.functionAt(pc);
  if (holder != nullptr) return !holder->instances.contains(function) && candidate_.isLibrary(*holder);
  return unqualified(candidate_.debug.framesAt(pc).back().function) != function;
}

bool Watchlist::isInScope(SubjectId local, GuestAddress pc) const {
  const image::Function* function = reference_.variables.functionAt(pc);
  return function != nullptr && std::ranges::any_of(function->locals, [&](const image::LocalVariable& variable) {
           return variable.name == subjects[local].name && variable.function == subjects[local].scope &&
                  image::anyContains(variable.scope, pc) &&
                  (!blursScopes || variable.line <= reference_.lineAt(pc).second);
         });
}

}  // namespace stickler::check
