// A 1 x 1 convolution that is a plain matrix product.
#ifndef OPWRIGHT_RUNTIME_CONV_POINTWISE_H_
#define OPWRIGHT_RUNTIME_CONV_POINTWISE_H_

#include "opwright/convolution.h"
#include "opwright/gemm.h"

static inline bool has_even_pixels(const ow_planes *p, int64_t width) {
  return p->step[0] == width * p->step[1];
}

static inline bool is_one_matrix(const ow_convolution *c) {
  return c->x.image == c->axes[0].in * c->x.step[0] && c->y.image == c->axes[0].in * c->y.step[0];
}

static bool suits_gemm(const ow_convolution *c) {
  // A product for each small image would pack the filters too often.
  bool suits = c->groups == 1 &&
               (c->images == 1 || is_one_matrix(c) || c->axes[0].out * c->axes[1].out >= 128);
  for (int d = 0; d < 2; d++) {
    const ow_axis a = c->axes[d];
    suits &= a.taps == 1 && a.stride == 1 && a.padding == 0 && a.in == a.out;
  }
  return suits && has_even_pixels(&c->x, c->axes[1].in) && has_even_pixels(&c->y, c->axes[1].in);
}

static void convolve_by_gemm(const ow_convolution *c) {
  const ow_planes *x = &c->x, *y = &c->y;
  const int64_t together = is_one_matrix(c) ? c->images : 1;
  const int64_t size = ow_dtype_to_dlpack(c->dtype).bits / 8;
  ow_product p = {together * c->axes[0].out * c->axes[1].out, c->outputs, c->inputs};
  p.b = (ow_matrix){c->w.data, c->dtype, c->w.input, c->w.output};
  p.bias = (ow_matrix){c->bias, c->dtype, 0, c->bias_step};
  for (int64_t n = 0; n < c->images; n += together) {
    p.a = (ow_matrix){(char *)x->data + n * x->image * size, c->dtype, x->step[1], x->channel};
    p.c = (ow_matrix){(char *)y->data + n * y->image * size, c->dtype, y->step[1], y->channel};
    ow_gemm(&p);
  }
}

#endif
