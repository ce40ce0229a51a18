// The forms in which an operator can stand, for schemata_test.py.
// clang-format off
#include <stdio.h>

#define EACH(k, count) for (int k = 0; k < (count); k++)
#define TWICE(...) __VA_ARGS__, __VA_ARGS__

typedef struct {
  int a, b;
} pair;

static int total;

static void add(int amount) { total = total * 3 + amount; }

static int same(int x) { return x; }

int main(void) {
  int x = 5, y = x * 2 - 1, table[8] = {4, 9, 2};
  const pair p = {x + 1, .b = y - x};
  if (x < y && y != 3 || x > 9)
    add(p.a);
  else
    add(p.b);
  EACH(k, 3) table[k + 1] += k * x, y -= 2;
  for (int k = 0; k <= 2; k++) y *= x > 4 ? 2 : 3;
  if (y) {
    add("abc"[1] - 'a');
  }
  x += (pair){y, 2}.b << 1;
  switch (x & 6 + 1) {
    case 1: add(table[2] / 2);
    default: y -= (int)x +  // a comment
                  same(x >> 1 == 4);
  }
  TWICE(add(({ x - y; }) * 2));
  printf("%d %d %d %d\n", total, x, y, table[3]);
}
