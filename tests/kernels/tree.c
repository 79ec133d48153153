/* Stresses pointer chasing under unpredictable branches (a search tree, and binary search). */
#define N 2000
static struct node {
  struct node *left, *right;
  unsigned key;
} nodes[N];
static unsigned sorted[N];
volatile unsigned sink;

int main(void) {
  struct node* root = 0;
  unsigned s = 9;
  for (int i = 0; i < N; i++) {
    nodes[i].key = s = s * 1664525u + 1013904223u;
    sorted[i] = i * 2000000u;
    struct node** link = &root;
    while (*link) link = s < (*link)->key ? &(*link)->left : &(*link)->right;
    *link = &nodes[i];
  }
  for (int i = 0; i < N; i++) {
    int low = 0, high = N;
    while (low < high) {
      int middle = (low + high) / 2;
      if (sorted[middle] < nodes[i].key)
        low = middle + 1;
      else
        high = middle;
    }
    sink += low;
  }
  return 0;
}
