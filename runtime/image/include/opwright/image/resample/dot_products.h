// A horizontal pass for uint8, as dot products along the rows.
//
// A segment holds four pixels of one row, and its sums are that row's channels. That takes more
// instructions than a transposed strip does, but needs few rows at once: it suits the end of a
// band, and rows that would evict each other from the cache.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_DOT_PRODUCTS_H_
#define OPWRIGHT_IMAGE_RESAMPLE_DOT_PRODUCTS_H_

#include "opwright/image/resample/weighted_sum.h"
#include "opwright/image/rows.h"

enum { DOT_VECTORS = 2, DOT_ROWS = DOT_VECTORS * OW_PX_BYTES / OW_SEGMENT_BYTES };

typedef struct {
  ow_px widen[2];  // for each term of a step: every channel's two taps, as 16 bits
  ow_px taps;      // every channel's four taps, as bytes
  ow_px highs;     // from two terms, the high parts of their weights, for every channel
  ow_px compact;   // the result's pixels, from four bytes each
  axis_weights axis;
  int size;  // of a pixel
  int64_t new_width;
  // From output pixel `inner` on, loads or stores could pass the end of a row. These pixels are
  // computed from a copy of its tail, and into a line of their own.
  int64_t inner, tail_at, tail_bytes;
  char *tails[DOT_ROWS], *ends[DOT_ROWS];
} dot_plan;

// The baseline has no instruction for look-ups.
enum { HAS_DOT_PRODUCTS = FIXED_POINT && !OW_IS_BASELINE };

static const dot_plan *plan_dot_products(const axis_weights *axis, ow_image x, int64_t new_width) {
  dot_plan *d = ow_scratch(dot_plan, 1);
  const int size = x.channels;
  *d = (dot_plan){.axis = *axis, .size = size, .new_width = new_width};
  for (int k = 0; k < OW_PX_BYTES; k++) {
    const int at = k % OW_SEGMENT_BYTES, channel = at / 4, tap = at % 4;
    d->widen[0][k] = tap % 2 ? OW_PX_ZERO : tap / 2 * size + channel;
    d->widen[1][k] = tap % 2 ? OW_PX_ZERO : (2 + tap / 2) * size + channel;
    d->taps[k] = tap * size + channel;
    d->highs[k] = tap / 2 * sizeof(term) + offsetof(term, high) + tap % 2;
    d->compact[k] = (at / size * 4 + at % size) % OW_SEGMENT_BYTES;
  }
  const int64_t reach = (axis->widest - TAPS_PER_STEP) * size + OW_SEGMENT_BYTES;
  // A group of three channels stores four bytes too many, and one of two channels eight. The pixels
  // after it must have room for those.
  int64_t inner = ow_max_i64(new_width - (size == 2 ? 4 : 2), 0);
  while (inner > 0 && axis->windows[inner - 1].first * size + reach > ow_row_bytes(x)) inner--;
  d->inner = inner & -GROUP;
  d->tail_at = axis->windows[d->inner].first * size;
  d->tail_bytes = ow_row_bytes(x) - d->tail_at;
  for (int k = 0; k < DOT_ROWS; k++) {
    d->tails[k] = memset(ow_scratch(char, d->tail_bytes + reach), 0, d->tail_bytes + reach);
    d->ends[k] = ow_scratch(char, (new_width - d->inner) * size + OW_SEGMENT_BYTES);
  }
  return d;
}

// One output pixel of every row, as 32 bits a channel. Its window begins at byte `at`.
OW_KERNEL void dot_pixel(ow_px_i32 *pixels, char *const *rows, int64_t at, const term *t,
                         const term *end, const dot_plan *d) {
  ow_px_i32 low[DOT_VECTORS];
  ow_px_i16 high[DOT_VECTORS] = {};
  for (int v = 0; v < DOT_VECTORS; v++) low[v] = (1 << (WEIGHT_BITS - 1)) + (ow_px_i32){0};
  do {
    const ow_px highs = ow_px_lookup(ow_px_repeat(t), d->highs);
    OW_UNROLLED(v, DOT_VECTORS) {
      const ow_px taps = ow_px_load_rows(rows + v, DOT_VECTORS, at);
      high[v] += ow_px_dot_bytes(ow_px_lookup(taps, d->taps), highs);
      OW_UNROLLED(k, 2) {
        low[v] += ow_px_dot_pairs((ow_px_i16)ow_px_lookup(taps, d->widen[k]),
                                  (ow_px_i16)splat_word(t[k].low));
      }
    }
    at += TAPS_PER_STEP * d->size;
  } while ((t += 2) < end);
  // The two parts may wrap around; the total fits.
  OW_UNROLLED(v, DOT_VECTORS) {
    pixels[v] = (low[v] + ow_px_dot_pairs(high[v], 1 + (ow_px_i16){0}) * (1 << 16)) >> WEIGHT_BITS;
  }
}

// Output pixels from `begin` to `end`, at the start of `to`. `from` begins at byte `origin` of a
// row.
OW_OUTLINE void dot_pixels(char *const *restrict to, char *const *restrict from, int64_t origin,
                           const dot_plan *restrict d, int64_t begin, int64_t end) {
  const term *t = terms_of(&d->axis, begin);
  const int64_t terms = d->axis.widest / TAPS_PER_TERM;
  for (int64_t i = begin; i < end; i += GROUP) {
    ow_px_i32 pixels[GROUP][DOT_VECTORS];
#pragma GCC unroll 4
    for (int k = 0; k < GROUP; k++, t += terms) {
      const int64_t at = (int64_t)d->axis.windows[i + k].first * d->size - origin;
      dot_pixel(pixels[k], from, at, t, t + terms, d);
    }
    OW_UNROLLED(v, DOT_VECTORS) {
      const ow_px bytes = ow_px_pack_u8(ow_px_pack_i16(pixels[0][v], pixels[1][v]),
                                        ow_px_pack_i16(pixels[2][v], pixels[3][v]));
      ow_px_store_rows(to + v, DOT_VECTORS, (i - begin) * d->size, ow_px_lookup(bytes, d->compact));
    }
  }
}

// Resizes `count` rows. Spare segments do the last one again.
OW_KERNEL void dot_rows(char *const *to, char *const *from, int64_t count, const dot_plan *d) {
  for (int64_t top = 0; top < count; top += DOT_ROWS) {
    char *sources[DOT_ROWS], *results[DOT_ROWS];
    for (int k = 0; k < DOT_ROWS; k++) {
      sources[k] = from[ow_min_i64(top + k, count - 1)];
      results[k] = to[ow_min_i64(top + k, count - 1)];
    }
    dot_pixels(results, sources, 0, d, 0, d->inner);
    for (int k = 0; k < DOT_ROWS; k++) memcpy(d->tails[k], sources[k] + d->tail_at, d->tail_bytes);
    dot_pixels(d->ends, d->tails, d->tail_at, d, d->inner, d->new_width);
    for (int k = 0; k < DOT_ROWS; k++) {
      memcpy(results[k] + d->inner * d->size, d->ends[k], (d->new_width - d->inner) * d->size);
    }
  }
}

#endif
