// The same pixels as kernel.c.
#include "linear.cuh"
#include "opwright/image/resample/resample.cuh"

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_ints size, int interpolation,
             bool antialias, int order, ow::Images<T> out) {
  const ow_resize r = resize_of(interpolation, order, x.height, x.width, size);
  if (antialias || only_picks(r)) ow_resample(passes, x, r, Unchanged<T>{}, out);
  else resize_linear(passes, x, out);
}
