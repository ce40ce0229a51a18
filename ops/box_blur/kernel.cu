// The sliding sums of kernel.c: down into scratch memory, and then across.
#include "means.cuh"

struct Store {
  ow::Planes<uint8_t> out;
  OW_DEVICE void operator()(ow::PlaneSpot spot, int mean) const {
    out.data[out.offset(spot)] = mean;
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_ints ksize, int border,
             ow::Images<T> out) {
  const auto shape = ow::PlaneShape::of(x, out);
  run_box(passes, ow::Planes<const T>::of(x, shape), shape, ksize.items[0], ksize.items[1],
          ow_border(border), Store{ow::Planes<T>::of(out, shape)});
}
