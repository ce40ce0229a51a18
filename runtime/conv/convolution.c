// The entry points for filters that are not packed: the choice of an ISA and a precision.
// kernels/convolve.h chooses among the algorithms.
#include "plan.h"
#include "pointwise.h"
#include "runtime/base/isa.h"
#include "runtime/base/scratch.h"

#define DECLARE(isa) \
  extern const convolution_kernels ow_convolution_float32_##isa, ow_convolution_float64_##isa;
#define KERNELS(isa) \
  {[ow_float32] = &ow_convolution_float32_##isa, [ow_float64] = &ow_convolution_float64_##isa}
#include "opwright/kernel_table.h"

static const convolution_kernels *kernels_for(const ow_convolution *c) {
  return kernels[ow_current_isa()][c->dtype == ow_float64 ? ow_float64 : ow_float32];
}

bool ow_convolve(const ow_convolution *c) {
  if (suits_gemm(c)) return convolve_by_gemm(c), true;
  const ow_scratch_mark mark = ow_scratch_top();
  const bool is_right = kernels_for(c)->convolve(c);
  ow_scratch_release(mark);
  return is_right;
}

void ow_filter_gradients(const ow_convolution *c) {
  const ow_scratch_mark mark = ow_scratch_top();
  kernels_for(c)->filter_gradients(c);
  ow_scratch_release(mark);
}
