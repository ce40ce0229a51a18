// Depthwise convolutions, and others with groups of at most eight filters.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_CHANNELWISE_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_CHANNELWISE_H_

#include "slide.h"

// A task is a patch of one image: some rows and columns of pixels, and some filters.
typedef struct {
  const layer *l;
  const slider *slider;
  int64_t taps;     // in a line
  int64_t spacing;  // between the results of a strip
  int64_t size[3], count[3];
} patches;

// Results that are a dilation apart share inputs as neighbours otherwise do. The slider that is
// chosen for one input to a group changes neither the order of the sums nor that of the weights.
static bool slides(const plan *p, const slider *s, int64_t width) {
  const int64_t dilation = p->shape.dilation[1];
  return (s->taps == ANY || s->taps == p->shape.kernel[1]) && s->stride == p->shape.stride[1] &&
         (dilation == 1 || (p->inputs == 1 && s->stride == 1 && width >= 5 * dilation));
}

// With the best slider for results of that width.
static patches choose_slider(const plan *p, int64_t width) {
  const feeding how = p->outputs == 1          ? (p->shape.filters < OW_LANES ? FEW : OWN)
                      : p->outputs >= OW_LANES ? SHARED
                                               : SHUFFLED;
  const int64_t run = ow_ceil_div(width, p->shape.dilation[1]);
  const slider *best = NULL;
  for (const slider *s = sliders; s < sliders + sizeof sliders / sizeof *s; s++) {
    if (s->how != how || (s->taps != 1 && !slides(p, s, width))) continue;
    if (!best || s->taps != best->taps ||
        ow_round_up(run, s->width) <= ow_round_up(run, best->width))
      best = s;
  }
  return best->taps == 1 ? (patches){NULL, best, 1, 1}
                         : (patches){NULL, best, p->shape.kernel[1], p->shape.dilation[1]};
}

// Points at the inputs of a strip. The kernel's rows that lie in the padding may be left out.
OW_INLINE void find_pixels(const patches *job, slide *s, int64_t image, int64_t y, int64_t x) {
  const layer *l = job->l;
  const ow_conv_shape *shape = &l->plan.shape;
  const int64_t span = (job->slider->width - 1) * job->slider->stride + job->taps;
  const int64_t step = job->slider->taps == 1 ? shape->stride[1] : job->spacing;
  const int64_t pitch = l->pixel;
  const float **pixel = s->pixels;
  s->lines = 0;
  for (int64_t row = 0; row < shape->kernel[0]; row++) {
    const int64_t line = y * shape->stride[0] - shape->padding[0] + row * shape->dilation[0];
    const bool is_padding = line < 0 || line >= l->size[0];
    if (is_padding && l->skips_padding) {
      if (line < 0) s->weights += shape->kernel[1] * l->plan.inputs * OW_LANES;
      continue;
    }
    const int64_t width = is_padding ? 0 : l->size[1];
    const float *from = l->x + (image * l->size[0] + line) * width * pitch + s->channel;
    for (int64_t tap = 0; tap < shape->kernel[1]; tap += job->taps, s->lines++, pixel += span) {
      int64_t at = x * shape->stride[1] - shape->padding[1] + tap * shape->dilation[1];
      if (at >= 0 && at + (span - 1) * step < width) {
        OW_UNROLL_TWICE
        for (int64_t i = 0; i < span; i++) pixel[i] = from + (at + i * step) * pitch;
      } else {
        for (int64_t i = 0; i < span; i++, at += step)
          pixel[i] = (uint64_t)at < (uint64_t)width ? from + at * pitch : zeros;
      }
    }
  }
}

static void channelwise_patches(void *context, int64_t begin, int64_t end) {
  const patches *job = context;
  const layer *l = job->l;
  const plan *p = &l->plan;
  const int64_t filters = p->shape.filters, limit[3] = {l->out[0], l->out[1], filters};
  slide s = {l, ow_scratch(const float *, strip_pointers(p)), .pitch = job->spacing * filters};
  for (int64_t index = begin; index < end; index++) {
    int64_t image = index, first[3], last[3];
    for (int axis = 2; axis >= 0; image /= job->count[axis--]) {
      const int64_t at = image % job->count[axis];
      first[axis] = at * job->size[axis];
      last[axis] = at + 1 == job->count[axis] ? limit[axis] : first[axis] + job->size[axis];
    }
    s.column = first[2], s.column_end = last[2];
    // A shuffled vector near the end is loaded from further back.
    s.channel = vector_start(first[2] / p->outputs * p->inputs, p->shape.channels);
    // Going down, a strip finds most of its inputs still in the first-level cache.
    for (int64_t x = first[1], phase = 0; x < last[1]; x++) {
      s.count = ow_min_i64(job->slider->width, ow_ceil_div(last[1] - x, job->spacing));
      for (int64_t y = first[0]; y < last[0]; y++) {
        s.weights = l->packed + s.column * p->depth;
        s.y = l->y + ((image * l->out[0] + y) * l->out[1] + x) * filters;
        find_pixels(job, &s, image, y, x);
        job->slider->run(&s);
      }
      if (++phase == job->spacing) phase = 0, x += (job->slider->width - 1) * job->spacing;
    }
    const int64_t lines = job->count[1] == 1 ? last[0] - first[0] : 1;
    for (int64_t y = first[0]; y < last[0]; y += lines) {
      const int64_t row = (image * l->out[0] + y) * l->out[1] + first[1];
      finish(l, row, row + lines * (last[1] - first[1]), s.column, s.column_end);
    }
  }
}

static void run_channelwise(const layer *l) {
  enum { PATCH_FLOATS = 16384, PATCH_FILTERS = 256, PATCH_ROWS = 4, GRAIN = 1 << 16 };
  const plan *p = &l->plan;
  patches job = choose_slider(p, l->out[1]);
  job.l = l;
  // The last patch takes the ragged end, whose vector overlaps the one before.
  const int64_t lines = ow_max_i64(p->shape.filters / LINE, 1);
  const int64_t filters = ow_ceil_div(lines, ow_ceil_div(lines * LINE, PATCH_FILTERS)) * LINE;
  job.size[2] = filters, job.count[2] = ow_ceil_div(lines * LINE, filters);
  job.count[0] = ow_ceil_div(l->out[0], PATCH_ROWS);
  job.size[0] = ow_ceil_div(l->out[0], job.count[0]);
  const int64_t parts = ow_ceil_div(l->out[1] * job.size[0] * filters, PATCH_FLOATS);
  job.size[1] = ow_round_up(ow_ceil_div(l->out[1], parts), job.slider->width * job.spacing);
  job.count[1] = ow_ceil_div(l->out[1], job.size[1]);
  const int64_t work = job.size[0] * job.size[1] * filters * p->depth;
  ow_parallel_for(l->batch * job.count[0] * job.count[1] * job.count[2], GRAIN / work,
                  channelwise_patches, &job);
}

#endif
