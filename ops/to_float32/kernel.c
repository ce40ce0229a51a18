// x * scale + offset as one fused multiply-add in float32.
typedef float result_t;

#include "ops/pointwise/convert.h"

OW_KERNEL void kernel(ow_band band, ow_image x, double scale, double offset, ow_image out) {
  convert(band, x, scale, offset, out);
}
