// Depthwise convolutions, and others with groups of at most eight filters.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_CHANNELWISE_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_CHANNELWISE_H_

#include "slide.h"

// What the last-level cache is likely to hold: of a model's tensors, which were written just
// before, and of any others.
enum { CACHED_BYTES = 16 << 20, NEAR_BYTES = 4 << 20 };

// How a layer is cut into strips.
typedef struct {
  const slider *slider;
  int64_t taps;     // in a line
  int64_t spacing;  // between the results of a strip
} sliding;

// Results that are a dilation apart share inputs as neighbours otherwise do. The slider that is
// chosen for one input to a group changes neither the order of the sums nor that of the weights.
static bool slides(const ow_convolution *c, const slider *s) {
  const ow_axis a = c->axes[1];
  return (s->taps == ANY || s->taps == a.taps) && s->stride == a.stride &&
         (a.dilation == 1 ||
          (c->inputs == 1 && a.stride == 1 && a.out > (PACKS_ONCE ? 4 : 3) * a.dilation));
}

// One for so many taps beats one for any number, which beats one that does not slide.
static int rank_of(const ow_convolution *c, const slider *s) {
  return !slides(c, s) ? s->taps == 1 : s->taps == ANY ? 2 : 3;
}

static sliding choose_sliding(const layer *l, const slider *choices) {
  const ow_convolution *c = &l->conv;
  feeding how = c->outputs >= OW_LANES ? SHARED : SHUFFLED;
  if (c->outputs == 1) how = l->filters < OW_LANES ? FEW : OWN;
  if (c->dtype != OW_DTYPE) how = c->dtype == ow_float16 ? F16 : BF16;
  const int64_t run = ow_ceil_div(c->axes[1].out, c->axes[1].dilation);
  const slider *best = NULL;
  int highest = 0;
  for (const slider *s = choices; s->run; s++) {
    const int rank = s->how == how ? rank_of(c, s) : 0;
    if (!rank || rank < highest) continue;
    if (rank > highest || ow_round_up(run, s->width) < ow_round_up(run, best->width))
      best = s, highest = rank;
  }
  return best->taps == 1 ? (sliding){best, 1, 1}
                         : (sliding){best, c->axes[1].taps, c->axes[1].dilation};
}

// A task is a patch of one image: some rows and columns of pixels, and some filters.
typedef struct {
  const layer *l;
  sliding how;
  int64_t size[3], count[3], total;
  bool prefetches;
} patches;

// Points at the inputs of a strip, and returns whether none is padding. The kernel's rows that lie
// in the padding may be left out.
OW_INLINE bool find_pixels(const sliding *how, slide *s, place at) {
  const ow_convolution *c = &s->l->conv;
  const ow_axis *down = &c->axes[0], *across = &c->axes[1];
  const int64_t span = (how->slider->width - 1) * how->slider->stride + how->taps;
  const int64_t step = how->slider->taps == 1 ? across->stride : how->spacing;
  const int64_t pitch = c->x.step[1] * size_of(c->dtype);
  const void **pixel = s->pixels;
  bool is_inside = true;
  s->lines = 0, s->weights = s->l->packed + s->column * ow_depth_of(c);
  for (int64_t row = 0; row < down->taps; row++) {
    const int64_t line = at.y * down->stride - down->padding + row * down->dilation;
    const bool is_padding = line < 0 || line >= down->in;
    if (is_padding && s->l->skips_padding) {
      if (line < 0) s->weights += across->taps * c->inputs * OW_LANES;
      is_inside = false;
      continue;
    }
    const int64_t width = is_padding ? 0 : across->in;
    const char *from = advance(c, c->x.data, offset_of(&c->x, (place){at.image, line}) - s->origin);
    for (int64_t tap = 0; tap < across->taps; tap += how->taps, s->lines++, pixel += span) {
      int64_t x = at.x * across->stride - across->padding + tap * across->dilation;
      if (x >= 0 && x + (span - 1) * step < width) {
        OW_UNROLL_TWICE
        for (int64_t i = 0; i < span; i++) pixel[i] = from + (x + i * step) * pitch;
      } else {
        for (int64_t i = 0; i < span; i++, x += step)
          pixel[i] = (uint64_t)x < (uint64_t)width ? from + x * pitch : (const char *)zeros;
        is_inside = false;
      }
    }
  }
  return is_inside;
}

// The rows of x that the strip below `at` is the first to read, and its y. The patches of other
// channels prefetch the other shares of them.
static void look_ahead(const sliding *how, slide *s, place at) {
  const ow_convolution *c = &s->l->conv;
  const ow_axis down = c->axes[0], across = c->axes[1];
  const int64_t width = how->slider->width, stride = how->slider->stride;
  const int64_t done = s->column * width, share = (s->column_end - s->column) * width;
  place read = {at.image, ++at.y * down.stride - down.padding + (down.taps - 1) * down.dilation,
                at.x * across.stride - across.padding};
  s->ahead[0] = advance(c, c->y.data, offset_of(&c->y, at) + done), s->runs = 1;
  for (int row = 0; row < (down.stride > 1 && down.taps > 1 ? 2 : 1); row++, read.y--) {
    for (int k = 0; k < stride; k++)
      s->ahead[s->runs++] =
          advance(c, c->x.data, offset_of(&c->x, read) + done * stride + k * share);
  }
}

static void slide_over_patch(const patches *job, slide *s, int64_t image, const int64_t first[2],
                             const int64_t end[2]) {
  const ow_convolution *c = &job->l->conv;
  const sliding *how = &job->how;
  const ow_axis down = c->axes[0];
  const int64_t lowest = down.in - 1 + down.padding - (down.taps - 1) * down.dilation;
  // A shuffled vector near the end is loaded from further back.
  const int64_t channel = vector_start(s->column / c->outputs * c->inputs, c->x.step[1]);
  for (int64_t x = first[1], phase = 0; x < end[1]; x++) {
    s->count = ow_min_i64(how->slider->width, ow_ceil_div(end[1] - x, how->spacing));
    // Going down, a strip finds most of its inputs still in the first-level cache. While it meets
    // no padding it keeps its pointers too.
    bool is_inside = false;
    for (place at = {image, first[0], x}; at.y < end[0]; at.y++) {
      if (is_inside && at.y * down.stride <= lowest) s->origin += down.stride * c->x.step[0];
      else s->origin = -channel, is_inside = find_pixels(how, s, at);
      s->y = advance(c, c->y.data, offset_of(&c->y, at));
      if (job->prefetches)
        look_ahead(how, s, (place){image, at.y, x + phase * (how->slider->width - 1)});
      how->slider->run(s);
    }
    if (++phase == how->spacing) phase = 0, x += (how->slider->width - 1) * how->spacing;
  }
}

static void channelwise_patches(void *context, int64_t begin, int64_t end) {
  const patches *job = context;
  const layer *l = job->l;
  const int64_t limit[3] = {l->conv.axes[0].out, l->conv.axes[1].out, l->filters};
  slide s = {l, ow_scratch(const void *, strip_pointers(&l->conv))};
  s.pitch = job->how.spacing * l->conv.y.step[1];
  for (int64_t index = begin; index < end; index++) {
    int64_t image = index, first[3], last[3];
    for (int axis = 2; axis >= 0; image /= job->count[axis--]) {
      const int64_t at = image % job->count[axis];
      first[axis] = at * job->size[axis];
      last[axis] = at + 1 == job->count[axis] ? limit[axis] : first[axis] + job->size[axis];
    }
    s.column = first[2], s.column_end = last[2];
    slide_over_patch(job, &s, image, first, last);
    const int64_t lines = job->count[1] == 1 ? last[0] - first[0] : 1;
    for (int64_t y = first[0]; y < last[0]; y += lines) {
      const int64_t row = (image * limit[0] + y) * limit[1] + first[1];
      finish(l, row, row + lines * (last[1] - first[1]), s.column, s.column_end);
    }
  }
}

// It prefetches if x and y have more than `near_bytes`.
static patches patches_of(const layer *l, const slider *choices, int64_t near_bytes) {
  enum { PATCH_ELEMENTS = 16384 };
  const ow_convolution *c = &l->conv;
  const int64_t height = c->axes[0].out, width = c->axes[1].out;
  const int64_t inputs = c->images * c->axes[0].in * c->axes[1].in * c->x.step[1];
  const int64_t bytes = (inputs + pixels_of(c) * l->filters) * size_of(c->dtype);
  patches job = {l, choose_sliding(l, choices), .prefetches = bytes > near_bytes};
  // What no cache holds is best visited in its own order.
  const int64_t rows = bytes <= CACHED_BYTES ? 4 : l->filters < 128 ? 2 : 1;
  const int64_t most_filters = bytes <= CACHED_BYTES ? 256 : MOST_CHANNELS / 2;
  // The last patch takes the ragged end, whose vector overlaps the one before.
  const int64_t lines = ow_max_i64(l->filters / LINE, 1);
  const int64_t filters = ow_ceil_div(lines, ow_ceil_div(lines * LINE, most_filters)) * LINE;
  job.size[2] = filters, job.count[2] = ow_ceil_div(lines * LINE, filters);
  job.count[0] = ow_ceil_div(height, rows);
  job.size[0] = ow_ceil_div(height, job.count[0]);
  const int64_t parts = ow_ceil_div(width * job.size[0] * filters, PATCH_ELEMENTS);
  job.size[1] = ow_round_up(ow_ceil_div(width, parts), job.how.slider->width * job.how.spacing);
  job.count[1] = ow_ceil_div(width, job.size[1]);
  job.total = c->images * job.count[0] * job.count[1] * job.count[2];
  return job;
}

static void run_channelwise(const layer *l) {
  enum { GRAIN = 1 << 16 };
  patches job = patches_of(l, sliders, PACKS_ONCE ? CACHED_BYTES : NEAR_BYTES);
  const int64_t work = job.size[0] * job.size[1] * job.size[2] * ow_depth_of(&l->conv);
  ow_parallel_for(job.total, GRAIN / work, channelwise_patches, &job);
}

#endif
