#include "timing/outcome_table.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "support/bits.h"

namespace stickler::timing {

// The top bits of an index are its row. A column's rows are kept together, so a branch needs one line of the host's.
OutcomeTable::Column OutcomeTable::columnOf(const ir::Packet& branch) const {
  const uint64_t word = (raw(branch.next()) - 2) / 4;
  const unsigned indexBits = std::countr_zero(entries.size());
  const uint64_t index = zeroExtend(word ^ bitField(word, indexBits, 2), indexBits);
  const size_t rows = rowOffsets.size() / kHistories;
  const unsigned columnBits = indexBits - std::countr_zero(rows);
  return {&entries[zeroExtend(index, columnBits) * rows], &rowOffsets[(index >> columnBits) * kHistories]};
}

OutcomeTable makeOutcomeTable(machine::Memory& memory, const model::BranchModel& branches) {
  const model::HistoryHash& hash = branches.hash;
  const size_t rows = std::min(hash.rows, branches.counters);
  const OutcomeTable table{
      .entries = memory.arrayNear<uint64_t>(branches.counters),
      .takenMark = uint64_t{std::clamp(branches.mispredictCycles, 1U, 1000U)} << OutcomeTable::kMarkShift,
      .history = &memory.constructNear<uint8_t>(),
      .rowOffsets = memory.arrayNear<uint8_t>(rows * OutcomeTable::kHistories)};
  for (size_t history = 0; history <= UINT8_MAX; ++history) {
    uint64_t newestOnTop = 0;
    for (unsigned age = 0; age < hash.bits; ++age) newestOnTop = newestOnTop << 1 | bitField(history, age, 1);
    const uint64_t hashed = zeroExtend(newestOnTop * hash.multiplier, hash.bits) * rows >> hash.bits;
    for (size_t row = 0; row < rows; ++row) {
      for (size_t at = history; at < OutcomeTable::kHistories; at += UINT8_MAX + 1) {
        table.rowOffsets[row * OutcomeTable::kHistories + at] = static_cast<uint8_t>((row ^ hashed) * sizeof(uint64_t));
      }
    }
  }
  return table;
}

bool predictsOutcome(const OutcomeTable& table, const ir::Packet& branch, bool taken) {
  uint64_t& entry = table.columnOf(branch).at(*table.history);
  *table.history = static_cast<uint8_t>(*table.history << 1 | (taken ? 1 : 0));
  return (std::exchange(entry, taken ? table.takenMark : 0) != 0) == taken;
}

}  // namespace stickler::timing
