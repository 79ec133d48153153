// A key and its nonce are each cleared by a call of their own, and both calls are dropped.
// EXPECT: clang-22 -O2 => unwiped [warning]
// EXPECT: gcc-12 -O2 => unwiped [warning]

#include <string.h>

#include "../tempting/board.h"

struct cipher {
  uint8_t key[16], nonce[16];
};

NOINLINE void set_up(struct cipher* cipher) {
  for (int index = 0; index < 16; index++) {
    cipher->key[index] = SENSOR + index + 1;
    cipher->nonce[index] = SENSOR + index + 40;
  }
}

NOINLINE void encrypt(void) {
  struct cipher cipher;
  set_up(&cipher);
  RESULT = cipher.key[2] ^ cipher.nonce[3];
  memset(cipher.key, 0, sizeof cipher.key);
  memset(cipher.nonce, 0, sizeof cipher.nonce);
}

int main(void) {
  encrypt();
  return 0;
}
