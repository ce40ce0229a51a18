#include "opwright/kernel.h"

typedef struct {
  ow_vec value;
  ow_position at;
} state;

OW_KERNEL state empty(void) { return (state){ow_lowest(), ow_no_position()}; }
OW_KERNEL state term(ow_vec x, ow_position at) { return (state){x, at}; }

// Whether `a` is above `b`, where NaN is above all else.
OW_KERNEL ow_mask is_above(ow_vec a, ow_vec b) {
  return (a > b) | (ow_is_nan(a) & (ow_is_nan(b) == 0));
}

OW_KERNEL state merge(state a, state b) {
  const ow_mask wins =
      is_above(b.value, a.value) | ((is_above(a.value, b.value) == 0) & (b.at < a.at));
  return (state){ow_select(wins, b.value, a.value), ow_select(wins, b.at, a.at)};
}

OW_KERNEL ow_position finish(state total, int64_t length) { return total.at; }
