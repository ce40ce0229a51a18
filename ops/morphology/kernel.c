// An erosion is the minimum over a rectangle, and a dilation the maximum. Both are separable: a
// tall rectangle uses van Herk and Gil-Werman's running extremes, and a wide one triples its span
// in each round. Rows stream through one such filter or two, and only as many as the rectangle has
// are kept between them.
//
//   modes.h      which filters a mode is made of
//   filter.h     one erosion or dilation: the vertical pass, then the horizontal one
//   extremes.h   the minimum or maximum of a few lines, of which both passes are made
#include "filter.h"

// The image as keys. A replicated row changes no extreme. Integers are their own keys.
typedef struct {
  ow_image x;
  extent down;
  void **rows;  // from `top` on
  int64_t top, ready;
} source;

static source source_for(ow_image x, extent down, int64_t begin, int64_t end) {
  const int64_t top = begin - down.before, bottom = end + down.after;
  void **rows = OW_FLOATING ? ow_replicated_ring(x, top, bottom, down.before + 1 + down.after)
                            : ow_bordered_rows(x, top, bottom, OW_BORDER_REPLICATE);
  return (source){x, down, rows, top, ow_max_i64(top, 0)};
}

static void *const *window_at(source *s, int64_t y) {
  const int64_t length = s->x.width * s->x.channels;
  for (; OW_FLOATING && s->ready < ow_min_i64(y + 1 + s->down.after, s->x.height); s->ready++) {
    const ow_t *from = ow_image_row(s->x, s->ready);
    void *to = s->rows[s->ready - s->top];
    OW_COVER(i, length) ow_store_keys(to, i, ow_keys_of(ow_load(from, i)));
  }
  return s->rows + y - s->down.before - s->top;
}

OW_KERNEL const ow_t *row_after(const source *s, int64_t y) {
  return ow_bordered_row(s->x, y + 1 + s->down.after, OW_BORDER_REPLICATE);
}

// An even rectangle is off centre, so an opening can exceed the image. Integers then saturate.
static void subtract(ow_t *to, const ow_t *a, const ow_t *b, int64_t length) {
  OW_COVER(i, length) {
    const ow_vec more = ow_load(a, i), less = ow_load(b, i);
    ow_store(to, i, more - (OW_FLOATING ? less : (ow_vec)ow_lower((ow_keys)more, (ow_keys)less)));
  }
}

static void filter_once(ow_band band, ow_image x, int mode, extent down, extent across,
                        ow_image out) {
  source s = source_for(x, down, band.begin, band.end);
  filter f = filter_for(x, down, across, band.end - band.begin, dilates_first(mode));
  for (int64_t y = band.begin; y < band.end; y++)
    filter_row(&f, ow_image_row(out, y), window_at(&s, y), true, row_after(&s, y),
               ow_image_row(out, y));
}

static void gradient(ow_band band, ow_image x, extent down, extent across, ow_image out) {
  source s = source_for(x, down, band.begin, band.end);
  filter erosion = filter_for(x, down, across, band.end - band.begin, false);
  filter dilation = filter_for(x, down, across, band.end - band.begin, true);
  ow_t *low = ow_scratch_line(ow_row_bytes(x)), *high = ow_scratch_line(ow_row_bytes(x));
  for (int64_t y = band.begin; y < band.end; y++) {
    filter_row(&erosion, low, window_at(&s, y), true, row_after(&s, y), ow_image_row(out, y));
    filter_row(&dilation, high, window_at(&s, y), true, row_after(&s, y), ow_image_row(out, y));
    subtract(ow_image_row(out, y), high, low, erosion.length);
  }
}

static void filter_twice(ow_band band, ow_image x, int mode, extent down, extent across,
                         ow_image out) {
  const int64_t top = band.begin - down.before, bottom = band.end + down.after;
  const int64_t begin = ow_max_i64(top, 0), end = ow_min_i64(bottom, x.height);
  source s = source_for(x, down, begin, end);
  filter first = filter_for(x, down, across, end - begin, dilates_first(mode));
  filter second = filter_for(x, down, across, band.end - band.begin, !first.highest);
  void **between = ow_replicated_ring(x, top, bottom, first.height);
  const bool is_hat = mode == MODE_TOPHAT || mode == MODE_BLACKHAT;
  ow_t *smooth = ow_scratch_line(ow_row_bytes(x));
  for (int64_t y = band.begin, ready = begin; y < band.end; y++) {
    for (; ready < ow_min_i64(y + 1 + down.after, end); ready++)
      filter_row(&first, between[ready - top], window_at(&s, ready), false, row_after(&s, ready),
                 ow_image_row(out, y));
    ow_t *to = ow_image_row(out, y);
    filter_row(&second, is_hat ? smooth : to, between + y - band.begin, true,
               row_after(&s, ready - 1), to);
    if (mode == MODE_TOPHAT) subtract(to, ow_image_row(x, y), smooth, first.length);
    if (mode == MODE_BLACKHAT) subtract(to, smooth, ow_image_row(x, y), first.length);
  }
}

OW_KERNEL void kernel(ow_band band, ow_image x, int mode, ow_ints ksize, ow_image out) {
  const extent down = extent_of(ksize.items[0], x.height),
               across = extent_of(ksize.items[1], x.width);
  if (is_chained(mode)) filter_twice(band, x, mode, down, across, out);
  else if (mode == MODE_GRADIENT) gradient(band, x, down, across, out);
  else filter_once(band, x, mode, down, across, out);
}
