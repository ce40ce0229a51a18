// Whether views share memory. Interleaved views, such as two halves of each row, do not.
#include "runtime/base/views.h"

// `step` bytes, taken 0 to `most` times.
typedef struct {
  int64_t step, most;
} term;

typedef struct {
  int count;
  term terms[2 * OW_MAX_DIMS + 1];     // largest step first
  int64_t reach[2 * OW_MAX_DIMS + 2];  // the largest sum of the terms from each on
  int budget;
} sum;

static void add_term(sum *s, int64_t step, int64_t most) {
  if (step == 0 || most == 0) return;
  int at = 0;
  while (at < s->count && s->terms[at].step > step) at++;
  if (at < s->count && s->terms[at].step == step) {
    s->terms[at].most += most;
    return;
  }
  for (int k = s->count++; k > at; k--) s->terms[k] = s->terms[k - 1];
  s->terms[at] = (term){step, most};
}

// Whether the terms from `first` on can add up to `target`.
static bool reaches(sum *s, int first, int64_t target) {
  if (first == s->count) return target == 0;
  term t = s->terms[first];
  for (int64_t n = ow_min_i64(t.most, target / t.step); n >= 0; n--) {
    if (target - n * t.step > s->reach[first + 1]) break;
    if (s->budget-- <= 0 || reaches(s, first + 1, target - n * t.step)) return true;
  }
  return false;
}

void ow_bounds(const ow_tensor *t, uintptr_t *low, uintptr_t *high) {
  *low = (uintptr_t)t->data;
  *high = *low + t->itemsize - 1;
  for (int d = 0; d < t->ndim; d++) {
    int64_t span = (t->shape[d] - 1) * t->stride[d] * t->itemsize;
    *(span < 0 ? low : high) += span;
  }
}

bool ow_overlap(const ow_tensor *a, const ow_tensor *b) {
  uintptr_t a_low, a_high, b_low, b_high;
  ow_bounds(a, &a_low, &a_high);
  ow_bounds(b, &b_low, &b_high);
  if (a_high < b_low || b_high < a_low || !ow_numel(a) || !ow_numel(b)) return false;

  // They share a byte if steps up from a's lowest and down from b's highest can meet.
  sum s = {.budget = 100000};
  for (int d = 0; d < a->ndim; d++)
    add_term(&s, ow_abs_i64(a->stride[d]) * a->itemsize, a->shape[d] - 1);
  for (int d = 0; d < b->ndim; d++)
    add_term(&s, ow_abs_i64(b->stride[d]) * b->itemsize, b->shape[d] - 1);
  add_term(&s, 1, a->itemsize + b->itemsize - 2);
  for (int k = s.count - 1; k >= 0; k--)
    s.reach[k] = s.reach[k + 1] + s.terms[k].step * s.terms[k].most;
  return reaches(&s, 0, b_high - a_low);
}

// Each stride must step over all that the smaller ones span.
bool ow_overlaps_itself(const ow_tensor *t) {
  for (int d = 0; d < t->ndim; d++) {
    int64_t span = 0, stride = ow_abs_i64(t->stride[d]);
    for (int other = 0; other < t->ndim; other++) {
      int64_t smaller = ow_abs_i64(t->stride[other]);
      if (other != d && smaller <= stride) span += smaller * (t->shape[other] - 1);
    }
    if (t->shape[d] > 1 && stride <= span) return ow_numel(t) > 0;
  }
  return false;
}

bool ow_same_view(const ow_tensor *a, const ow_tensor *b) {
  if (a->data != b->data || a->dtype != b->dtype || ow_numel(a) != ow_numel(b)) return false;
  for (int back = 1; back <= a->ndim && back <= b->ndim; back++) {
    int64_t size = a->shape[a->ndim - back];
    if (size != b->shape[b->ndim - back]) return false;
    if (size > 1 && a->stride[a->ndim - back] != b->stride[b->ndim - back]) return false;
  }
  return true;
}
