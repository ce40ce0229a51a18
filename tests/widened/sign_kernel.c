#include "opwright/kernel.h"
#include "tests/widened/sign.h"

OW_KERNEL ow_vec kernel(ow_vec x, ow_vec fill) {
  for (int k = 0; k < OW_LANES; k++) x[k] = x[k] == 0 ? fill[k] : is_positive(x[k]);
  return x;
}
