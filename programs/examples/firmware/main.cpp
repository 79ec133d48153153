#include "hardware.h"

namespace {

class Channel {
 public:
  explicit Channel(dma* registers) : registers_(registers) { registers_->start = 0; }

  void send(const uint32_t* words, uint32_t count) {
    registers_->source = reinterpret_cast<uintptr_t>(words);
    registers_->length = count;
    BARRIER();
    registers_->start = 1;
    while ((registers_->status & 1) == 0) {
    }
    sent_ = sent_ + 1;
  }

 private:
  dma* registers_;
  volatile uint32_t sent_ = 0;
};

Channel telemetry(DMA);

void settle() {
  for (volatile int i = 0; i < 4; i = i + 1) {
  }
}

}  // namespace

int main() {
  timer_start();
  for (uint32_t sequence = 0;; sequence++) {
    while (!tick) {
    }
    tick = 0;
    const uint32_t packet[] = {sequence, READ_ONCE(uptime)};
    telemetry.send(packet, 2);
    settle();
  }
}
