// The same values as convert.h, on CUDA.
#ifndef OPS_POINTWISE_CONVERT_CUH_
#define OPS_POINTWISE_CONVERT_CUH_

#include "lanes.cuh"

template <class U>
struct Conversion {
  float scale, offset;

  OW_DEVICE auto of_image(int64_t) const {
    return [this](pixel x) {
      const auto channel = [&](int c) {
        return as_result(fmaf(x.of[c], scale, offset), sizeof(U));
      };
      return result_pixel{{channel(0), channel(1), channel(2), channel(3)}};
    };
  }
};

template <class T, class U>
void convert(ow::Passes &passes, ow::Images<const T> x, float scale, float offset,
             ow::Images<U> out) {
  map_pixels(passes, x, out, Conversion<U>{scale, offset});
}

#endif
