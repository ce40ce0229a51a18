// A C program with no Python: it prints rms_norm of one row.
#include <stdio.h>

#include "rms_norm.h"

static DLTensor row(float *data, int64_t *length) {
  return (DLTensor){data, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, length, NULL, 0};
}

int main(void) {
  float x[] = {3, -3}, weight[] = {0, 4}, y[2];
  int64_t length = 2;
  DLTensor input = row(x, &length), scale = row(weight, &length), out = row(y, &length);
  if (opwright_rms_norm(&input, &scale, &out) != OW_OK) {
    fprintf(stderr, "%s\n", ow_last_error());
    return 1;
  }
  printf("%.3f %.3f\n", y[0], y[1]);
  return 0;
}
