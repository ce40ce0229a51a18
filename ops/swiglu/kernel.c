#include "opwright/kernel.h"

OW_KERNEL ow_vec kernel(ow_vec gate, ow_vec up) { return ow_silu(gate) * up; }
