// Copies filters to the places that layout.h gives them. A few of them and some of their terms at a
// time are read as they lie, into the first-level cache, and go on from there.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_PACK_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_PACK_H_

#include <stdatomic.h>

#include "channelwise.h"
#include "move.h"
#include "winograd_guard.h"
#include "winograd_transforms.h"

enum {
  TERM_VECTORS = 2,
  TERM_PITCH = TERM_VECTORS * OW_LANES,
  MOST_TERMS = (20 << 10) / sizeof(ow_real) / TERM_PITCH,
};

// A block of the terms of some filters of a group, with a row for each.
typedef struct {
  int64_t group, filter, lanes;
  int64_t first[3], size[3], step[3];  // inputs, and taps down and across
  const ow_real *rows;
} terms;

static void place_direct(const layer *l, const terms *t) {
  const ow_convolution *c = &l->conv;
  const int64_t panel = t->filter / PANEL * PANEL, pitch = panel_width(c->outputs, panel);
  const int64_t plane = plane_size(l), step = t->step[0], lanes = t->lanes;
  ow_real *packed = l->packed + t->group * group_size(l) + t->filter - panel;
  for (int64_t y = 0; y < t->size[1]; y++) {
    for (int64_t x = 0; x < t->size[2]; x++) {
      const int64_t down = t->first[1] + y, across = t->first[2] + x;
      const int64_t segment = l->segment_taps > 1 ? down : down * c->axes[1].taps + across;
      const int64_t first = (l->segment_taps > 1 ? across * c->inputs : 0) + t->first[0];
      const ow_real *from = t->rows + y * t->step[1] + x * t->step[2];
      for (int64_t at = first, end = first + t->size[0]; at < end;) {
        const chain own = chain_with(&l->segments, segment, at);
        ow_real *to = packed + panel_offset(&own, c->outputs, panel) +
                      (segment - own.first) * turns_of(own.length) * pitch;
        const uint64_t stop = ow_min_i64(end - own.offset, own.length);
        for (uint64_t k = at - own.offset; k < stop; k++, from += step) {
          ow_real *row = to + k % PLANES * plane + k / PLANES * pitch;
          EACH(v, TERM_VECTORS) {
            if (v * OW_LANES < lanes) put(row + v * OW_LANES, get(from + v * OW_LANES));
          }
        }
        at = own.offset + stop;
      }
    }
  }
}

// The block has all nine taps.
OW_INLINE void place_transformed(const layer *l, const terms *t, int side) {
  const ow_convolution *c = &l->conv;
  const segments inputs = segments_of(1, c->inputs);
  const int64_t start = t->filter / BLOCK * BLOCK, columns = ow_min_i64(BLOCK, c->outputs - start);
  const int64_t panel = (t->filter - start) / PANEL * PANEL, pitch = panel_width(columns, panel);
  const int64_t apart = l->point_turns * ow_round_up(columns, OW_LANES);
  const int64_t plane = plane_size(l), lanes = t->lanes;
  const int64_t step = t->step[0], down = t->step[1], across = t->step[2];
  ow_real *packed = l->packed + block_offset(l, t->group, start) + t->filter % PANEL;
  ow_real *squares = l->packed + squares_offset(l, t->group) + t->filter;
  const ow_real *from = t->rows;
  if (!t->first[0]) memset(squares, 0, ow_round_up(lanes, OW_LANES) * sizeof *squares);
  for (int64_t at = t->first[0], end = at + t->size[0]; at < end;) {
    const chain own = chain_with(&inputs, 0, at);
    ow_real *first = packed + panel_offset(&own, columns, panel);
    const uint64_t stop = ow_min_i64(end - own.offset, own.length);
    for (uint64_t k = at - own.offset; k < stop; k++, from += step) {
      ow_real *to = first + k % PLANES * plane + k / PLANES * pitch;
      for (int64_t lane = 0; lane < lanes; lane += OW_LANES) {
        ow_vec taps[9], sum = get(squares + lane);
        EACH(y, 3) {
          const ow_real *row = from + y * down + lane;
          PIN(row);
          EACH(x, 3) taps[3 * y + x] = get(row + x * across);
        }
        put(to + lane, measure_taps(taps, &sum));
        put(squares + lane, sum);
        transform_taps(side, taps, to + lane + apart, apart);
      }
    }
    at = own.offset + stop;
  }
}

// One vector of filters. A line has l->segment_taps taps.
static void place_channelwise(const layer *l, const terms *t) {
  const ow_convolution *c = &l->conv;
  const int64_t line = l->segment_taps, vector = ow_ceil_div(t->filter, OW_LANES);
  for (int64_t y = 0; y < t->size[1]; y++) {
    for (int64_t x = 0; x < t->size[2]; x++) {
      const int64_t across = t->first[2] + x, within = line > 1 ? across : 0;
      const int64_t start = (t->first[1] + y) * c->axes[1].taps + across - within;
      ow_real *to = l->packed + (vector * ow_depth_of(c) + start * c->inputs + within) * OW_LANES;
      for (int64_t i = 0; i < t->size[0]; i++) {
        put(to + (t->first[0] + i) * line * OW_LANES,
            get(t->rows + i * t->step[0] + y * t->step[1] + x * t->step[2]));
      }
    }
  }
}

// Fills `rows` with the block from t->first on, which is at most `most` large.
static void read_terms(const ow_convolution *whole, terms *t, const int64_t most[3],
                       ow_real *rows) {
  ow_convolution c = *whole;
  t->size[0] = c.inputs = ow_min_i64(most[0], c.inputs - t->first[0]);
  c.w.data = advance(&c, c.w.data, t->first[0] * c.w.input);
  for (int d = 0; d < 2; d++) {
    const int64_t left = c.axes[d].taps - t->first[d + 1];
    t->size[d + 1] = c.axes[d].taps = ow_min_i64(most[d + 1], left);
    const int64_t first = c.flipped ? left - c.axes[d].taps : t->first[d + 1];
    c.w.data = advance(&c, c.w.data, first * c.w.step[d]);
  }
  move_filters(&c, t->group * c.outputs + t->filter, t->lanes, rows, TERM_PITCH, pack_run);
  const term_order o = order_of(&c);
  const int64_t steps[3] = {o.size[1] * o.size[2] * TERM_PITCH, o.size[2] * TERM_PITCH, TERM_PITCH};
  t->rows = rows, t->step[0] = steps[o.input];
  for (int d = 1; d < 3; d++) {
    t->step[d] = steps[o.down + d - 1];
    if (c.flipped) t->rows += (t->size[d] - 1) * t->step[d], t->step[d] *= -1;
  }
}

// Packs the filters that `t` names, or with no l->packed only reads them. In that case, and in a
// channelwise layer, it returns whether they are finite.
static bool pack_filters(const layer *l, terms t) {
  const ow_convolution *c = &l->conv;
  _Alignas(64) ow_real rows[MOST_TERMS * TERM_PITCH];
  // A block has as much as it can of what is consecutive in memory, and all the taps of a
  // transform.
  const bool has_taps_last = !order_of(c).input || l->algorithm == WINOGRAD;
  const int64_t taps = has_taps_last ? MOST_TERMS : ow_max_i64(MOST_TERMS / c->inputs, 1);
  int64_t most[3] = {[2] = ow_min_i64(c->axes[1].taps, taps)};
  most[1] = ow_min_i64(c->axes[0].taps, taps / most[2]);
  most[0] = MOST_TERMS / (most[1] * most[2]);
  if (most[0] > OW_LANES) most[0] -= most[0] % OW_LANES;
  bool is_finite = true;
  for (t.first[1] = 0; t.first[1] < c->axes[0].taps; t.first[1] += most[1]) {
    for (t.first[2] = 0; t.first[2] < c->axes[1].taps; t.first[2] += most[2]) {
      for (t.first[0] = 0; t.first[0] < c->inputs; t.first[0] += most[0]) {
        read_terms(c, &t, most, rows);
        if (l->algorithm == CHANNELWISE || !l->packed)
          is_finite &= are_finite(rows, t.size[0] * t.size[1] * t.size[2], TERM_PITCH, t.lanes);
        if (!l->packed) continue;
        if (l->algorithm == CHANNELWISE) place_channelwise(l, &t);
        else if (PACKS_ONCE) place_direct(l, &t);
        if (l->algorithm != WINOGRAD) continue;
        if (side_of(l) == 2) place_transformed(l, &t, 2);
        else place_transformed(l, &t, 4);
      }
    }
  }
  return is_finite;
}

// Some filters of a group; or in a channelwise layer, of all groups.
static bool pack_columns(const layer *l, int64_t group, int64_t first, int64_t end) {
  const bool is_channelwise = l->algorithm == CHANNELWISE;
  const int64_t step = is_channelwise ? OW_LANES : TERM_PITCH;
  bool is_finite = true;
  for (int64_t at = first; at < end; at += step) {
    const int64_t filter = is_channelwise ? vector_start(at, l->filters) : at;
    is_finite &= pack_filters(l, (terms){group, filter, ow_min_i64(step, end - filter)});
  }
  return is_finite;
}

typedef struct {
  layer l;
  int64_t columns, units;  // of a group
  atomic_bool is_finite;
} packing;

static void pack_units(void *context, int64_t begin, int64_t end) {
  packing *job = context;
  for (int64_t index = begin; index < end; index++) {
    const int64_t first = index % job->units * UNIT, stop = ow_min_i64(first + UNIT, job->columns);
    if (!pack_columns(&job->l, index / job->units, first, stop)) job->is_finite = false;
  }
}

// All the filters, on all threads.
static bool pack_layer(const layer *l) {
  packing job = {*l, l->conv.outputs, .is_finite = true};
  if (l->algorithm == CHANNELWISE)
    job.columns = l->filters, job.l.segment_taps = choose_sliding(l, sliders).taps;
  job.units = ow_ceil_div(job.columns, UNIT);
  const int64_t grain = OW_GRAIN_BYTES / (UNIT * ow_depth_of(&l->conv) * sizeof(ow_real));
  ow_parallel_for(l->filters / job.columns * job.units, grain, pack_units, &job);
  return job.is_finite;
}

#endif
