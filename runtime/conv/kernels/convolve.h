// The choice of an algorithm for filters that are not packed ahead. It depends on neither the ISA
// nor the threads.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_CONVOLVE_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_CONVOLVE_H_

#include "depthwise_gradient.h"
#include "planar.h"
#include "regions.h"

// The guard refuses most results of pruned or masked filters, so the direct sum is faster for them.
// Judged by the taps from each of the first `count` inputs to the output of the same number.
static bool has_few_zero_taps(const ow_convolution *c, int count) {
  int found = 0;
  for (int k = 0; k < 9 * count; k++) {
    const int64_t at =
        k / 9 * (c->w.input + c->w.output) + k / 3 % 3 * c->w.step[0] + k % 3 * c->w.step[1];
    found += load_as(c->dtype, c->w.data, (ow_index){at, 1})[0] == 0;
  }
  return found < 9 * count / 5;
}

// With fewer channels or pixels, the transforms cost more than they save.
static bool suits_winograd(const ow_convolution *c) {
  enum { FEWEST_CHANNELS = 32, FEWEST_PIXELS = 36, MOST_DILATION = 4 };
  bool suits =
      ow_min_i64(c->inputs, c->outputs) >= FEWEST_CHANNELS && pixels_of(c) >= FEWEST_PIXELS;
  for (int d = 0; d < 2; d++) {
    const ow_axis a = c->axes[d];
    suits &= a.taps == 3 && a.stride == 1 && a.dilation <= MOST_DILATION && a.out >= 3 * a.dilation;
  }
  return suits && has_few_zero_taps(c, FEWEST_CHANNELS);
}

// The channelwise kernels read channels-last images in place.
static bool is_channels_last(const ow_convolution *c) {
  return c->x.channel == 1 && c->y.channel == 1 && c->x.step[1] == c->groups * c->inputs;
}

// It has such kernels in every dtype, and for its gradients.
static bool is_small_depthwise(const ow_convolution *c) {
  return is_depthwise(c) && c->groups >= LINE && ow_depth_of(c) <= 9;
}

// Its sums are one chain. Larger groups gain from it only where neighbouring results share inputs.
static bool suits_channelwise(const ow_convolution *c) {
  const ow_axis a = c->axes[1];
  if (c->dtype != OW_DTYPE) return is_small_depthwise(c);
  return has_narrow_groups(c) && ow_depth_of(c) <= SHORT_CHAIN &&
         (is_depthwise(c) || (a.taps == 3 && a.stride <= 2 && a.dilation == 1));
}

static bool convolve_channelwise(const ow_convolution *c) {
  layer l = {*c, c->groups * c->outputs, CHANNELWISE};
  l.packed = ow_scratch(ow_real, packed_size(&l));
  l.skips_padding = pack_layer(&l);
  if (c->bias) move_bias(c, l.conv.bias = ow_scratch(ow_real, l.filters + LINE), pack_run);
  run_channelwise(&l);
  return l.skips_padding || !c->flipped;
}

// On a small image, packing is much of a depthwise layer's work. Threads then take parts of its
// channels, and use the packed filters while those are in their own caches.
enum { PART_CHANNELS = 128, SMALL_IMAGE = 256 };

typedef struct {
  const ow_convolution *conv;
  int64_t count;
  atomic_bool is_right;
} channel_parts;

static void convolve_parts(void *context, int64_t begin, int64_t end) {
  channel_parts *p = context;
  const int64_t groups = p->conv->groups, lines = groups / LINE;
  for (int64_t k = begin; k < end; k++) {
    const int64_t first = lines * k / p->count * LINE;
    ow_convolution part = panel_of(p->conv, &(paneling){true, 1, 1, 1}, first);
    part.groups = (k + 1 < p->count ? lines * (k + 1) / p->count * LINE : groups) - first;
    const ow_scratch_mark mark = ow_scratch_top();
    if (!convolve_channelwise(&part)) p->is_right = false;
    ow_scratch_release(mark);
  }
}

static bool convolve_in_parts(const ow_convolution *c) {
  channel_parts p = {c, ow_ceil_div(c->groups, PART_CHANNELS), true};
  ow_parallel_for(p.count, 1, convolve_parts, &p);
  return p.is_right;
}

static bool convolve(const ow_convolution *c) {
  if (is_channels_last(c) && suits_channelwise(c)) {
    const bool has_parts = is_depthwise(c) && c->groups >= 2 * PART_CHANNELS;
    return has_parts && pixels_of(c) <= SMALL_IMAGE ? convolve_in_parts(c)
                                                    : convolve_channelwise(c);
  }
  if (suits_channelwise(c) && suits_planar(c)) return convolve_planar(c);
  if (suits_winograd(c)) return convolve_winograd(c);
  if (!suits_regions(c)) return convolve_indexed(c);
  convolve_regions(c);
  return true;
}

static void filter_gradients(const ow_convolution *c) {
  if (is_channels_last(c) && is_small_depthwise(c)) slide_filter_gradients(c);
  else sum_filter_gradients(c);
}

#endif
