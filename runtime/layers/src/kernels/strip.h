// One register tile's rows against one chain of some packed panels. The rows stay in the
// first-level cache, and the panels stream past them.
#ifndef OPWRIGHT_LAYERS_SRC_KERNELS_STRIP_H_
#define OPWRIGHT_LAYERS_SRC_KERNELS_STRIP_H_

#include "layout.h"

enum {
  STEPS = 4,          // products in a turn of the inner loop
  NEAR_BYTES = 2048,  // how far the prefetching leads weights that are read only once
};

typedef struct {
  const float *(*a)[ROWS];  // for each segment
  int64_t segments, length;
  const float *b;
  int64_t columns;
  float *y;
  int64_t pitch;
  const float *addend;  // the bias, y itself or NULL
  int64_t addend_pitch;
  // Weights to prefetch meanwhile. The strip moves this on, by `pace` 256ths of what it reads.
  const char *ahead;
  int64_t pace;
  int64_t next_rows;  // floats from its rows to others to prefetch, or 0
} strip;

// Each of `tiles` strips over the weights at `b` will prefetch its share of those at `next`.
OW_INLINE void plan_prefetch(strip *s, int64_t tiles, const float *next) {
  s->ahead = tiles > 1 ? (const char *)next : (const char *)s->b + NEAR_BYTES;
  s->pace = (uint32_t)(255 + tiles) / (uint32_t)tiles;
}

NOINLINE void store_ragged(const strip *s, const ow_sums *sums, int rows, int64_t at) {
  for (int r = 0; r < rows; r++) {
    for (int v = 0; at + v * OW_LANES < s->columns; v++) {
      const ow_index i = lanes_at(at + v * OW_LANES, s->columns);
      ow_vec sum = sums->at[r][v];
      if (s->addend) sum += ow_load(s->addend + r * s->addend_pitch, i);
      ow_store(s->y + r * s->pitch, i, sum);
    }
  }
}

OW_INLINE void add_product(ow_sums *sums, int rows, int vectors, const float *const a[ROWS],
                           int64_t k, const float *b) {
  OW_EACH_SUM(r, v, rows, vectors)
  sums->at[r][v] = ow_fma(ow_splat(a[r][k]), get(b + v * OW_LANES), sums->at[r][v]);
}

OW_INLINE void multiply_panel(strip *s, int rows, int vectors, int64_t at) {
  const int width = vectors * OW_LANES, lines = (width + LINE - 1) / LINE;
  const int64_t length = s->length, pitch = s->pitch;
  const int64_t step = (s->pace * STEPS * width * (int)sizeof(float) + 255) >> 8;
  const float *b = s->b + at * s->segments * length;
  const char *ahead = s->ahead;
  float *y = s->y + at;
  ow_sums sums = ow_sums_zero();
  OW_EACH_SUM(r, line, rows, lines) __builtin_prefetch(y + r * pitch + line * LINE, 1);
  for (int64_t segment = 0; segment < s->segments; segment++) {
    const float *a[ROWS];
    EACH(r, rows) a[r] = s->a[segment][r];
    int64_t k = 0;
    for (; k + STEPS <= length; k += STEPS, b += STEPS * width, ahead += step) {
      EACH(line, lines) __builtin_prefetch(ahead + 64 * line, 0, 2);
      if (step > 64 * lines) {
        EACH(line, (STEPS - 1) * lines) __builtin_prefetch(ahead + 64 * (lines + line), 0, 2);
      }
      OW_UNROLL
      for (int u = 0; u < STEPS; u++) add_product(&sums, rows, vectors, a, k + u, b + u * width);
    }
    for (; k < length; k++, b += width) add_product(&sums, rows, vectors, a, k, b);
  }
  s->ahead = ahead;
  if (at + width > s->columns) {
    ow_sums copy;  // so that the sums themselves have no address
    OW_EACH_SUM(r, v, rows, vectors) copy.at[r][v] = sums.at[r][v];
    return store_ragged(s, &copy, rows, at);
  }
  if (s->addend) {
    OW_EACH_SUM(r, v, rows, vectors)
    sums.at[r][v] += get(s->addend + r * s->addend_pitch + at + v * OW_LANES);
  }
  OW_EACH_SUM(r, v, rows, vectors) put(y + r * pitch + v * OW_LANES, sums.at[r][v]);
}

typedef void panel_kernel(strip *s, int64_t at);

#define PANEL_KERNEL(rows, vectors)                            \
  static void panel_##rows##_##vectors(strip *s, int64_t at) { \
    multiply_panel(s, rows, vectors, at);                      \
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

OW_INLINE void multiply_strip(strip *s, int rows) {
  const uint32_t lines = s->next_rows ? (s->length + LINE - 1) / LINE : 0;
  const uint32_t share = lines ? lines / (uint32_t)ow_ceil_div(s->columns, PANEL) + 1 : 0;
  for (int64_t at = 0, line = 0; at < s->columns; at += PANEL) {
    for (const int64_t last = ow_min_i64(line + share, lines); line < last; line++) {
      for (int r = 0; r < rows; r++)
        __builtin_prefetch(s->a[s->segments - 1][r] + s->next_rows + line * LINE, 0, 2);
    }
    panel_kernels[(panel_width(s->columns, at) / OW_LANES - 1) * ROWS + rows - 1](s, at);
  }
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
