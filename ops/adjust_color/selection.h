// A call's formula and its constants, for both devices.
#ifndef OPS_ADJUST_COLOR_SELECTION_H_
#define OPS_ADJUST_COLOR_SELECTION_H_

#include "pillow.h"
#include "torchvision.h"

typedef struct {
  int mode;
  bool is_pillow;
  float amount, rest;
} adjustment;

// From 256 on, Pillow's factor saturates every channel that is not the grey.
static inline adjustment adjustment_of(int mode, double amount, int arithmetic, bool is_bytes) {
  adjustment a = {mode, is_bytes && arithmetic == ARITHMETIC_PILLOW, (float)amount,
                  (float)(1 - amount)};
  if (a.is_pillow && mode == MODE_SATURATION) a.amount = fminf(a.amount, 256);
  if (a.is_pillow && mode == MODE_HUE) a.amount = (int)(amount * 255) & 255;
  return a;
}

OW_KERNEL result_pixel to_gray(pixel p, bool is_pillow, bool is_bytes) {
  result_pixel result = {0};
  result.of[0] = tensor_element(is_pillow ? pillow_gray(p) : tensor_gray(p), is_bytes);
  return result;
}

#endif
