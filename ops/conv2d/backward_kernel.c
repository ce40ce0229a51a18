#include "convolve.h"
#include "depthwise_gradient.h"
#include "filter_gradient.h"
#include "phases.h"
#include "scatter.h"

static void fill_with_zeros(const ow_tensor *t) {
  ow_tensor zeros = *t;
  zeros.data = &(ow_t){0};
  memset(zeros.stride, 0, sizeof zeros.stride);
  ow_copy(t, &zeros);
}

typedef struct {
  layer l;
  bool is_right;
} phase_job;

static void phase_task(void *context, int64_t begin, int64_t end) {
  phase_job *j = context;
  j->is_right &= convolve(&j->l);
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
  phase_job j = {.is_right = true};
  for (int64_t n = 0; n < l->images; n += round) {
    for (int64_t phase = 0; phase < phases; phase++) {
      j.l = transposed_layer(l, phase, sizeof(ow_t));
      j.l.images = ow_min_i64(round, l->images - n);
      j.l.x.data = (ow_t *)j.l.x.data + n * j.l.x.image,
      j.l.y.data = (ow_t *)j.l.y.data + n * j.l.y.image;
      if (depth_of(&j.l)) run_and_release(phase_task, &j);
    }
  }
  return j.is_right;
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
    if (suits_streaming(&f)) stream_filter_gradients(&f);
    else sum_filter_gradients(&f);
  }
  if (ow_numel(grad_x)) {
    l.x = planes_of(grad_x);
    // A first layer has too few input channels to fill the lanes of a panel.
    const bool is_first = l.inputs <= 4 && l.outputs >= 16;
    if (is_first || !convolve_phases(&l, grad_x)) scatter(&l, weight);
  }
}
