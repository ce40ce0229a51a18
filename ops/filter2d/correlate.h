// Applies a list of taps, to a few rows at a time of a vertical strip. The strip's rows go round a
// ring of lines with margins: of floats, or of bytes where the sums fit 16 bits.
#ifndef OPS_FILTER2D_CORRELATE_H_
#define OPS_FILTER2D_CORRELATE_H_

#include "few_taps.h"
#include "ops/stencil/bytes.h"
#include "ops/stencil/lines.h"
#include "opwright/scratch_size.h"
#include "taps.h"

// The ring of a strip stays in the second-level cache.
enum { RING_BYTES = 192 * 1024, BLOCK = 4 * FLOATS };
// Short rows of the result are prefetched a group ahead. Long ones would evict the ring.
enum { SHORT_ROW_BYTES = 2048, AHEAD_BYTES = 512 };

typedef struct {
  ow_t *to[ROWS];
  const ow_t *upcoming[ROWS];  // the rows that enter the ring next
  const void **sources;        // for each tap
  int64_t length;
  int64_t ahead;  // the bytes by which the result is prefetched
} row_group;

OW_KERNEL void prefetch_rows(const row_group *rows, int64_t at) {
  OW_UNROLLED(k, (BLOCK * sizeof(ow_t) + 63) / 64) {
    OW_UNROLLED(r, ROWS) {
      ow_row_prefetch(rows->upcoming[r], at * sizeof(ow_t) + k * 64);
      ow_row_prefetch(rows->to[r], at * sizeof(ow_t) + k * 64 + rows->ahead);
    }
  }
}

// A sum starts at delta, and takes the taps row by row with fused multiply-adds, as OpenCV's does.
static void sum_floats(const filter *restrict f, const row_group *restrict rows) {
  const ow_vf32 delta = ow_splat_f32(f->window.delta);
  for (int64_t at = 0; at < rows->length; at += BLOCK) {
    prefetch_rows(rows, at);
    ow_vf32 sums[ROWS][4];
    OW_UNROLLED(k, 4 * ROWS) sums[k / 4][k % 4] = delta;
    for (int k = 0; k < f->count; k++) {
      ow_vf32 pixels[4];
      OW_UNROLLED(v, 4)
      pixels[v] = ow_load_f32((float *)rows->sources[k] + at + v * FLOATS, FLOATS);
      OW_UNROLLED(r, ROWS) {
        if (!f->taps[k].counts[r]) continue;
        const ow_vf32 weight = ow_splat_f32(f->taps[k].weights[r]);
        OW_UNROLLED(v, 4) sums[r][v] = ow_fma_f32(pixels[v], weight, sums[r][v]);
      }
    }
    const int64_t left = (rows->length - at) * sizeof(ow_t);
    OW_UNROLLED(k, ROWS * sizeof(ow_t)) {
      const int r = k / sizeof(ow_t), v = k % sizeof(ow_t);
      const ow_vu8 pixels = OW_FLOATING ? (ow_vu8)sums[r][v] : narrow_floats(sums[r]);
      if (v * BYTES < left) store_at_most(rows->to[r] + at + v * FLOATS, left - v * BYTES, pixels);
    }
  }
}

// Ties go to even.
OW_KERNEL ow_vi16 round_off(ow_vu16 sums, int shift) {
  if (!shift) return (ow_vi16)sums;
  return (ow_vi16)(sums + (uint16_t)((1 << (shift - 1)) - 1) + (sums >> shift & 1)) >> shift;
}

static void sum_bytes(const filter *restrict f, const row_group *restrict rows) {
  const int shift = f->shift;
  const ow_vu16 delta = (uint16_t)(int)(f->window.delta * (1 << shift)) + (ow_vu16){0};
  const byte_sums start = {delta + (delta << 8), delta};
  for (int64_t at = 0; at < rows->length; at += 2 * BYTES) {
    OW_UNROLLED(v, 2) prefetch_rows(rows, at + v * BYTES);
    byte_sums sums[ROWS][2];
    OW_UNROLLED(k, 2 * ROWS) sums[k / 2][k % 2] = start;
    for (int k = 0; k < f->count; k++) {
      byte_sums pixels[2];
      OW_UNROLLED(v, 2) pixels[v] = sums_of(load_vector((char *)rows->sources[k] + at + v * BYTES));
      OW_UNROLLED(r, ROWS) {
        if (!f->taps[k].counts[r]) continue;
        OW_UNROLLED(v, 2) sums[r][v] = add_times(sums[r][v], pixels[v], f->taps[k].fixed[r]);
      }
    }
    OW_UNROLLED(k, 2 * ROWS) {
      const byte_sums s = sums[k / 2][k % 2];
      const int64_t first = at + k % 2 * BYTES;
      if (first >= rows->length) continue;
      store_at_most(rows->to[k / 2] + first, rows->length - first,
                    weave(round_off(even_sums(s), shift), round_off(s.odd, shift)));
    }
  }
}

static void correlate_strip(const filter *f, ow_image x, void *const *rows, ow_band band,
                            int64_t left, int64_t right, ow_image out) {
  const window w = f->window;
  const bool widens = !OW_FLOATING && f->shift < 0;
  const int size = widens ? sizeof(float) : sizeof(ow_t), span = w.height + ROWS - 1;
  const ow_stretch s =
      stretch_with_border(x, left - w.left, right + w.width - 1 - w.left, w.border);
  const int64_t height = band.end - band.begin;
  // Lines start so that the anchor's column is aligned.
  const int unused = -w.left * x.channels & (BYTES / size - 1);
  void **ring = zero_ring(height + span, span, (unused + s.length) * size);
  ow_t *staged = zero_line((unused + s.length) * sizeof(ow_t)), *spare = ow_scratch(ow_t, s.length);
  row_group group = {.sources = ow_scratch(const void *, f->count + 1),
                     .length = (right - left) * x.channels};
  group.ahead = group.length * sizeof(ow_t) < SHORT_ROW_BYTES ? ROWS * out.pitch : AHEAD_BYTES;
  for (int64_t y = 0, read = 0; y < height; y += ROWS) {
    for (; read < y + span; read++) {
      ow_read_line((widens ? staged : (ow_t *)ring[read]) + unused, rows[read], s);
      if (widens) widen_line(ring[read], (uint8_t *)staged, unused + s.length);
    }
    for (int k = 0; k < f->count; k++) {
      const tap *t = &f->taps[k];
      group.sources[k] = (char *)ring[y + t->row] + (unused + t->column * x.channels) * size;
    }
    for (int r = 0; r < ROWS; r++) {
      group.upcoming[r] = (ow_t *)rows[read + r] + s.first;
      group.to[r] = spare;
      if (y + r < height)
        group.to[r] = (ow_t *)ow_image_row(out, band.begin + y + r) + left * x.channels;
    }
    if (OW_FLOATING || widens) sum_floats(f, &group);
    else sum_bytes(f, &group);
  }
}

OW_KERNEL int64_t widest_strip(window w, ow_image x) {
  return RING_BYTES / (w.height + MOST_ROWS) / x.channels / sizeof(float);
}

static void correlate(const filter *f, ow_band band, ow_image x, ow_image out) {
  const window w = f->window;
  void **rows = rows_with_border(x, band.begin - w.above, band.end - w.above + w.height + 2 * ROWS,
                                 w.border, zero_line(ow_row_bytes(x)));
  if (has_few_taps(w, x)) return correlate_few_taps(f, rows, band, x, out);
  const int64_t width = ow_strip_width(x, widest_strip(w, x));
  for (int64_t left = 0; left < x.width; left += width)
    correlate_strip(f, x, rows, band, left, ow_min_i64(left + width, x.width), out);
}

// For scratch.c. Beside its ring a strip has two lines and the taps' sources, and a band has zeros.
static inline ow_scratch_size correlation_scratch(ow_image x, window w) {
  const int64_t span = w.height + MOST_ROWS, taps = span * w.width;
  const int64_t strips = ow_ceil_div(x.width, widest_strip(w, x));
  const int64_t lines = ow_stencil_scratch(x, strips, ow_max_i64(span, w.width), span + 2,
                                           x.channels * sizeof(float));
  return (ow_scratch_size){ow_round_up(sizeof(filter) + taps * sizeof(tap), 64),
                           lines + strips * taps * sizeof(void *)};
}

#endif
