// The ways to compute a tile of the result. They differ in where the sampler finds its taps.
#ifndef OPS_WARP_AFFINE_TILE_H_
#define OPS_WARP_AFFINE_TILE_H_

#include "opwright/image/resample/alpha.h"
#include "opwright/image/window.h"
#include "sample.h"

// A rectangle of pixels, `bottom` and `right` included.
typedef struct {
  int top, left, bottom, right;
} box;

OW_KERNEL int64_t height_of(box b) { return (int64_t)b.bottom - b.top + 1; }
OW_KERNEL int64_t width_of(box b) { return (int64_t)b.right - b.left + 1; }

typedef struct {
  ow_image x, out;
  mapping map;
  int taps;
  ow_border border;
  bool alpha;  // if so, taps are always copied, and premultiplied there
  ow_t constant[4];
  ow_t outside[4];  // the constant, as the sampler gives it
  float slope;      // about how many of the source's rows a column of the result crosses
  int64_t ahead;    // as in `strip`
  char *stage;      // room for a copy of part of the source
  char *spare;      // room for a strip of the result
} warp;

// The source pixels that one pixel of the result reads.
OW_KERNEL box taps_at(const warp *w, int row, int column) {
  const int top = first_tap(position_of(w->map.y, row, column, w->taps), w->taps);
  const int left = first_tap(position_of(w->map.x, row, column, w->taps), w->taps);
  return (box){top, left, top + w->taps - 1, left + w->taps - 1};
}

OW_KERNEL bool is_constant(const warp *w, box source) {
  return w->border == OW_BORDER_CONSTANT && (misses(source.top, source.bottom, w->x.height) ||
                                             misses(source.left, source.right, w->x.width));
}

// Copies one pixel's taps to `to`.
static void collect_taps(const warp *w, ow_corner to, int row, int column) {
  const int size = ow_pixel_bytes(w->x), count = w->taps;
  const box taps = taps_at(w, row, column);
  int columns[4];
  for (int j = 0; j < count; j++)
    columns[j] = ow_border_index(taps.left + j, w->x.width, w->border);
  for (int i = 0; i < count; i++) {
    const char *from = (const char *)ow_bordered_row(w->x, taps.top + i, w->border);
    for (int j = 0; j < count; j++) {
      const char *pixel =
          from && columns[j] >= 0 ? from + columns[j] * size : (const char *)w->constant;
      ow_copy_few(to.data + i * to.pitch + j * size, pixel, size);
    }
    char *row_of_taps = to.data + i * to.pitch;
    if (w->alpha) ow_premultiply(row_of_taps, row_of_taps, count, w->x.channels);
  }
}

// Gives each pixel of a strip that is one vector wide its own copy of its taps.
static void collect_strip(const warp *w, ow_corner room, strip *s, int top) {
  for (int k = 0; k < s->height * LANES; k++) {
    s->offsets[k] = k * w->taps * ow_pixel_bytes(w->x);
    collect_taps(w, (ow_corner){room.data + s->offsets[k], room.pitch}, top + k / LANES,
                 s->columns[0][k % LANES]);
  }
}

// `from` holds the pixels of `source`. Without one, it is room in which to collect the taps.
static void sample_tile(const warp *w, box tile, ow_corner from, const box *source) {
  const int size = ow_pixel_bytes(w->x), width = width_of(tile);
  const addressing address = {source ? source->top : 0, source ? source->left : 0, from.pitch,
                              size};
  strip s;
  s.left = tile.left, s.vectors = ow_ceil_div(width, LANES), s.ahead = w->ahead;
  // Spare lanes repeat the last column.
  const ow_px_i32 lanes = ((ow_px_i32)ow_px_byte_numbers() & 0xff) / 4;
  for (int v = 0; v < s.vectors; v++) {
    const real columns = __builtin_convertvector(tile.left + v * LANES + lanes, real);
    s.columns[v] = ow_px_clamp(columns, tile.left, tile.right);
  }
  for (int y = tile.top; y <= tile.bottom; y += STRIP_HEIGHT) {
    s.height = ow_min_i64(STRIP_HEIGHT, tile.bottom + 1 - y);
    if (w->taps == 1) locate(&s, w->map, y, address, 1);
    else if (w->taps == 2) locate(&s, w->map, y, address, 2);
    else locate(&s, w->map, y, address, 4);
    if (!source) collect_strip(w, from, &s, y);
    const ow_corner to = ow_corner_at(w->out, y, tile.left, 1);
    const ow_corner spare = {w->spare, TILE_WIDTH * size};
    sampler_for(w->taps, w->x.channels)(width % LANES ? spare : to, from, &s);
    if (width % LANES) ow_copy_rectangle(to, spare, s.height, width * size);
  }
}

// A pixel whose taps all miss the source is the constant itself. A blend of copies of the constant
// is that too, but for a few floats: infinities, -0, and under bicubic weights any but 0.
static void restore_constant(const warp *w, box tile) {
  bool may_differ = false;
  for (int c = 0; c < w->x.channels; c++) {
    const float value = w->outside[c];
    may_differ |= value ? w->taps == 4 || isinf(value) : signbit(value) != 0;
  }
  if (!OW_FLOATING || !may_differ) return;
  for (int y = tile.top; y <= tile.bottom; y++) {
    for (int x = tile.left; x <= tile.right; x++) {
      if (!is_constant(w, taps_at(w, y, x))) continue;
      ow_copy_few(ow_corner_at(w->out, y, x, 1).data, (const char *)w->outside,
                  ow_pixel_bytes(w->x));
    }
  }
}

#endif
