// convolution.h for one ISA, in float64.
#define OW_DTYPE ow_float64
#define OW_STORED double
#define OW_COMPUTED double
#define OW_FLOATING 1
#define HAS_HALVES 0
#define PACKS_ONCE 0
#include "convolve.h"

const convolution_kernels OW_PASTE(ow_convolution_float64_, OW_ISA) = {convolve, filter_gradients};
