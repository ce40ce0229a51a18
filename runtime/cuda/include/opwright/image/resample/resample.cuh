// The pixels of resample.h, on CUDA. Weights and indices are worked out on the device, so a call
// copies nothing from the host and can be captured in a graph.
//
// Lanczos is the one exception: where the C library's sine is not the nearest double, a weight
// differs in its last bits, and a sum that falls on a tie may round the other way. See sine.cuh.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_RESAMPLE_CUH_
#define OPWRIGHT_IMAGE_RESAMPLE_RESAMPLE_CUH_

#include "opwright/image/resample/alpha.cuh"
#include "opwright/image/resample/nearest.cuh"
#include "opwright/image/resample/passes.cuh"

// The images between the passes. They lie as `like` does, which is the other end of the vertical
// pass, and every row is aligned for quads.
template <class T, class U>
ow::Images<T> scratch_like(ow::Passes &passes, ow::Images<U> like, int64_t height) {
  const int channels = like.channels, merged = merged_channels(like);
  const int64_t row = ow_round_up(like.width * merged, QUAD), plane = height * row;
  const int64_t image = channels / merged * plane;
  return {.data = passes.scratch<T>(like.count * image),
          .count = like.count,
          .height = height,
          .width = like.width,
          .channels = channels,
          .image_step = image,
          .row_step = row,
          .pixel_step = merged,
          .channel_step = merged == channels ? 1 : plane};
}

// The part of `x` that the wanted pixels read, from which windows are counted.
template <class T>
ow::Images<const T> source_of(ow_resize r, ow::Images<const T> x) {
  const window rows = span_of(r.interpolation, r.down),
               columns = span_of(r.interpolation, r.across);
  x.data += rows.first * x.row_step + columns.first * x.pixel_step;
  x.height = rows.count;
  x.width = columns.count;
  return x;
}

// `x` is from `source_of`. Between the passes, pixels are rounded to T.
template <class T, class Epilogue>
void convolve(ow::Passes &passes, ow::Images<const T> x, ow_resize r, Epilogue epilogue,
              Results<Epilogue> out) {
  auto down = Axis<Weight<T>>::of(r.interpolation, r.down, false);
  auto across = Axis<Weight<T>>::of(r.interpolation, r.across, true);
  weights_pass(passes, down, across);
  if (!down.length) {
    horizontal_pass(passes, x, across, epilogue, out);
  } else if (!across.length) {
    vertical_pass(passes, x, down, epilogue, out);
  } else if (is_vertical_first(r)) {
    const auto between = scratch_like<T>(passes, x, out.height);
    vertical_pass(passes, x, down, Unchanged<T>{}, between);
    horizontal_pass(passes, between.read_only(), across, epilogue, out);
  } else {
    const auto between = scratch_like<T>(passes, out, x.height);
    horizontal_pass(passes, x, across, Unchanged<T>{}, between);
    vertical_pass(passes, between.read_only(), down, epilogue, out);
  }
}

// Stores epilogue(pixel, channel) for each wanted pixel.
template <class T, class Epilogue>
void ow_resample(ow::Passes &passes, ow::Images<const T> x, ow_resize r, Epilogue epilogue,
                 Results<Epilogue> out) {
  if (is_nearest(r)) return nearest_pass(passes, x, r, epilogue, out);
  if (!r.alpha) return convolve(passes, source_of(r, x), r, epilogue, out);
  blend_with_alpha(passes, source_of(r, x), epilogue, out,
                   [&](auto from, auto to) { convolve(passes, from, r, Unchanged<T>{}, to); });
}

#endif
