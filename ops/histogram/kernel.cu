// A block counts a part of one image in shared memory, and then adds that to the result.
#include "ops/histogram/counting.cuh"

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow::Tables<int64_t> out) {
  measure<CountLevels>(passes, x, out);
}
