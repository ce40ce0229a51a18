// The same pixels as kernel.c. Weights and indices are worked out on the device or passed as launch
// arguments, so a call copies nothing from the host and can be captured in a graph.
//
// Lanczos is the one exception: where the C library's sine is not the nearest double, a weight
// differs in its last bits, and a sum that falls on a tie may round the other way. See sine.cuh.
#include "linear.cuh"
#include "nearest.cuh"
#include "passes.cuh"

// The images between the passes. They lie as `like` does, which is the other end of the vertical
// pass, and every row is aligned for quads.
template <class T, class U>
ow::Images<T> scratch_like(ow::Stream &stream, ow::Images<U> like, int64_t height) {
  const int channels = like.channels, merged = is_interleaved(like) ? channels : 1;
  const int64_t row = ow_ceil_div(like.width * merged, QUAD) * QUAD, plane = height * row;
  const int64_t image = channels / merged * plane;
  return {.data = stream.scratch<T>(like.count * image),
          .count = like.count,
          .height = height,
          .width = like.width,
          .channels = channels,
          .image_step = image,
          .row_step = row,
          .pixel_step = merged,
          .channel_step = merged == channels ? 1 : plane};
}

// Between the passes, pixels are rounded to T.
template <class T>
void resize_antialiased(ow::Stream &stream, ow::Images<const T> x, int interpolation, int order,
                        ow::Images<T> out) {
  auto down = Axis<T>::of(interpolation, x.height, out.height);
  auto across = Axis<T>::of(interpolation, x.width, out.width);
  weigh_axes(stream, down, across);
  if (!down.length) {
    horizontal_pass(stream, x, across, out);
  } else if (!across.length) {
    vertical_pass(stream, x, down, out);
  } else if (order == ORDER_AUTO && is_vertical_first(x.height, x.width, out.height, out.width)) {
    const auto between = scratch_like<T>(stream, x, out.height);
    vertical_pass(stream, x, down, between);
    horizontal_pass(stream, between.read_only(), across, out);
  } else {
    const auto between = scratch_like<T>(stream, out, x.height);
    horizontal_pass(stream, x, across, between);
    vertical_pass(stream, between.read_only(), down, out);
  }
}

template <class T>
void enqueue(ow::Stream &stream, ow::Images<const T> x, ow_ints size, int interpolation,
             bool antialias, int order, ow::Images<T> out) {
  // An image that keeps its size is copied, whatever the filter.
  const bool same_size = x.height == out.height && x.width == out.width;
  if (interpolation == INTERPOLATION_NEAREST || same_size) resize_nearest(stream, x, out);
  else if (antialias) resize_antialiased(stream, x, interpolation, order, out);
  else resize_linear(stream, x, out);
}
