#include "opwright/kernel.h"

OW_KERNEL void kernel(ow_vec a, ow_vec b, ow_vec c, ow_scalar shift, bool swap, ow_vec *low,
                      ow_vec *high) {
  *(swap ? high : low) = ow_min(a, b);
  *(swap ? low : high) = ow_select(c > shift, ow_max(a, b), ow_splat(shift));
}
