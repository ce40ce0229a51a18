#include "opwright/image/constant.h"
#include "opwright/image/window.cuh"
#include "sides.h"

// The contract lists the borders in the order of ow_border.
template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_ints padding, int border,
             ow_floats value, ow::Images<T> out) {
  ow::Window<T> window = {-top_of(padding), -left_of(padding), ow_border(border)};
  for (int c = 0; c < x.channels; c++)
    window.constant.lane[c] = ow_constant_of(value, c, sizeof(T));
  ow::copy_window(passes, x, window, out);
}
