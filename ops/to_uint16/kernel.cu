#include "ops/pointwise/convert.cuh"

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, double scale, double offset,
             ow::Images<uint16_t> out) {
  convert(passes, x, scale, offset, out);
}
