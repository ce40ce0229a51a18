// Winograd's F(2, 3) and F(4, 3) along one axis: `side` results from side + 2 products.
//
// F(2, 3) interpolates at 0, 1, -1 and infinity, and F(4, 3) at 0, A, -A, B, -B and infinity. With
// A B near 1, the powers of the points stay closer in size than those of 1 and 2, and less cancels.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_WINOGRAD_TRANSFORMS_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_WINOGRAD_TRANSFORMS_H_

#include "layout.h"

enum { MOST_POINTS = 6 };  // along an axis

// F(4, 3) is only for filters that are packed once.
OW_INLINE int side_of(const layer *l) { return PACKS_ONCE ? l->side : 2; }

// The powers and products of these that the inputs and the results meet are exact.
static const ow_real A = 0.625f, B = 1.5f;

OW_INLINE ow_vec plus(ow_vec sum, ow_real factor, ow_vec v) {
  return ow_fma(ow_splat(factor), v, sum);
}

OW_INLINE void spread_taps(int side, ow_vec to[MOST_POINTS], ow_vec g0, ow_vec g1, ow_vec g2) {
  to[side + 1] = g2;
  if (side == 2) {
    to[0] = g0, to[1] = (g0 + g2 + g1) * 0.5f, to[2] = (g0 + g2 - g1) * 0.5f;
    return;
  }
  to[0] = g0 / (A * A * B * B);
  EACH(pair, 2) {
    const ow_real point = pair ? B : A, other = pair ? A : B;
    const ow_real divisor = 2 * point * point * (point * point - other * other);
    const ow_vec even = plus(g0, point * point, g2);
    to[2 * pair + 1] = plus(even, point, g1) / divisor;
    to[2 * pair + 2] = plus(even, -point, g1) / divisor;
  }
}

OW_INLINE void spread_inputs(int side, ow_vec to[MOST_POINTS], const ow_vec d[MOST_POINTS]) {
  if (side == 2) {
    to[0] = d[0] - d[2], to[1] = d[1] + d[2], to[2] = d[2] - d[1], to[3] = d[3] - d[1];
    return;
  }
  const ow_vec even_a = plus(d[4], -B * B, d[2]), odd_a = plus(d[3], -B * B, d[1]);
  const ow_vec even_b = plus(d[4], -A * A, d[2]), odd_b = plus(d[3], -A * A, d[1]);
  to[0] = plus(plus(d[4], -(A * A + B * B), d[2]), A * A * B * B, d[0]);
  to[1] = plus(even_a, A, odd_a), to[2] = plus(even_a, -A, odd_a);
  to[3] = plus(even_b, B, odd_b), to[4] = plus(even_b, -B, odd_b);
  to[5] = plus(plus(d[5], -(A * A + B * B), d[3]), A * A * B * B, d[1]);
}

OW_INLINE void collect(int side, ow_vec to[MOST_POINTS], const ow_vec m[MOST_POINTS]) {
  const ow_vec even_a = m[1] + m[2], odd_a = m[1] - m[2];
  if (side == 2) {
    to[0] = m[0] + even_a, to[1] = odd_a + m[3];
    return;
  }
  const ow_vec even_b = m[3] + m[4], odd_b = m[3] - m[4];
  to[0] = m[0] + even_a + even_b;
  to[1] = plus(A * odd_a, B, odd_b);
  to[2] = plus(A * A * even_a, B * B, even_b);
  to[3] = plus(plus(m[5], A * A * A, odd_a), B * B * B, odd_b);
}

// One channel of a vector of filters, to its points, which are `pitch` apart.
OW_INLINE void transform_taps(int side, const ow_vec taps[9], ow_real *to, int64_t pitch) {
  const int n = side + 2;
  ow_vec half[3][MOST_POINTS], u[MOST_POINTS];
  EACH(y, 3) spread_taps(side, half[y], taps[3 * y], taps[3 * y + 1], taps[3 * y + 2]);
  EACH(x, n) {
    spread_taps(side, u, half[0][x], half[1][x], half[2][x]);
    ow_real *point = to + x * pitch;
    EACH(y, n) {
      PIN(point);
      put(point, u[y]), point += n * pitch;
    }
  }
}

// The pixels of one tile, to a row of `channels` for each point. Where x is read in place, the
// tile that is `next` elements on is prefetched.
OW_INLINE void transform_inputs(int side, const ow_real *const *pixels, int64_t channels,
                                ow_real *to, int64_t pitch, int64_t next) {
  const int n = side + 2;
  for (int64_t at = 0; at < channels; at += OW_LANES) {
    const int64_t c = vector_start(at, channels);
    ow_vec half[MOST_POINTS][MOST_POINTS], d[MOST_POINTS], v[MOST_POINTS];
    EACH(x, n) {
      EACH(y, n) {
        const ow_real *from = pixels[y * n + x] + c;
        d[y] = get(from);
        if (PACKS_ONCE && x >= 2) __builtin_prefetch(from + next, 0, 2);
      }
      spread_inputs(side, v, d);
      EACH(y, n) half[y][x] = v[y];
    }
    ow_real *point = to + c;
    EACH(y, n) {
      PIN(point);
      spread_inputs(side, v, half[y]);
      EACH(x, n) put(point, v[x]), point += pitch;
    }
  }
}

// The results of a tile that lie within y.
typedef struct {
  ow_real *corner;
  int64_t down, across;  // in elements
  int height, width;
} tile_results;

// The products of one tile, to its results.
OW_INLINE void transform_products(int side, const ow_real *from, int64_t pitch, int64_t columns,
                                  const ow_real *bias, tile_results to) {
  const int n = side + 2;
  for (int64_t c = 0; c < columns; c += OW_LANES) {
    ow_vec half[MOST_POINTS][MOST_POINTS], m[MOST_POINTS], v[MOST_POINTS];
    const ow_real *point = from + c;
    // Working memory has whole vectors.
    const ow_index lanes = {0, PACKS_ONCE ? lanes_at(c, columns).count : OW_LANES};
    EACH(y, n) {
      PIN(point);
      EACH(x, n) m[x] = get(point), point += pitch;
      collect(side, v, m);
      EACH(x, side) half[x][y] = v[x];
    }
    EACH(x, side) {
      if (x >= to.width) break;
      collect(side, v, half[x]);
      ow_real *result = to.corner + x * to.across + c;
      PIN(result);
      EACH(y, side) {
        if (y >= to.height) break;
        ow_store(result, lanes, v[y] + get(bias + c));
        if (PACKS_ONCE) __builtin_prefetch(result + side * to.across, 1);
        result += to.down;
      }
    }
  }
}

#endif
