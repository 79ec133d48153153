#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "check/effect_source.h"
#include "check/record/build.h"
#include "check/report.h"
#include "check/source_facts.h"

namespace stickler::check {

/// Relates one build's effects to the source.
class Locator {
 public:
  Locator(const EffectSource& source, const Build& candidate, const SourceFacts* facts);

  const image::SourceFrame& frameOf(const Effect& effect) const { return source_.framesAt(effect.pc).front(); }
  /// The neighbours, which may be null, tell whether the effect is all that its function does.
  Site siteOf(const Effect& effect, const Effect* previous, const Effect* next) const;
  /// The call of the function that the site lies in.
  std::optional<Site> callOf(const Effect& effect, const Site& site) const;

  /// It happens in memcpy, memset or the like.
  bool inCopyRoutine(const Effect& effect) const;
  /// `next` comes straight after `previous`, and the two may be pieces of one access.
  bool sameAccess(const Effect& previous, const Effect& next) const;
  /// `next` comes straight after `previous`, in one evaluation of one expression.
  bool sameExpression(const Effect& previous, const Effect& next) const;
  /// They come from different operands of one expression, directly or through calls.
  bool inOperandsOfOneExpression(const Effect& earlier, const Effect& later) const;
  /// The effect is a constructor's, and that was called from the other's place in the source.
  bool constructsAt(const Effect& effect, const Effect& other) const;
  /// Its position stands for several statements, so effects that share it are still ordered.
  bool isSequenced(const Effect& effect) const;

 private:
  bool shareExpression(GuestAddress a, GuestAddress b, bool evenSequenced) const;
  const Expression* expressionAt(GuestAddress pc) const;

  const EffectSource& source_;
  const Build& candidate_;
  std::multimap<std::string, const Expression*> expressionsByFile_;
  mutable std::unordered_map<GuestAddress, const Expression*> expressions_;
};

bool sameLine(const image::SourceFrame& a, const image::SourceFrame& b);

/// The instruction's own line, or the nearest call of it that has one. For what is no effect.
Site plainSite(const Build& build, GuestAddress pc, std::span<const GuestAddress> callers = {});
/// The call of the effect's function if that is an accessor, and otherwise as plainSite.
Site accessorCall(const Build& build, const Effect& effect);

}  // namespace stickler::check
