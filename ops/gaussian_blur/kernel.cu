#include "opwright/cuda/image.cuh"

template <class T>
struct Pass {
  ow::Images<const T> x;
  ow::Images<T> out;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, out.pixels()) {
      const ow::Pixel at = out.pixel(index);
      // TODO(mkop): compute this pixel from x. docs/cuda.md lists the vocabulary.
      for (int c = 0; c < out.channels; c++) out(at, c) = ow::narrow<T>(42);
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow::Images<T> out) {
  passes.run(Pass<T>{x, out}, out.pixels());
}
