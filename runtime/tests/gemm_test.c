// ow_gemm on random sizes, strides, dtypes and epilogues: right, and the same on every ISA and
// thread count. The sizes cross every block of the implementation.
#include "opwright/gemm.h"

#include <math.h>
#include <string.h>

#include "check.h"
#include "opwright/simd.h"
#include "opwright/task.h"

typedef struct {
  ow_matrix view;
  char *memory;
  size_t bytes;
} stored;

static int size_of(ow_dtype dtype) { return ow_dtype_to_dlpack(dtype).bits / 8; }

static double get(ow_matrix x, int64_t row, int64_t column) {
  const void *p = (char *)x.data + (row * x.row + column * x.column) * size_of(x.dtype);
  return x.dtype == ow_float64   ? *(const double *)p
         : x.dtype == ow_float32 ? *(const float *)p
         : x.dtype == ow_float16 ? ow_load_f16(p, 1)[0]
                                 : ow_load_bf16(p, 1)[0];
}

// By rows or by columns, and sometimes padded, spread out or reversed.
static stored random_matrix(int64_t rows, int64_t columns, bool wide) {
  const ow_dtype narrow[] = {ow_float32, ow_float32, ow_float16, ow_bfloat16};
  const ow_dtype dtype = wide ? ow_float64 : narrow[random_between(0, 3)];
  const bool by_rows = random_between(0, 1), reversed = !random_between(0, 5);
  const int64_t lines = by_rows ? rows : columns, step = random_between(0, 7) ? 1 : 2;
  const int64_t pitch = (by_rows ? columns : rows) * step + random_between(0, 1) * 3;
  const size_t size = size_of(dtype), bytes = (lines * pitch + 1) * size;
  char *memory = malloc(bytes);
  for (char *p = memory; p < memory + bytes; p += size) {
    const float value = random_between(-1000000, 1000000) / 1e6f;
    if (dtype == ow_float64) *(double *)p = value / 3.0;
    else if (dtype == ow_float32) *(float *)p = value;
    else if (dtype == ow_float16) ow_store_f16((ow_f16 *)p, 1, ow_splat_f32(value));
    else ow_store_bf16((ow_bf16 *)p, 1, ow_splat_f32(value));
  }
  char *data = memory + (reversed && lines ? (lines - 1) * pitch * size : 0);
  const ow_matrix view = {data, dtype, reversed ? -pitch : pitch, step};
  return (stored){by_rows ? view : ow_transposed(view), memory, bytes};
}

static double activated(ow_activation how, double x) {
  switch (how) {
    case OW_RELU: return fmax(x, 0);
    case OW_GELU: return x / 2 * erfc(-x / sqrt(2));
    case OW_GELU_TANH: return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    case OW_SILU: return x / (1 + exp(-x));
    default: return x;
  }
}

// `before` is c as it was, which the bias may be.
static void check_values(const ow_product *p, ow_matrix before) {
  const ow_matrix bias = p->bias.data == p->c.data ? before : p->bias;
  const ow_dtype dtype = p->c.dtype;
  const double rounding = dtype == ow_float16 ? 0x1p-11 : dtype == ow_bfloat16 ? 0x1p-8 : 0;
  const double unit = dtype == ow_float64 ? 0x1p-52 : 0x1p-23;
  for (int64_t i = 0; i < p->m; i++) {
    for (int64_t j = 0; j < p->n; j++) {
      long double sum = bias.data ? get(bias, i, j) : 0, magnitude = 1;
      for (int64_t k = 0; k < p->k; k++) {
        const long double term = (long double)get(p->a, i, k) * get(p->b, k, j);
        sum += term, magnitude += fabsl(term);
      }
      const double wanted = activated(p->activation, sum), got = get(p->c, i, j);
      CHECK(fabs(got - wanted) <= 4 * unit * magnitude + rounding * fabs(wanted),
            "%ld x %ld x %ld: [%ld, %ld] is %.17g, not %.17g", p->m, p->n, p->k, i, j, got, wanted);
    }
  }
}

static void multiply(void *product) { ow_gemm(product); }

static void check_product(int64_t m, int64_t n, int64_t k) {
  const bool wide = !random_between(0, 3);
  const stored a = random_matrix(m, k, wide), b = random_matrix(k, n, wide);
  const stored c = random_matrix(m, n, wide), bias = random_matrix(m, n, wide);
  ow_product p = {m, n, k, a.view, b.view, c.view, bias.view};
  const int64_t kind = random_between(0, 5);
  if (kind == 0) p.bias.row = 0;
  if (kind == 1) p.bias.column = 0;
  if (kind == 2) p.bias = p.c;
  if (kind > 3) p.bias.data = NULL;
  if (random_between(0, 1)) p.activation = random_between(OW_RELU, OW_SILU);

  char *before = memcpy(malloc(c.bytes), c.memory, c.bytes), *first = NULL;
  for (int run = 0; run < ISAS * 3; run++) {
    if (ow_set_isa(isas[run / 3]) || run == 1) continue;
    ow_set_num_threads((int[]){1, 2, 7}[run % 3]);
    memcpy(c.memory, before, c.bytes);
    CHECK(!ow_protect(multiply, &p), "%s", ow_last_error());
    if (!first) first = memcpy(malloc(c.bytes), c.memory, c.bytes);
    CHECK(!memcmp(first, c.memory, c.bytes), "%ld x %ld x %ld differs on %s", m, n, k,
          isas[run / 3]);
  }
  ow_matrix old = c.view;
  old.data = before + ((char *)c.view.data - c.memory);
  check_values(&p, old);

  // Nothing between the elements was written.
  for (int64_t at = 0; at < m * n; at++) {
    const int64_t offset = (at / n * old.row + at % n * old.column) * size_of(old.dtype);
    memcpy((char *)c.view.data + offset, (char *)old.data + offset, size_of(old.dtype));
  }
  CHECK(!memcmp(before, c.memory, c.bytes), "%ld x %ld x %ld wrote beside c", m, n, k);
  free(a.memory), free(b.memory), free(c.memory), free(bias.memory), free(before), free(first);
}

int main(void) {
  // The largest m, n and k of each family.
  const int64_t limits[][3] = {{9, 9, 9},     {70, 70, 70},   {5, 2500, 300}, {2500, 5, 300},
                               {5, 40, 9000}, {20, 20, 9000}, {100, 600, 20}, {2500, 70, 10}};
  for (int round = 0; round < whole_or_slice(480, 120); round++) {
    const int64_t *most = limits[round % 8], unit = round % 5 ? 1 : 16;
    check_product(random_between(0, most[0]), random_between(0, most[1] / unit) * unit,
                  random_between(0, most[2]));
  }
  for (int round = 0; round < whole_or_slice(6, 2); round++)
    check_product(random_between(100, 130), random_between(200, 290), 600);

  ow_product mixed = {1, 1, 1, {NULL, ow_float64}, {NULL, ow_float32}, {NULL, ow_float32}};
  CHECK(ow_protect(multiply, &mixed) == OW_TYPE_ERROR, "float64 was mixed with float32");
  return 0;
}
