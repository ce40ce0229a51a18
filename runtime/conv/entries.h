// What kernels/ has for each ISA and precision.
#ifndef OPWRIGHT_RUNTIME_CONV_ENTRIES_H_
#define OPWRIGHT_RUNTIME_CONV_ENTRIES_H_

#include "opwright/convolution.h"

struct layer;

// For filters that are packed once.
typedef struct {
  bool (*pack)(const struct layer *l);
  void (*run)(const struct layer *l);
} layer_kernels;

typedef struct {
  bool (*convolve)(const ow_convolution *c);
  void (*filter_gradients)(const ow_convolution *c);
} convolution_kernels;

#endif
