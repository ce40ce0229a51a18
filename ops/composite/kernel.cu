#include "blend.h"
#include "opwright/cuda/image.cuh"

struct Blend {
  ow::Images<const uint8_t> front, back, mask;
  ow::Images<uint8_t> out;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, out.pixels()) {
      const ow::Pixel at = out.pixel(index);
      const int weight = mask(at, 0);
      for (int c = 0; c < out.channels; c++) {
        const int a = front(at, c), b = back(at, c);
        out(at, c) = BLENDED(a, b, weight) >> 8;
      }
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> foreground, ow::Images<const T> background,
             ow::Images<const T> mask, ow::Images<T> out) {
  passes.run(Blend{foreground, background, mask, out}, out.pixels());
}
