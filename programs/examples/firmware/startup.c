#include <stdint.h>

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[];
extern void (*constructors_start[])(void), (*constructors_end[])(void);
int main(void);

__attribute__((used)) void start(void) {
  const uint32_t* image = data_image;
  for (volatile uint32_t* word = data_start; word != data_end;) *word++ = *image++;
  for (volatile uint32_t* word = bss_start; word != bss_end;) *word++ = 0;
  for (void (**constructor)(void) = constructors_start; constructor != constructors_end;) (*constructor++)();
  main();
}

__attribute__((naked, used, section(".text.reset"))) void reset(void) { __asm__("la sp, stack_top\n j start"); }
