// Lets Ctrl-C end a long serial loop.
#ifndef OPWRIGHT_ROUTINES_LONG_LOOPS_H_
#define OPWRIGHT_ROUTINES_LONG_LOOPS_H_

#include "opwright/interrupt.h"

// For each turn of a loop whose body has about `work` operations. The less that is, the fewer turns
// check, and a short loop never does.
static inline void ow_check_turn(int64_t turn, int64_t work) {
  const int64_t mask = work >= 1 << 16 ? 0 : work >= 1 << 10 ? 63 : 4095;
  if (__builtin_expect(!(turn & mask) && turn, 0)) ow_check_interrupt();
}

#endif
