// The same noise as kernel.c.
#include "ops/pointwise/lanes.cuh"
#include "opwright/philox.h"
#include "quantile.h"

template <class T>
struct AddNoise {
  ow::Tables<const int64_t> seeds;
  float sigma, mean;
  int draws;

  OW_DEVICE auto of_image(int64_t n) const {
    return [seed = uint64_t(seeds(n)), this](pixel p) {
      result_pixel result;
      float noise = 0;
      UNROLLED(c, 4) {
        const ow_random at = {seed, uint64_t(p.index), uint32_t(c)};
        if (c < draws) noise = fmaf(normal_quantile(ow_random_bits(at) >> 8), sigma, mean);
        result.of[c] = as_result(p.of[c] + noise, sizeof(T));
      }
      return result;
    };
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow::Tables<const int64_t> seed,
             double sigma, double mean, bool per_channel, ow::Images<T> out) {
  const int draws = per_channel ? x.channels : 1;
  map_pixels(passes, x, out, AddNoise<T>{seed, float(sigma), float(mean), draws});
}
