// Picks pixels out of a row by byte shuffles, as many at a time as lie within 16 bytes.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_SHUFFLES_H_
#define OPWRIGHT_IMAGE_RESAMPLE_SHUFFLES_H_

#include "opwright/image/rows.h"
#include "opwright/pixels.h"

// In bytes. A shuffle stores a whole vector, and the next overwrites what it had no pixels for.
typedef struct {
  int32_t from, to;
} shuffle;

typedef struct {
  const int32_t *indices;  // the input pixel for each output pixel
  int64_t covered;         // output pixels; those after them are left to scalar code
  int64_t count;
  shuffle *shuffles;
  ow_px *lookups;  // for each shuffle
} shuffle_plan;

// How many of the rising `indices` are below `limit`.
OW_KERNEL int64_t count_below(const int32_t *indices, int64_t count, int64_t limit) {
  while (count > 0 && indices[count - 1] >= limit) count--;
  return count;
}

// Each element is zero-extended to `lane_bytes`. Shuffles write the first `room` bytes of the
// result at most, and read the first `width` pixels at most.
static shuffle_plan plan_shuffles(const int32_t *indices, int64_t width, ow_image out,
                                  int lane_bytes, int64_t room) {
  const int size = ow_pixel_bytes(out), new_size = out.channels * lane_bytes;
  const int64_t last_load = width * size - OW_SEGMENT_BYTES;
  shuffle_plan g = {indices, 0, 0, ow_scratch(shuffle, out.width), ow_scratch(ow_px, out.width)};
  int64_t i = 0;
  while (last_load >= 0 && i < out.width && indices[i] < width &&
         i * new_size + OW_PX_BYTES <= room) {
    const shuffle r = g.shuffles[g.count] =
        (shuffle){ow_min_i64(indices[i] * size, last_load), i * new_size};
    uint8_t *lookup = memset(&g.lookups[g.count++], OW_PX_ZERO, OW_PX_BYTES);
    for (int used = 0; i < out.width && used + new_size <= OW_PX_BYTES; i++, used += new_size) {
      const int offset = indices[i] * size - r.from;
      if (offset + size > OW_SEGMENT_BYTES) break;
      for (int k = 0; k < size; k++) {
        lookup[used + k / sizeof(ow_t) * lane_bytes + k % sizeof(ow_t)] = offset + k;
      }
    }
  }
  g.covered = i;
  return g;
}

OW_KERNEL ow_px shuffled(const void *row, shuffle r, ow_px lookup) {
  return ow_px_lookup(ow_px_repeat((const char *)row + r.from), lookup);
}

#endif
