// The route CENTRES, with a pixel in each lane of a vector of doubles. A run of pixels is located,
// sampled and packed in turn, and a pixel is one 32-bit word until it is packed.
#ifndef OPS_TRANSFORM_CENTRES_H_
#define OPS_TRANSFORM_CENTRES_H_

#include "canvas.h"
#include "opwright/image/resample/alpha.h"

typedef ow_vf64 real;
#include "filters.h"

enum { LANES = OW_LANES_F64, RUN = 256, RUN_VECTORS = RUN / LANES, RUN_ROWS = 16 };

// A row of taps is read as one or two 64-bit words, which end within this many bytes.
enum { ROW_BYTES = 16 };

typedef int32_t words __attribute__((vector_size(4 * LANES)));

typedef struct {
  real across[RUN_VECTORS], down[RUN_VECTORS];  // the fractions of the positions
  ow_vu64 rows[4][RUN_VECTORS];                 // the address of each row of a pixel's taps
  words inside[RUN_VECTORS], pixels[RUN_VECTORS];
  bool is_blank[RUN_VECTORS];
  int64_t ahead;                   // about how many bytes further on the taps of a later row are
  char copies[RUN][4][ROW_BYTES];  // the taps of a pixel near an edge

} run;

OW_KERNEL real floor_of(real v) {
#if defined(OW_TARGET_AVX512)
  return _mm512_roundscale_pd(v, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
#elif defined(OW_TARGET_AVX2)
  return _mm256_floor_pd(v);
#else
  OW_UNROLLED(k, LANES) v[k] = floor(v[k]);
  return v;
#endif
}

// A bit for each lane of a mask.
OW_KERNEL unsigned bits_of(ow_vi64 mask) {
#if defined(OW_TARGET_AVX512)
  return _mm512_test_epi64_mask((__m512i)mask, (__m512i)mask);
#elif defined(OW_TARGET_AVX2)
  return _mm256_movemask_pd((real)mask);
#else
  return (mask[0] & 1) | (mask[1] & 2);
#endif
}

// Whether 0 <= v < limit. As integers, the bits of such doubles keep their order, and those of a
// negative one or of NaN are above them all. So are those of -0.
OW_KERNEL ow_vi64 is_below(real v, int64_t limit) {
  return (ow_vu64)v < (ow_vu64)ow_splat_f64(ow_max_i64(limit, 0));
}

// v * factor + rest, for whole numbers, so that it does not matter whether it is fused.
OW_KERNEL real exact_sum(real v, double factor, real rest) {
  return OW_IS_BASELINE ? v * factor + rest : ow_fma_f64(v, ow_splat_f64(factor), rest);
}

OW_KERNEL int clamped(int at, int length) { return at < 0 ? 0 : at < length ? at : length - 1; }

// The edge's pixels stand for those beyond it.
OW_KERNEL void copy_taps(char (*to)[ROW_BYTES], const ow_image *x, int top, int left, int taps,
                         int size) {
  const bool is_whole = left >= 0 && left + taps <= x->width;
  OW_UNROLLED(i, taps) {
    const char *row = ow_image_row(*x, clamped(top + i, x->height));
    if (is_whole) memcpy(to[i], row + left * size, taps * size);
    else
      OW_UNROLLED(j, taps) memcpy(to[i] + j * size, row + clamped(left + j, x->width) * size, size);
  }
}

OW_KERNEL void locate(run *r, const canvas *c, int row, int left, int vectors, int taps, int size) {
  const mapping map = c->map;
  const ow_image source = c->x;
  const int bytes_read = taps == 1 ? 4 : taps * size <= 8 ? 8 : 2 * size + 8;
  const int columns_read = ow_ceil_div(bytes_read, size), before = taps == 4;
  // The low bits of a double near this are those of an integer.
  const real bias = ow_splat_f64(0x1.8p52);
  const ow_vu64 origin = (uintptr_t)source.data - (ow_vu64)bias;
  const double centre = map.top + row + 0.5;
  real columns;
  ow_vu64 copies;
  OW_UNROLLED(k, LANES) columns[k] = k + 0.5, copies[k] = k * sizeof *r->copies;
  columns += (double)(map.left + left), copies += (uintptr_t)r->copies;
  const real middle = columns + (double)(vectors / 2 * LANES);
  const point now = point_of(&map, centre, middle),
              later = point_of(&map, centre + ROWS_AHEAD, middle);
  const real distance =
      exact_sum(floor_of(later.y - now.y), source.pitch, exact_sum(later.x - now.x, size, bias));
  r->ahead = ((ow_vi64)distance - (ow_vi64)bias)[0];

  for (int v = 0; v < vectors; v++, columns += (double)LANES, copies += LANES * sizeof *r->copies) {
    const point at = point_of(&map, centre, columns);
    const real x = at.x, y = at.y;
    const double shift = taps > 1 ? 0.5 : 0;
    const real whole_x = floor_of(x - shift), whole_y = floor_of(y - shift);
    if (taps > 1) r->across[v] = x - shift - whole_x, r->down[v] = y - shift - whole_y;
    const real lefts = whole_x - (double)before, tops = whole_y - (double)before;
    const ow_vu64 first =
        (ow_vu64)exact_sum(tops, source.pitch, exact_sum(lefts, size, bias)) + origin;
    const ow_vi64 in_place =
        is_below(lefts, source.width - columns_read + 1) & is_below(tops, source.height - taps + 1);
    if (bits_of(in_place) == (1 << LANES) - 1) {
      OW_UNROLLED(i, taps) r->rows[i][v] = first + i * source.pitch;
      r->inside[v] = ~(words){0}, r->is_blank[v] = false;
      continue;
    }

    // Adding 0 turns -0 into 0.
    const ow_vi64 inside = is_below(x + 0.0, source.width) & is_below(y + 0.0, source.height);
    r->inside[v] = __builtin_convertvector(inside, words);
    if ((r->is_blank[v] = !bits_of(inside))) continue;
    OW_UNROLLED(i, taps) {
      r->rows[i][v] = ow_select(in_place, first + i * source.pitch, copies + i * ROW_BYTES);
    }

    for (unsigned lanes = bits_of(inside & ~in_place); lanes; lanes &= lanes - 1) {
      const int k = __builtin_ctz(lanes);
      copy_taps(r->copies[v * LANES + k], &source, tops[k], lefts[k], taps, size);
    }
  }
}

// Each lane gets the 8 bytes that start `at` bytes after its address.
OW_KERNEL ow_vu64 load_taps(const ow_vu64 *addresses, int at, bool alpha, int size) {
  union {
    ow_vu64 whole;
    ow_px parts[OW_VECTOR_BYTES / OW_PX_BYTES];
  } loaded;
  ow_vu64 taps;
  OW_UNROLLED(k, LANES) {
    uint64_t word;
    memcpy(&word, (const char *)((const uint64_t *)addresses)[k] + at, sizeof word);
    taps[k] = word;
  }
  if (size % 2 || !alpha) return taps;
  loaded.whole = taps;
  OW_UNROLLED(k, OW_VECTOR_BYTES / OW_PX_BYTES)
  loaded.parts[k] = premultiply_bytes(loaded.parts[k], size);
  return loaded.whole;
}

// Byte `k` of a word is not moved: it gets the exponent under which it counts in units. That adds
// bias_of(k), which cancels in a difference.
OW_KERNEL double bias_of(int k) { return 0x1p52 / (1 << 8 * k); }

OW_KERNEL real biased(ow_vu64 taps, int k) {
  return (real)((taps & 0xffull << 8 * k) | (ow_vu64)ow_splat_f64(bias_of(k)));
}

// Interpolates one row of taps, for each channel.
OW_KERNEL void blend_row(real *levels, const ow_vu64 *addresses, real t, bool alpha, int taps,
                         int size) {
  const ow_vu64 a = load_taps(addresses, 0, alpha, size), b = a >> 8 * size;
  const ow_vu64 c = taps * size > 8 ? load_taps(addresses, 2 * size, alpha, size) : b >> 8 * size;
  const ow_vu64 d = c >> 8 * size;
  OW_UNROLLED(k, size) {
    const real first = biased(a, k), second = biased(b, k);
    levels[k] = taps == 2
                    ? line(first - bias_of(k), second - first, t)
                    : cubic_of_levels(first, second, biased(c, k), biased(d, k), bias_of(k), t);
  }
}

OW_KERNEL words blend(const run *r, int v, bool alpha, int taps, int size) {
  real rows[4][4];
#pragma GCC unroll 2
  for (int i = 0; i < taps; i++)
    blend_row(rows[i], &r->rows[i][v], r->across[v], alpha, taps, size);
  words pixels = {0};
  OW_UNROLLED(k, size) {
    real level = taps == 2 ? line(rows[0][k], rows[1][k] - rows[0][k], r->down[v])
                           : cubic(rows[0][k], rows[1][k], rows[2][k], rows[3][k], r->down[v]);
    if (taps == 4) {
      level = -ow_greater_f64(-ow_greater_f64(level, ow_splat_f64(0)), ow_splat_f64(-UINT8_MAX));
    }
    pixels |= __builtin_convertvector(level, words) << 8 * k;
  }
  return pixels;
}

OW_KERNEL void sample(run *r, int row, int vectors, bool alpha, int taps, int size) {
  for (int v = 0; v < vectors; v++) {
    if (r->is_blank[v]) continue;
    __builtin_prefetch((const char *)r->rows[0][v][row % LANES] + r->ahead);
    if (taps > 1) {
      r->pixels[v] = blend(r, v, alpha, taps, size);
      continue;
    }
    const uint64_t *addresses = (const uint64_t *)&r->rows[0][v];
    OW_UNROLLED(k, LANES) memcpy((int32_t *)&r->pixels[v] + k, (const char *)addresses[k], 4);
  }
}

// Gives the pixels outside the source their fill, and drops each word's spare bytes.
OW_KERNEL void pack(char *to, const run *r, int count, const ow_t *fill, int size) {
  int32_t word;
  memcpy(&word, fill, sizeof word);
  for (int64_t k = 0; k < count; k += OW_PIXEL_LANES) {
    const ow_px pixels =
        ow_select(ow_px_load((const int32_t *)r->inside + k),
                  ow_px_load((const int32_t *)r->pixels + k), (ow_px)(word + (ow_px_i32){0}));
    char last[OW_PX_BYTES];
    const bool is_whole = k + OW_PIXEL_LANES <= count;
    store_words(is_whole ? to + k * size : last, pixels, size);
    if (!is_whole) memcpy(to + k * size, last, (count - k) * size);
  }
}

OW_KERNEL void compute_run(run *r, const canvas *c, int row, int left, int taps, int size) {
  const int count = ow_min_i64(RUN, c->out.width - left), vectors = ow_ceil_div(count, LANES);
  locate(r, c, row, left, vectors, taps, size);
  char *to = ow_corner_at(c->out, row, left, 1).data;
  prefetch_result(c, to, count * size);
  sample(r, row, vectors, c->alpha, taps, size);
  pack(to, r, count, c->fill, size);
  if (c->alpha) ow_unpremultiply(to, count, size);
}

typedef void runner(run *r, const canvas *c, int row, int left);

#define RUNNER(taps)                                                   \
  static void run_##taps(run *r, const canvas *c, int row, int left) { \
    WITH_CHANNELS(c->x.channels, compute_run, r, c, row, left, taps);  \
  }
RUNNER(1)
RUNNER(2)
RUNNER(4)

static void centres(const canvas *c) {
  runner *const compute = c->map.taps == 1 ? run_1 : c->map.taps == 2 ? run_2 : run_4;
  run *r = ow_scratch(run, 1);
  for (int top = c->band.begin; top < c->band.end; top += RUN_ROWS) {
    const int end = ow_min_i64(top + RUN_ROWS, c->band.end);
    for (int left = 0; left < c->out.width; left += RUN) {
      for (int row = top; row < end; row++) compute(r, c, row, left);
    }
  }
}

#endif
