// Tempts the exact comparison: links get both plain and volatile accesses, on globals, the heap and the stack.
// EXPECT: clang-22 -Os => clean with --target riscv32
// EXPECT: gcc-12 -O2 => clean

#include <stdlib.h>

#include "board.h"

struct node {
  struct node *next, *previous;
  int key;
} head = {&head, &head, 0}, fixed[4];

static void insert(struct node* node, int key) {
  *node = (struct node){head.next, &head, key};
  head.next->previous = node;
  WRITE_ONCE(head.next, node);
}

static void unlink_node(struct node* node) {
  node->next->previous = node->previous;
  WRITE_ONCE(node->previous->next, node->next);
  node->next = 0;
}

int main(void) {
  struct node local, *allocated = malloc(sizeof *allocated);
  if (!allocated) return 1;
  for (int i = 0; i < 4; i++) insert(&fixed[i], i);
  insert(&local, 50);
  insert(allocated, 60);
  unlink_node(&fixed[2]);
  for (struct node* node = READ_ONCE(head.next); node != &head; node = READ_ONCE(node->next)) RESULT = node->key;
  unlink_node(&local);
  unlink_node(allocated);
  free(allocated);
  return READ_ONCE(head.next) == &head;
}
