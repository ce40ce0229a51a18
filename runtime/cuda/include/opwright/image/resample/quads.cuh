// Shares a result among threads. Each takes a quad, four neighbouring elements of a row, in a few
// consecutive rows: its stores are wide, and what depends on the column is worked out once.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_QUADS_CUH_
#define OPWRIGHT_IMAGE_RESAMPLE_QUADS_CUH_

#include "opwright/image/words.cuh"

constexpr int QUAD = 4;

// The last pass stores epilogue(pixel, channel), which is an `Epilogue::Result`. This one changes
// nothing.
template <class T>
struct Unchanged {
  using Result = T;
  OW_DEVICE T operator()(T pixel, int) const { return pixel; }
};

template <class Epilogue>
using Results = ow::Images<typename Epilogue::Result>;

// Interleaved images, as wider ones of a single channel.
template <class T>
ow::Images<T> merge_channels(ow::Images<T> images) {
  images.width *= images.channels;
  images.channels = 1;
  images.pixel_step = 1;
  return images;
}

struct Quad {
  int64_t n;
  int plane;
  int top, bottom;
  int left, count;  // in elements; the end of a row may leave fewer than four
};

template <class T>
struct Quads {
  ow::Images<T> planes;
  int merged;  // the channels that share a plane
  int rows;    // for each thread
  int across, down;

  static Quads of(ow::Images<T> out, bool merge, int rows) {
    const ow::Images<T> planes = merge ? merge_channels(out) : out;
    return {planes, merge ? out.channels : 1, rows, int(ow_ceil_div(planes.width, QUAD)),
            int(ow_ceil_div(planes.height, rows))};
  }

  __host__ __device__ int64_t count() const {
    return planes.count * planes.channels * down * across;
  }

  OW_DEVICE Quad operator[](int64_t index) const {
    const int left = ow::take_digit(index, across) * QUAD, top = ow::take_digit(index, down) * rows;
    const int plane = ow::take_digit(index, planes.channels);
    const int bottom = min(top + rows, int(planes.height));
    return {index, plane, top, bottom, left, min(QUAD, int(planes.width) - left)};
  }

  // The column and channel of element `k`. Elements past the end of the row repeat the last.
  struct Place {
    int x, channel;
  };
  OW_DEVICE Place place(Quad q, int k) const {
    const int at = q.left + min(k, q.count - 1);
    const int x = ow::pixel_of_element(at, merged);
    return {x, q.plane + at - x * merged};
  }

  // Stores value(k) as element `k` of the quad's row `y`.
  template <class Value>
  OW_DEVICE void store(Quad q, int y, Value value) const {
    const auto values = ow::make_pack<T, QUAD>(value);
    T *to = &planes({q.n, y, q.left}, q.plane);
    if (planes.pixel_step == 1) return ow::store(to, values, q.count);
#pragma unroll
    for (int k = 0; k < QUAD; k++) {
      if (k < q.count) to[k * planes.pixel_step] = values.lane[k];
    }
  }
};

#endif
