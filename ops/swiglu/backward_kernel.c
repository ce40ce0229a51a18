#include "opwright/kernel.h"

OW_KERNEL void kernel(ow_vec grad, ow_vec gate, ow_vec up, ow_vec *grad_gate, ow_vec *grad_up) {
  ow_vec slope, sigmoid = ow_sigmoid_with_slope(gate, &slope);
  *grad_gate = ow_fma(gate, slope, sigmoid) * up * grad;
  *grad_up = gate * sigmoid * grad;
}
