// grad_x the other way round: a matrix product gives each pixel's share for every tap, and the
// shares are added where their taps read. Its speed does not depend on the number of input
// channels, and it has no terms but those of the definition.
#ifndef OPS_CONV2D_SCATTER_H_
#define OPS_CONV2D_SCATTER_H_

#include "layer.h"
#include "opwright/gemm.h"
#include "opwright/kernel.h"

// A band is the rows of grad_x that BAND rows of the result step over.
enum { BAND = 16, SHARE_PIXELS = 256 };

typedef struct {
  const layer *l;       // its x is grad_x, and its y is the gradient of the result
  const ow_t *filters;  // contiguous
  int64_t height, bands;
} scatter_job;

// Adds the shares of one row of the result to the band's totals, which start at row `top`.
static void add_shares(const layer *l, const ow_real *shares, int64_t pitch, int64_t row,
                       ow_real *totals, int64_t top, int64_t height) {
  const axis down = l->axes[0], across = l->axes[1];
  for (int64_t k = 0; k < l->inputs * down.taps; k++) {
    const int64_t y = row * down.stride + k % down.taps * down.dilation - down.padding - top;
    for (int64_t tap = 0; y >= 0 && y < height && tap < across.taps; tap++) {
      const int64_t left = tap * across.dilation - across.padding;
      const int64_t end = ow_count_below(across.in, left, across.stride, across.out);
      const ow_real *from = shares + (k * across.taps + tap) * pitch;
      ow_real *to = totals + (k / down.taps * height + y) * across.in + left;
      OW_UNROLL_TWICE
      for (int64_t x = ow_count_below(0, left, across.stride, end); x < end; x++)
        to[x * across.stride] += from[x];
    }
  }
}

static void store_band(const layer *l, const ow_real *totals, ow_t *first, int64_t height) {
  const int64_t width = l->axes[1].in;
  for (int64_t k = 0; k < l->inputs * height; k++, totals += width) {
    ow_t *row = first + k / height * l->x.channel + k % height * l->x.step[0];
    for (int64_t x = 0; x < width; x++) ow_put(row + x * l->x.step[1], totals[x]);
  }
}

static void scatter_bands(void *context, int64_t begin, int64_t end) {
  const scatter_job *j = context;
  const layer *l = j->l;
  const axis down = l->axes[0], across = l->axes[1];
  const planes *y = &l->y;
  const int64_t depth = ow_depth_of(l);
  const int64_t rows =
      y->step[0] == across.out * y->step[1] ? ow_ceil_div(SHARE_PIXELS, across.out) : 1;
  ow_real *shares = ow_scratch(ow_real, depth * rows * across.out);
  ow_real *totals = ow_scratch(ow_real, l->inputs * j->height * across.in);
  for (int64_t item = begin; item < end; item++) {
    const int64_t top = item % j->bands * j->height;
    const int64_t group = item / j->bands % l->groups, n = item / j->bands / l->groups;
    const int64_t height = ow_min_i64(j->height, down.in - top);
    const int64_t reach = (down.taps - 1) * down.dilation;
    const int64_t stop = ow_count_below(top + height, -down.padding, down.stride, down.out);
    memset(totals, 0, l->inputs * height * across.in * sizeof(ow_real));
    for (int64_t row = ow_count_below(top, reach - down.padding, down.stride, stop); row < stop;
         row += rows) {
      const int64_t count = ow_min_i64(rows, stop - row), pixels = count * across.out;
      ow_t *grad =
          (ow_t *)y->data + n * y->image + group * l->outputs * y->channel + row * y->step[0];
      ow_product p = {depth, pixels, l->outputs};
      p.a = (ow_matrix){(ow_t *)j->filters + group * l->outputs * depth, OW_DTYPE, 1, depth};
      p.b = (ow_matrix){grad, OW_DTYPE, y->channel, y->step[1]};
      p.c =
          (ow_matrix){shares, _Generic(*shares, float: ow_float32, double: ow_float64), pixels, 1};
      ow_gemm(&p);
      for (int64_t k = 0; k < count; k++)
        add_shares(l, shares + k * across.out, pixels, row + k, totals, top, height);
    }
    store_band(
        l, totals,
        (ow_t *)l->x.data + n * l->x.image + group * l->inputs * l->x.channel + top * l->x.step[0],
        height);
  }
}

static void scatter(const layer *l, const ow_tensor *weight) {
  scatter_job j = {l, ow_contiguous(weight).data,
                   ow_min_i64(BAND * l->axes[0].stride, l->axes[0].in)};
  j.bands = ow_ceil_div(l->axes[0].in, j.height);
  ow_parallel_for(l->images * l->groups * j.bands, 1, scatter_bands, &j);
}

#endif
