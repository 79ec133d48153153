#pragma once

#include "engine/x64/emit_edges.h"

namespace stickler::engine::x64 {

/// Whether emitPrediction has anything to emit.
bool predicts(Context& context, const Block& block, timing::ExitIndex taken);

/// What the edge must add to the counter register, beyond what emitPrediction does.
int64_t predictionBias(const Runtime& runtime, const Region::Node& node, timing::ExitIndex taken);

/// Gives the edge a number among the EventTallies.
uint32_t addTally(Runtime& runtime, const TakenEdge& taken);
/// Whether emitPrediction may count in that tally.
bool talliesMispredictions(const Runtime& runtime, const TakenEdge& taken);

/// What is deferred at the start of a node, beside the history.
Deferred deferredIn(const Runtime& runtime, const Region::Node& node);
/// What is deferred at the far end of an edge.
Deferred deferredAfter(const Runtime& runtime, const Region::Node& node, timing::ExitIndex taken, Deferred before);
/// Goes from one to the other. `to` has the same shift or none, and the same call or none. It keeps rax.
void emitDeferred(Assembly& code, const Deferred& from, const Deferred& to);

/// The history with which each steady turn starts.
uint8_t steadyHistory(const Region& region, size_t head);
/// Goes to `unready` unless, with that history, the predictor foresees all of the turn.
void emitSteadyTest(Assembly& code, const Region& region, size_t head, const Label& unready);

/// timing::Core::chargeTransfer for one edge, in line where the model allows. An indirect target is in rax, and stays
/// there.
void emitPrediction(Assembly& code, const TakenEdge& taken);

}  // namespace stickler::engine::x64
