#include "engine/miss_sampler.h"

#include <algorithm>
#include <utility>

namespace stickler::engine {
namespace {

/// Rarer misses cost less than compiling the code again would.
constexpr uint64_t kMostPacketsPerMiss = 100;
constexpr uint64_t kMostIntervalGrowth = 32;
/// A miss adds this to a score and a hit takes one away, so the score rises if more than a sixth of the accesses miss.
constexpr uint32_t kMissScore = 5;

}  // namespace

void MissSampler::enable(uint32_t compileAfter) {
  // By default, a sample of 15,000 packets follows 60,000 misses, and nine of a packet's own can be enough.
  samplePackets_ = uint64_t{compileAfter} * 1200 + 400;
  interval_ = leastInterval_ = uint64_t{compileAfter} * 5000 + 100;
  frequentScore_ = compileAfter * 3 + kMissScore;
}

bool MissSampler::poll() {
  const uint64_t misses = state_[model::Event::DataCacheMisses] - misses_;
  if (misses < interval_) return isSampling();
  misses_ += misses;
  if (state_.retired - std::exchange(retired_, state_.retired) > misses * kMostPacketsPerMiss) return isSampling();
  interval_ = std::min(2 * interval_, kMostIntervalGrowth * leastInterval_);
  sampleEnd_ = state_.retired + samplePackets_;
  return true;
}

bool MissSampler::noteAccess(Block& block, uint32_t packet, uint64_t line, bool misses) {
  const uint64_t bit = uint64_t{1} << packet;
  if ((block.frequentMisses & bit) != 0) return false;
  auto& [lastLine, score] = records_[block.packets[packet].pc];
  // A walk through an array or a stack misses at regular intervals.
  const bool walks = line - std::exchange(lastLine, line) + 1 <= 2;
  score = misses && !walks ? score + kMissScore : std::max(score, 1U) - 1;
  if (score < frequentScore_) return false;
  block.frequentMisses |= bit;
  interval_ = leastInterval_;
  return true;
}

}  // namespace stickler::engine
