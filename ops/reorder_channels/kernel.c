// Between interleaved colour images, shuffles move a vector of pixels at a time. In any
// other layout, planes are copied or filled.
#include "ops/pointwise/lanes.h"
#include "opwright/image/window.h"

#define OW_IS_LIGHT

enum { SIZE = sizeof(ow_t) };

typedef struct {
  const int64_t *sources;
  ow_t value;
} reordering;

// A segment takes as many pixels as have one 32-bit word of each channel.
enum { SEGMENT_PIXELS = 4 / SIZE, PIXELS = OW_VECTOR_BYTES / OW_SEGMENT_BYTES * SEGMENT_PIXELS };

typedef struct {
  integer spread, gather;  // words to their segments, and back together
  ow_vu8 places, fill;
  int inputs, outputs;
} shuffle;

OW_KERNEL ow_vu8 in_every_segment(const void *bytes) {
  const integer first = (integer)ow_load_lanes(bytes, 4, 4);
  return (ow_vu8)__builtin_shuffle(first, LANE_BY_LANE(integer, k, k % 4));
}

OW_KERNEL shuffle shuffle_for(reordering r, int inputs, int outputs) {
  uint8_t places[OW_SEGMENT_BYTES] = {0};
  ow_t fill[OW_SEGMENT_BYTES / SIZE] = {0};
  for (int k = 0, at = 0; k < SEGMENT_PIXELS; k++) {
    for (int c = 0; c < outputs; c++, at++) {
      if (r.sources[c] < 0) fill[at] = r.value;
      for (int byte = 0; byte < SIZE; byte++) {
        places[at * SIZE + byte] =
            r.sources[c] < 0 ? OW_PX_ZERO : (k * inputs + r.sources[c]) * SIZE + byte;
      }
    }
  }
  const integer words = LANE_BY_LANE(integer, k, k);
  return (shuffle){inputs == 3 ? words - words / 4 : words,
                   outputs == 3 ? words + words / 3 : words,
                   in_every_segment(places),
                   in_every_segment(fill),
                   inputs,
                   outputs};
}

OW_KERNEL void shuffle_pixels(ow_t *to, int stored, const ow_t *from, int loaded, shuffle s) {
  const integer spread = __builtin_shuffle((integer)ow_load_lanes(from, loaded, SIZE), s.spread);
  const integer moved = (integer)(shuffle_segments((ow_vu8)spread, s.places) | s.fill);
  ow_store_lanes(to, stored, SIZE, (ow_vu8)__builtin_shuffle(moved, s.gather));
}

// Until the row's end is near, vectors are whole, and each store overwrites the last one's spare.
OW_KERNEL void shuffle_row(ow_t *to, const ow_t *from, int64_t width, shuffle s) {
  enum { WHOLE = OW_VECTOR_BYTES / SIZE };
  const int from_step = PIXELS * s.inputs, to_step = PIXELS * s.outputs;
#pragma GCC unroll 2
  for (; width >= 2 * PIXELS; width -= PIXELS, from += from_step, to += to_step)
    shuffle_pixels(to, WHOLE, from, WHOLE, s);
  for (; width > 0; width -= PIXELS, from += from_step, to += to_step) {
    const int pixels = ow_min_i64(width, PIXELS);
    shuffle_pixels(to, pixels * s.outputs, from, pixels * s.inputs, s);
  }
}

static void move_planes(const piece *p, const void *context) {
  const reordering *r = context;
  for (int c = 0; c < p->outputs; c++) {
    const ow_corner to = {p->to[c]}, value = {(char *)&r->value};
    if (r->sources[c] < 0) ow_fill_rectangle(to, value, 1, p->count * SIZE, SIZE);
    else memcpy(to.data, p->from[r->sources[c]], p->count * SIZE);
  }
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_ints sources, double value, ow_image out) {
  const ow_floats values = {&value, 1};
  const reordering r = {sources.items, ow_constant_of(values, 0, SIZE)};
  if (x.planar || out.planar || x.channels == 1 || out.channels == 1)
    return map_planes(band, x, SIZE, out, SIZE, move_planes, &r);
  const shuffle s = shuffle_for(r, x.channels, out.channels);
  ow_join_rows(&band, &x, SIZE, &out, SIZE);
  for (int64_t y = band.begin; y < band.end; y++)
    shuffle_row(ow_image_row(out, y), ow_image_row(x, y), out.width, s);
}
