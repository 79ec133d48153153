#include "check/record/address_map.h"

#include <algorithm>

#include "support/bits.h"

namespace stickler::check {
namespace {

/// The frames and arguments that may lie above a stack pointer, and how far from the first one a stack may reach.
constexpr uint64_t kAboveStackPointer = 64 << 10, kDeepestStack = 16 << 20;
constexpr size_t kLongestLiteral = 64, kModes = 4;

GuestAddress heapStartOf(const image::Program& program) {
  if (const image::Symbol* start = program.findSymbol("__heap_start")) return start->range.base;
  GuestAddress end{};
  for (const image::Segment& segment : program.segments) {
    if (segment.writable) end = std::max(end, segment.virtualRange.end());
  }
  const bool hasPages = program.environment != image::Environment::BareMetal;
  return GuestAddress{alignUp(raw(end), hasPages ? machine::Memory::kPageSize : 2 * sizeof(uint64_t))};
}

}  // namespace

AddressMap::AddressMap(const machine::Memory& memory, const Build& build, const Watchlist& watchlist)
    : memory_(memory), build_(build), watchlist_(watchlist), heap_(heapStartOf(*build.program)) {}

void AddressMap::addStack(GuestAddress stackPointer) {
  lastSeen_ = stackPointer;
  const image::Symbol* symbol = build_.program->symbolAt(stackPointer);
  if (symbol != nullptr && symbol->kind == image::Symbol::Kind::Object) {
    stackObjects_.insert(symbol);
  } else if (stack_.size == 0) {
    stack_ = {stackPointer, kAboveStackPointer};
  } else if (stackPointer < stack_.base && stack_.end() - stackPointer < kDeepestStack) {
    stack_ = {stackPointer, stack_.end() - stackPointer};
  }
}

bool AddressMap::isOnStack(GuestAddress address) const {
  const bool isNear = isMapped(address - 1) && (stack_.contains(address) || address - lastSeen_ < kAboveStackPointer);
  const image::Symbol* symbol = isNear || !stackObjects_.empty() ? build_.program->symbolAt(address) : nullptr;
  return symbol != nullptr && symbol->kind == image::Symbol::Kind::Object ? stackObjects_.contains(symbol) : isNear;
}

bool AddressMap::isOnHeap(GuestAddress address) const {
  return address >= heap_ && isMapped(address) && !build_.program->imageAt(address).holds(address) &&
         !isOnStack(address);
}

std::string AddressMap::literalAt(GuestAddress address) const {
  const auto isConstant = [&](const image::Segment& segment) {
    return !segment.writable && segment.virtualRange.contains(address);
  };
  if (std::ranges::none_of(build_.program->segments, isConstant)) return {};
  std::string text;
  for (uint8_t byte = 0; text.size() < kLongestLiteral && memory_.peek(address + text.size(), {&byte, 1}) && byte != 0;)
    text += static_cast<char>(byte);
  return text.empty() ? text : '"' + text + '"';
}

std::optional<Pointee> AddressMap::pointee(uint64_t value) const {
  // A 32-bit address is sign-extended in a 64-bit register.
  const GuestAddress address{signExtend(value, 32) == static_cast<int64_t>(value) ? zeroExtend(value, 32) : value};
  if (!isMapped(address) && !isMapped(address - 1)) return std::nullopt;
  const image::Symbol* symbol = build_.program->symbolAt(address);
  if (isOnStack(address))
    return Pointee{.symbol = Pointee::kStack,
                   .holder = stackObjects_.contains(symbol) ? image::sourceName(*symbol) : ""};
  // A label has no size, but its address may carry a mode in its low bits, as in `mtvec`.
  if (symbol == nullptr || (symbol->kind == image::Symbol::Kind::Other && address - symbol->range.base >= kModes)) {
    if (isOnHeap(address)) return Pointee{Pointee::kHeap, address - heap_};
    return Pointee{literalAt(address)};
  }
  const bool isCode = symbol->kind == image::Symbol::Kind::Function;
  if (const auto place = isCode ? std::nullopt : build_.variables.staticAt(address); place) {
    // An allocator aligns its pool, so an offset into that means nothing in the other build.
    if (watchlist_.pools.contains(place->variable)) return Pointee{place->variable->name};
    if (place->variable->unit != nullptr) return Pointee{place->variable->name, place->offset};
  }
  return Pointee{image::sourceName(*symbol), address - symbol->range.base, isCode};
}

}  // namespace stickler::check
