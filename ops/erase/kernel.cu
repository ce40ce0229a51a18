// The rectangle is an image of its own, which is stored to and never loaded.
#include "ops/pointwise/lanes.cuh"
#include "opwright/image/constant.h"

template <class T>
struct Fill {
  static constexpr int BLOCKS = 2, N = ow::pack_size<T>;
  ow::Images<T> rectangle;
  T value[4];

  OW_DEVICE void operator()(ow::Span span) const {
    ow::Run<T, 4, N> run;
    UNROLLED(c, 4) run.of[c] = ow::Packed<T, N>::of([&](int) { return value[c]; });
    store_channels(rectangle, span, run);
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<T> x, int64_t top, int64_t left, ow_ints size,
             ow_floats value) {
  const int64_t y = ow_max_i64(top, 0), column = ow_max_i64(left, 0);
  x.height = ow_min_i64(top + size.items[0], x.height) - y;
  x.width = ow_min_i64(left + size.items[1], x.width) - column;
  if (x.height <= 0 || x.width <= 0) return;
  x.data += y * x.row_step + column * x.pixel_step;
  Fill<T> fill = {x};
  for (int c = 0; c < x.channels; c++) fill.value[c] = ow_constant_of(value, c, sizeof(T));
  ow::for_each_span<Fill<T>::N>(passes, x.count, x.height, x.width, fill);
}
