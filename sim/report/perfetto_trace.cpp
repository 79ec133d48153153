// Chrome's JSON trace events, which ui.perfetto.dev opens: calls as slices, effects as marks, counters as tracks.

#include <fmt/core.h>

#include <utility>

#include "check/effect_stream.h"
#include "model/event_name.h"
#include "report/call_stack.h"
#include "report/json_text.h"
#include "report/trace_context.h"
#include "report/trace_kinds.h"
#include "run/relay.h"

namespace stickler::report {
namespace {

using model::Event;

constexpr uint64_t kSampleCycles = 1000;

bool hasTrack(Event event) {
  return event == Event::Instructions || (event >= Event::Mispredictions && event <= Event::BusStalls);
}

class PerfettoTrace final : public Trace, private ShadowStack::Listener {
 public:
  PerfettoTrace(run::Simulator& simulator, const TraceOptions& options, OutputFile& file)
      : context_(simulator, options, file),
        hertz_(simulator.machine().model.core.clockHertz),
        calls_(simulator, *this),
        effects_(simulator, options.watchedSymbols, [this](const check::Effect& effect) { mark(effect); }) {
    context_.out << fmt::format(
        R"({{"displayTimeUnit":"ns","otherData":{{"schema":{},"clock_hertz":{}}},"traceEvents":[)"
        "\n"
        R"({{"ph":"M","pid":1,"tid":1,"name":"process_name","args":{{"name":{}}}}},)"
        "\n"
        R"({{"ph":"M","pid":1,"tid":1,"name":"thread_name","args":{{"name":{}}}}})",
        kTraceSchema, hertz_, quoteJson(simulator.program().path.filename().string()),
        quoteJson(simulator.machine().model.core.name));
    if (options.effectsOnly) return;
    simulator.machine().state.countsEvents = true;
    hooks_.emplace(simulator.machine(), *this);
  }

  void finish(const run::Outcome& /*outcome*/) override {
    if (inRange_) sample();
    calls_.leaveAll();
    context_.out << "\n]}\n";
    context_.out.flush();
  }

 private:
  struct Slice {
    const TracedFunction* function = nullptr;
    /// It is one of the chosen functions, or runs beneath one.
    bool chosen = false;
  };

  /// Stands in front of the effect stream.
  class Hooks final : public run::Relay {
   public:
    Hooks(machine::Machine& machine, PerfettoTrace& trace) : Relay(machine), trace_(trace) {}

    uint8_t interestIn(const ir::Packet& packet) override { return Relay::interestIn(packet) | machine::kAfterPacket; }

    void afterPacket(const ir::Packet& packet) override {
      trace_.follow(packet);
      Relay::afterPacket(packet);
    }

    void onTrap(const ir::Trap& trap) override {
      trace_.calls_.trap(trap.pc);
      Relay::onTrap(trap);
    }

   private:
    PerfettoTrace& trace_;
  };

  void follow(const ir::Packet& packet) {
    calls_.follow(packet, context_.state.pc);
    setInRange(context_.selectsPacket(context_.state.retired - 1));
    now_ = std::max(now_, context_.state.cycles);
    if (now_ - sampledAt_ >= kSampleCycles) sample();
  }

  void enter(const TracedFunction& function, GuestAddress /*site*/, bool /*isResumed*/) override {
    if (task_ == namedTasks_) {
      ++namedTasks_;
      beginEvent('M', now_) << R"(,"name":"thread_name","args":{"name":)" << quoteJson(function.name) << "}}";
    }
    slices_.push_back({&function, (!slices_.empty() && slices_.back().chosen) || context_.selectsCode(function.entry)});
    if (inRange_) writeSlice('B', slices_.back());
  }

  void leave() override {
    if (inRange_) writeSlice('E', slices_.back());
    slices_.pop_back();
  }

  /// Each task has a track, named for the function in which it starts.
  void switchTo(size_t task) override { task_ = task; }

  /// The calls that are under way begin or end with the range.
  void setInRange(bool inRange) {
    if (std::exchange(inRange_, inRange) == inRange) return;
    for (size_t depth = 0; depth < slices_.size(); ++depth) {
      writeSlice(inRange ? 'B' : 'E', slices_[inRange ? depth : slices_.size() - 1 - depth]);
    }
  }

  void writeSlice(char phase, const Slice& slice) {
    if (!slice.chosen) return;
    std::string& name = quotedNames_[slice.function->entry];
    if (name.empty()) name = quoteJson(slice.function->name);
    beginEvent(phase, now_) << R"(,"cat":"call","name":)" << name << '}';
  }

  void mark(const check::Effect& effect) {
    const bool chosen = context_.selectsCode(effect.pc) || (!slices_.empty() && slices_.back().chosen);
    if (!chosen || !context_.selectsPacket(effect.retired)) return;
    beginEvent('i', effect.cycles) << fmt::format(R"(,"cat":"effect","s":"t","name":{},"args":{{"cycle":{}{}}}}})",
                                                  quoteJson(check::describe(effect, effects_.subjects())),
                                                  raw(effect.cycles), context_.membersFor(effect.pc));
  }

  /// A track shows its event's rate over the interval that starts at the sample.
  void sample() {
    const uint64_t cycles = now_ - sampledAt_;
    for (size_t index = 0; cycles != 0 && index < model::kEvents; ++index) {
      const auto gained = static_cast<int64_t>(context_.state.events[index] - sampledEvents_[index]);
      const uint64_t rate = (std::max<int64_t>(gained, 0) * kSampleCycles + cycles / 2) / cycles;
      if (!inRange_ || !hasTrack(static_cast<Event>(index)) || std::exchange(rates_[index], rate) == rate) continue;
      beginEvent('C', sampledAt_) << R"(,"name":")" << model::kEventNames[index] << R"(","args":{"per 1000 cycles":)";
      context_.out.decimal(rate) << "}}";
    }
    sampledEvents_ = context_.state.events;
    sampledAt_ = now_;
  }

  TextBuffer& beginEvent(char phase, Cycles time) {
    constexpr uint64_t kMillion = 1'000'000;
    const auto picoseconds = static_cast<__uint128_t>(raw(time)) * kMillion * kMillion / hertz_;
    return context_.out << ",\n{\"ph\":\"" << phase
                        << fmt::format(R"(","pid":1,"tid":{},"ts":{}.{:06})", task_ + 1,
                                       static_cast<uint64_t>(picoseconds / kMillion),
                                       static_cast<uint64_t>(picoseconds % kMillion));
  }

  TraceContext context_;
  const uint64_t hertz_;
  ShadowStack calls_;
  check::EffectStream effects_;
  std::optional<Hooks> hooks_;
  std::vector<Slice> slices_;
  PacketTable<std::string> quotedNames_;
  bool inRange_ = false;
  size_t task_ = 0, namedTasks_ = 1;
  /// When the latest packet retired.
  Cycles now_{};
  Cycles sampledAt_{};
  std::array<uint64_t, model::kEvents> sampledEvents_{};
  std::array<uint64_t, model::kEvents> rates_{};
};

}  // namespace

std::unique_ptr<Trace> startPerfettoTrace(run::Simulator& simulator, const TraceOptions& options, OutputFile& file) {
  return std::make_unique<PerfettoTrace>(simulator, options, file);
}

}  // namespace stickler::report
