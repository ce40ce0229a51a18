#include "opwright/kernel.h"

OW_KERNEL void kernel(const ow_tensor *x, const ow_tensor *keep, ow_ints width,
                      const ow_value *offset, ow_floats more, int mode, const ow_tensor *sums,
                      const ow_tensor *count) {
  const int64_t length = ow_size(x, -1), windows = mode == MODE_WINDOW ? ow_size(sums, -1) : 1;
  for (int64_t k = 0; k < ow_numel(sums); k++) {
    const int64_t first = k % windows * width.items[1];
    ow_t sum = offset ? (ow_t)offset->real : 0;
    for (int64_t j = first; j < (mode == MODE_WINDOW ? first + width.items[0] : length); j++) {
      if (keep && !((const uint8_t *)keep->data)[ow_offset(keep, j % ow_numel(keep))]) continue;
      sum += ((const ow_t *)x->data)[ow_offset(x, k / windows * length + j)];
    }
    ((ow_t *)sums->data)[ow_offset(sums, k)] = sum;
  }
  *(int64_t *)count->data = more.count ? (int64_t)more.items[more.count - 1] : 0;
}
