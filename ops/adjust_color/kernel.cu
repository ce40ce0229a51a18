// The same pixels as kernel.c, from the same formulas.
#include "ops/pointwise/lanes.cuh"
#include "selection.h"

template <bool IS_BYTES>
struct Adjust {
  adjustment a;
  bool has_colour;

  OW_DEVICE result_pixel colours(pixel p) const {
    const bool is_pillow = IS_BYTES && a.is_pillow;
    if (!has_colour) return {{tensor_element(p.of[0], IS_BYTES)}};
    if (a.mode == MODE_GRAY) return to_gray(p, is_pillow, IS_BYTES);
    if (a.mode == MODE_HUE)
      return is_pillow ? pillow_turn(p, a.amount) : tensor_turn(p, a.amount, IS_BYTES);
    return is_pillow ? pillow_saturation(p, a.amount)
                     : tensor_saturation(p, a.amount, a.rest, IS_BYTES);
  }

  OW_DEVICE auto of_image(int64_t) const {
    return [this](pixel p) {
      result_pixel result = colours(p);
      result.of[3] = tensor_element(p.of[3], IS_BYTES);
      return result;
    };
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int mode, double amount, int arithmetic,
             ow::Images<T> out) {
  constexpr bool IS_BYTES = sizeof(T) == 1;
  const adjustment a = adjustment_of(mode, amount, arithmetic, IS_BYTES);
  map_pixels(passes, x, out, Adjust<IS_BYTES>{a, x.channels > 1});
}
