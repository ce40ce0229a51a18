// Images as planes of rows of elements, and those rows as 32-bit words.
#ifndef OPWRIGHT_IMAGE_STENCIL_PLANES_CUH_
#define OPWRIGHT_IMAGE_STENCIL_PLANES_CUH_

#include "opwright/image/words.cuh"

namespace ow {

// What the input and the result of a filter have in common. If both are interleaved, an image is
// one plane in which the channels are `merged`; otherwise each channel is a plane.
struct PlaneShape {
  int64_t count;
  int planes, height, width, merged;

  template <class T>
  static PlaneShape of(Images<const T> x, Images<T> out) {
    const int merged = is_interleaved(x) && is_interleaved(out) ? x.channels : 1;
    return {x.count, x.channels / merged, int(x.height), int(x.width), merged};
  }

  __host__ __device__ int length() const { return width * merged; }

  // The column of an element. Division by a constant is a multiplication.
  OW_DEVICE unsigned pixel_of(unsigned element) const {
    return merged == 1 ? element : merged == 3 ? element / 3 : element / merged;
  }
};

struct PlaneSpot {
  int64_t n;
  int plane, y, element;
};

template <class T>
struct Planes {
  T *data;
  int64_t image_step, plane_step, row_step, element_step;
  bool in_words;  // every row is dense, and starts on a word

  static Planes of(Images<T> images, PlaneShape shape) {
    const int64_t step = shape.merged > 1 ? 1 : images.pixel_step;
    return {
        images.data,
        images.image_step,
        images.channel_step,
        images.row_step,
        step,
        step == 1 && rows_align(images, shape.merged, 4) && is_aligned<per_word<T>>(images.data)};
  }

  static Planes scratch(Passes &passes, PlaneShape shape) {
    const int64_t row = ow_round_up(shape.length(), pack_size<T>), plane = row * shape.height;
    const int64_t image = plane * shape.planes;
    return {passes.scratch<T>(shape.count * image), image, plane, row, 1, true};
  }

  __host__ __device__ Planes<const T> read_only() const {
    return {data, image_step, plane_step, row_step, element_step, in_words};
  }

  OW_DEVICE int64_t offset(PlaneSpot at) const {
    return at.n * image_step + at.plane * plane_step + at.y * row_step + at.element * element_step;
  }

  // The words at `at` in up to N rows, as far as they are in the image. The rest load as zero.
  template <int N>
  OW_DEVICE void load(PlaneShape shape, PlaneSpot at, unsigned (&words)[N]) const {
#pragma unroll
    for (int r = 0; r < N; r++) words[r] = 0;
    visit<N>(
        shape, at,
        [&](int r, const T *from) { words[r] = *reinterpret_cast<const unsigned *>(from); },
        [&](int r, const T *from, int shift) { words[r] |= bits_of(*from) << shift; });
  }

  template <int N>
  OW_DEVICE void store(PlaneShape shape, PlaneSpot at, const unsigned (&words)[N]) const {
    visit<N>(
        shape, at, [&](int r, T *to) { *reinterpret_cast<unsigned *>(to) = words[r]; },
        [&](int r, T *to, int shift) { *to = element_of<T>(words[r] >> shift); });
  }

  // Visits a column's words whole if they allow it, and else their elements.
  template <int N, class Word, class Element>
  OW_DEVICE void visit(PlaneShape shape, PlaneSpot at, Word word, Element element) const {
    T *top = data + offset(at);
    const int rows = shape.height - at.y, count = shape.length() - at.element;
    if (per_word<T> == 1 || (in_words && count >= per_word<T>)) {
#pragma unroll
      for (int r = 0; r < N; r++, top += row_step) {
        if (r < rows) word(r, top);
      }
    } else {
#pragma unroll 1
      for (int k = 0; k < min(count, per_word<T>); k++, top += element_step) {
        T *row = top;
#pragma unroll
        for (int r = 0; r < N; r++, row += row_step) {
          if (r < rows) element(r, row, 8 * sizeof(T) * k);
        }
      }
    }
  }
};

}  // namespace ow

#endif
