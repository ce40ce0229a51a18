// A 1 x 1 convolution that is a plain matrix product.
#ifndef OPS_CONV2D_PLAIN_H_
#define OPS_CONV2D_PLAIN_H_

#include "layer.h"
#include "opwright/gemm.h"
#include "opwright/kernel.h"

static inline bool has_even_pixels(const planes *p, int64_t width) {
  return p->step[0] == width * p->step[1];
}

static inline bool is_one_matrix(const layer *l) {
  return l->x.image == l->axes[0].in * l->x.step[0] && l->y.image == l->axes[0].in * l->y.step[0];
}

static bool is_plain(const layer *l) {
  // A product for each small image would pack the filters too often.
  bool plain = l->groups == 1 &&
               (l->images == 1 || is_one_matrix(l) || l->axes[0].out * l->axes[1].out >= 128);
  for (int d = 0; d < 2; d++) {
    const axis a = l->axes[d];
    plain &= a.taps == 1 && a.stride == 1 && a.padding == 0 && a.in == a.out;
  }
  return plain && has_even_pixels(&l->x, l->axes[1].in) && has_even_pixels(&l->y, l->axes[1].in);
}

static void multiply_images(const layer *l, int64_t first, int64_t count) {
  const planes *x = &l->x, *y = &l->y;
  ow_product p = {count * l->axes[0].out * l->axes[1].out, l->outputs, l->inputs};
  p.a = (ow_matrix){(ow_t *)x->data + first * x->image, OW_DTYPE, x->step[1], x->channel};
  p.b = (ow_matrix){l->w.data, OW_DTYPE, l->w.input, l->w.output};
  p.c = (ow_matrix){(ow_t *)y->data + first * y->image, OW_DTYPE, y->step[1], y->channel};
  p.bias = (ow_matrix){l->bias, OW_DTYPE, 0, l->bias_step};
  ow_gemm(&p);
}

static void multiply_plain(const layer *l) {
  if (is_one_matrix(l)) return multiply_images(l, 0, l->images);
  for (int64_t n = 0; n < l->images; n++) multiply_images(l, n, 1);
}

#endif
