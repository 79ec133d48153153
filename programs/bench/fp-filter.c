// Single precision with no library: a cascade of biquad filters over noise.
#include <stdint.h>
#include <stdio.h>

enum { kStages = 6, kSamples = 1500000 };
struct Biquad {
  float feed[3], back[2], state[2];
} stages[kStages];

int main(void) {
  for (int i = 0; i < kStages; i++) stages[i] = (struct Biquad){{0.2f, 0.4f, 0.2f}, {0.37f + 0.02f * i, -0.2f}};
  uint32_t noise = 1, sum = 0;
  for (int sample = 0; sample < kSamples; sample++) {
    noise = noise * 1664525u + 1013904223u;
    float signal = (float)(int32_t)noise * 0x1p-16f;
    for (struct Biquad* stage = stages; stage < stages + kStages; stage++) {
      const float out = stage->feed[0] * signal + stage->state[0];
      stage->state[0] = stage->feed[1] * signal + stage->back[0] * out + stage->state[1];
      stage->state[1] = stage->feed[2] * signal + stage->back[1] * out;
      signal = out;
    }
    sum = sum * 31 + (uint32_t)(int32_t)signal;
  }
  printf("%08x\n", (unsigned)sum);
}
