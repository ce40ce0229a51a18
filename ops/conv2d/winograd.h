// Winograd's F(2x2, 3x3): four results from 16 products for each input channel, in place of 36.
// Along one axis, two results of four inputs d and three taps g are m0 + m1 + m2 and m1 - m2 - m3:
//
//   m0 = (d0 - d2) g0                    m1 = (d1 + d2) (g0 + g1 + g2) / 2
//   m3 = (d1 - d3) g2                    m2 = (d2 - d1) (g0 - g1 + g2) / 2
//
// A result depends only on its own 3 x 3 inputs, but each of them meets every tap before the extra
// terms cancel. opwright/winograd_guard.h says when that is harmless.
#ifndef OPS_CONV2D_WINOGRAD_H_
#define OPS_CONV2D_WINOGRAD_H_

#include "opwright/winograd_guard.h"
#include "panels.h"

// A quad is 2 x 2 results, a dilation apart. Filters are transformed for SLAB inputs at a time.
// The guard's product is one more point, after the 16 of the transforms.
enum { GUARD = 16, POINTS = 17, SLAB = 128 };

OW_INLINE void spread_taps(ow_vec to[4], ow_vec g0, ow_vec g1, ow_vec g2) {
  const ow_vec ends = g0 + g2;
  to[0] = g0, to[1] = (ends + g1) * (ow_real)0.5, to[2] = (ends - g1) * (ow_real)0.5, to[3] = g2;
}

OW_INLINE void spread_inputs(ow_vec to[4], ow_vec d0, ow_vec d1, ow_vec d2, ow_vec d3) {
  to[0] = d0 - d2, to[1] = d1 + d2, to[2] = d2 - d1, to[3] = d1 - d3;
}

OW_INLINE void collect(ow_vec to[2], ow_vec m0, ow_vec m1, ow_vec m2, ow_vec m3) {
  to[0] = m0 + m1 + m2, to[1] = m1 - m2 - m3;
}

// The elements between the points of `rows` rows. The odd line spreads them over the cache's sets.
static inline int64_t point_pitch(int64_t rows, int64_t pitch) {
  return (ow_ceil_div(rows * pitch, OW_TILE_COLUMNS) | 1) * OW_TILE_COLUMNS;
}

// The inputs of a slab. The last one may have a few less.
static inline int64_t slab_size(const layer *l) {
  return ow_ceil_div(l->inputs, ow_ceil_div(l->inputs, SLAB));
}

static layer slab_of(const layer *l, int64_t first) {
  layer slab = *l;
  slab.inputs = ow_min_i64(slab_size(l), l->inputs - first),
  slab.w.data = (ow_t *)l->w.data + first * l->w.input;
  return slab;
}

// A slab's panel, from move_filters, as a row of sums of squares and then [point][input][lane].
static void transform_filters(const layer *l, const panel *q, const ow_real *plain, ow_real *to) {
  const int64_t count = l->inputs, pitch = point_pitch(count, OW_TILE_COLUMNS);
  const bool taps_last = !order_of(l).input;
  int64_t tap = (taps_last ? 1 : count) * OW_TILE_COLUMNS;
  if (l->flipped) plain += 8 * tap, tap = -tap;
  ow_vec squares[OW_TILE_VECTORS] = {0};
  for (int64_t c = 0; c < count; c++) {
    for (int64_t lane = 0; lane < q->lanes; lane += OW_LANES) {
      const ow_real *first = plain + c * (taps_last ? 9 : 1) * OW_TILE_COLUMNS + lane;
      ow_real *points = to + (1 + c) * OW_TILE_COLUMNS + lane;
      ow_vec g[9], half[3][4], u[4];
      EACH(k, 9) g[k] = get(first + k * tap);
      put(points + GUARD * pitch, ow_measure_taps(g, &squares[lane / OW_LANES]));
      EACH(y, 3) spread_taps(half[y], g[3 * y], g[3 * y + 1], g[3 * y + 2]);
      EACH(x, 4) {
        spread_taps(u, half[0][x], half[1][x], half[2][x]);
        EACH(y, 4) put(points + (4 * y + x) * pitch, u[y]);
      }
    }
  }
  memcpy(to, squares, sizeof squares);
}

// The inputs of one quad, as [point][input].
static void transform_inputs(const ow_real *d, int64_t down, int64_t across, int64_t inputs,
                             ow_real *to, int64_t pitch) {
  for (int64_t c = 0; c < inputs; c += OW_LANES) {
    ow_vec half[4][4], v[4];
    EACH(y, 4) {
      const ow_real *row = d + y * down + c;
      spread_inputs(half[y], get(row), get(row + across), get(row + 2 * across),
                    get(row + 3 * across));
    }
    EACH(x, 4) {
      spread_inputs(v, half[0][x], half[1][x], half[2][x], half[3][x]);
      EACH(y, 4) put(to + (4 * y + x) * pitch + c, v[y]);
    }
  }
}

// The results of one quad, to the rows `pixel` of `sums`.
OW_INLINE void transform_products(const ow_real *m, int64_t pitch, int64_t lanes,
                                  const ow_real *bias, ow_real *sums, const int64_t pixel[4]) {
  for (int64_t lane = 0; lane < lanes; lane += OW_LANES) {
    ow_vec half[4][2], out[2];
    EACH(y, 4) {
      const ow_real *row = m + 4 * y * pitch + lane;
      collect(half[y], get(row), get(row + pitch), get(row + 2 * pitch), get(row + 3 * pitch));
    }
    EACH(x, 2) {
      collect(out, half[0][x], half[1][x], half[2][x], half[3][x]);
      EACH(y, 2) put(sums + pixel[2 * y + x] * OW_TILE_COLUMNS + lane, out[y] + get(bias + lane));
    }
  }
}

#endif
