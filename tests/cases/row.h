// A norm, a leaky ReLU and a roll of rows and columns, for the CPU and for CUDA.
#include <stdlib.h>
#include <string.h>

#ifndef ROW_FUNCTION
#define ROW_FUNCTION static inline
#endif

static inline bool planted(const char *bug) {
  const char *chosen = getenv("PLANTED");
  return chosen && !strcmp(chosen, bug);
}

ROW_FUNCTION int64_t rolled(int64_t at, int64_t shift, int64_t size) {
  return ((at - shift) % size + size) % size;
}

ROW_FUNCTION void one_row(const ow_tensor *x, const ow_tensor *out, int64_t row, double eps,
                          double slope, int64_t down, int64_t right) {
  const int64_t length = x->shape[1];
  const float *from = (const float *)x->data + rolled(row, down, x->shape[0]) * x->stride[0];
  float *to = (float *)out->data + row * out->stride[0];
  double sum = 0;
  for (int64_t k = 0; k < length; k++)
    sum += (double)from[k * x->stride[1]] * from[k * x->stride[1]];
  for (int64_t k = 0; k < length; k++) {
    const double value = from[rolled(k, right, length) * x->stride[1]] / sqrt(sum / length + eps);
    to[k * out->stride[1]] = value < 0 ? value * slope : value;
  }
}
