// `padding` is one number, (vertical, horizontal), or (top, bottom, left, right).
#ifndef OPS_PAD_SIDES_H_
#define OPS_PAD_SIDES_H_

#include "opwright/op.h"

static inline int top_of(ow_ints padding) { return padding.items[0]; }
static inline int left_of(ow_ints padding) { return padding.items[padding.count / 2]; }

#endif
