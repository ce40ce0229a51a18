#include "opwright/kernel.h"

OW_KERNEL ow_vec kernel(ow_vec x, int approximate) {
  return approximate == APPROXIMATE_TANH ? ow_gelu_tanh(x) : ow_gelu(x);
}
