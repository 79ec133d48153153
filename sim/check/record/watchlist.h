#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "check/effect.h"
#include "check/record/build.h"

namespace stickler::check {

enum class Role : uint8_t { Reference, Candidate };

/// Which memory counts, as the reference decides it for both builds. The reference runs ahead, so what it finds out
/// on its way is here before the candidate needs it.
class Watchlist {
 public:
  /// Throws a UserError if a watched symbol does not exist.
  Watchlist(const Build& reference, const Build& candidate, Subjects& table,
            const std::vector<std::string>& watchedSymbols, const std::vector<std::string>& volatileGlobals = {});

  struct Object {
    SubjectId subject{};
    /// The reference's, or all volatile for --watch.
    std::shared_ptr<const image::Layout> layout;
    /// By Role. Null if the candidate has lost the object.
    std::array<const image::StaticVariable*, 2> variables{};
    bool watched = false;
  };
  /// Bytes of a plain object that the reference has accessed through a volatile lvalue.
  struct Cast {
    const Object* object = nullptr;
    image::Extent extent;
  };

  Subjects& subjects;
  /// Start-up ends at `main`, which both builds call.
  const bool bothCallMain;
  /// So calls within one expression may come in another order.
  const bool compilersDiffer;
  /// The reference has labels, which tell where a compiler may drop an atomic access.
  const bool comparesAtomics;
  const bool candidateHasLabels;

  /// Objects whose type has a volatile part.
  std::vector<const Object*> typed;
  std::vector<Cast> casts;
  /// Functions that access volatile memory which has no name in the candidate, so that all their accesses must count.
  std::vector<std::string> unnamedIn;
  enum class Reach : uint8_t { Frame, Anywhere };
  /// The lines of those accesses, and where they may go.
  std::set<std::pair<Line, Reach>> unnamedAt;
  /// Arrays of either build that serve as a heap, so that an offset into one means nothing in the other.
  std::set<const image::StaticVariable*> pools;
  std::set<std::string> unchecked;
  /// A volatile object of the reference could not be found in the candidate, nor shown to be gone.
  bool blind = false;
  /// A packet has one line and scope for all its instructions, so a slot may go by the name of its next variable.
  bool blursScopes = false;

  /// The object that a variable of either build is. Null if the other build has none, or if it is a pool.
  const Object* objectOf(const image::StaticVariable& variable, Role role);
  /// The user has asked for its accesses, whatever its type.
  bool isWatched(SubjectId subject) const;
  void addCast(const Object& object, image::Extent extent);
  void addUnnamedAccess(GuestAddress pc);
  void addUnnamedLine(GuestAddress pc, Reach reach);
  SubjectId subjectOf(const image::LocalVariable& variable, Role role);
  /// A local that the candidate does not always locate, or memory that has no name at all.
  bool isUnnamed(SubjectId subject) const;
  /// The candidate's code at this pc is prebuilt, and is no copy of the function.
  bool isInLibrary(GuestAddress pc, const std::string& function) const;
  /// At this pc of the reference's, the local is in scope. With `blursScopes` it must have been declared too.
  bool isInScope(SubjectId local, GuestAddress pc) const;

  /// The reference has initialised or copied the object as a whole, which a candidate may do in any way and at any
  /// time.
  void addCopy(SubjectId object) { copied_.insert(object); }
  bool isCopied(SubjectId object) const { return copied_.contains(object); }

  /// What else the reference does to an untyped address after its first volatile access there.
  struct PlainUse {
    uint8_t size = 0;
    bool loads = false, stores = false;
    unsigned count = 0;
  };
  std::map<GuestAddress, PlainUse> plainUses;

  /// Nothing if there are several that it could be.
  std::optional<const image::StaticVariable*> counterpartOf(const image::StaticVariable& variable) const;

 private:
  Object* add(const image::StaticVariable& variable, std::shared_ptr<const image::Layout> layout);
  void addTyped(const image::StaticVariable& variable, bool watched);
  void addUnnamed(const std::string& function);
  bool candidateLocates(const image::LocalVariable& variable) const;
  std::string scopeOf(const image::StaticVariable& variable) const;

  using ByName = std::multimap<std::string_view, const image::StaticVariable*>;
  const Build& reference_;
  const Build& candidate_;
  const bool candidateIsDescribed_;
  std::set<SubjectId> copied_;
  ByName referenceNames_, candidateNames_;
  std::unordered_map<const image::StaticVariable*, Object> objects_;
  std::array<std::unordered_map<const image::StaticVariable*, const Object*>, 2> lookedUp_;
  std::unordered_map<const Object*, std::vector<bool>> castBytes_;
  std::array<std::unordered_map<const image::LocalVariable*, SubjectId>, 2> locals_;
  std::set<SubjectId> unnamedLocals_;
  std::set<GuestAddress> unnamedSites_, unnamedLines_;
};

}  // namespace stickler::check
