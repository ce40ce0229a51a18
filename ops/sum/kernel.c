#include "opwright/kernel.h"

typedef struct {
  ow_vec sum;
} state;

OW_KERNEL state empty(void) { return (state){ow_splat(0)}; }
OW_KERNEL state term(ow_vec x) { return (state){x}; }
OW_KERNEL state merge(state a, state b) { return (state){a.sum + b.sum}; }
OW_KERNEL ow_vec finish(state total, int64_t length) { return total.sum; }
