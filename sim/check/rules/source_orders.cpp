#include "check/rules/source_orders.h"

#include <fmt/core.h>

#include <algorithm>

namespace stickler::check {
namespace {

// Unoptimised, GCC takes an order that is not a literal for the strongest:
//   int load(memory_order order) { return __atomic_load_n(&cell, order); }
bool mayBeStrengthened(const SourceOrders& orders, GuestAddress pc) {
  const image::Function* function = orders.reference.variables.functionAt(pc);
  if (function == nullptr || !orders.reference.compiler().starts_with("GNU")) return false;
  if (const MemoryOrders asked = orders.at(pc); !asked.empty())
    return std::ranges::count(asked, MemoryOrders::value_type{}) != 0;
  // Without the source, any parameter of an enum's size may be an order.
  const auto mayBeOrder = [&](const image::LocalVariable& variable) {
    return variable.layout->isScalar() && variable.layout->size == sizeof(uint32_t) && variable.isParameter &&
           image::anyContains(variable.scope, pc) && variable.function != "main";
  };
  return std::ranges::any_of(function->locals, [&](const image::LocalVariable& variable) {
    return mayBeOrder(variable) &&
           (variable.function != function->name || !orders.candidate.staysGeneral(function->name));
  });
}

}  // namespace

MemoryOrders SourceOrders::at(GuestAddress pc) const {
  return facts != nullptr ? facts->memoryOrders(reference.debug.framesAt(pc).front()) : MemoryOrders{};
}

bool SourceOrders::needsFenceFor(std::memory_order least, GuestAddress pc) const {
  const image::Program& program = *candidate.program;
  if (program.architecture == image::Architecture::Hexagon || std::ranges::count(program.features, "+ztso") != 0)
    return false;
  const MemoryOrders orders = at(pc);
  return !orders.empty() && std::ranges::all_of(orders, [&](const auto& order) { return order && *order >= least; });
}

std::optional<std::string> SourceOrders::doubtAbout(Orderings orderings, GuestAddress pc) const {
  if (reference.labels.empty() && orderings != 0 && (orderings & ~kMemoryOrderings) == 0)
    return "a fence that is gone: without labels, it may be that of an atomic access which could be dropped";
  if (haveOtherCompilers(reference, candidate)) return "fences and orderings: two compilers may place them differently";
  if (!mayBeStrengthened(*this, pc)) return std::nullopt;
  return fmt::format("the orderings in {}: unoptimised, GCC strengthens one that is not a literal",
                     reference.debug.framesAt(pc).front().function);
}

}  // namespace stickler::check
