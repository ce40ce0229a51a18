// Copying, mirroring and filling rectangles of pixels, for CPU kernels. A rectangle has `height`
// rows of `bytes` bytes, and a pixel has `size`. Nothing outside it is read or written.
#ifndef OPWRIGHT_IMAGE_MOVES_H_
#define OPWRIGHT_IMAGE_MOVES_H_

#include "opwright/image/arithmetic.h"
#include "opwright/image/rows.h"

// A rectangle's first pixel, and the bytes from each row to the next.
typedef struct {
  char *data;
  int64_t pitch;
} ow_corner;

// The rectangle goes down the image for a `step` of 1 and up for -1. For 0 it repeats row `y`.
OW_INLINE ow_corner ow_corner_at(ow_image image, int64_t y, int64_t x, int step) {
  return (ow_corner){(char *)ow_image_row(image, y) + x * ow_pixel_bytes(image),
                     step * image.pitch};
}

// Copies the first and the last `piece` bytes.
OW_INLINE void ow_copy_ends(char *to, const char *from, unsigned bytes, unsigned piece) {
  memcpy(to, from, piece);
  memcpy(to + (bytes - piece), from + (bytes - piece), piece);
}

// Copies up to 32 bytes.
OW_INLINE void ow_copy_few(char *to, const char *from, unsigned bytes) {
  if (bytes >= 16) ow_copy_ends(to, from, bytes, 16);
  else if (bytes >= 8) ow_copy_ends(to, from, bytes, 8);
  else if (bytes >= 4) ow_copy_ends(to, from, bytes, 4);
  else if (bytes >= 2) ow_copy_ends(to, from, bytes, 2);
  else if (bytes) *to = *from;
}

static inline void ow_copy_rectangle(ow_corner to, ow_corner from, int64_t height, int64_t bytes) {
  for (int64_t y = 0; y < height; y++) {
    char *row = to.data + y * to.pitch;
    const char *source = from.data + y * from.pitch;
    if (bytes < OW_PX_BYTES) {
      ow_copy_few(row, source, bytes);
      continue;
    }
    const int64_t last = bytes - OW_PX_BYTES;
    ow_px_store(row, ow_px_load(source));
#pragma GCC unroll 4
    for (int64_t at = OW_PX_BYTES - (uintptr_t)row % OW_PX_BYTES; at < last; at += OW_PX_BYTES) {
      ow_px_store(row + at, ow_px_load(source + at));
    }
    ow_px_store(row + last, ow_px_load(source + last));
  }
}

// Each of `numbers` modulo a pixel's size. The compiler works out the divisions.
OW_INLINE ow_px ow_place_in_pixel(ow_px numbers, int size) {
  if (size % 3) return numbers & (uint8_t)(size - 1);
  return size == 3 ? numbers % 3 : size == 6 ? numbers % 6 : numbers % 12;
}

// Writes the pixels before `end`, last first. A segment turns as many whole pixels as it holds,
// which is `turned` bytes, and the next store overwrites the rest of it.
OW_INLINE void ow_mirror_vector(char *to, char *end, ow_px order, int turned) {
  char *const ends[] = {end, end - turned};
  const ow_px pixels = ow_px_lookup(ow_px_load_rows(ends, 1, -OW_SEGMENT_BYTES), order);
  if (turned == OW_SEGMENT_BYTES) ow_px_store(to, pixels);
  else ow_px_store_rows((char *const[]){to, to + turned}, 1, 0, pixels);
}

// Each row's pixels in reverse order. Rows are read backwards, which processors foresee poorly, so
// a later one is fetched meanwhile.
static inline void ow_mirror_rectangle(ow_corner to, ow_corner from, int64_t height, int64_t bytes,
                                       int size) {
  const ow_px numbers = ow_px_byte_numbers() % OW_SEGMENT_BYTES;
  const ow_px places = ow_place_in_pixel(numbers, size);
  const ow_px order = ((uint8_t)-size - numbers + places + places) % OW_SEGMENT_BYTES;
  const int turned = OW_SEGMENT_BYTES / size * size, step = OW_PX_BYTES / OW_SEGMENT_BYTES * turned;
  const int64_t ahead = from.pitch * (bytes < 2048 ? 4 : 1) + bytes;
  for (int64_t y = 0; y < height; y++) {
    char *row = to.data + y * to.pitch, *source = from.data + y * from.pitch;
    int64_t left = bytes;
    for (; left >= 2 * OW_PX_BYTES; left -= 2 * step, row += 2 * step) {
      __builtin_prefetch(source + ahead - left);
      ow_mirror_vector(row, source + left, order, turned);
      ow_mirror_vector(row + step, source + left - step, order, turned);
    }
    for (; left >= OW_SEGMENT_BYTES; left -= turned, row += turned) {
      const ow_px pixels = ow_px_lookup(ow_px_repeat(source + left - OW_SEGMENT_BYTES), order);
      memcpy(row, &pixels, OW_SEGMENT_BYTES);
    }
    if (bytes < OW_SEGMENT_BYTES) {
      for (; left; left -= size, row += size) ow_copy_few(row, source + left - size, size);
    } else if (left) {
      const ow_px rest =
          ow_px_lookup(ow_px_repeat(source), (order + (uint8_t)left) % OW_SEGMENT_BYTES);
      ow_copy_few(row, (const char *)&rest, (unsigned)left % OW_PX_BYTES);
    }
  }
}

// Each segment gets a pixel's first `piece` bytes in its lower half, and its last in the upper. By
// way of memory, the load would have to wait for the narrower stores.
OW_INLINE ow_px ow_load_ends(const char *pixel, int size, int piece) {
  uint64_t first = 0, last = 0;
  memcpy(&first, pixel, piece);
  memcpy(&last, pixel + size - piece, piece);
  OW_PX(uint64_t) halves = {0};
  OW_UNROLLED(k, OW_PX_BYTES / 8) halves[k] = k % 2 ? last : first;
  return (ow_px)halves;
}

// Fills each row with the first pixel of the same row of `from`.
static inline void ow_fill_rectangle(ow_corner to, ow_corner from, int64_t height, int64_t bytes,
                                     int size) {
  const int piece = size >= 8 ? 8 : size >= 4 ? 4 : size >= 2 ? 2 : 1;
  ow_px places = ow_place_in_pixel(ow_px_byte_numbers(), size), pixels = {0};
  places += (ow_px)(places >= (uint8_t)piece) & (uint8_t)(8 + piece - size);
  const int filled = OW_PX_BYTES / size * size;
  for (int64_t y = 0; y < height; y++) {
    if (y == 0 || from.pitch) {
      const char *pixel = from.data + y * from.pitch;
      const ow_px ends = piece == 1   ? ow_load_ends(pixel, size, 1)
                         : piece == 2 ? ow_load_ends(pixel, size, 2)
                         : piece == 4 ? ow_load_ends(pixel, size, 4)
                                      : ow_load_ends(pixel, size, 8);
      pixels = ow_px_lookup(ends, places);
    }
    char *row = to.data + y * to.pitch;
    int64_t left = bytes;
    for (; left >= OW_PX_BYTES; left -= filled, row += filled) ow_px_store(row, pixels);
    const ow_px rest = pixels;
    ow_copy_few(row, (const char *)&rest, (unsigned)left % OW_PX_BYTES);
  }
}

#endif
