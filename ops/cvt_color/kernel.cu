// The same pixels as kernel.c, from the same formulas. One pass serves every code but NV12's, so
// that a list is one launch whatever its codes and channels.
#include "lanes.cuh"
#include "nv12.cuh"

OW_KERNEL int_pixel uint8_rgb2hsv(int_pixel p) {
  const integer r = p.of[0], g = p.of[1], b = p.of[2];
  const integer v = max(max(r, g), b), range = v - min(min(r, g), b);
  const integer place = v == r ? g - b + range : v == g ? b - r + 3 * range : r - g + 5 * range;
  const int_pixel hsv = hue_and_saturation(int_pixel_of(place, range, v));
  return int_pixel_of(hsv.of[0] >= 180 ? hsv.of[0] - 180 : hsv.of[0], hsv.of[1], v);
}

OW_KERNEL int_pixel uint8_hsv2rgb(int_pixel p) {
  const int_pixel shade = uint8_shades(p);
  const unsigned sixth = unsigned(p.of[0]) / 30 % 6;
  return int_pixel_of(SHADE_IN(sixth, 5, shade), SHADE_IN(sixth, 1, shade),
                      SHADE_IN(sixth, 3, shade));
}

template <class T>
struct Convert {
  static constexpr int BLOCKS = 3;
  ow::Images<const T> x;
  ow::Images<T> out;
  int code;

  OW_DEVICE auto gray(Run<T, 4> run) const {
    const bool blue_first = code == CODE_BGR2GRAY;
    if constexpr (sizeof(T) == 4) {
      return Run<T, 1>::Plane::of([&](int k) { return real_gray(pixel_of(run, k), blue_first); });
    } else {
      if (blue_first) run = {run.of[2], run.of[1], run.of[0]};
      return Run<T, 1>::Plane::of([&](int k) { return fixed_gray(pixel_of(run, k)); });
    }
  }

  OW_DEVICE Run<T, 3> three_channels(const Run<T, 4> &run) const {
    Run<T, 3> result = {run.of[2], run.of[1], run.of[0]};
    const auto apply = [&](auto formula) {
      set_pixels(result, [&](int k) { return formula(pixel_of(run, k)); });
    };
    if constexpr (sizeof(T) == 4) {
      if (code == CODE_RGB2YUV) apply([](real_pixel p) { return real_rgb2yuv(p); });
      else if (code == CODE_YUV2RGB) apply([](real_pixel p) { return real_yuv2rgb(p); });
      else if (code == CODE_RGB2HSV) apply([](real_pixel p) { return real_rgb2hsv(p); });
      else if (code == CODE_HSV2RGB) apply([](real_pixel p) { return real_hsv2rgb(p); });
    } else {
      constexpr int HALF = LARGEST<T> / 2 + 1;
      if (code == CODE_RGB2YUV)
        apply([](int_pixel p) { return saturated<T>(fixed_rgb2yuv(p, HALF)); });
      else if (code == CODE_YUV2RGB)
        apply([](int_pixel p) { return saturated<T>(fixed_yuv2rgb(p, HALF)); });
      else if (sizeof(T) == 1 && code == CODE_RGB2HSV)
        apply([](int_pixel p) { return uint8_rgb2hsv(p); });
      else if (sizeof(T) == 1 && code == CODE_HSV2RGB)
        apply([](int_pixel p) { return uint8_hsv2rgb(p); });
    }
    return result;
  }

  OW_DEVICE void operator()(ow::Span span) const {
    const Run<T, 4> run = load_rgba(x, span);
    if (code == CODE_RGB2RGBA) ow::store_run(out, span, run);
    else if (code == CODE_RGB2GRAY || code == CODE_BGR2GRAY)
      ow::store_run(out, span, Run<T, 1>{gray(run)});
    else ow::store_run(out, span, three_channels(run));
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int code, ow::Images<T> out) {
  if constexpr (sizeof(T) == 1) {
    if (code == CODE_NV122RGB)
      return ow::for_each_span<RUN>(passes, x.count, out.height, x.width, FromNv12{x, out});
    if (code == CODE_RGB2NV12)
      return ow::for_each_span<RUN>(passes, x.count, x.height, x.width, ToNv12{x, out});
  }
  ow::join_rows(x, out);
  ow::for_each_span<ow::pack_size<T>>(passes, x.count, x.height, x.width, Convert<T>{x, out, code});
}
