// Colours are multiplied by their alpha before pixels are blended, and divided by it afterwards, so
// that the colour of a transparent pixel does not show. Scalar, and valid as C and C++.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_PREMULTIPLIED_H_
#define OPWRIGHT_IMAGE_RESAMPLE_PREMULTIPLIED_H_

#include "opwright/image/anywhere.h"

// Integers round as in Pillow: the product to nearest, and the quotient down. `opaque` is the
// dtype's largest value, of 16 bits at most.
OW_ANYWHERE uint32_t ow_times_alpha(uint32_t colour, uint32_t alpha, uint32_t opaque) {
  return (colour * alpha + opaque / 2) / opaque;
}

OW_ANYWHERE uint32_t ow_over_alpha(uint32_t colour, uint32_t alpha, uint32_t opaque) {
  return !alpha ? colour : colour < alpha ? colour * opaque / alpha : opaque;
}

// A filter's overshoot can make a float's alpha negative, which is transparent too.
OW_ANYWHERE float ow_over_alpha_f32(float colour, float alpha) {
  return alpha > 0 ? colour / alpha : colour;
}

#endif
