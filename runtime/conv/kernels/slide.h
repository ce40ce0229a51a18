// A strip of pixels of a convolution whose groups are narrower than a vector, so that each lane
// has inputs of its own. An input is loaded once for all the taps of a line that meet it.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_SLIDE_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_SLIDE_H_

#include "layout.h"

// How a vector gets its inputs.
typedef enum {
  OWN,       // depthwise
  F16,       // the same, where x and y are float16
  BF16,      // or bfloat16
  FEW,       // depthwise, with fewer channels than lanes
  SHARED,    // all its lanes are in one group
  SHUFFLED,  // it holds several groups
} feeding;

OW_INLINE ow_dtype dtype_of(feeding how) {
  return how == F16 ? ow_float16 : how == BF16 ? ow_bfloat16 : OW_DTYPE;
}

typedef struct {
  const layer *l;
  const void **pixels;     // [line][pixel]
  int64_t lines, origin;   // from each of them to the first channel of its pixel
  const ow_real *weights;  // of the first vector's first line
  int64_t column, column_end;
  void *y;
  int64_t pitch;
  int count;  // the pixels to store
  // It prefetches so many runs of memory for the strip below, each at the pace of its own stores.
  int runs;
  const char *ahead[5];
} slide;

OW_INLINE void prefetch_below(const slide *s, int64_t column, feeding how, int width) {
  const int64_t size = width * size_of(dtype_of(how));
  for (int run = 0; __builtin_expect(run < s->runs, false); run++) {
    const char *from = s->ahead[run] + (column - s->column) * size;
    EACH(line, ow_ceil_div(OW_LANES * size, 64)) __builtin_prefetch(from + 64 * line, 0, 2);
  }
}

// In place of a number of taps: a line is a row of the kernel, however long.
enum { ANY = 0 };

// Adds `taps` taps of the channels `c`.
OW_INLINE void add_taps(ow_vec sums[WIDEST_STRIP], feeding how, int taps, int stride, int width,
                        const void *const *pixels, ow_index c, ow_mask order, const ow_real *w) {
  ow_vec weights[7];
  EACH(tap, taps) weights[tap] = get(w + tap * OW_LANES);
  EACH(i, (width - 1) * stride + taps) {
    ow_vec x = how == SHARED ? ow_splat(((ow_real *)pixels[i])[c.offset])
                             : load_as(dtype_of(how), pixels[i], c);
    if (how == SHUFFLED) x = __builtin_shuffle(x, order);
    EACH(tap, taps) {
      const int r = (i - tap) / stride;
      if (i >= tap && (i - tap) % stride == 0 && r < width)
        sums[r] = ow_pinned_fma(x, weights[tap], sums[r]);
    }
  }
}

// A line has `taps` taps, and its pixels are those that `width` results reach at that stride.
OW_INLINE void slide_along(const slide *s, feeding how, int taps, int stride, int width) {
  const ow_convolution *conv = &s->l->conv;
  const bool is_depthwise = how != SHARED && how != SHUFFLED;
  const int64_t length = taps == ANY ? conv->axes[1].taps : taps;
  const int64_t span = (width - 1) * stride + length, depth = ow_depth_of(conv);
  const int64_t filters = s->l->filters, inputs = is_depthwise ? 1 : conv->inputs;
  const int shift = __builtin_ctzll(conv->outputs), lanes = how == FEW ? filters : OW_LANES;
  const ow_real *bias = conv->bias, *first_weights = s->weights;
  for (int64_t at = s->column; at < s->column_end; at += OW_LANES) {
    prefetch_below(s, at, how, width);
    const ow_index f = {vector_start(at, filters), lanes};
    const int64_t channel = is_depthwise ? f.offset : (f.offset >> shift) * inputs;
    const ow_real *w = first_weights;
    const void *const *pixels = s->pixels;
    first_weights += depth * OW_LANES;
    ow_vec sums[WIDEST_STRIP];
    EACH(i, width) sums[i] = ow_splat(0);
    for (int64_t line = 0; line < s->lines; line++, pixels += span) {
      for (int64_t input = 0; input < inputs; input++, w += length * OW_LANES) {
        ow_index c = {channel + input, lanes};
        ow_mask order = ow_lane_numbers();
        if (how == SHUFFLED) {
          const int64_t start = ow_min_i64(c.offset, conv->x.step[1] - OW_LANES);
          order = (order >> shift) * (int)inputs + (int)(c.offset - start);
          c.offset = start;
        }
        c.offset += s->origin;
        if (taps != ANY) add_taps(sums, how, taps, stride, width, pixels, c, order, w);
        int64_t tap = 0;
        for (; taps == ANY && tap + 4 <= length; tap += 4)
          add_taps(sums, how, 4, stride, width, pixels + tap, c, order, w + tap * OW_LANES);
        for (; taps == ANY && tap < length; tap++)
          add_taps(sums, how, 1, stride, width, pixels + tap, c, order, w + tap * OW_LANES);
      }
    }
    const ow_vec addend = bias ? ow_load(bias, f) : ow_splat(0);
    char *y = (char *)s->y + f.offset * size_of(dtype_of(how));
    const int64_t count = s->count, pitch = s->pitch;
    EACH(i, width) {
      if (i < count) store_as(dtype_of(how), y, (ow_index){i * pitch, lanes}, sums[i] + addend);
    }
  }
}

typedef struct {
  feeding how;
  int taps, stride, width;
  void (*run)(const slide *s);
} slider;

// Those with one tap suit any convolution: each tap is
// then a line. SHARED and SHUFFLED have the same taps and strides, which order the sums of a group.
// clang-format off
#define BOTH_STRIDES(f, how, taps) f(how, taps, 1, 8) f(how, taps, 2, 7)
#define DEPTHWISE(f, how) f(how, 1, 1, 8) f(how, ANY, 1, 8) f(how, 2, 1, 8) BOTH_STRIDES(f, how, 3)
#define GROUPED(f, how) f(how, 1, 1, 8) BOTH_STRIDES(f, how, 3)
#define IN_ANY_PRECISION(f) \
  DEPTHWISE(f, OWN) f(OWN, ANY, 2, 8) f(FEW, 1, 1, 8) f(FEW, ANY, 1, 8) \
  GROUPED(f, SHARED) GROUPED(f, SHUFFLED)
#define IN_FLOAT32(f) \
  IN_ANY_PRECISION(f) BOTH_STRIDES(f, OWN, 5) BOTH_STRIDES(f, OWN, 7) \
  f(OWN, 3, 1, 7) f(OWN, 5, 1, 7) f(OWN, 7, 1, 7) f(SHARED, 3, 1, 7) f(SHUFFLED, 3, 1, 7)
#if PACKS_ONCE
#define EACH_SLIDER IN_FLOAT32
#elif HAS_HALVES
#define EACH_SLIDER(f) IN_FLOAT32(f) DEPTHWISE(f, F16) DEPTHWISE(f, BF16)
#else
#define EACH_SLIDER IN_ANY_PRECISION
#endif
// clang-format on
#define SLIDER_OF(kernel, how, taps, stride, width)                          \
  static void kernel##_##how##_##taps##_##stride##_##width(const slide *s) { \
    kernel(s, how, taps, stride, width);                                     \
  }
#define ENTRY_OF(kernel, how, taps, stride, width) \
  {how, taps, stride, width, kernel##_##how##_##taps##_##stride##_##width},
#define SLIDER(...) SLIDER_OF(slide_along, __VA_ARGS__)
#define SLIDER_ENTRY(...) ENTRY_OF(slide_along, __VA_ARGS__)
EACH_SLIDER(SLIDER)
static const slider sliders[] = {EACH_SLIDER(SLIDER_ENTRY){0}};

#endif
