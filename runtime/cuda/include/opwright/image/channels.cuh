// Runs of pixels as one pack for each channel, whatever an image's strides and alignment.
//
// A warp takes a span of a row, and each of its threads a run of N pixels of that. The whole warp
// must call load_run and store_run. map_runs is all that a pointwise operator needs.
#ifndef OPWRIGHT_IMAGE_CHANNELS_CUH_
#define OPWRIGHT_IMAGE_CHANNELS_CUH_

#include "opwright/image/channels/staging.cuh"
#include "opwright/image/words.cuh"

namespace ow {

// N pixels, as one pack for each channel.
template <class T, int C, int N>
struct Run {
  using Plane = Packed<T, N>;
  using Interleaved = Packed<T, N * C>;
  static constexpr unsigned PER_WORD = Plane::PER_WORD;
  Plane of[C];

  static OW_DEVICE Run from(const Interleaved &pixels) {
    Run run;
#pragma unroll
    for (int c = 0; c < C; c++) {
      run.of[c] = Plane::gather([&](int k) -> typename Plane::Place {
        return {pixels.words[(k * C + c) / PER_WORD], (k * C + c) % PER_WORD};
      });
    }
    return run;
  }

  OW_DEVICE Interleaved interleaved() const {
    return Interleaved::gather([&](int k) -> typename Interleaved::Place {
      return {of[k % C].words[k / C / PER_WORD], k / C % PER_WORD};
    });
  }
};

struct Span {
  Pixel first;
  int count;  // at most WARP * N pixels
};

namespace detail {

// A warp for each span. There is no loop over spans: the compiler would lift the invariants of
// every path out of it, and take twice the registers.
template <int N, class Visitor>
struct SpanPass {
  static constexpr int THREADS = 256, BLOCKS = blocks_of<Visitor> ? blocks_of<Visitor> : 4,
                       WARPS = THREADS / WARP;
  Visitor visit;
  int64_t height, width, across, begin, end;

  OW_DEVICE void operator()(Block block) const {
    int64_t n = begin + int64_t(block.index) * WARPS + threadIdx.x / WARP, column = n, y = 0;
    if (n >= end) return;
    if (n < across) n = 0;
    else column = take_digit(n, across), y = take_digit(n, height);
    const int64_t x = column * (WARP * N);
    visit(Span{{n, y, x}, int(min(width - x, int64_t(WARP * N)))});
  }
};

// How a span lies in memory. In the warp's stage it is interleaved if it is so there, and else
// planar.
template <int C, int N, class T>
struct SpanLayout {
  static_assert(C * N * sizeof(T) <= STAGED_BYTES);
  using Element = std::remove_const_t<T>;
  using Value = Run<Element, C, N>;
  T *first;
  int64_t pixel_step, channel_step;
  int count;
  bool interleaved;
  bool in_runs;  // every thread has a whole run, which is aligned, or none

  OW_DEVICE SpanLayout(const Images<T> &images, Span span)
      : first(&images(span.first, 0)),
        pixel_step(images.pixel_step),
        channel_step(C > 1 ? images.channel_step : 0),
        count(span.count),
        interleaved(C > 1 && pixel_step == C && channel_step == 1) {
    const unsigned address = reinterpret_cast<uintptr_t>(first), apart = channel_step * sizeof(T);
    const bool aligned = interleaved
                             ? address % Value::Interleaved::ALIGNMENT == 0
                             : pixel_step == 1 && (address | apart) % Value::Plane::ALIGNMENT == 0;
    in_runs = aligned && unsigned(count) % N == 0;
  }

  // To the stage if T is const, and else from it.
  OW_DEVICE void copy() const {
    constexpr bool loads = std::is_const_v<T>;
    const bool dense = interleaved || pixel_step == 1;
    const int bytes = count * (interleaved ? C : 1) * sizeof(T);
    Element *staged = warp_stage<Element>();
    T *own = first;
#pragma unroll 1
    for (int c = interleaved ? 1 : C; c > 0; c--, staged += WARP * N, own += channel_step) {
      if constexpr (loads) {
        if (dense) warp_copy(staged, own, bytes);
        else warp_copy_strided(staged, 1, own, pixel_step, count);
      } else {
        if (dense) warp_copy(own, staged, bytes);
        else warp_copy_strided(own, pixel_step, staged, 1, count);
      }
    }
  }
};

}  // namespace detail

// One pass that calls visit(span) for the spans that cover `count` images.
template <int N, class Visitor>
void for_each_span(Passes &passes, int64_t count, int64_t height, int64_t width, Visitor visit) {
  using Pass = detail::SpanPass<N, Visitor>;
  constexpr int64_t MOST = int64_t(INT32_MAX / OW_MAX_IMAGES) * Pass::WARPS;  // that a pass gets
  const int64_t across = ow_ceil_div(width, WARP * N), spans = count * height * across;
  for (int64_t begin = 0; begin < spans; begin += MOST) {
    const int64_t end = ow_min_i64(begin + MOST, spans);
    passes.run(Pass{visit, height, width, across, begin, end}, (end - begin) * WARP);
  }
}

// This thread's run of a span of C channels. Pixels past the span are unspecified.
template <int C, int N, class T>
OW_DEVICE Run<T, C, N> load_run(const Images<const T> &images, Span span) {
  using Value = Run<T, C, N>;
  const detail::SpanLayout<C, N, const T> layout(images, span);
  const T *first = layout.first;
  int64_t channel_step = layout.channel_step;
  if (!layout.in_runs) {
    __syncwarp();
    // The last run is loaded whole, so all of it must have been written.
    if (unsigned(span.count) % N) {
      typename Value::Interleaved{}.store(warp_stage<T>() + lane_in_warp() * N * C);
      __syncwarp();
    }
    layout.copy();
    __syncwarp();
    first = warp_stage<T>(), channel_step = WARP * N;
  }
  const int at = lane_in_warp() * N < span.count ? lane_in_warp() * N : 0;
  if (layout.interleaved) return Value::from(Value::Interleaved::load(first + at * C));
  Value run;
#pragma unroll
  for (int c = 0; c < C; c++) run.of[c] = Value::Plane::load(first + c * channel_step + at);
  return run;
}

template <int C, int N, class T>
OW_DEVICE void store_run(const Images<T> &images, Span span, const Run<T, C, N> &run) {
  const detail::SpanLayout<C, N, T> layout(images, span);
  const int at = lane_in_warp() * N;
  const auto write_planes = [&](T *first, int64_t channel_step) {
#pragma unroll
    for (int c = 0; c < C; c++) run.of[c].store(first + c * channel_step + at);
  };
  constexpr int PART = N < pack_size<T> ? N : pack_size<T>;
  static_assert(C == 1 || PART == N);
  if (layout.in_runs && !layout.interleaved && PART == N) {
    if (at < span.count) write_planes(layout.first, layout.channel_step);
    return;
  }
  // A run of several parts goes by the stage even if it is aligned: stored from its thread, each
  // part would fill only some of a memory sector.
  T *const stage = warp_stage<T>();
  __syncwarp();
  if (layout.interleaved) run.interleaved().store(stage + at * C);
  else write_planes(stage, WARP * N);
  __syncwarp();
  if (!layout.in_runs) return layout.copy();
#pragma unroll
  for (int k = 0; k < C * N / PART; k++) {
    const int part = (k * WARP + lane_in_warp()) * PART;
    if (part < span.count * C) Packed<T, PART>::load(stage + part).store(layout.first + part);
  }
}

// Where all allow it, takes each image's rows as one: fewer spans are partial.
template <class... T>
void join_rows_of_each(Images<T> &...all) {
  if (((all.row_step == all.width * all.pixel_step) && ...))
    ((all.width *= all.height, all.height = 1), ...);
}

// Likewise, and then all images.
template <class... T>
void join_rows(Images<T> &...all) {
  join_rows_of_each(all...);
  if (((all.height == 1 && all.image_step == all.width * all.pixel_step) && ...))
    ((all.width *= all.count, all.count = 1), ...);
}

template <int C, int N, class T, class U, class Function>
struct MapRuns {
  static constexpr int BLOCKS = blocks_of<Function>;
  Images<const T> x;
  Images<U> out;
  Function function;

  OW_DEVICE void operator()(Span span) const {
    store_run(out, span, function(load_run<C, N>(x, span)));
  }
};

// One pass that stores function(run) for each Run<T, C, N> of `x`.
template <int C, int N, class T, class U, class Function>
void map_runs(Passes &passes, Images<const T> x, Images<U> out, Function function) {
  join_rows(x, out);
  for_each_span<N>(passes, out.count, out.height, out.width,
                   MapRuns<C, N, T, U, Function>{x, out, function});
}

}  // namespace ow

#endif
