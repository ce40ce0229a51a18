// convolution.h for one ISA, in float32. Half types are widened as they are read.
#define OW_DTYPE ow_float32
#define OW_STORED float
#define OW_COMPUTED float
#define OW_FLOATING 1
#define HAS_HALVES 1
#define PACKS_ONCE 0
#include "convolve.h"

const convolution_kernels OW_PASTE(ow_convolution_float32_, OW_ISA) = {convolve, filter_gradients};
