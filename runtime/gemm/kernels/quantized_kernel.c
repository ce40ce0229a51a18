#define ENTRY_POINT ow_quantized_gemm_
#include "quantized/multiply.h"
