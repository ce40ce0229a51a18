#include "opwright/image/window.cuh"

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int direction, ow::Images<T> out) {
  if (direction != DIRECTION_HORIZONTAL) {
    x.data += (x.height - 1) * x.row_step;
    x.row_step = -x.row_step;
  }
  if (direction == DIRECTION_VERTICAL) ow::copy_rectangle(passes, x, 0, 0, out);
  else ow::copy_window<true>(passes, x, {}, out);
}
