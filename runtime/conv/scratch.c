// The most scratch memory that the engine takes. It reads the kernels for their block sizes alone.
#pragma GCC diagnostic ignored "-Wunused-function"
#define OW_DTYPE ow_float32
#define OW_STORED float
#define OW_COMPUTED float
#define OW_FLOATING 1
#define HAS_HALVES 1
#define PACKS_ONCE 0
#include "kernels/filter_gradient.h"
#include "kernels/staged.h"

ow_scratch_size ow_convolution_scratch(const ow_convolution *c) {
  // A box is rounded up to whole tiles, which a dilation stretches. A point is a Winograd tile's.
  enum { TILE_SIDE = 8, BOX = 4 * BOX_PIXELS, POINTS = 18 };
  const int64_t real = c->dtype == ow_float64 ? 8 : 4, taps = c->axes[0].taps * c->axes[1].taps;
  const int64_t depth = with_spare(ow_depth_of(c));
  int64_t pixels = c->images, read = c->images;
  for (int d = 0; d < 2; d++)
    pixels *= c->axes[d].out + TILE_SIDE, read *= span_of(c->axes[d], c->axes[d].out + TILE_SIDE);
  pixels = with_spare(ow_min_i64(pixels, BOX));

  const int64_t read_together = paneling_of(c, WIDEST_BLOCK).groups * c->inputs;
  const int64_t channels =
      ow_max_i64(read_together, has_narrow_groups(c) * WIDEST_BLOCK) + 2 * LINE;
  const int64_t window = ow_min_i64(pixels * taps, read) * channels;
  const int64_t panel = (pixels + 1 + depth) * WIDEST_BLOCK;
  const int64_t tiles = pixels / 4 * (c->inputs + 2 * LINE + WIDEST_BLOCK);
  const int64_t winograd =
      taps < 9 ? 0 : POINTS * (tiles + (MOST_SLAB_INPUTS + LINE) * WIDEST_BLOCK);
  const int64_t tables = (QUEUE_LINES + pixels + strip_pointers(c)) * sizeof(void *);
  const int64_t staged = (window + panel + winograd) * real + tables + pixels * sizeof(tile);
  const int64_t pointwise =
      ow_gemm_scratch_bytes(ow_max_i64(pixels_of(c), c->outputs), c->inputs, real);

  // Winograd's form of the filters, in slabs of whole pages, is at most six times as large.
  const int64_t filters = c->groups * (c->outputs + WIDEST_BLOCK) * depth * real;
  const int64_t packed = ow_max_i64(filters, ow_min_i64(6 * filters, MOST_PACKED_BYTES));
  return (ow_scratch_size){packed + depth * sizeof(int64_t), ow_max_i64(staged, pointwise)};
}

// A thread has a window and a panel, as in ow_convolve, and with one slice its own sums.
ow_scratch_size ow_filter_gradients_scratch(const ow_convolution *c) {
  const int64_t real = c->dtype == ow_float64 ? 8 : 4, parts = ow_depth_of(c) / PART_TERMS + 1;
  const int64_t rows = ow_depth_of(c) + parts * (with_spare(0) + 1);
  const int64_t sums = c->groups * (c->outputs + WIDEST_BLOCK) * rows * real;
  // The slices of a depthwise layer are limited only by their size, which padding may double.
  const int64_t slices = ow_max_i64(MOST_SLICES * sums, 2 * MOST_SUMS * real);
  return (ow_scratch_size){slices + parts * (sizeof(gradient_job) + 64) + rows * sizeof(int64_t),
                           sums + ow_convolution_scratch(c).thread};
}
