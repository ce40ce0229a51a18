// The overlap check of a list: against every pair, and by the number of pairs that it tries.
#include <string.h>

#include "check.h"
#include "opwright/task.h"
#include "runtime/base/views.h"
#include "runtime/call/checks.h"

enum { MOST = 5000, TILE = 4 };
static ow_call calls[MOST];
static int64_t pairs;

bool __real_ow_overlap(const ow_tensor *a, const ow_tensor *b);
bool __wrap_ow_overlap(const ow_tensor *a, const ow_tensor *b) {
  pairs++;
  return __real_ow_overlap(a, b);
}

static void check_list(void *first) { ow_check_list_overlap(first); }

static bool is_refused(int count) {
  static const ow_param param = {"x"};
  static const ow_op op = {.input_count = 1, .output_count = 1};
  for (int k = 0; k < count; k++) {
    calls[k].op = &op;
    calls[k].position = k, calls[k].next = k + 1 < count ? &calls[k + 1] : NULL;
    calls[k].tensor_params[0] = calls[k].tensor_params[1] = &param;
  }
  pairs = 0;
  return ow_protect(check_list, calls) == OW_VALUE_ERROR;
}

static bool any_pair_overlaps(int count) {
  for (int a = 0; a < count; a++) {
    for (int b = 0; b < count; b++) {
      for (int t = 0; a != b && t < 2; t++) {
        if (ow_overlap(&calls[a].tensors[1], &calls[b].tensors[t])) return true;
      }
    }
  }
  return false;
}

// An array of [down, across] tiles, which nothing reads. Along a `woven` axis the tiles take turns,
// as in canvas[k::down].
typedef struct {
  int64_t down, across;
  bool planar, woven[2];
  int itemsize;
} canvas;

static ow_tensor tile_of(canvas c, int64_t k) {
  const int64_t width = c.across * TILE, counts[] = {c.down, c.across};
  const int64_t at[] = {k / c.across, k % c.across};
  ow_tensor t = {(void *)(1ull << 40 | 1234), 0, c.itemsize, 3, {TILE, TILE, 3}};
  t.stride[1] = c.planar ? 1 : 3, t.stride[0] = width * t.stride[1];
  t.stride[2] = c.planar ? c.down * TILE * width : 1;
  for (int d = 0; d < 2; d++) {
    t.data = (char *)t.data + at[d] * (c.woven[d] ? 1 : TILE) * t.stride[d] * t.itemsize;
    if (c.woven[d]) t.stride[d] *= counts[d];
  }
  return t;
}

// The outputs are tiles in any order. The inputs are other tiles, or lie in an array of their own.
static void lay_out(canvas c, int count, bool has_inputs) {
  static int order[2 * MOST];
  for (int k = 0; k < c.down * c.across; k++) {
    const int other = random_between(0, k);
    order[k] = order[other], order[other] = k;
  }
  for (int k = 0; k < count; k++) {
    calls[k].tensors[1] = tile_of(c, order[k]);
    calls[k].tensors[0] = tile_of(c, has_inputs ? order[count + k] : 0);
    if (!has_inputs) calls[k].tensors[0].data = (void *)4096;
  }
}

static canvas canvas_of(int64_t down, int64_t across, int kind) {
  return (canvas){down, across, kind & 1, {kind & 2, kind & 4}, 1 << random_between(0, 2)};
}

static void check_against_pairs(void) {
  const canvas c = canvas_of(random_between(1, 12), random_between(2, 12), random_between(0, 7));
  const int count = c.down * c.across / 2;
  lay_out(c, count, random_between(0, 1));
  for (int changes = random_between(0, 3); changes--;) {
    ow_tensor *t = &calls[random_between(0, count - 1)].tensors[random_between(0, 1)];
    const int d = random_between(0, 2), change = random_between(0, 3);
    if (change == 0) t->data = (char *)t->data + t->stride[d] * t->itemsize;
    if (change == 1) t->data = (char *)t->data + random_between(-3, 3);
    if (change == 2) t->shape[d] = random_between(0, TILE + 1);
    if (change == 3) t->stride[d] *= random_between(-2, 2);
  }
  CHECK(is_refused(count) == any_pair_overlaps(count), "%ld x %ld tiles", c.down, c.across);
}

static void check_growth(int64_t down, int kind, bool has_inputs) {
  lay_out(canvas_of(down, MOST * (1 + has_inputs) / down, kind), MOST, has_inputs);
  CHECK(!is_refused(MOST), "%s", ow_last_error());
  CHECK(pairs < 12 * MOST, "%ld pairs, for %ld rows of kind %d", pairs, down, kind);
  calls[17].tensors[1] = calls[MOST - 1].tensors[has_inputs ? 0 : 1];
  CHECK(is_refused(MOST) && strstr(ow_last_error(), "image 17 "), "%ld rows", down);
}

int main(void) {
  for (int k = 0; k < 3000; k++) check_against_pairs();
  for (int kind = 0; kind < 16; kind++) {
    for (int64_t *down = (int64_t[]){1, 50, MOST, 0}; *down; down++)
      check_growth(*down, kind, kind & 8);
  }
  return 0;
}
