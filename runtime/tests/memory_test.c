// Strided copies and the overlap test, against element-by-element versions, on random views.
#include <string.h>

#include "check.h"
#include "opwright/copy.h"
#include "opwright/tensor.h"
#include "runtime/base/error.h"
#include "runtime/base/views.h"
#include "runtime/image/copy.h"

enum { ARENA = 1 << 22 };
static char source[ARENA], target[ARENA], wanted[ARENA];

static char *address(const ow_tensor *t, int64_t index) {
  return (char *)t->data + ow_offset(t, index) * t->itemsize;
}

// Dimensions in any order, with gaps and reversals. No two elements coincide.
static void scatter(ow_tensor *t, char *arena) {
  int64_t step = random_between(0, 3) ? 1 : 2, first = random_between(0, 3);
  t->data = arena + ARENA / 2 + random_between(0, 9);
  for (int k = 0; k < t->ndim; k++) {
    int d = (first + t->ndim - k) % t->ndim;
    t->stride[d] = random_between(0, 5) ? step : -step;
    step = step * t->shape[d] + (random_between(0, 2) ? 0 : 3);
  }
}

static void check_copy(void *unused) {
  ow_tensor to = {.itemsize = 1 << random_between(0, 3), .ndim = random_between(0, 3)};
  for (int d = 0; d < to.ndim; d++) to.shape[d] = random_between(1, to.ndim < 3 ? 200 : 35);
  ow_tensor from = to;
  scatter(&to, target);
  scatter(&from, source);
  if (to.ndim && !random_between(0, 3)) from.stride[random_between(0, to.ndim - 1)] = 0;
  for (int64_t k = 0; k < ow_numel(&to); k++) {
    memcpy(wanted + (address(&to, k) - target), address(&from, k), to.itemsize);
  }
  ow_copy(&to, &from);
  CHECK(!memcmp(target, wanted, ARENA), "shape %s", ow_shape_text(to.ndim, to.shape).chars);
}

// An image as users hold them: planar or interleaved, perhaps a crop, a few of its channels, every
// other pixel, turned or reversed.
static void lay_image(ow_tensor *t, char *arena) {
  const int orders[][4] = {{3, 2, 1, 0}, {3, 2, 1, 0}, {2, 1, 3, 0}, {2, 1, 3, 0}, {3, 1, 2, 0}};
  const int *order = orders[random_between(0, 4)];
  t->data = arena + ARENA / 2 + random_between(0, 9);
  for (int64_t k = 0, step = 1; k < 4; k++) {
    const int d = order[k];
    t->stride[d] = random_between(0, 3) ? step : -step;
    step *= t->shape[d] + (random_between(0, 3) ? 0 : random_between(1, 3));
  }
}

static void check_image_copy(void *unused) {
  ow_tensor to = {.itemsize = 1 << random_between(0, 3),
                  .ndim = 4,
                  .shape = {random_between(1, 2), random_between(1, 9), random_between(1, 100),
                            random_between(1, 4)}};
  ow_tensor from = to;
  lay_image(&to, target);
  lay_image(&from, source);
  for (int64_t k = 0; k < ow_numel(&to); k++) {
    memcpy(wanted + (address(&to, k) - target), address(&from, k), to.itemsize);
  }
  ow_copy_image(&to, &from);
  uintptr_t low, high;
  ow_bounds(&to, &low, &high);
  const int64_t first = (char *)low - target - 256;
  CHECK(!memcmp(target + first, wanted + first, high - low + 512), "strides %s from %s",
        ow_shape_text(4, to.stride).chars, ow_shape_text(4, from.stride).chars);
}

static ow_tensor small_view(void) {
  ow_tensor t = {source + 2048 + random_between(0, 80), 0, 1 << random_between(0, 2),
                 random_between(0, 3)};
  for (int d = 0; d < t.ndim; d++)
    t.shape[d] = random_between(0, 4), t.stride[d] = random_between(-12, 12);
  return t;
}

// Marks each byte of a view. Tells whether one had the mark `seen` before.
static bool mark(const ow_tensor *t, char *marks, int own, int seen) {
  bool met = false;
  for (int64_t k = 0; k < ow_numel(t) * t->itemsize; k++) {
    char *place = marks + (address(t, k / t->itemsize) - source) + k % t->itemsize;
    met |= *place & seen;
    *place |= own;
  }
  return met;
}

static void check_overlap(void) {
  ow_tensor a = small_view(), b = small_view();
  char marks[4096] = {0};
  bool repeats = mark(&a, marks, 1, 1), shared = mark(&b, marks, 2, 1);
  CHECK(ow_overlap(&a, &b) == shared, "strides %s", ow_shape_text(a.ndim, a.stride).chars);
  CHECK(!repeats || ow_overlaps_itself(&a), "strides %s", ow_shape_text(a.ndim, a.stride).chars);
}

int main(void) {
  for (int k = 0; k < ARENA; k++) source[k] = (char)random_bits();
  for (int k = 0; k < 1500; k++) CHECK(!ow_protect(check_copy, NULL), "%s", ow_last_error());
  for (int k = 0; k < 40000; k++) {
    if (ow_set_isa(isas[k % ISAS]) == OW_OK)
      CHECK(!ow_protect(check_image_copy, NULL), "%s", ow_last_error());
  }
  for (int k = 0; k < 100000; k++) check_overlap();
  return 0;
}
