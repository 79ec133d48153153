#include "check/rules/source_orders.h"

#include <fmt/core.h>

#include <algorithm>

namespace stickler::check {
namespace {

// Unoptimised, GCC takes an order that is not a literal for the strongest:
//   int load(memory_order order) { return __atomic_load_n(&cell, order); }
bool mayTakeOrderAsArgument(const SourceOrders& orders, GuestAddress pc) {
  const image::Function* function = orders.reference.variables.functionAt(pc);
  if (function == nullptr || !orders.reference.compiler().starts_with("GNU") ||
      orders.candidate.staysGeneral(function->name))
    return false;
  const auto mayBeOrder = [&](const image::LocalVariable& variable) {
    return variable.layout->isScalar() && variable.layout->size == sizeof(uint32_t) && variable.isParameter &&
           image::anyContains(variable.scope, pc) && function->name != "main";
  };
  return std::ranges::any_of(function->locals, mayBeOrder) && !orders.allAre(std::memory_order::relaxed, pc);
}

}  // namespace

bool SourceOrders::allAre(std::memory_order least, GuestAddress pc) const {
  if (facts == nullptr) return false;
  const MemoryOrders orders = facts->memoryOrders(reference.debug.framesAt(pc).front());
  return !orders.empty() && std::ranges::all_of(orders, [&](const auto& order) { return order && *order >= least; });
}

std::optional<std::string> SourceOrders::doubtAbout(Orderings orderings, GuestAddress pc) const {
  if (reference.labels.empty() && orderings != 0 && (orderings & ~kMemoryOrderings) == 0)
    return "a fence that is gone: without labels, it may be that of an atomic access which could be dropped";
  if (haveOtherCompilers(reference, candidate)) return "fences and orderings: two compilers may place them differently";
  if (!mayTakeOrderAsArgument(*this, pc)) return std::nullopt;
  return fmt::format("the orderings in {}: unoptimised, GCC strengthens one that is an argument",
                     reference.debug.framesAt(pc).front().function);
}

}  // namespace stickler::check
