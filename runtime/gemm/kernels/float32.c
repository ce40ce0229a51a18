#define OW_DTYPE ow_float32
#define OW_STORED float
#define OW_COMPUTED float
#define OW_FLOATING 1
#define HAS_HALVES 1
#define ENTRY_POINT ow_gemm_float32_
#include "multiply.h"
