// ow_quantized_gemm for one ISA: thin.h if x has few rows, and else blocked.h.
#include "blocked.h"
#include "thin.h"

// Compiles both paths for one method.
#define DEFINE_PRODUCT(name, ...)                                           \
  static void name##_columns(void *job, int64_t begin, int64_t end) {       \
    thin_columns((method){__VA_ARGS__}, job, begin, end);                   \
  }                                                                         \
  static void name##_round(void *job, int64_t begin, int64_t end) {         \
    round_tiles((method){__VA_ARGS__}, job, begin, end);                    \
  }                                                                         \
  static void name##_panels(void *job, int64_t begin, int64_t end) {        \
    blocked_panels((method){__VA_ARGS__}, job, begin, end);                 \
  }                                                                         \
  static void name(const ow_quantized_product *p) {                         \
    if (p->m > THIN_ROWS) multiply_blocked(p, name##_round, name##_panels); \
    else multiply_thin((method){__VA_ARGS__}, p, name##_columns);           \
  }

DEFINE_PRODUCT(int8_by_pairs, 8, false)
DEFINE_PRODUCT(int4_by_pairs, 4, false)
DEFINE_PRODUCT(int8_by_dots, 8, true)
DEFINE_PRODUCT(int4_by_dots, 4, true)

void OW_PASTE(ENTRY_POINT, OW_ISA)(const ow_quantized_product *p) {
  if (has_dot_instruction()) (p->bits == 4 ? int4_by_dots : int8_by_dots)(p);
  else (p->bits == 4 ? int4_by_pairs : int8_by_pairs)(p);
}
