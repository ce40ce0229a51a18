// Copies weights to the places that layout.h gives them.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_PACK_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_PACK_H_

#include "channelwise.h"
#include "opwright/winograd_guard.h"
#include "runtime/base/threads.h"
#include "transforms.h"

// One tap of the filters from `filter` on: a row for each input, and a column for each filter.
static ow_matrix tap_of(const packing *job, int64_t filter, int64_t tap) {
  const int64_t *s = job->strides, width = job->plan.shape.kernel[1];
  const ow_matrix taps = {(void *)job->w, job->dtype, s[2], s[3]};
  const ow_matrix first = {corner(taps, tap / width, tap % width).data, job->dtype, s[1], s[0]};
  return corner(first, 0, filter);
}

// `rows` rows of `lanes` filters, to vectors that are `pitch` apart.
static void pack_vectors(float *to, int64_t pitch, ow_matrix w, int64_t rows, int lanes) {
  if (w.row == 1 && w.column != 1) return turn(to, pitch, ow_transposed(w), lanes, rows);
  for (int64_t k = 0; k < rows; k++, to += pitch) {
    put(to, ow_splat(0));
    if (w.dtype != ow_float32 || w.column == 1) {
      read_row(to, &w, k, lanes);
    } else {
      for (int lane = 0; lane < lanes; lane++) to[lane] = *(float *)corner(w, k, lane).data;
    }
  }
}

// A vector of a group's filters, from `first` on.
static void pack_chain(const packing *job, int64_t group, int64_t first, const chain *c) {
  const plan *p = &job->plan;
  const int64_t panel = first / PANEL * PANEL, pitch = panel_width(p->outputs, panel);
  const int64_t plane = plane_floats(p);
  float *to =
      job->packed + group * group_floats(p) + panel_offset(c, p->outputs, panel) + first - panel;
  for (int64_t s = c->first; s < c->first + c->count; s++, to += turns_of(c->length) * pitch) {
    ow_vec weights[LONGEST_CHAIN];
    for (int64_t k = 0, rows; k < c->length; k += rows) {
      const int64_t at = s * p->segments.length + c->offset + k, input = at % p->inputs;
      const ow_matrix tap = tap_of(job, group * p->outputs + first, at / p->inputs);
      rows = ow_min_i64(p->inputs - input, c->length - k);
      pack_vectors((float *)(weights + k), OW_LANES, corner(tap, input, 0), rows,
                   lanes_at(first, p->outputs).count);
    }
    for (int64_t k = 0; k < c->length; k++)
      put(to + k % PLANES * plane + k / PLANES * pitch, weights[k]);
  }
}

static void pack_transformed(const packing *job, int64_t group, int64_t first) {
  enum { AT_ONCE = 16 };  // inputs; a chain has a whole number of these, unless it is the last
  const plan *p = &job->plan;
  const segments inputs = segments_of(1, p->inputs);
  const int64_t start = first / BLOCK * BLOCK, columns = ow_min_i64(BLOCK, p->outputs - start);
  const int64_t panel = (first - start) / PANEL * PANEL, pitch = panel_width(columns, panel);
  const int64_t apart = turns_of(p->inputs) * ow_round_up(columns, OW_LANES);
  const int64_t plane = plane_floats(p), n = p->side + 2;
  ow_vec squares = ow_splat(0);
  for (int64_t k = 0; k < p->inputs; k += AT_ONCE) {
    const chain c = chain_at(&inputs, k / inputs.piece);
    const int64_t count = ow_min_i64(AT_ONCE, p->inputs - k);
    ow_vec g[9][AT_ONCE], taps[9], half[3][MOST_POINTS], u[MOST_POINTS];
    for (int tap = 0; tap < 9; tap++) {
      const ow_matrix w = corner(tap_of(job, group * p->outputs + first, tap), k, 0);
      pack_vectors((float *)g[tap], OW_LANES, w, count, lanes_at(first, p->outputs).count);
    }
    float *turn = job->packed + block_offset(p, group, start) + panel_offset(&c, columns, panel) +
                  (k - c.offset) / PLANES * pitch + first % PANEL;
    for (int64_t i = 0; i < count; i++) {
      float *to = turn + i % PLANES * plane + i / PLANES * pitch;
      EACH(tap, 9) taps[tap] = g[tap][i];
      put(to, ow_measure_taps(taps, &squares));
      for (int y = 0; y < 3; y++)
        spread_taps(p->side, half[y], taps[3 * y], taps[3 * y + 1], taps[3 * y + 2]);
      for (int x = 0; x < n; x++) {
        spread_taps(p->side, u, half[0][x], half[1][x], half[2][x]);
        for (int y = 0; y < n; y++) put(to + (1 + y * n + x) * apart, u[y]);
      }
    }
  }
  put(job->packed + norms_offset(p, group) + first, ow_sqrt(squares));
}

// A task's unit is UNIT filters of a group.
static void pack_units(void *context, int64_t begin, int64_t end) {
  const packing *job = context;
  const plan *p = &job->plan;
  const int64_t units = ow_ceil_div(p->outputs, UNIT);
  for (int64_t index = begin; index < end; index++) {
    const int64_t group = index / units, first = index % units * UNIT;
    const int64_t last = ow_min_i64(first + UNIT, p->outputs);
    for (int64_t number = 0; number < p->segments.chains; number++) {
      const chain c = chain_at(&p->segments, number);
      for (int64_t f = first; f < last; f += OW_LANES) pack_chain(job, group, f, &c);
    }
    for (int64_t f = first; p->algorithm == WINOGRAD && f < last; f += OW_LANES)
      pack_transformed(job, group, f);
  }
}

static void pack_channelwise(void *context, int64_t begin, int64_t end) {
  const packing *job = context;
  const plan *p = &job->plan;
  const int64_t filters = p->shape.filters, taps = choose_slider(p, 1).taps;
  for (int64_t vector = begin; vector < end; vector++) {
    const int64_t first = vector_start(vector * OW_LANES, filters);
    for (int64_t tap = 0; tap < p->depth / p->inputs; tap++) {
      const int64_t at = vector * p->depth + tap / taps * taps * p->inputs + tap % taps;
      pack_vectors(job->packed + at * OW_LANES, taps * OW_LANES, tap_of(job, first, tap), p->inputs,
                   lanes_at(first, filters).count);
    }
  }
}

static void pack(const packing *job) {
  const plan *p = &job->plan;
  const int64_t filters = OW_GRAIN_BYTES / sizeof(float) / p->depth;  // that are worth a thread
  if (p->algorithm == CHANNELWISE) {
    ow_parallel_for(ow_ceil_div(p->shape.filters, OW_LANES), filters / OW_LANES, pack_channelwise,
                    (void *)job);
  } else {
    ow_parallel_for(p->shape.groups * ow_ceil_div(p->outputs, UNIT), filters / UNIT, pack_units,
                    (void *)job);
  }
}

#endif
