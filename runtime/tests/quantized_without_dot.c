// The quantised product as it runs on a processor without VNNI or SDOT.
#define OW_WITHOUT_DOT
#define ENTRY_POINT without_dot_
#include "runtime/gemm/kernels/quantized/multiply.h"
