// Whether the output of one image of a list overlaps a tensor of another, without trying each pair.
//
// Sorting by address separates the views of different arrays. Tiles of one array span each other's
// addresses, but lie apart modulo one of its strides: columns modulo a row, rows modulo a plane.
// So those are split in two again and again, as in quicksort, and only small groups are paired.
#include <stdlib.h>

#include "runtime/base/scratch.h"
#include "runtime/base/views.h"
#include "runtime/call/checks.h"

// A split takes a pass over the views, as pairing one output does.
enum { FEW_OUTPUTS = 4, MOST_ATTEMPTS = 48 };

typedef struct {
  uintptr_t low, high;  // its lowest and its highest byte
  const ow_call *call;
  int tensor;  // in ow_call.tensors
  bool is_output;
  int sides;  // of the latest cut
} view;

static const ow_tensor *tensor_of(const view *v) { return &v->call->tensors[v->tensor]; }

static void check_pairs(const view *views, int64_t count) {
  for (const view *out = views; out < views + count; out++) {
    for (const view *v = views; out->is_output && v < views + count; v++) {
      if (v->high < out->low || out->high < v->low || v->call == out->call) continue;
      if (!ow_overlap(tensor_of(out), tensor_of(v))) continue;
      ow_raise(OW_VALUE_ERROR,
               "%s of image %d overlaps %s of image %d in memory; pass separate memory",
               out->call->tensor_params[out->tensor]->name, out->call->position,
               v->call->tensor_params[v->tensor]->name, v->call->position);
    }
  }
}

// A byte is INSIDE if (address - origin) % modulus < length. Views that share a byte share a side.
typedef struct {
  uintptr_t origin, modulus, length;
} cut;

enum { INSIDE = 1, OUTSIDE = 2 };

static uintptr_t reduced(uintptr_t x, uintptr_t modulus) { return x < modulus ? x : x % modulus; }

// The sides on which the view may have bytes.
static int sides_of(const view *v, cut c) {
  const ow_tensor *t = tensor_of(v);
  const uintptr_t first = reduced(v->low - c.origin, c.modulus);
  uintptr_t last = first + t->itemsize - 1;
  for (int d = 0; d < t->ndim; d++)
    last += reduced(ow_abs_i64(t->stride[d]) * t->itemsize, c.modulus) * (t->shape[d] - 1);
  if (last < c.length) return INSIDE;
  return first >= c.length && last < c.modulus ? OUTSIDE : INSIDE | OUTSIDE;
}

static const view *random_output(const view *views, int64_t count, uint64_t *seed) {
  *seed = *seed * 6364136223846793005u + 1442695040888963407u;
  int64_t k = (*seed >> 33) % count;
  while (!views[k].is_output) k = k + 1 < count ? k + 1 : 0;
  return &views[k];
}

// From the start of one output to that of another, since tiles have their edges there. The modulus
// is a stride, or else so large that it changes no address. `length` is 0 if nothing is inside.
static cut random_cut(const view *views, int64_t count, int attempt, uint64_t *seed) {
  const view *a = random_output(views, count, seed), *b = random_output(views, count, seed);
  const ow_tensor *t = tensor_of(a);
  const int d = attempt % (t->ndim + 1);
  const uintptr_t modulus = d < t->ndim ? ow_abs_i64(t->stride[d]) * t->itemsize : UINTPTR_MAX / 2;
  if (!modulus) return (cut){0};
  // Whole periods move the origin below every address, which is less than UINTPTR_MAX / 2.
  const uintptr_t origin = a->low % modulus - modulus;
  return (cut){origin, modulus, (b->low - origin) % modulus};
}

// Marks each view's sides, and returns how many pairs the two sides have.
static int64_t pairs_after(view *views, int64_t count, cut c) {
  int64_t all[4] = {0}, outputs[4] = {0};
  for (view *v = views; v < views + count; v++) {
    v->sides = sides_of(v, c);
    all[v->sides]++, outputs[v->sides] += v->is_output;
  }
  const int both = INSIDE | OUTSIDE;
  return (outputs[INSIDE] + outputs[both]) * (all[INSIDE] + all[both]) +
         (outputs[OUTSIDE] + outputs[both]) * (all[OUTSIDE] + all[both]);
}

static void check_group(view *views, int64_t count, uint64_t *seed);

static void check_side(const view *views, int64_t count, int side, uint64_t *seed) {
  const ow_scratch_mark mark = ow_scratch_top();
  view *own = ow_scratch(view, count), *next = own;
  for (const view *v = views; v < views + count; v++) {
    if (v->sides & side) *next++ = *v;
  }
  check_group(own, next - own, seed);
  ow_scratch_release(mark);
}

static void check_group(view *views, int64_t count, uint64_t *seed) {
  int64_t outputs = 0;
  for (int64_t k = 0; k < count; k++) outputs += views[k].is_output;
  for (int attempt = 0; outputs > FEW_OUTPUTS && attempt < ow_min_i64(outputs, MOST_ATTEMPTS);
       attempt++) {
    const cut c = random_cut(views, count, attempt, seed);
    if (!c.length || pairs_after(views, count, c) > outputs * count / 4 * 3) continue;
    check_side(views, count, INSIDE, seed);
    check_side(views, count, OUTSIDE, seed);
    return;
  }
  check_pairs(views, count);
}

static int by_address(const void *a, const void *b) {
  const uintptr_t first = ((const view *)a)->low, second = ((const view *)b)->low;
  return (first > second) - (first < second);
}

void ow_check_list_overlap(const ow_call *first) {
  int64_t images = 0;
  for (const ow_call *call = first; call; call = call->next) images++;
  const int inputs = first->op->input_count, tensors = inputs + first->op->output_count;
  view *views = ow_scratch(view, tensors * images), *end = views;
  for (const ow_call *call = first; call; call = call->next) {
    for (int t = 0; t < tensors; t++) {
      if (call->tensors[t].ndim < 0 || !ow_numel(&call->tensors[t])) continue;
      *end = (view){.call = call, .tensor = t, .is_output = t >= inputs};
      ow_bounds(tensor_of(end), &end->low, &end->high);
      end++;
    }
  }
  qsort(views, end - views, sizeof *views, by_address);
  uint64_t seed = 0;
  for (view *group = views, *next; group < end; group = next) {
    uintptr_t reach = group->high;
    for (next = group + 1; next < end && next->low <= reach; next++)
      reach = next->high > reach ? next->high : reach;
    check_group(group, next - group, &seed);
  }
}
