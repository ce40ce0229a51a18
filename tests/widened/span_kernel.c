#include "opwright/kernel.h"

typedef struct {
  ow_vec sum, peak;
} state;

OW_KERNEL state empty(void) { return (state){ow_splat(0), ow_lowest()}; }
OW_KERNEL state term(ow_vec a, ow_vec b) { return (state){a ^ b, b}; }

OW_KERNEL state merge(state a, state b) {
  return (state){a.sum ^ b.sum, ow_select(a.peak > b.peak, a.peak, b.peak)};
}

OW_KERNEL void finish(state total, int64_t length, ow_vec *parity, ow_vec *peak) {
  *parity = total.sum, *peak = total.peak;
}
