#include "opwright/kernel.h"

OW_KERNEL ow_vec kernel(ow_vec x) { return x / (1 + ow_abs(x)); }
