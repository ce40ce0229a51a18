// ow_gemm for one ISA and one precision. The file that includes this names them as a kernel's does.
#include "blocked.h"
#include "thin.h"

void OW_PASTE(ENTRY_POINT, OW_ISA)(const ow_product *p) {
  const ow_product turned = transposed_product(p);
  if (is_thin(p) && !(is_thin(&turned) && p->n < p->m)) multiply_thin(p);
  else if (is_thin(&turned)) multiply_thin(&turned);
  else multiply_blocked(p);
}
