#include "resample.cuh"

struct Maps {
  ow::Images<const float> x, y;

  OW_DEVICE float2 operator()(ow::Pixel p) const { return {x(p, 0), y(p, 0)}; }
};

// The contract lists the borders in the order of ow_border.
template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow::Images<const float> map_x,
             ow::Images<const float> map_y, int interpolation, int border, ow_floats value,
             ow::Images<T> out) {
  resample_at(passes, Maps{map_x, map_y}, x, taps_of(interpolation), ow_border(border),
              constant_pixel<T>(value, x.channels), out);
}
