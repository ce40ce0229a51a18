// The arithmetic of kernel.c. A thread takes a column of words, and sums a word's even and odd
// bytes in the halves of two registers.
#include "ops/stencil/patch.cuh"

constexpr int ROWS = 8;

using Sums = ow::Pack<unsigned, 2>;

struct Sharpen {
  ow::Stencil<uint8_t> stencil;
  ow::Planes<uint8_t> out;
  float factor;
  int alpha;  // the channel that is copied, or -1

  static OW_DEVICE Sums sum_across(Patch<uint8_t> patch, int row) {
    Sums sums = {};
#pragma unroll
    for (int across = -1; across <= 1; across++) {
      const unsigned word = patch.at(row, across);
      sums.lane[0] += word & 0x00ff00ff, sums.lane[1] += word >> 8 & 0x00ff00ff;
    }
    return sums;
  }

  // The bytes of a word that are alpha, or in the first or the last column.
  OW_DEVICE unsigned kept_bytes(ow::PlaneSpot spot) const {
    const ow::PlaneShape shape = stencil.shape;
    unsigned kept = 0;
#pragma unroll
    for (int k = 0; k < 4; k++) {
      const int pixel = shape.pixel_of(spot.element + k);
      const int channel = spot.plane + spot.element + k - pixel * shape.merged;
      if (pixel == 0 || pixel == shape.width - 1 || channel == alpha) kept |= 0xffu << 8 * k;
    }
    return kept;
  }

  OW_DEVICE unsigned sharpen(unsigned pixels, Sums window) const {
    unsigned word = 0;
#pragma unroll
    for (int k = 0; k < 4; k++) {
      const int pixel = pixels >> 8 * k & 0xff;
      const int smooth = ((window.lane[k % 2] >> k / 2 * 16 & 0xffff) + 4 * pixel + 6) / 13;
      const float blended = float(smooth) + factor * float(pixel - smooth);
      word |= unsigned(min(max(int(blended), 0), 255)) << 8 * k;
    }
    return word;
  }

  OW_DEVICE void operator()(ow::Block block) const {
    for_each_patch(stencil, block, OW_BORDER_CONSTANT, [&](auto patch, ow::PlaneSpot spot) {
      const unsigned kept = kept_bytes(spot);
      Sums above = sum_across(patch, -1), middle = sum_across(patch, 0);
      unsigned words[ROWS];
#pragma unroll
      for (int r = 0; r < ROWS; r++) {
        const Sums below = sum_across(patch, r + 1);
        const Sums window = above + middle + below;
        const unsigned pixels = patch.at(r, 0);
        const bool is_edge = spot.y + r == 0 || spot.y + r == stencil.shape.height - 1;
        words[r] = is_edge ? pixels : (pixels & kept) | (sharpen(pixels, window) & ~kept);
        above = middle, middle = below;
      }
      out.store(stencil.shape, spot, words);
    });
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, double factor, const ow_value *alpha,
             ow::Images<T> out) {
  const auto shape = ow::PlaneShape::of(x, out);
  const auto from = ow::Planes<const T>::of(x, shape);
  // From 256 on, every difference saturates.
  run_patches(passes, Sharpen{ow::Stencil<T>::of(from, shape, {1, 1, 1, 1}, ROWS),
                              ow::Planes<T>::of(out, shape), float(fmin(factor, 256)),
                              ow_has_alpha(alpha) ? x.channels - 1 : -1});
}
