#include <fmt/core.h>

#include <algorithm>

#include "check/pass/locator.h"
#include "check/rules/second_look.h"

namespace stickler::check {
namespace {

/// Bytes that are accessed this often serve something else, and are not watched again until the transfer is near.
constexpr uint64_t kMostAccesses = 50'000, kNearPackets = 200'000;

using Transfer = std::vector<Kick>;
/// The bytes of a buffer that the program has given a value. The others hold whatever was there before.
using SetBytes = std::map<const Buffer*, std::vector<bool>>;

/// Learns which bytes the reference has set, of the buffers on the stack and the heap that some kicks reach.
class StoreProbe final : public Probe {
 public:
  void add(const Kick& kick) {
    const uint64_t retired = kick.write[0].retired;
    for (const Buffer& buffer : kick.buffers) {
      if (buffer.storage == Buffer::Storage::Static) continue;
      Stores& stores = stores_.try_emplace(buffer.address[0], Stores{.first = retired}).first->second;
      stores.size = std::max<uint64_t>(stores.size, buffer.contents[0].bytes().size());
      stores.first = std::min(stores.first, retired);
      stores.last = std::max(stores.last, retired);
      stops_.emplace(retired, &buffer);
    }
  }

  void attach(LiveRun& run) override {
    Probe::attach(run);
    for (auto& [address, stores] : stores_) watch(address, stores);
  }

  uint64_t end() const { return stops_.empty() ? 0 : stops_.rbegin()->first + 1; }
  uint64_t nextStop() const override { return std::min(firstOf(stops_), firstOf(rests_)); }

  void onStop() override {
    if (firstOf(rests_) < firstOf(stops_)) {
      const GuestAddress address = rests_.extract(rests_.begin()).mapped();
      return watch(address, stores_.at(address));
    }
    const Buffer* buffer = stops_.extract(stops_.begin()).mapped();
    std::vector<bool>& bytes = setBytes[buffer];
    for (const std::optional<const image::LocalVariable*>& owner : stores_.at(buffer->address[0]).owners) {
      // On the heap, a buffer ends at the first byte that nobody has stored to, or only the allocator.
      const bool hasEnded = buffer->local == nullptr && !bytes.empty() && !bytes.back();
      bytes.push_back(!hasEnded && owner == buffer->local);
    }
  }

  void onAccess(machine::Access& access) override {
    for (auto& [address, stores] : stores_) {
      if (!stores.isWatched || access.address - address >= stores.size) continue;
      if (++stores.accesses >= kMostAccesses) rest(address, stores);
      if (!access.isStore) continue;
      const auto local = run().recorder().stack().localAt(access.address);
      const uint64_t first = access.address - address;
      std::fill_n(&stores.owners[first], std::min<uint64_t>(access.size, stores.size - first),
                  !local && inAllocator() ? std::nullopt : std::optional(local ? local->variable : nullptr));
    }
  }

  SetBytes setBytes;

 private:
  struct Stores {
    uint64_t size = 0;
    /// Its kicks, in retired packets.
    uint64_t first = 0, last = 0;
    bool isWatched = false;
    uint64_t accesses = 0;
    /// For each byte that has been stored to, the local that it then belonged to, or null.
    std::vector<std::optional<const image::LocalVariable*>> owners;
  };

  template <typename Stops>
  static uint64_t firstOf(const Stops& stops) {
    return stops.empty() ? UINT64_MAX : stops.begin()->first;
  }

  void watch(GuestAddress address, Stores& stores) {
    stores.owners.assign(stores.size, std::nullopt);
    stores.isWatched = true;
    run().simulator.machine().watch({address, stores.size});
  }

  void rest(GuestAddress address, Stores& stores) {
    const uint64_t now = run().state().retired;
    if (now <= stores.last && now + kNearPackets >= stores.first) return;
    stores.isWatched = false;
    run().simulator.machine().unwatch({address, stores.size});
    if (now > stores.last) return;
    rests_.emplace(stores.first - kNearPackets, address);
    run().simulator.machine().requestStop();
  }

  bool inAllocator() const {
    const std::string& function = run().build.debug.framesAt(run().state().pc).back().function;
    return function.find("alloc") != std::string::npos || function.find("free") != std::string::npos;
  }

  std::map<GuestAddress, Stores> stores_;
  /// By when the run must pause.
  std::multimap<uint64_t, const Buffer*> stops_;
  std::multimap<uint64_t, GuestAddress> rests_;
};

struct StaleByte {
  const Kick* kick = nullptr;
  const Buffer* buffer = nullptr;
  size_t offset = 0;
};

/// Without `setBytes`, all but padding count as set.
bool isSet(const Buffer& buffer, size_t offset, const SetBytes* setBytes) {
  if (setBytes != nullptr && setBytes->contains(&buffer) && !setBytes->at(&buffer)[offset]) return false;
  if (buffer.layout == nullptr) return true;
  const image::Footprint footprint = buffer.layout->footprint({buffer.start + offset, 1});
  return (footprint.plainBytes | footprint.volatileBytes) != 0;
}

std::optional<StaleByte> firstStaleByte(const Kick& kick, const SetBytes* setBytes) {
  std::vector<bool> isReached;
  for (const Buffer& buffer : kick.buffers) {
    const Buffer* parent = buffer.parent ? &kick.buffers[*buffer.parent] : nullptr;
    isReached.push_back(parent == nullptr || (isReached[*buffer.parent] && isSet(*parent, buffer.offset, setBytes)));
    if (!isReached.back()) continue;
    if (buffer.isElsewhere && parent != nullptr) return StaleByte{&kick, parent, buffer.offset};
    const auto counts = [&](size_t offset) { return isSet(buffer, offset, setBytes); };
    if (const auto offset = buffer.contents[0].firstDifference(buffer.contents[1], counts))
      return StaleByte{&kick, &buffer, *offset};
  }
  return std::nullopt;
}

/// A write of another value each time is data, unless it is waited for, or rings the bell for descriptors.
bool carriesData(const Handover& handover, const Kick& kick) {
  const auto hasOtherValue = [&](const Kick& other) {
    return other.write[0].offset == kick.write[0].offset && other.write[0].value != kick.write[0].value &&
           isSameSite(other.write[0], kick.write[0]);
  };
  return kick.buffers.size() == 1 && !kick.isAwaited &&
         std::ranges::any_of(handover.transfers,
                             [&](const Transfer& transfer) { return std::ranges::any_of(transfer, hasOtherValue); });
}

/// Any of its writes may start it, so a transfer is stale only if it is so at each for which the reference was ready.
std::optional<StaleByte> firstStaleByte(const Transfer& transfer, const SetBytes* setBytes) {
  const auto bytesOf = [](const Buffer& buffer) -> auto& { return buffer.contents[0].bytes(); };
  std::optional<StaleByte> stale;
  for (const Kick& kick : transfer) {
    if (!std::ranges::equal(kick.buffers, transfer.back().buffers, {}, bytesOf, bytesOf)) continue;
    if (stale = firstStaleByte(kick, setBytes); !stale) break;
  }
  return stale;
}

Finding describeStale(const Comparison& comparison, const Pass& pass, const Handover& handover,
                      const StaleByte& stale) {
  const auto& [kick, buffer, offset] = stale;
  const auto& [reference, candidate] = handover.write;
  const std::string route =
      buffer->parent ? fmt::format("{} is reached through {}, whose address", buffer->name, kick->buffers.front().name)
                     : "the address of " + buffer->name;
  Finding finding{
      .kind = FindingKind::Stale,
      .severity = Severity::Warning,
      .subject = buffer->name,
      .message = fmt::format("{} goes to the device at {}, but its byte {} holds {:#04x}, not {:#04x}", route,
                             nameOf(reference, pass.subjects), offset, buffer->contents[1].bytes()[offset],
                             buffer->contents[0].bytes()[offset]),
      .help =
          "a compiler does not know that the device reads the buffer; put "
          "`__asm__ volatile(\"\" :: \"r\"(buffer) : \"memory\")` before the write that starts the transfer",
      .reference = accessorCall(*comparison.reference, reference),
      .candidate = plainSite(comparison.candidate, candidate.pc, candidate.callers),
      .blame = Blame::Source,
      .blameReason = "nothing in the language keeps a plain store before the write that starts a transfer"};
  if (kick->write[0].retired != reference.retired) {
    finding.remarks.push_back({fmt::format("that is so at this {}", phraseOf(kick->write[0], pass.subjects)),
                               accessorCall(*comparison.reference, kick->write[0])});
  }
  return finding;
}

}  // namespace

// A store that only a device reads is dead to a compiler, or free to come later:
//   sample = 1;  START = 1;  sample = 2;  START = 1;
void findStaleBuffers(const Comparison& comparison, Pass& pass) {
  std::vector<std::pair<const Handover*, const Transfer*>> suspects;
  StoreProbe probe;
  for (const Handover& handover : pass.transfers.handovers) {
    for (const Transfer& transfer : handover.transfers) {
      if (carriesData(handover, transfer.back()) || !firstStaleByte(transfer, nullptr)) continue;
      suspects.emplace_back(&handover, &transfer);
      for (const Kick& kick : transfer) probe.add(kick);
    }
  }
  if (probe.end() != 0) comparison.run({.probes = {{{&probe}, {}}}, .packets = {{probe.end(), 0}}});
  std::set<std::pair<GuestAddress, std::string>> reported;
  for (const auto& [handover, transfer] : suspects) {
    const std::optional<StaleByte> stale = firstStaleByte(*transfer, &probe.setBytes);
    if (stale && reported.emplace(handover->write[0].pc, stale->buffer->name).second)
      pass.report.findings.push_back(describeStale(comparison, pass, *handover, *stale));
  }
}

}  // namespace stickler::check
