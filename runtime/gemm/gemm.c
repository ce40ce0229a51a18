// ow_gemm: the choice of an ISA and a precision. kernels/ has the rest.
#include "opwright/gemm.h"

#include "runtime/base/isa.h"
#include "runtime/base/scratch.h"

typedef void multiply(const ow_product *product);
#define DECLARE(isa) multiply ow_gemm_float32_##isa, ow_gemm_float64_##isa;
#define KERNELS(isa) {[ow_float32] = ow_gemm_float32_##isa, [ow_float64] = ow_gemm_float64_##isa}
#include "opwright/kernel_table.h"

static bool is_summed_in(ow_dtype wide, ow_dtype dtype) {
  return dtype == wide || (wide == ow_float32 && (dtype == ow_float16 || dtype == ow_bfloat16));
}

void ow_gemm(const ow_product *p) {
  const ow_dtype wide = p->c.dtype == ow_float64 ? ow_float64 : ow_float32;
  if (!is_summed_in(wide, p->a.dtype) || !is_summed_in(wide, p->b.dtype) ||
      !is_summed_in(wide, p->c.dtype) || (p->bias.data && !is_summed_in(wide, p->bias.dtype))) {
    ow_raise(OW_TYPE_ERROR, "a product takes float64, or any mix of float32, float16 and bfloat16");
  }
  if (!p->m || !p->n) return;
  const ow_scratch_mark mark = ow_scratch_top();
  ((multiply *)kernels[ow_current_isa()][wide])(p);
  ow_scratch_release(mark);
}
