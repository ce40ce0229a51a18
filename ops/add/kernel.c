#include "opwright/kernel.h"

OW_KERNEL ow_vec kernel(ow_vec a, ow_vec b) { return a + b; }
