// NV12 on CUDA. Spans are those of the RGB image. nv12.h describes the format.
#ifndef OPS_CVT_COLOR_NV12_CUH_
#define OPS_CVT_COLOR_NV12_CUH_

#include "lanes.cuh"

constexpr int RUN = ow::pack_size<uint8_t>;
using Bytes = ow::Packed<uint8_t, RUN>;

OW_KERNEL ow::Span chroma_of(ow::Span span, int64_t height) {
  span.first.y = height + span.first.y / 2;
  return span;
}

OW_KERNEL integer video_y(int_pixel p) {
  return descale(p.of[0] * VIDEO_R + p.of[1] * VIDEO_G + p.of[2] * VIDEO_B, 20) + VIDEO_BLACK;
}

struct FromNv12 {
  static constexpr int BLOCKS = 3;
  ow::Images<const uint8_t> x;
  ow::Images<uint8_t> out;

  OW_DEVICE void operator()(ow::Span span) const {
    const Bytes luma = ow::load_run<1, RUN>(x, span).of[0];
    const Bytes uv = ow::load_run<1, RUN>(x, chroma_of(span, out.height)).of[0];
    Run<uint8_t, 3> rgb;
    set_pixels(rgb, [&](int k) {
      const int_pixel terms = chroma_terms(uv[k & ~1], uv[k | 1]);
      return saturated<uint8_t>(video_rgb(max(integer(luma[k]), VIDEO_BLACK), terms));
    });
    ow::store_run(out, span, rgb);
  }
};

struct ToNv12 {
  static constexpr int BLOCKS = 3;
  ow::Images<const uint8_t> x;
  ow::Images<uint8_t> out;

  OW_DEVICE void operator()(ow::Span span) const {
    const auto rgb = load_rgba(x, span);
    const Bytes luma = Bytes::of([&](int k) { return video_y(pixel_of(rgb, k)); });
    ow::store_run(out, span, Run<uint8_t, 1>{luma});
    if (span.first.y % 2) return;
    const Bytes uv = Bytes::of(
        [&](int k) { return k % 2 ? video_v(pixel_of(rgb, k - 1)) : video_u(pixel_of(rgb, k)); });
    ow::store_run(out, chroma_of(span, x.height), Run<uint8_t, 1>{uv});
  }
};

#endif
