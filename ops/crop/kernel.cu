#include "opwright/image/window.cuh"

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int64_t top, int64_t left, ow_ints size,
             ow::Images<T> out) {
  ow::copy_rectangle(passes, x, top, left, out);
}
