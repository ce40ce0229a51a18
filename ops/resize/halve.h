// Bilinear interpolation to exactly half the size, where each pixel is the mean of a 2 x 2 square.
#ifndef OPS_RESIZE_HALVE_H_
#define OPS_RESIZE_HALVE_H_

#include "linear.h"

// `halve_vectors` returns how many elements of the row it wrote, a whole number of pixels.
#if OW_FLOATING
typedef struct {
  int channels;
} halving;

#define MEAN(sum) ((sum) * 0.25f)

OW_KERNEL halving halving_for(ow_image x) { return (halving){x.channels}; }

OW_KERNEL int64_t halve_vectors(float *to, float *above, float *below, halving h, int64_t count) {
  int64_t i = 0;
  if (h.channels == 1) {
    for (; i + 4 <= count; i += 4) {
      const quad *a = (const quad *)(above + 2 * i), *b = (const quad *)(below + 2 * i);
      const quad left = a[0] + b[0], right = a[1] + b[1];
      *(quad *)(to + i) = MEAN(even_lanes(left, right) + odd_lanes(left, right));
    }
  }
  for (; i + 4 <= count; i += h.channels) {
    const float *a = above + 2 * i, *b = below + 2 * i;
    const quad left = *(const quad *)a + *(const quad *)b;
    const quad right = *(const quad *)(a + h.channels) + *(const quad *)(b + h.channels);
    *(quad *)(to + i) = MEAN(left + right);
  }
  return i;
}
#else
#define MEAN(sum) (((sum) + 2) >> 2)

// A pair of pixels is 16 bytes at most. A piece is as many such pairs as a segment holds.
typedef struct {
  int bytes;      // of a piece
  ow_px pair_up;  // puts each element of a piece beside its right neighbour
  ow_px compact;  // joins the results of two pieces, which start 8 bytes apart
} halving;

OW_KERNEL halving halving_for(ow_image x) {
  const int size = ow_pixel_bytes(x), element = sizeof(ow_t);
  halving h = {OW_SEGMENT_BYTES / (2 * size) * 2 * size};
  for (int k = 0; k < OW_PX_BYTES; k++) {
    const int at = k % OW_SEGMENT_BYTES, i = at / (2 * element), side = at / element % 2;
    const int from = (i / x.channels * 2 + side) * size + i % x.channels * element + at % element;
    h.pair_up[k] = at < h.bytes ? from : OW_PX_ZERO;
    h.compact[k] = at < h.bytes ? at % (h.bytes / 2) + at / (h.bytes / 2) * 8 : OW_PX_ZERO;
  }
  return h;
}

OW_KERNEL wide_vector sum_pairs(char *const *pieces, int64_t at, halving h) {
  const wide_vector pairs = (wide_vector)ow_px_lookup(ow_px_load_rows(pieces, 1, at), h.pair_up);
  if (BITS == 8) return (wide_vector)ow_px_dot_bytes((ow_px)pairs, 1 + (ow_px){0});
  return (pairs & (wide)(ONE - 1)) + (pairs >> BITS);
}

// Each segment turns two pieces of each row into as many bytes as one piece has.
OW_KERNEL int64_t halve_vectors(ow_t *to, ow_t *above, ow_t *below, halving h, int64_t count) {
  enum { SEGMENTS = OW_PX_BYTES / OW_SEGMENT_BYTES };
  char *const results[] = {(char *)to, (char *)to + h.bytes};
  char *const upper[] = {(char *)above, (char *)above + 2 * h.bytes};
  char *const lower[] = {(char *)below, (char *)below + 2 * h.bytes};
  const int64_t last = count * (int64_t)sizeof(ow_t) - (SEGMENTS - 1) * h.bytes - OW_SEGMENT_BYTES;
  int64_t at = 0;
  for (; at <= last; at += SEGMENTS * h.bytes) {
    const int64_t first = 2 * at, second = first + h.bytes;
    const wide_vector a = sum_pairs(upper, first, h) + sum_pairs(lower, first, h);
    const wide_vector b = sum_pairs(upper, second, h) + sum_pairs(lower, second, h);
    ow_px_store_rows(results, 1, at, ow_px_lookup(narrow(MEAN(a), MEAN(b)), h.compact));
  }
  return at / sizeof(ow_t);
}
#endif

OW_KERNEL void halve_row(ow_t *to, ow_t *above, ow_t *below, halving h, ow_image out) {
  const int64_t channels = out.channels, count = out.width * channels;
  for (int64_t i = halve_vectors(to, above, below, h, count); i < count; i += channels) {
    for (int c = 0; c < channels; c++) {
      const int64_t left = 2 * i + c, right = left + channels;
      to[i + c] = MEAN((above[left] + below[left]) + (above[right] + below[right]));
    }
  }
}

#endif
