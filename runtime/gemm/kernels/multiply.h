// ow_gemm for one ISA and one precision. The file that includes this names them as a kernel's does.
//
// Each product takes one of three paths, as it is or transposed: scalar loops if it is tiny, thin.h
// if it has few rows, and blocked.h otherwise. All but the first end in epilogue.h.
#include "blocked.h"
#include "thin.h"

// Not even a tile is worth setting up.
static bool is_tiny(const ow_product *p) {
  return p->m <= 4 && p->n <= 4 && p->k <= 8 && p->a.dtype == OW_DTYPE && p->b.dtype == OW_DTYPE &&
         p->c.dtype == OW_DTYPE && !p->bias.data && !p->activation;
}

static void multiply_tiny(const ow_product *p) {
  const ow_real *a = p->a.data, *b = p->b.data;
  for (int64_t i = 0; i < p->m; i++) {
    for (int64_t j = 0; j < p->n; j++) {
      ow_vec sum = ow_splat(0);
      for (int64_t k = 0; k < p->k; k++) {
        sum = ow_fma(ow_splat(a[i * p->a.row + k * p->a.column]),
                     ow_splat(b[k * p->b.row + j * p->b.column]), sum);
      }
      ((ow_real *)p->c.data)[i * p->c.row + j * p->c.column] = sum[0];
    }
  }
}

void OW_PASTE(ENTRY_POINT, OW_ISA)(const ow_product *p) {
  if (is_tiny(p)) return multiply_tiny(p);
  const ow_product transposed = transposed_product(p);
  if (is_thin(p) && !(is_thin(&transposed) && p->n < p->m)) multiply_thin(p);
  else if (is_thin(&transposed)) multiply_thin(&transposed);
  else multiply_blocked(p);
}
