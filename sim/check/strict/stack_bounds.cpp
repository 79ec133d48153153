#include "check/strict/stack_bounds.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "support/bits.h"

namespace stickler::check {
namespace {

using machine::Memory;

/// Anything less is a member of one of a stack's elements, or a slot that is no stack at all.
constexpr uint64_t kSmallestStack = 64;

/// The innermost array that holds the byte at this offset, or else the whole variable.
StackBounds innermostArray(const image::Layout& variable, std::string name, GuestAddress start, uint64_t offset) {
  StackBounds found{name, start, start + variable.size};
  for (const image::Layout* layout = &variable; layout != nullptr && layout->size >= kSmallestStack;) {
    uint64_t skipped = 0;
    if (layout->element) {
      found = {name, start, start + layout->size};
      const uint64_t stride = std::max<uint64_t>(layout->element->size, 1);
      name += fmt::format("[{}]", offset / stride);
      skipped = offset - offset % stride;
      layout = layout->element.get();
    } else {
      // In a union, the largest view has the most room.
      const image::Layout::Member* best = nullptr;
      for (const image::Layout::Member& member : layout->members) {
        const bool holds = offset - member.extent.offset < member.extent.size;
        if (holds && (best == nullptr || member.extent.size > best->extent.size)) best = &member;
      }
      if (best == nullptr) break;
      if (!best->name.empty()) name += '.' + best->name;
      skipped = best->extent.offset;
      layout = best->layout.get();
    }
    start = start + skipped;
    offset -= skipped;
  }
  return found;
}

bool mentions(const image::Symbol& symbol, std::string_view word) {
  const auto isSame = [](unsigned char a, unsigned char b) { return std::tolower(a) == b; };
  return !std::ranges::search(symbol.name, word, isSame).empty();
}

}  // namespace

bool mayHoldStack(const Routine& routine) {
  const auto isLarge = [](const image::LocalVariable& variable) { return variable.layout->size >= kSmallestStack; };
  return routine.described != nullptr && std::ranges::any_of(routine.described->locals, isLarge);
}

std::optional<StackBounds> StackFinder::objectBelow(GuestAddress stackPointer) {
  if (const std::optional<AddressRange> block = heap_.blockAt(stackPointer - 1)) {
    heap_.persevere();
    return StackBounds{"heap", block->base, block->end()};
  }
  const auto place = context_.build.variables.staticAt(stackPointer - 1);
  if (!place || place->variable->layout->size < kSmallestStack) return std::nullopt;
  return innermostArray(*place->variable->layout, place->variable->name, stackPointer - 1 - place->offset,
                        place->offset);
}

std::optional<GuestAddress> StackFinder::addressOf(const image::LocalVariable& variable, const Activation& call) {
  if (variable.pieces.size() != 1) return std::nullopt;
  const image::Piece& piece = variable.pieces.front();
  if (piece.base == image::Piece::Base::Frame) return call.stackPointer + piece.displacement;
  // Its base register lies at a known distance from the frame, wherever the function makes a call.
  for (const auto& [returnAddress, site] : context_.calls) {
    if (!image::anyContains(variable.scope, site.pc)) continue;
    const image::FrameRule* rule = context_.build.callFrames.ruleAt(site.pc);
    if (rule != nullptr && rule->offset + rule->saved.size() != 0 && rule->baseRegister == piece.dwarfRegister)
      return call.stackPointer - rule->offset + piece.displacement;
  }
  return std::nullopt;
}

std::optional<StackBounds> StackFinder::localBelow(GuestAddress stackPointer) {
  std::optional<StackBounds> found;
  for (const Activation* call : calls_.open()) {
    if (call->routine->described == nullptr || call->stackPointer < stackPointer) continue;
    for (const image::LocalVariable& variable : call->routine->described->locals) {
      const auto start = variable.layout->size >= kSmallestStack ? addressOf(variable, *call) : std::nullopt;
      if (!start || !AddressRange{*start, variable.layout->size}.contains(stackPointer - 1)) continue;
      // A call that an exception or a `longjmp` has ended is still open, but its return address soon gets overwritten.
      const auto& slots = context_.routines.factsOf(*call->routine).slots;
      const auto link = slots.find(context_.convention.returnAddress.info->slot);
      if (link == slots.end() ||
          context_.load(call->stackPointer + link->second, context_.convention.wordBytes) != raw(call->returnAddress)) {
        continue;
      }
      // Variables of different scopes may share a slot.
      StackBounds array = innermostArray(*variable.layout, variable.name, *start, stackPointer - 1 - *start);
      if (!found || array.bottom < found->bottom) found = std::move(array);
    }
  }
  return found;
}

std::optional<StackBounds> StackFinder::regionBelow(GuestAddress stackPointer) const {
  const Memory& memory = context_.machine.memory;
  const auto isRam = [&](GuestAddress address) { return (memory.flagsAt(address) & machine::kWritable) != 0; };
  if (!isRam(stackPointer - 1)) return std::nullopt;

  StackBounds bounds;
  const auto raiseTo = [&](GuestAddress address, const auto& describe) {
    if (address < bounds.bottom || address >= stackPointer) return;
    bounds.bottom = address;
    bounds.limit = describe();
  };
  const image::Program& program = *context_.build.program;
  for (const image::Segment& segment : program.segments) {
    raiseTo(segment.virtualRange.end(), [] { return "the end of the program's data"; });
  }
  raiseTo(heap_.endBelow(stackPointer - 1), [] { return "the end of the heap's last block"; });
  const auto reserveTo = [&](GuestAddress address, const image::Symbol& symbol) {
    if (address <= bounds.reserve || address >= stackPointer) return;
    bounds.reserve = address;
    bounds.reserveName = symbol.name;
  };
  // The nearest symbol below is this stack's bottom, or the top of another, whatever a script may call it.
  std::optional<GuestAddress> top;
  for (const image::Symbol& symbol : program.symbols) {
    if (symbol.range.size != 0) {
      raiseTo(symbol.range.end(), [&] { return fmt::format("the end of '{}'", image::sourceName(symbol)); });
    } else if (mentions(symbol, "stack") && !mentions(symbol, "size")) {
      raiseTo(symbol.range.base, [&] { return symbol.name; });
      if (!top && symbol.range.base >= stackPointer) top = symbol.range.base;
    } else if (mentions(symbol, "heap") && !mentions(symbol, "size")) {
      reserveTo(symbol.range.base, symbol);
    }
  }
  // With several stacks, there is no telling which of them a size is for.
  const auto isSize = [](const image::Symbol& symbol) {
    return symbol.range.size == 0 && mentions(symbol, "stack") && mentions(symbol, "size");
  };
  if (top && std::ranges::count_if(program.symbols, isSize) == 1) {
    const image::Symbol& size = *std::ranges::find_if(program.symbols, isSize);
    reserveTo(*top - raw(size.range.base), size);
  }

  GuestAddress page{alignDown(raw(stackPointer - 1), Memory::kPageSize)};
  while (page > bounds.bottom && isRam(page - 1)) page = page - Memory::kPageSize;
  if (page > bounds.bottom) raiseTo(page, [] { return "the start of its memory"; });
  if (bounds.reserve <= bounds.bottom) bounds.reserve = {};
  return bounds;
}

}  // namespace stickler::check
