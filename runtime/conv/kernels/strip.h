// One register tile's rows against one chain of some packed panels. The rows stay in the
// first-level cache, and the panels stream past them.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_STRIP_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_STRIP_H_

#include "layout.h"

typedef struct {
  const ow_real *(*a)[ROWS];  // for each segment
  int64_t segments, length;
  const ow_real *b;
  int64_t plane, columns;
  ow_real *y;
  int64_t pitch;
  const ow_real *addend;  // the bias, y itself or NULL
  int64_t addend_pitch;

  // The strips over these weights prefetch those at `next`, each at `pace` 256ths of the rate at
  // which it reads. If they are few, each does so in all the planes, and else in one.
  const ow_real *next;
  int64_t pace, share;
  bool in_all_planes;

  // Where it has got to, in its own weights and in the next.
  const ow_real *panel;
  const char *ahead;
} strip;

OW_INLINE void plan_prefetch(strip *s, int64_t tiles, const ow_real *next) {
  enum { LEAD = 4 };  // turns, of a lone strip over its own reading
  s->in_all_planes = tiles < PLANES;
  const uint32_t shares = s->in_all_planes ? tiles : tiles / PLANES;
  s->next = tiles > 1 ? next : s->b + LEAD * PANEL;
  s->pace = (255 + shares) / shares;
  s->share = s->segments * turns_of(s->length) * ow_round_up(s->columns, OW_LANES) * s->pace >> 8;
}

OW_OUTLINE void store_ragged(const strip *s, const ow_sums *sums, int rows, int64_t at) {
  for (int r = 0; r < rows; r++) {
    for (int v = 0; at + v * OW_LANES < s->columns; v++) {
      const ow_index i = lanes_at(at + v * OW_LANES, s->columns);
      ow_vec sum = sums->at[r][v];
      if (s->addend) sum += ow_load(s->addend + r * s->addend_pitch, i);
      ow_store(s->y + r * s->pitch, i, sum);
    }
  }
}

// The next panel, which is at column `at`.
OW_INLINE void multiply_panel(strip *s, int rows, int vectors, int64_t at) {
  const int width = vectors * OW_LANES, lines = (width + LINE - 1) / LINE;
  const int64_t plane = s->plane, step = (s->pace * width * (int)sizeof(ow_real) + 255) >> 8;
  const bool in_all_planes = s->in_all_planes;
  const ow_real *b = s->panel;
  const char *ahead = s->ahead;
  ow_sums sums = ow_sums_zero();
  OW_EACH_SUM(r, line, rows, lines) __builtin_prefetch(s->y + at + r * s->pitch + line * LINE, 1);
  const ow_real *(*segment)[ROWS] = s->a;
  do {
    // k counts up to 0, where the whole turns end.
    int64_t k = -(s->length & -PLANES);
    const ow_real *a[ROWS];
    EACH(r, rows) a[r] = (*segment)[r] - k;
    for (; k; k += PLANES, b += width, ahead += step) {
      PIN(k);
      EACH(line, lines) __builtin_prefetch(ahead + 64 * line, 0, 2);
      if (__builtin_expect(in_all_planes, false)) {
        const char *other = ahead;
        EACH(u, PLANES - 1) {
          other += plane * sizeof(ow_real);
          PIN(other);
          EACH(line, lines) __builtin_prefetch(other + 64 * line, 0, 2);
        }
      }
      const ow_real *from = b;
      OW_UNROLL
      for (int u = 0; u < PLANES; u++, from += plane) {
        PIN(from);
        ow_multiply_step(&sums, rows, vectors, true, a, k + u, from);
      }
    }
    PIN(s);
    if (s->length & (PLANES - 1)) {
      for (const ow_real *from = b; k < (s->length & (PLANES - 1)); k++, from += plane)
        ow_multiply_step(&sums, rows, vectors, true, a, k, from);
      b += width, ahead += step;
    }
  } while (++segment < s->a + s->segments);
  s->panel = b, s->ahead = ahead;
  if (at + width > s->columns) {
    ow_sums copy;  // so that the sums themselves have no address
    OW_EACH_SUM(r, v, rows, vectors) copy.at[r][v] = sums.at[r][v];
    return store_ragged(s, &copy, rows, at);
  }
  if (s->addend) {
    const ow_real *addend = s->addend + at;
    EACH(r, rows) {
      EACH(v, vectors) sums.at[r][v] += get(addend + v * OW_LANES);
      addend += s->addend_pitch;
    }
  }
  ow_real *y = s->y + at;
  const int64_t pitch = s->pitch;
  EACH(r, rows) {
    EACH(v, vectors) put(y + v * OW_LANES, sums.at[r][v]);
    y += pitch;
  }
}

// The panels from column `at` to `end`. Only whole ones come several at a time.
OW_INLINE void multiply_panels(strip *s, int rows, int vectors, int64_t at, int64_t end) {
  do {
    multiply_panel(s, rows, vectors, at);
  } while (vectors == OW_TILE_VECTORS && (at += PANEL) < end);
}

typedef void panel_kernel(strip *s, int64_t at, int64_t end);

#define PANEL_KERNEL(rows, vectors)                                         \
  static void panel_##rows##_##vectors(strip *s, int64_t at, int64_t end) { \
    multiply_panels(s, rows, vectors, at, end);                             \
  }
#define PANEL_NAME(rows, vectors) panel_##rows##_##vectors,
#define EACH_HEIGHT(f, v) f(1, v) f(2, v) f(3, v) f(4, v) f(5, v) f(6, v)
#if defined(OW_TARGET_AVX512) || defined(OW_TARGET_NEON)
#define EACH_TILE(f) EACH_HEIGHT(f, 1) EACH_HEIGHT(f, 2) EACH_HEIGHT(f, 3) EACH_HEIGHT(f, 4)
#else
#define EACH_TILE(f) EACH_HEIGHT(f, 1) EACH_HEIGHT(f, 2)
#endif
EACH_TILE(PANEL_KERNEL)
static panel_kernel *const panel_kernels[] = {EACH_TILE(PANEL_NAME)};
_Static_assert(sizeof panel_kernels / sizeof *panel_kernels == ROWS * OW_TILE_VECTORS,
               "a kernel for each shape of tile");

// The strip of tile number `tile`.
OW_INLINE void multiply_strip(strip *s, int rows, uint64_t tile) {
  s->ahead = (const char *)(s->in_all_planes
                                ? s->next + tile * s->share
                                : s->next + tile % PLANES * s->plane + tile / PLANES * s->share);
  s->panel = s->b;
  const uint64_t vectors = (uint64_t)(s->columns + OW_LANES - 1) / OW_LANES;
  const uint64_t whole = vectors / OW_TILE_VECTORS * PANEL, rest = vectors % OW_TILE_VECTORS;
  if (whole) panel_kernels[(OW_TILE_VECTORS - 1) * ROWS + rows - 1](s, 0, whole);
  if (rest) panel_kernels[(rest - 1) * ROWS + rows - 1](s, whole, s->columns);
}

// Rows go to tiles evenly, since a tile of one or two would wait for its own sums.
typedef struct {
  int64_t count, height, taller;  // the first `taller` tiles have one more row
} tiling;

OW_INLINE tiling tiling_of(int64_t rows) {
  const int64_t count = ow_ceil_div(rows, ROWS);
  return (tiling){count, rows / count, rows % count};
}

OW_INLINE int tile_height(tiling t, int64_t tile) { return t.height + (tile < t.taller); }

#endif
