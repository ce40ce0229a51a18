// The sizes of a call, and where its rows lie.
//
// As in grouped-query attention, a group is one key head of one batch entry with the query heads
// that read it. Its queries are numbered by position, then head: neighbours see the same keys.
#ifndef OPS_ATTENTION_PROBLEM_H_
#define OPS_ATTENTION_PROBLEM_H_

#include "opwright/kernel.h"

enum { LINE = 64 / sizeof(ow_real) };  // elements in a cache line, and in the widest vector

// An odd number of cache lines, so that a column spreads over all sets of the cache.
OW_INLINE int64_t pitch_for(int64_t length) { return ow_round_up(length, LINE) | LINE; }

typedef struct {
  const ow_tensor *q, *k, *v, *mask;
  bool causal;
  ow_real scale;
  int64_t groups, group_size;
  int64_t queries, keys;  // of one group
  int64_t key_size, value_size;
  int64_t key_pitch, value_pitch;  // of such rows in working memory
} problem;

static problem problem_of(const ow_tensor *q, const ow_tensor *k, const ow_tensor *v, bool causal,
                          const ow_value *scale, const ow_tensor *mask) {
  problem p = {q, k, v, mask, causal, .groups = ow_size(k, -3)};
  p.group_size = ow_size(q, -3) / p.groups;
  for (int d = 0; d < q->ndim - 3; d++) p.groups *= q->shape[d];
  p.queries = p.group_size * ow_size(q, -2), p.keys = ow_size(k, -2);
  p.key_size = ow_size(k, -1), p.value_size = ow_size(v, -1);
  p.key_pitch = pitch_for(p.key_size), p.value_pitch = pitch_for(p.value_size);
  p.scale = scale ? scale->real : 1 / sqrt(ow_max_i64(p.key_size, 1));
  return p;
}

// How many keys causality leaves to a query.
OW_INLINE int64_t visible_keys(const problem *p, int64_t query) {
  return p->causal ? ow_min_i64(query / p->group_size + 1, p->keys) : p->keys;
}

// The grain of a parallel loop whose items each score this many pairs of a query and a key.
OW_INLINE int64_t grain_for(const problem *p, int64_t pairs) {
  enum { WORTH_A_THREAD = 100000 };  // multiply-adds
  return ow_ceil_div(WORTH_A_THREAD, ow_max_i64(pairs * (p->key_size + p->value_size), 1));
}

// One group's rows of a tensor.
typedef struct {
  char *data;
  int64_t group_size, length;
  int64_t head, position;  // strides in bytes
  int64_t step;            // along a row, in elements
} view;

// Zero for a dimension that is broadcast. `dim` counts from the end.
OW_INLINE int64_t stride_of(const ow_tensor *t, int dim) {
  return t->ndim + dim < 0 || ow_size(t, dim) == 1 ? 0 : t->stride[t->ndim + dim];
}

// For a tensor with a row for each query, such as the mask, or else with one for each key.
typedef enum { QUERIES, KEYS } row_kind;

static view view_of(const problem *p, const ow_tensor *t, int64_t group, row_kind kind) {
  const int64_t heads = ow_size(p->k, -3), size = t->itemsize,
                own = kind == KEYS ? 1 : p->group_size;
  int64_t offset = group % heads * own * stride_of(t, -3), batch = group / heads;
  for (int d = t->ndim - 4; d >= 0; batch /= t->shape[d--]) {
    offset += batch % t->shape[d] * t->stride[d];
  }
  return (view){(char *)t->data + offset * size,
                own,
                ow_size(t, -1),
                stride_of(t, -3) * size,
                stride_of(t, -2) * size,
                stride_of(t, -1)};
}

OW_INLINE void *row_of(const view *x, int64_t row) {
  if (x->group_size == 1) return x->data + row * x->position;
  return x->data + row % x->group_size * x->head + row / x->group_size * x->position;
}

#endif
