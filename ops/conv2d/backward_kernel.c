// The three gradients of a convolution, by the runtime's engine.
//
// Those of the filters and the bias are sums over all pixels. That of x is itself a convolution, of
// the result's gradient with the flipped filters; with a stride, it is one for each phase
// (phases.h). Where that would be slow or wrong, each pixel's shares are scattered (scatter.h).
#include "phases.h"
#include "scatter.h"

static void fill_with_zeros(const ow_tensor *t) {
  ow_tensor zeros = *t;
  zeros.data = &(ow_t){0};
  memset(zeros.stride, 0, sizeof zeros.stride);
  ow_copy(t, &zeros);
}

// False if a filter is not finite. The result is then wrong.
static bool convolve_phases(const layer *l, const ow_tensor *grad_x) {
  // The phases write to the same cache lines, so they take turns on a few images at a time.
  enum { ROUND_BYTES = 4 << 20 };
  const int64_t phases = count_phases(l, 0) * count_phases(l, 1);
  const int64_t round = phases == 1
                            ? l->images
                            : ow_ceil_div(ROUND_BYTES, ow_numel(grad_x) / l->images * sizeof(ow_t));
  if (has_unread_phase(l)) fill_with_zeros(grad_x);
  for (int64_t n = 0; n < l->images; n += round) {
    for (int64_t phase = 0; phase < phases; phase++) {
      layer part = transposed_layer(l, phase, sizeof(ow_t));
      part.images = ow_min_i64(round, l->images - n);
      part.x.data = (ow_t *)part.x.data + n * part.x.image;
      part.y.data = (ow_t *)part.y.data + n * part.y.image;
      if (ow_depth_of(&part) && !ow_convolve(&part)) return false;
    }
  }
  return true;
}

OW_KERNEL void kernel(const ow_tensor *grad, const ow_tensor *x, const ow_tensor *weight,
                      const ow_tensor *bias, ow_ints stride, ow_ints padding, ow_ints dilation,
                      int64_t groups, bool need_x, bool need_weight, bool need_bias,
                      const ow_tensor *grad_x, const ow_tensor *grad_weight,
                      const ow_tensor *grad_bias) {
  if (!ow_numel(grad)) {
    fill_with_zeros(grad_x), fill_with_zeros(grad_weight), fill_with_zeros(grad_bias);
    return;
  }
  layer l = layer_of(x, weight, NULL, stride, padding, dilation, groups, grad);
  if (ow_numel(grad_weight) || ow_numel(grad_bias)) {
    const layer f = with_filter_gradients(l, grad_weight, grad_bias);
    ow_filter_gradients(&f);
  }
  if (ow_numel(grad_x)) {
    l.x = planes_of(grad_x);
    // A first layer has too few input channels to fill the lanes of a panel.
    const bool is_first = l.inputs <= 4 && l.outputs >= 16;
    if (is_first || !convolve_phases(&l, grad_x)) scatter(&l, weight);
  }
}
