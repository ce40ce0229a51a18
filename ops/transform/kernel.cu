// A thread computes one pixel, by the routes of mapping.h. Running sums cannot be shared out, so a
// scale first tabulates its two, and in the route SUMS a thread takes a whole row.
#include "opwright/image/constant.h"
#include "opwright/image/resample/alpha.cuh"

using real = double;
#include "filters.h"

struct Canvas {
  ow::Images<const uint8_t> x;
  ow::Images<uint8_t> out;
  ow::Pack<uint8_t, 4> fill;

  // A negative `row` or `column` gives the fill.
  OW_DEVICE void copy(ow::Pixel p, int row, int column) const {
    const bool inside = row >= 0 && column >= 0;
#pragma unroll 1
    for (int c = 0; c < x.channels; c++)
      out(p, c) = inside ? x({p.n, row, column}, c) : ow::pick(fill, c);
  }
};

// The source's row for each of the window's rows, and then its column for each column.
struct Tabulate {
  static constexpr int THREADS = 32;
  mapping map;
  int height, width, source_height, source_width;
  int *table;

  OW_DEVICE void operator()(ow::Block block) const {
    if (threadIdx.x == 0)
      list(table, height, sum_at_row(map.y, 0), map.y.per_row, map.top, source_height);
    if (threadIdx.x == 1)
      list(table + height, width, sum_at_row(map.x, 0), map.x.per_column, map.left, source_width);
  }

  static OW_DEVICE void list(int *to, int count, double start, double step, int skipped,
                             int length) {
    double at = after_steps(start, step, skipped);
    for (int k = 0; k < count; k++, at += step) to[k] = pixel_at(at, length);
  }
};

struct Scale {
  Canvas canvas;
  const int *table;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, canvas.out.pixels()) {
      const ow::Pixel p = canvas.out.pixel(index);
      canvas.copy(p, table[p.y], table[canvas.out.height + p.x]);
    }
  }
};

struct FixedPoint {
  Canvas canvas;
  fixed x, y;

  static OW_DEVICE int source_of(fixed axis, ow::Pixel p) {
    const int64_t at = axis.origin + p.x * axis.per_column + p.y * axis.per_row;
    return at >= 0 && at < axis.limit ? at >> FRACTION_BITS : -1;
  }

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, canvas.out.pixels()) {
      const ow::Pixel p = canvas.out.pixel(index);
      canvas.copy(p, source_of(y, p), source_of(x, p));
    }
  }
};

struct RunningSums {
  static constexpr int BLOCKS = 1;
  Canvas canvas;
  mapping map;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, canvas.out.count * canvas.out.height) {
      int64_t n = index;
      const int row = ow::take_digit(n, canvas.out.height);
      double x = after_steps(sum_at_row(map.x, map.top + row), map.x.per_column, map.left);
      double y = after_steps(sum_at_row(map.y, map.top + row), map.y.per_column, map.left);
      for (int k = 0; k < canvas.out.width; k++, x += map.x.per_column, y += map.y.per_column)
        canvas.copy({n, row, k}, pixel_at(y, canvas.x.height), pixel_at(x, canvas.x.width));
    }
  }
};

template <int TAPS>
struct Centres {
  static constexpr int BLOCKS = 1;
  Canvas canvas;
  mapping map;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, canvas.out.pixels()) {
      const ow::Pixel p = canvas.out.pixel(index);
      const auto [x, y] = point_of(&map, map.top + p.y + 0.5, map.left + p.x + 0.5);
      const int row = pixel_at(y, canvas.x.height), column = pixel_at(x, canvas.x.width);
      if (TAPS == 1 || row < 0 || column < 0) canvas.copy(p, row, column);
      else if constexpr (TAPS > 1) blend(p, x - 0.5, y - 0.5);
    }
  }

  OW_DEVICE void blend(ow::Pixel p, double x, double y) const {
    const auto &source = canvas.x;
    const double across = x - floor(x), down = y - floor(y);
    const int left = int(floor(x)) - (TAPS == 4), top = int(floor(y)) - (TAPS == 4);
#pragma unroll 1
    for (int c = 0; c < source.channels; c++) {
      double rows[TAPS], taps[TAPS];
#pragma unroll
      for (int i = 0; i < TAPS; i++) {
        const int row = min(max(top + i, 0), int(source.height) - 1);
#pragma unroll
        for (int j = 0; j < TAPS; j++)
          taps[j] = source({p.n, row, min(max(left + j, 0), int(source.width) - 1)}, c);
        rows[i] = interpolate(taps, across);
      }
      canvas.out(p, c) = int(fmin(fmax(interpolate(rows, down), 0.0), 255.0));
    }
  }

  static OW_DEVICE double interpolate(const double *v, double t) {
    if constexpr (TAPS == 2) return line(v[0], v[1] - v[0], t);
    else return cubic(v[0], v[1], v[2], v[3], t);
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_floats coefficients, ow_ints size,
             int interpolation, ow_floats fill, ow_ints window, const ow_value *alpha,
             ow::Images<T> out) {
  const mapping map = mapping_of(coefficients, size, interpolation, window);
  Canvas canvas = {x, out};
  for (int c = 0; c < x.channels; c++) canvas.fill.lane[c] = ow_constant_of(fill, c, sizeof(T));
  const auto filter = [&](ow::Images<const T> from, ow::Images<T> to) {
    if (map.taps == 2) passes.run(Centres<2>{{from, to, canvas.fill}, map}, to.pixels());
    else passes.run(Centres<4>{{from, to, canvas.fill}, map}, to.pixels());
  };
  if (map.path == SCALE) {
    int *table = passes.scratch<int>(out.height + out.width);
    passes.run_blocks(
        Tabulate{map, int(out.height), int(out.width), int(x.height), int(x.width), table}, 1);
    passes.run(Scale{canvas, table}, out.pixels());
  } else if (map.path == FIXED) {
    const fixed across = fixed_of(map.x, &map, x.width), down = fixed_of(map.y, &map, x.height);
    passes.run(FixedPoint{canvas, across, down}, out.pixels());
  } else if (map.path == SUMS) {
    passes.run(RunningSums{canvas, map}, out.count * out.height);
  } else if (map.taps == 1) {
    passes.run(Centres<1>{canvas, map}, out.pixels());
  } else if (ow_has_alpha(alpha)) {
    blend_with_alpha(passes, x, Unchanged<T>{}, out, filter);
  } else {
    filter(x, out);
  }
}
