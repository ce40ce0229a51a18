// Pillow's SMOOTH filter and its blend, in one pass. The filter weighs a pixel 5 and its eight
// neighbours 1, and rounds the sum over 13, which is never a tie, so integers give Pillow's floats.
// The blend is in float32 and truncates. The outermost pixels are their own smooth values.
#include "opwright/kernel.h"

#include "ops/stencil/bytes.h"
#include "opwright/image/stencil.h"

// A column of vectors goes down this many rows, so that they share their sums across.
enum { ROWS = 6 };
// 2^16 / 13, rounded up. It divides exactly up to 6,500.
enum { THIRTEENTH = 5042 };

OW_KERNEL ow_vi32 blend(ow_vi32 smooth, ow_vi32 difference, float factor) {
  return __builtin_convertvector(to_floats(smooth) + factor * to_floats(difference), ow_vi32);
}

// Each half of a 32-bit lane is blended on its own.
OW_KERNEL ow_vi16 sharpen(ow_vu16 window, ow_vu16 pixels, float factor) {
  const ow_vu16 smooth = multiply_high(window + 4 * pixels + 6, THIRTEENTH);
  const ow_vi32 base = (ow_vi32)smooth, difference = (ow_vi32)(pixels - smooth);
  const ow_vi32 low = blend(base & 0xffff, difference << 16 >> 16, factor);
  const ow_vi32 high = blend(base >> 16, difference >> 16, factor);
  return pack_i16(low, high);
}

OW_KERNEL byte_sums sum_across(const uint8_t *middle, int channels, int count) {
  const byte_sums left = sums_of(load_at_most(middle - channels, count));
  const byte_sums right = sums_of(load_at_most(middle + channels, count));
  return add_times(add_times(left, right, 1), sums_of(load_at_most(middle, count)), 1);
}

// `count` elements of some inner rows. Lanes of `kept` are copied.
OW_KERNEL void sharpen_column(uint8_t *to, int64_t to_pitch, const uint8_t *from, int64_t pitch,
                              int rows, int count, int channels, float factor, ow_vu8 kept) {
  byte_sums above = sum_across(from - pitch, channels, count);
  byte_sums middle = sum_across(from, channels, count);
  for (int row = 0; row < rows; row++, from += pitch, to += to_pitch) {
    ow_row_prefetch(from, (ROWS + 1) * pitch);
    const byte_sums below = sum_across(from + pitch, channels, count);
    const byte_sums window = add_times(add_times(above, middle, 1), below, 1);
    const ow_vu8 pixels = load_at_most(from, count);
    const ow_vu8 packed = pack_u8(sharpen(even_sums(window), (ow_vu16)pixels & 0xff, factor),
                                  sharpen(window.odd, (ow_vu16)pixels >> 8, factor));
    // Two packs leave the four bytes of each 32-bit lane four apart, in this order.
    const uint8_t order[] = {0, 8, 4, 12, 1, 9, 5, 13, 2, 10, 6, 14, 3, 11, 7, 15};
    store_at_most(to, count, ow_select(kept, pixels, shuffle_segments(packed, order)));
    above = middle, middle = below;
  }
}

// The first and the last pixel of a row, and perhaps bytes between them.
OW_KERNEL void copy_ends(uint8_t *to, const uint8_t *from, int64_t bytes) {
  if (bytes < 4) memcpy(to, from, bytes);
  else memcpy(to, from, 4), memcpy(to + bytes - 4, from + bytes - 4, 4);
}

OW_KERNEL void kernel(ow_band band, ow_image x, double factor, const ow_value *alpha,
                      ow_image out) {
  if (x.width < 3) return ow_copy_rows(band, x, out);
  const int channels = x.channels;
  const int64_t inner = (x.width - 2) * channels;
  // With alpha there are 2 or 4 channels, so it has the same lanes in every vector.
  const uint32_t alphas = !ow_has_alpha(alpha) ? 0 : channels == 2 ? 0xff00ff00 : 0xff000000;
  const ow_vu8 kept = (ow_vu8)(alphas | (ow_vu32){0});
  // From 256 on, every difference saturates.
  const float bounded = fmin(factor, 256);
  const int64_t top = ow_max_i64(band.begin, 1), bottom = ow_min_i64(band.end, x.height - 1);
  if (band.begin < top) ow_copy_rows((ow_band){0, 1}, x, out);
  for (int64_t y = top; y < bottom; y += ROWS) {
    const int rows = ow_min_i64(bottom - y, ROWS);
    const uint8_t *from = ow_image_row(x, y);
    uint8_t *to = ow_image_row(out, y);
    for (int row = 0; row < rows; row++)
      copy_ends(to + row * out.pitch, from + row * x.pitch, ow_row_bytes(x));
    OW_COVER(i, inner) {
      sharpen_column(to + channels + i.offset, out.pitch, from + channels + i.offset, x.pitch, rows,
                     i.count, channels, bounded, kept);
    }
  }
  if (bottom < band.end) ow_copy_rows((ow_band){bottom, band.end}, x, out);
}
