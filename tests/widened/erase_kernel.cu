#include "opwright/cuda/image.cuh"

struct Erase {
  ow::Images<uint8_t> x;
  ow::Images<const ow::bool8> mask;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, x.pixels()) {
      const ow::Pixel at = x.pixel(index);
      for (int c = 0; c < x.channels; c++) x(at, c) *= !ow::widen(mask(at, 0));
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<T> x, ow::Images<const ow::bool8> mask) {
  passes.run(Erase{x, mask}, x.pixels());
}
