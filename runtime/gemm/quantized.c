// ow_quantized_gemm: the choice of an ISA, and the bounds on its scratch memory.
#include "opwright/quantized.h"

#include "kernels/quantized/sizes.h"
#include "runtime/base/isa.h"
#include "runtime/base/scratch.h"

typedef void multiply(const ow_quantized_product *product);
#define COLUMNS 1
#define DECLARE(isa) multiply ow_quantized_gemm_##isa;
#define KERNELS(isa) {ow_quantized_gemm_##isa}
#include "opwright/kernel_table.h"

void ow_quantized_gemm(const ow_quantized_product *p) {
  const ow_scratch_mark mark = ow_scratch_top();
  ((multiply *)kernels[ow_current_isa()][0])(p);
  ow_scratch_release(mark);
}

int64_t ow_quantized_shared_scratch_bytes(int64_t m, int64_t k) {
  const int64_t blocks = padded_blocks(k);
  const int64_t thin = THIN_ROWS * (blocks * (2 * BLOCK + sizeof(float)) + 3 * LINE);
  return ow_max_i64(thin, (m + MOST_TILE_ROWS) * blocks * sizeof(rounded_block) + LINE);
}

int64_t ow_quantized_thread_scratch_bytes(int64_t k) {
  const int64_t column = padded_blocks(k) * (BLOCK + sizeof(float));
  return ow_max_i64(MOST_PANEL_COLUMNS * column,
                    MOST_LANES * column + THIN_ROWS * SPAN * sizeof(float)) +
         3 * LINE;
}
