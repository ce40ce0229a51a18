// The CUDA libraries link into a C program, and with no GPU in sight they return a status.
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "add.h"
#include "softmax.h"

int main(void) {
  float memory[8];
  const DLTensor x = {memory, {kDLCUDA, 0}, 1, {kDLFloat, 32, 1}, (int64_t[]){4}, NULL, 0};
  DLTensor out = x;
  out.data = memory + 4;
  assert(opwright_softmax_cuda(&x, 0, &out, NULL) == OW_DEVICE_ERROR);
  fprintf(stderr, "%s\n", ow_last_error());
  assert(strstr(ow_last_error(), "softmax: CUDA error") ||
         strstr(ow_last_error(), "softmax: there is no NVIDIA driver"));
  assert(opwright_softmax(&x, 0, &out) == OW_VALUE_ERROR);
  assert(strstr(ow_last_error(), "x is on cuda:0, but this entry point is for cpu tensors"));

  out.device.device_id = 1;
  assert(opwright_add_cuda(&x, &x, &out, NULL) == OW_VALUE_ERROR);
  assert(strstr(ow_last_error(), "out is on cuda:1, but a is on cuda:0"));
  return 0;
}
