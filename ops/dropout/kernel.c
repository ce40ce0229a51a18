#include "opwright/kernel.h"

OW_KERNEL ow_vec kernel(ow_vec x, double p, ow_random seed) {
  // The limit is a float32, so that every dtype has the same mask.
  const ow_mask is_kept = ow_uniform(seed) >= (ow_real)(float)p;
  return x * ow_select(is_kept, ow_splat(1 / (1 - p)), ow_splat(0));
}
