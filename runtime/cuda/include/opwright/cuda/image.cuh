// What an image operator's kernel.cu sees: a batch as [N, H, W, C], whatever its layout.
#ifndef OPWRIGHT_CUDA_IMAGE_CUH_
#define OPWRIGHT_CUDA_IMAGE_CUH_

#include "opwright/cuda/passes.cuh"
#include "opwright/kinds/image.h"

namespace ow {

struct Pixel {
  int64_t n, y, x;
};

template <class T>
struct Images {
  T *data;
  int64_t count, height, width;
  int channels;
  int64_t image_step, row_step, pixel_step, channel_step;  // in elements

  static Images of(const ow_call *call, int t) {
    if (call->tensors[t].ndim < 0) return {};
    const ow_tensor v = ow_as_nhwc(call, &call->tensors[t]);
    return {static_cast<T *>(v.data),
            v.shape[0],
            v.shape[1],
            v.shape[2],
            int(v.shape[3]),
            v.stride[0],
            v.stride[1],
            v.stride[2],
            v.stride[3]};
  }

  // An interleaved batch in the stream's scratch memory.
  template <class StreamOrPasses>
  static Images scratch(StreamOrPasses &stream, int64_t count, int64_t height, int64_t width,
                        int channels) {
    const int64_t row = width * channels;
    return {stream.template scratch<T>(count * height * row),
            count,
            height,
            width,
            channels,
            height * row,
            row,
            channels,
            1};
  }

  Images<const T> read_only() const {
    return {data, count, height, width, channels, image_step, row_step, pixel_step, channel_step};
  }

  __host__ __device__ int64_t pixels() const { return count * height * width; }

  // The `index`th of pixels(), in row-major order.
  OW_DEVICE Pixel pixel(int64_t index) const {
    const int64_t x = take_digit(index, width), y = take_digit(index, height);
    return {index, y, x};
  }

  OW_DEVICE T &operator()(Pixel p, int channel) const {
    return data[p.n * image_step + p.y * row_step + p.x * pixel_step + channel * channel_step];
  }
};

// A tensor that is no image. With one dimension for each image it has one row, and with none, one
// column.
template <class T>
struct Tables {
  T *data;
  int64_t count, rows, columns;
  int64_t table_step, row_step, column_step;

  static Tables of(const ow_call *call, int t) {
    const auto v = Images<T>::of(call, t);
    return {v.data, v.count, v.height, v.width, v.image_step, v.row_step, v.pixel_step};
  }

  OW_DEVICE T &operator()(int64_t image, int64_t row = 0, int64_t column = 0) const {
    return data[image * table_step + row * row_step + column * column_step];
  }
};

}  // namespace ow

#endif
