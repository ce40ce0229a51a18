// What a CPU stencil reads: rows above and below the image, lines with margins, and rings of both.
#ifndef OPWRIGHT_IMAGE_STENCIL_H_
#define OPWRIGHT_IMAGE_STENCIL_H_

#include "opwright/image/rows.h"

// A loop may read or write this far past the end of a scratch line.
enum { OW_LINE_SLACK = 256 };

// Runs its body for whole vectors that cover `length` elements; the last overlaps the one before.
// Only a shorter row gets a partial vector.
#define OW_COVER(i, length)                                                                    \
  for (ow_index i = {0, ow_min_i64(length, OW_LANES)}, ow_next_ = i;                           \
       i.offset = ow_min_i64(ow_next_.offset, (length) - i.count), ow_next_.offset < (length); \
       ow_next_.offset += OW_LANES)

// Runs `statement` with `name` as `value`. From `first` to `last`, which are under eight apart,
// each value has its own copy of the code: loops over taps unroll, and their operands stay in
// registers.
#define OW_UNROLL_FOR(name, value, first, last, statement) \
  do {                                                     \
    switch ((value) <= (last) ? (value) - (first) : -1) {  \
      OW_UNROLLED_(0, name, first, last, statement)        \
      OW_UNROLLED_(1, name, first, last, statement)        \
      OW_UNROLLED_(2, name, first, last, statement)        \
      OW_UNROLLED_(3, name, first, last, statement)        \
      OW_UNROLLED_(4, name, first, last, statement)        \
      OW_UNROLLED_(5, name, first, last, statement)        \
      OW_UNROLLED_(6, name, first, last, statement)        \
      OW_UNROLLED_(7, name, first, last, statement)        \
      default: {                                           \
        const int name = (value);                          \
        statement;                                         \
      }                                                    \
    }                                                      \
  } while (0)
// A sanitizer checks the same lines without the copies.
#if !OW_IS_BASELINE && !defined(__SANITIZE_ADDRESS__)
#define OW_UNROLLED_(k, name, first, last, statement) \
  case k:                                             \
    if ((first) + k <= (last)) {                      \
      enum { name = (first) + k };                    \
      statement;                                      \
    }                                                 \
    break;
#else
#define OW_UNROLLED_(...)
#endif

static inline void *ow_scratch_line(int64_t bytes) {
  return ow_scratch(char, bytes + OW_LINE_SLACK);
}

// `count` pointers that go round `slots` scratch lines.
static inline void **ow_ring(int64_t count, int64_t slots, int64_t bytes) {
  return ow_ring_at_pitch(count, slots, ow_odd_pitch(bytes + OW_LINE_SLACK));
}

// As ow_bordered_rows with a replicated border, for an image of which only the latest `slots` rows
// are kept.
static inline void **ow_replicated_ring(ow_image like, int64_t top, int64_t bottom, int64_t slots) {
  const int64_t first = ow_max_i64(top, 0);
  void **ring = ow_ring(ow_min_i64(bottom, like.height) - first, slots, ow_row_bytes(like));
  void **rows = ow_scratch(void *, bottom - top);
  for (int64_t y = top; y < bottom; y++)
    rows[y - top] = ring[ow_border_index(y, like.height, OW_BORDER_REPLICATE) - first];
  return rows;
}

// The width of equal strips of at most `most` pixels.
static inline int64_t ow_strip_width(ow_image image, int64_t most) {
  return ow_ceil_div(image.width, ow_ceil_div(image.width, most));
}

// How a stretch of any row is laid out in a line, with what lies beyond the image. In elements.
typedef struct {
  int64_t length;
  int64_t first, inside;  // the part of the row that the stretch has
  int lead;               // where that part starts in the line
  int outside;
  struct ow_stand_in {
    int in_line, in_row;
  } *stand_ins;
} ow_stretch;

// Pixels `left` to `right`, of which some must be in the image. Not for the constant border.
static inline ow_stretch ow_stretch_of(ow_image image, int64_t left, int64_t right,
                                       ow_border border) {
  const int channels = image.channels;
  const int64_t begin = ow_max_i64(left, 0), end = ow_min_i64(right, image.width);
  ow_stretch s = {.length = (right - left) * channels,
                  .first = begin * channels,
                  .inside = (end - begin) * channels,
                  .lead = (begin - left) * channels};
  s.stand_ins = ow_scratch(struct ow_stand_in, s.length - s.inside);
  for (int64_t x = left; x < right; x++) {
    if (x == begin) x = end;
    const int at = ow_border_index(x, image.width, border);
    for (int c = 0; c < channels && x < right; c++)
      s.stand_ins[s.outside++] = (struct ow_stand_in){(x - left) * channels + c, at * channels + c};
  }
  return s;
}

// The most scratch memory of `strips` that cover x, under a window of `taps` pixels a side. Each
// has one stretch, six tables of rows, and `lines` lines with `pixel` bytes for a pixel.
static inline int64_t ow_stencil_scratch(ow_image x, int64_t strips, int64_t taps, int64_t lines,
                                         int64_t pixel) {
  const int64_t stretch = taps * x.channels * sizeof(struct ow_stand_in) + OW_LINE_SLACK;
  const int64_t table = (x.height + 2 * taps) * sizeof(void *) + OW_LINE_SLACK;
  const int64_t margins = taps * pixel + 2 * OW_LINE_SLACK;
  return lines * x.width * pixel + strips * (stretch + 6 * table + lines * margins);
}

// Writes the margins alone. Elements have `size` bytes, and `row` may lie within `line`.
OW_INLINE void ow_fill_margins(void *line, const void *row, ow_stretch s, int size) {
  for (const struct ow_stand_in *k = s.stand_ins; k < s.stand_ins + s.outside; k++)
    memcpy((char *)line + k->in_line * size, (const char *)row + k->in_row * size, size);
}

OW_INLINE void ow_read_line(ow_t *line, const ow_t *row, ow_stretch s) {
  ow_fill_margins(line, row, s, sizeof(ow_t));
  memcpy(line + s.lead, row + s.first, s.inside * sizeof(ow_t));
}

// A filter that works in rounds leaves memory idle in most of them, unless these fetch the rows
// that come next. The address may be any.
OW_INLINE void ow_row_prefetch(const void *row, int64_t bytes) {
  __builtin_prefetch((const void *)((uintptr_t)row + bytes), 0, 2);
}

// What a window of one pixel gives.
static inline void ow_copy_rows(ow_band band, ow_image x, ow_image out) {
  for (int64_t y = band.begin; y < band.end; y++)
    memcpy(ow_image_row(out, y), ow_image_row(x, y), ow_row_bytes(x));
}

#endif
