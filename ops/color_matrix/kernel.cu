// The same pixels as kernel.c. Each thread reads its image's matrix into registers.
#include "ops/pointwise/lanes.cuh"
#include "weights.h"

template <class T>
struct Multiply {
  ow::Tables<const float> matrix;
  int channels;

  OW_DEVICE auto of_image(int64_t n) const {
    weights w = {};
    UNROLLED(r, 4) {
      if (r >= matrix.rows) continue;
      UNROLLED(c, 4) w.of[r][c] = c < channels ? matrix(n, r, c) : 0;
      if (matrix.columns > channels) w.of[r][OFFSET] = matrix(n, r, channels);
    }
    w = classified(w, matrix.rows, channels, sizeof(T));
    return [w, this](pixel p) {
      if (w.is_fixed) return fixed_point_product(p, &w);
      if (!w.is_diagonal) return product(p, channels, &w, 4, sizeof(T));
      result_pixel result;
      UNROLLED(c, 4) result.of[c] = scaled(p.of[c], w.of[c], c, sizeof(T));
      return result;
    };
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow::Tables<const float> matrix,
             ow::Images<T> out) {
  map_pixels(passes, x, out, Multiply<T>{matrix, x.channels});
}
