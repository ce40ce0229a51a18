#include <math.h>

#include "bend.h"
#include "opwright/kernel.h"

#define n 2  // as a loop's variable is named

enum { STEPS = 3, UNUSED };
static const float FLOOR = -INFINITY, weights[] = {1, 2, 4};

OW_KERNEL ow_vec kernel(ow_vec x, ow_vec y, ow_scalar slope, int side) {
  const pair both = {x * weights[STEPS - n], ow_max(y, ow_splat(FLOOR))};
  return ow_select(side == SIDE_LOW ? x < 0 : x > 0, joined(both) * slope, x);
}
