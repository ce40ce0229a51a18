#ifndef TESTS_WIDENED_BEND_H_
#define TESTS_WIDENED_BEND_H_

typedef struct {
  ow_vec first, second;
} pair;

OW_KERNEL ow_vec joined(pair both) { return both.first + both.second; }

#endif
