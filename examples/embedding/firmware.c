#define TEMPERATURE (*(volatile int*)0x10010000)
// This one lacks its `volatile`.
#define HEATER (*(int*)0x10010004)

int main(void) {
  HEATER = 0;
  HEATER = 1;
  for (int reading = 0; reading < 5 && TEMPERATURE < 20; reading++) continue;
  return TEMPERATURE;
}
