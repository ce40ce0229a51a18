#include "opwright/cuda/custom.cuh"

void pick_positive(ow::Stream &stream, const float *x, int64_t n, int64_t *out, int64_t *count);
