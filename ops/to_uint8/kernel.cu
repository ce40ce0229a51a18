#include "ops/pointwise/convert.cuh"

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, double scale, double offset,
             ow::Images<uint8_t> out) {
  convert(passes, x, scale, offset, out);
}
