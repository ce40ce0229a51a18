// What quantized_linear's matrix cannot reach: several layers in a call, rows with gaps, and the
// kernels of processors that have no dot instruction. Each must give the bits of plain calls.
#include "opwright/quantized.h"

#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "runtime/base/isa.h"

typedef void multiply(const ow_quantized_product *product);
#define COLUMNS 1
#define DECLARE(isa) multiply without_dot_##isa;
#define KERNELS(isa) {without_dot_##isa}
#include "opwright/kernel_table.h"

enum { LAYERS = 3, MOST_M = 13, MOST_K = 1100, ROWS = 120, GAP = 5 };
static const int first_rows[LAYERS + 1] = {0, 37, 38, ROWS};

static float x[MOST_M * MOST_K], scales[ROWS * MOST_K], bias[ROWS];
static uint8_t weights[ROWS * (MOST_K + GAP)];

static void compare(void *context) {
  ow_quantized_product p = *(ow_quantized_product *)context;
  const int64_t blocks = ow_ceil_div(p.k, OW_QUANTIZED_BLOCK);
  const int64_t pitch = (p.bits == 4 ? blocks * 16 : p.k) + GAP;
  float wanted[MOST_M * ROWS] = {0}, found[MOST_M * ROWS];
  ow_quantized_layer layers[LAYERS];
  for (int k = 0; k < LAYERS; k++) {
    const int first = first_rows[k];
    layers[k] = (ow_quantized_layer){
        .n = first_rows[k + 1] - first,
        .weight = {weights + first * pitch, k ? ow_int8 : ow_uint8, pitch},
        .scales = {scales + first * MOST_K, ow_float32, MOST_K},
        .groups = k == 1 ? 1 : blocks,
        .bias = {k ? bias + first : NULL, ow_float32},
        .y = {wanted + first, ow_float32, ROWS},
    };
    p.layers = &layers[k], p.count = 1;
    ow_quantized_gemm(&p);
    layers[k].y.data = found + first;
  }
  p.layers = layers, p.count = LAYERS;
  for (int isa = -1; isa < OW_ISA_COUNT; isa++) {
    if (isa > (int)ow_current_isa() || (isa >= 0 && !kernels[isa][0])) continue;
    memset(found, 0xff, sizeof found);
    (isa < 0 ? ow_quantized_gemm : (multiply *)kernels[isa][0])(&p);
    CHECK(!memcmp(found, wanted, p.m * ROWS * sizeof(float)), "%d bits, %d x %d, ISA %d", p.bits,
          (int)p.m, (int)p.k, isa);
  }
}

int main(void) {
  for (int i = 0; i < MOST_M * MOST_K; i++) x[i] = drand48() - 0.5;
  for (int i = 0; i < ROWS * MOST_K; i++) scales[i] = drand48() - 0.5;
  for (int i = 0; i < ROWS; i++) bias[i] = drand48();
  for (size_t i = 0; i < sizeof weights; i++) weights[i] = lrand48();
  for (int bits = 4; bits <= 8; bits += 4) {
    for (int m = 1; m <= MOST_M; m++) {
      for (int k = 1; k <= MOST_K; k += 157) {
        ow_quantized_product product = {m, k, bits, {x, ow_float32, MOST_K}};
        CHECK(!ow_protect(compare, &product), "%s", ow_last_error());
      }
    }
  }
  return 0;
}
