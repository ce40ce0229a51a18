#define OW_DTYPE ow_float64
#define OW_STORED double
#define OW_COMPUTED double
#define OW_FLOATING 1
#define HAS_HALVES 0
#define ENTRY_POINT ow_gemm_float64_
#include "multiply.h"
