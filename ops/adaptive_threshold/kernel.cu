// The second pass of either mean compares it with the pixel. The Gaussian keeps the order of
// gaussian_means.h: across into scratch memory, and then down.
#include "ops/box_blur/means.cuh"
#include "rule.h"

struct Compare {
  ow::Planes<const uint8_t> x;
  ow::Planes<uint8_t> out;
  rule levels;

  OW_DEVICE void operator()(ow::PlaneSpot spot, int mean) const {
    const bool is_bright = x.data[x.offset(spot)] - mean > levels.margin;
    out.data[out.offset(spot)] = is_bright ? levels.bright : levels.dark;
  }
};

// A thread sums one element along one axis.
struct GaussianPass {
  static constexpr bool IN_SHARED = true;
  Compare compare;
  ow::Planes<float> sums;
  ow::PlaneShape shape;
  bool is_down;
  gaussian weights;

  __host__ __device__ int64_t items() const {
    return shape.count * shape.planes * shape.height * shape.length();
  }

  OW_DEVICE float sum_across(ow::PlaneSpot spot) const {
    const uint8_t *own = compare.x.data + compare.x.offset(spot);
    const int pixel = shape.pixel_of(spot.element);
    const int64_t step = shape.merged * compare.x.element_step;
    float sum = 0;
    for (int j = -weights.radius; j <= weights.radius; j++) {
      const int moved = ow_border_index(pixel + j, shape.width, OW_BORDER_REPLICATE) - pixel;
      sum = fmaf(__ldg(own + moved * step), weights.at[abs(j)], sum);
    }
    return sum;
  }

  OW_DEVICE float sum_down(ow::PlaneSpot spot) const {
    const float *top = sums.data + sums.offset({spot.n, spot.plane, 0, spot.element});
    const auto at = [&](int y) {
      return top[ow_border_index(y, shape.height, OW_BORDER_REPLICATE) * sums.row_step];
    };
    float sum = at(spot.y) * weights.at[0];
    for (int j = 1; j <= weights.radius; j++)
      sum = fmaf(at(spot.y - j) + at(spot.y + j), weights.at[j], sum);
    return sum;
  }

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, items()) {
      int64_t n = index;
      const int element = ow::take_digit(n, shape.length()), y = ow::take_digit(n, shape.height);
      const int plane = ow::take_digit(n, shape.planes);
      const ow::PlaneSpot spot = {n, plane, y, element};
      if (is_down) compare(spot, __float2int_rn(sum_down(spot)));
      else sums.data[sums.offset(spot)] = sum_across(spot);
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int64_t ksize, double offset, int method,
             int64_t max_value, bool invert, ow::Images<T> out) {
  const auto shape = ow::PlaneShape::of(x, out);
  const Compare compare = {ow::Planes<const T>::of(x, shape), ow::Planes<T>::of(out, shape),
                           rule_of(offset, max_value, invert)};
  if (method == METHOD_MEAN)
    return run_box(passes, compare.x, shape, ksize, ksize, OW_BORDER_REPLICATE, compare);
  const auto sums = ow::Planes<float>::scratch(passes, shape);
  for (const bool is_down : {false, true}) {
    GaussianPass pass = {compare, sums, shape, is_down, {}};
    find_gaussian(&pass.weights, ksize, is_down ? x.height : x.width);
    passes.run(pass, pass.items());
  }
}
