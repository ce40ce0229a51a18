// A strip of pixels of a convolution whose groups are narrower than a vector, so that each lane
// has inputs of its own. An input is loaded once for all the taps of a line that meet it.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_SLIDE_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_SLIDE_H_

#include "layout.h"

// How a vector gets its inputs.
typedef enum {
  OWN,       // depthwise
  FEW,       // depthwise, with fewer channels than lanes
  SHARED,    // all its lanes are in one group
  SHUFFLED,  // it holds several groups
} feeding;

typedef struct {
  const layer *l;
  const float **pixels;  // [line][pixel], each at the channel `channel`
  int64_t lines, channel;
  const float *weights;  // of the first vector's first line
  int64_t column, column_end;
  float *y;
  int64_t pitch;
  int count;  // the pixels to store
} slide;

// In place of a number of taps: a line is a row of the kernel, however long.
enum { ANY = 0 };

// Adds `taps` taps of the channel `c`.
OW_INLINE void add_taps(ow_vec sums[WIDEST_STRIP], feeding how, int taps, int stride, int width,
                        const float *const *pixels, int64_t c, int lanes, ow_vi32 order,
                        const float *w) {
  ow_vec weights[7];
  EACH(tap, taps) weights[tap] = get(w + tap * OW_LANES);
  EACH(i, (width - 1) * stride + taps) {
    ow_vec x = how == SHARED ? ow_splat(pixels[i][c]) : ow_load_f32(pixels[i] + c, lanes);
    if (how == SHUFFLED) x = __builtin_shuffle(x, order);
    EACH(tap, taps) {
      const int r = (i - tap) / stride;
      if (i >= tap && (i - tap) % stride == 0 && r < width)
        sums[r] = accumulate(sums[r], x, weights[tap]);
    }
  }
}

// A line has `taps` taps, and its pixels are those that `width` results reach at that stride.
OW_INLINE void slide_along(const slide *s, feeding how, int taps, int stride, int width) {
  const plan *p = &s->l->plan;
  const int64_t length = taps == ANY ? p->shape.kernel[1] : taps;
  const int64_t span = (width - 1) * stride + length;
  const int64_t filters = p->shape.filters, inputs = how == OWN || how == FEW ? 1 : p->inputs;
  const int shift = __builtin_ctzll(p->outputs), lanes = how == FEW ? filters : OW_LANES;
  const float *bias = s->l->bias, *first_weights = s->weights;
  for (int64_t at = s->column; at < s->column_end; at += OW_LANES) {
    const int64_t f = vector_start(at, filters);
    const int64_t channel = how == OWN || how == FEW ? f : (f >> shift) * inputs;
    const float *w = first_weights, *const *pixels = s->pixels;
    first_weights += p->depth * OW_LANES;
    ow_vec sums[WIDEST_STRIP];
    EACH(i, width) sums[i] = ow_splat(0);
    for (int64_t line = 0; line < s->lines; line++, pixels += span) {
      for (int64_t input = 0; input < inputs; input++, w += length * OW_LANES) {
        int64_t c = channel + input;
        ow_vi32 order = {0};
        if (how == SHUFFLED) {
          const int64_t start = ow_min_i64(c, p->shape.channels - OW_LANES);
          order = (ow_lane_numbers() >> shift) * (int)inputs + (int)(c - start);
          c = start;
        }
        c -= s->channel;
        if (taps != ANY) add_taps(sums, how, taps, stride, width, pixels, c, lanes, order, w);
        int64_t tap = 0;
        for (; taps == ANY && tap + 4 <= length; tap += 4)
          add_taps(sums, how, 4, stride, width, pixels + tap, c, lanes, order, w + tap * OW_LANES);
        for (; taps == ANY && tap < length; tap++)
          add_taps(sums, how, 1, stride, width, pixels + tap, c, lanes, order, w + tap * OW_LANES);
      }
    }
    const ow_vec addend = bias ? ow_load_f32(bias + f, lanes) : ow_splat(0);
    float *y = s->y + f;
    const int64_t count = s->count, pitch = s->pitch;
    EACH(i, width) {
      if (i < count) ow_store_f32(y + i * pitch, lanes, sums[i] + addend);
    }
  }
}

typedef struct {
  feeding how;
  int taps, stride, width;
  void (*run)(const slide *s);
} slider;

// The most general come first. Those with one tap suit any convolution: each tap is then a line.
// SHARED and SHUFFLED have the same taps and strides, since those order the sums of a group.
// clang-format off
#define EACH_SLIDER(f)                                                                        \
  f(OWN, 1, 1, 8) f(OWN, ANY, 1, 8) f(OWN, ANY, 2, 8)                                         \
  f(OWN, 3, 1, 7) f(OWN, 3, 1, 8) f(OWN, 3, 2, 7)                                             \
  f(OWN, 5, 1, 7) f(OWN, 5, 1, 8) f(OWN, 5, 2, 7)                                             \
  f(OWN, 7, 1, 7) f(OWN, 7, 1, 8) f(OWN, 7, 2, 7)                                             \
  f(FEW, 1, 1, 8) f(FEW, ANY, 1, 8)                                                           \
  f(SHARED, 1, 1, 8) f(SHARED, 3, 1, 7) f(SHARED, 3, 1, 8) f(SHARED, 3, 2, 7)                 \
  f(SHUFFLED, 1, 1, 8) f(SHUFFLED, 3, 1, 7) f(SHUFFLED, 3, 1, 8) f(SHUFFLED, 3, 2, 7)
// clang-format on
#define SLIDER(how, taps, stride, width)                                  \
  static void slide_##how##_##taps##_##stride##_##width(const slide *s) { \
    slide_along(s, how, taps, stride, width);                             \
  }
#define SLIDER_ENTRY(how, taps, stride, width) \
  {how, taps, stride, width, slide_##how##_##taps##_##stride##_##width},
EACH_SLIDER(SLIDER)
static const slider sliders[] = {EACH_SLIDER(SLIDER_ENTRY)};

#endif
