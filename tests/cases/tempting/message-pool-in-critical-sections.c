// Tempts `unguarded`: plain lists pass between a handler and the main loop. Every change is masked, with a clobber.
// EXPECT: clang-22 -O3 -flto -march=rva23u64 => clean
// EXPECT: gcc-12 -O2 => clean

#include "board.h"

struct message {
  struct message* next;
  int value;
} pool[8], *unused, *ready;

static struct message* pop(struct message** list) {
  const unsigned long status = save_and_mask();
  struct message* first = *list;
  if (first) *list = first->next;
  restore_mask(status);
  return first;
}

static void push(struct message** list, struct message* message) {
  const unsigned long status = save_and_mask();
  message->next = *list;
  *list = message;
  restore_mask(status);
}

HANDLER tick(void) {
  rearm();
  struct message* message = pop(&unused);
  if (!message) return;
  message->value++;
  push(&ready, message);
}

int main(void) {
  for (int i = 0; i < 8; i++) push(&unused, &pool[i]);
  start_timer(tick);
  for (int received = 0; received < 20;) {
    struct message* message = pop(&ready);
    if (!message) continue;
    RESULT = message->value;
    message->value *= 2;
    received++;
    push(&unused, message);
  }
  stop_timer();
  return 0;
}
