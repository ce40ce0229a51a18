// The same pixels as kernel.c: resample.cuh has Pillow's convolution and nearest neighbour, and
// linear.cuh OpenCV's bilinear.
#include "linear.cuh"
#include "opwright/image/resample/resample.cuh"

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_ints size, int interpolation,
             bool antialias, int order, const ow_value *alpha, ow_ints part, ow::Images<T> out) {
  const ow_resize r =
      resize_of(interpolation, order, x.height, x.width, size, ow_has_alpha(alpha), part);
  if (antialias || is_nearest(r)) return ow_resample(passes, x, r, Unchanged<T>{}, out);
  const auto linear = [&](auto from, auto to) { resize_linear(passes, from, to); };
  if (r.alpha) blend_with_alpha(passes, x, Unchanged<T>{}, out, linear);
  else linear(x, out);
}
