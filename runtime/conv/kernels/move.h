// Copies between a tensor, with any strides and dtype, and working memory, where channels are
// consecutive and of ow_real.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_MOVE_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_MOVE_H_

#include "layout.h"

// `count` positions of `lanes` channels. Working memory has whole vectors at each position.
typedef struct {
  ow_dtype dtype;
  char *tensor;
  int64_t step, lane_step, count, lanes;
  ow_real *packed;
  int64_t pitch;
} run;

OW_INLINE void *element_of(run r, int64_t at, int64_t lane) {
  return r.tensor + (at * r.step + lane * r.lane_step) * size_of(r.dtype);
}

// A square of a run whose positions are consecutive.
OW_INLINE void move_square(run r, bool packs, int64_t at, int count, int64_t lane, int lanes) {
  ow_real *packed = r.packed + at * r.pitch + lane;
  const ow_index i = {at, count};
  ow_vec rows[OW_LANES];
  EACH(k, OW_LANES) {
    if (packs) rows[k] = k < lanes ? load_as(r.dtype, element_of(r, 0, lane + k), i) : ow_splat(0);
    else rows[k] = k < count ? get(packed + k * r.pitch) : ow_splat(0);
  }
  ow_transpose(rows);
  EACH(k, OW_LANES) {
    if (packs && k < count) put(packed + k * r.pitch, rows[k]);
    if (!packs && k < lanes) store_as(r.dtype, element_of(r, 0, lane + k), i, rows[k]);
  }
}

OW_INLINE void move_planar(run r, bool packs) {
  for (int64_t lane = 0; lane < r.lanes; lane += OW_LANES) {
    const int lanes = lanes_at(lane, r.lanes).count;
    // A last square that overlaps the one before is cheaper than a partial one.
    for (int64_t at = 0, last = r.count - OW_LANES; at < r.count; at += OW_LANES) {
      if (last >= 0) move_square(r, packs, ow_min_i64(at, last), OW_LANES, lane, lanes);
      else move_square(r, packs, 0, (int)r.count, lane, lanes);
    }
  }
}

OW_INLINE void move_vector(run r, bool packs, int64_t at, ow_index i) {
  ow_real *packed = r.packed + at * r.pitch + i.offset;
  if (packs) put(packed, load_as(r.dtype, element_of(r, at, 0), i));
  else store_as(r.dtype, element_of(r, at, 0), i, get(packed));
}

OW_INLINE void move_interleaved(run r, bool packs) {
  const int64_t whole = r.lanes / PANEL * PANEL;
  for (int64_t at = 0; at < r.count; at++) {
    for (int64_t lane = 0; lane < whole; lane += PANEL) {
      EACH(v, OW_TILE_VECTORS) move_vector(r, packs, at, (ow_index){lane + v * OW_LANES, OW_LANES});
    }
  }
  for (int64_t lane = whole; lane < r.lanes; lane += OW_LANES) {
    for (int64_t at = 0; at < r.count; at++) move_vector(r, packs, at, lanes_at(lane, r.lanes));
  }
}

// `staged` is a vector of the elements as they are stored.
#define MOVE_LANES(type, r, packs, at, lane, last)                                    \
  do {                                                                                \
    type *tensor = element_of(r, at, lane), staged[OW_LANES];                         \
    ow_real *packed = r.packed + at * r.pitch + lane;                                 \
    if (packs) EACH(k, OW_LANES) staged[k] = k <= last ? tensor[k * r.lane_step] : 0; \
    if (packs) put(packed, load_as(r.dtype, staged, ow_vector_at(0)));                \
    else store_as(r.dtype, staged, ow_vector_at(0), get(packed));                     \
    if (!packs) EACH(k, OW_LANES) if (k <= last) tensor[k * r.lane_step] = staged[k]; \
  } while (0)

OW_INLINE void move_strided(run r, bool packs) {
  for (int64_t lane = 0; lane < r.lanes; lane += OW_LANES) {
    const int last = lanes_at(lane, r.lanes).count - 1;
    for (int64_t at = 0; at < r.count; at++) {
      if (r.dtype == OW_DTYPE) MOVE_LANES(ow_real, r, packs, at, lane, last);
      else MOVE_LANES(uint16_t, r, packs, at, lane, last);
    }
  }
}

OW_INLINE void move(ow_dtype dtype, run r, bool packs) {
  r.dtype = dtype;
  if (r.lane_step == 1) move_interleaved(r, packs);
  else if (r.step == 1) move_planar(r, packs);
  else move_strided(r, packs);
}

// From the tensor, with zeros in the lanes that it lacks; and to it, rounded to its dtype.
typedef void (*mover)(const run *r);
static void pack_run(const run *r) { BY_DTYPE(r->dtype, move, *r, true); }
OW_OUTLINE void unpack_run(const run *r) { BY_DTYPE(r->dtype, move, *r, false); }

// A filter's terms are moved as they lie in memory, which makes long runs. The loops are from
// outermost to innermost, and `input` is the one over channels.
typedef struct {
  int64_t size[3], step[3];
  int input, down;  // the loop across follows the one down
} term_order;

static term_order order_of(const ow_convolution *c) {
  const bool taps_last = c->w.step[1] == 1 && c->w.step[0] == c->axes[1].taps;
  term_order order = {.input = taps_last ? 0 : 2, .down = taps_last};
  order.size[order.input] = c->inputs, order.step[order.input] = c->w.input;
  for (int d = 0; d < 2; d++)
    order.size[order.down + d] = c->axes[d].taps, order.step[order.down + d] = c->w.step[d];
  return order;
}

// Between `lanes` filters from `first` on, and a row of working memory for each of their terms.
static void move_filters(const ow_convolution *c, int64_t first, int64_t lanes, ow_real *rows,
                         int64_t pitch, mover move_run) {
  term_order o = order_of(c);
  // The innermost loop takes in those that continue it.
  for (int d = 1; d >= 0; d--) {
    if (o.size[2] == 1) o.step[2] = o.step[d];
    else if (o.size[d] > 1 && o.step[d] != o.size[2] * o.step[2]) break;
    o.size[2] *= o.size[d], o.size[d] = 1;
  }
  run r = {c->dtype, .step = o.step[2], .count = o.size[2], .pitch = pitch};
  r.lane_step = c->outputs == 1 ? c->w.group : c->w.output;
  const bool spans_groups = c->w.group == c->outputs * r.lane_step;
  for (int64_t lane = 0; lane < lanes; lane += r.lanes) {
    const int64_t group = (first + lane) / c->outputs, output = (first + lane) % c->outputs;
    const void *filter = advance(c, c->w.data, group * c->w.group + output * c->w.output);
    r.lanes = spans_groups ? lanes : ow_min_i64(lanes - lane, c->outputs - output);
    r.packed = rows + lane;
    for (int64_t i = 0; i < o.size[0]; i++) {
      for (int64_t j = 0; j < o.size[1]; j++, r.packed += r.count * pitch) {
        r.tensor = advance(c, filter, i * o.step[0] + j * o.step[1]);
        move_run(&r);
      }
    }
  }
}

// Between the bias of all filters and one row.
static inline void move_bias(const ow_convolution *c, ow_real *row, mover move_run) {
  move_run(&(run){c->dtype, c->bias, 0, c->bias_step, 1, c->groups * c->outputs, row});
}

static bool are_finite(const ow_real *rows, int64_t count, int64_t pitch, int64_t lanes) {
  ow_vi32 bad = {0};
  for (int64_t lane = 0; lane < lanes; lane += OW_LANES) {
    for (int64_t r = 0; r < count; r++) bad |= (ow_vi32)(get(rows + r * pitch + lane) * 0 != 0);
  }
  return !ow_any(bad);
}

#endif
