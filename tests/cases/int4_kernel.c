#include "opwright/kernel.h"
#include "row.h"

#define AT(type, t, i, j) ((type *)(t)->data)[(i) * (t)->stride[0] + (j) * (t)->stride[1]]

OW_KERNEL void kernel(const ow_tensor *x, const ow_tensor *packed, const ow_tensor *scales,
                      const ow_tensor *out) {
  const int64_t group = planted("first_scale") ? INT64_MAX : 32;
  for (int64_t m = 0; m < out->shape[0]; m++)
    for (int64_t n = 0; n < out->shape[1]; n++) {
      double sum = 0;
      for (int64_t k = 0; k < x->shape[1]; k++) {
        const double weight = (AT(uint8_t, packed, n, k / 2) >> k % 2 * 4 & 15) - 8;
        sum += AT(float, x, m, k) * (weight * AT(float, scales, n, k / group));
      }
      AT(float, out, m, n) = sum;
    }
}
