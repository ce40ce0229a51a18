// The two antialiasing passes.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_PASSES_CUH_
#define OPWRIGHT_IMAGE_RESAMPLE_PASSES_CUH_

#include "opwright/image/resample/horizontal_sums.cuh"

// Row `y` of a quad. `load` reads the quad at an address, and `top` is its address in row 0.
template <class T, class Load>
OW_KERNEL ow::Pack<Weight<T>, QUAD> sum_rows(const T *top, int64_t row_step,
                                             const Axis<Weight<T>> &axis, int y, Load load) {
  const window w = axis.windows[y];
  ow::Pack<Weight<T>, QUAD> sums = {};
#pragma unroll 4
  for (int k = 0; k < w.count; k++) {
    const ow::Pack<T, QUAD> values = load(top + (w.first + k) * row_step);
    const Weight<T> weight = axis.weight(y, k);
#pragma unroll
    for (int e = 0; e < QUAD; e++) sums.lane[e] += values.lane[e] * weight;
  }
  return sums;
}

// The channels of `x` are merged if those of `out` are.
template <class T, class Epilogue>
struct VerticalPass {
  ow::Images<const T> x;
  Axis<Weight<T>> axis;
  Epilogue epilogue;
  Quads<typename Epilogue::Result> out;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, out.count()) {
      const Quad q = out[index];
      const T *top = &x({q.n, 0, q.left}, q.plane);
      const auto at_once = [](const T *p) { return ow::load_aligned<QUAD>(p); };
      const auto one_by_one = [&](const T *p) {
        return ow::make_pack<T, QUAD>([&](int e) { return p[min(e, q.count - 1) * x.pixel_step]; });
      };
      // Decided outside the loop over the taps, so that several of its loads are in flight.
      const bool aligned = q.count == QUAD && x.pixel_step == 1 && x.row_step % QUAD == 0 &&
                           ow::is_aligned<QUAD>(top);
      for (int y = q.top; y < q.bottom; y++) {
        const auto sums = aligned ? sum_rows(top, x.row_step, axis, y, at_once)
                                  : sum_rows(top, x.row_step, axis, y, one_by_one);
        out.store(q, y, [&](int e) {
          return epilogue(round_sum<T>(sums.lane[e]), out.place(q, e).channel);
        });
      }
    }
  }
};

template <class T, class Epilogue>
void vertical_pass(ow::Passes &passes, ow::Images<const T> x, Axis<Weight<T>> axis,
                   Epilogue epilogue, Results<Epilogue> out) {
  const bool merge = is_interleaved(x) && is_interleaved(out);
  // About 16 taps for each thread outweigh the divisions that find its quad.
  const auto quads = Quads<typename Epilogue::Result>::of(out, merge, ow_ceil_div(16, axis.widest));
  passes.run(VerticalPass<T, Epilogue>{merge ? merge_channels(x) : x, axis, epilogue, quads},
             quads.count());
}

// A tile is COLUMNS output pixels of LINES lines.
template <class T, class Epilogue>
struct HorizontalPass {
  static constexpr int THREADS = COLUMNS, BLOCKS = 5;
  static constexpr bool IN_SHARED = true;  // or in a list its members take half of the registers
  ow::Images<const T> x;
  Axis<Weight<T>> axis;
  Epilogue epilogue;
  Results<Epilogue> out;
  int64_t tiles;

  OW_DEVICE void operator()(ow::Block block) const {
    __shared__ typename HorizontalSums<T>::Piece piece;
    __shared__ const T *sources[LINES];
    __shared__ typename Epilogue::Result *results[LINES];
    __shared__ int channels[LINES];

    const int64_t line_count = x.count * x.height * x.channels;
    OW_BLOCK_STRIDE(tile, block, tiles) {
      int64_t group = tile;
      const int left = ow::take_digit(group, (axis.length + COLUMNS - 1) / COLUMNS) * COLUMNS;
      const int lines = int(min(int64_t(LINES), line_count - group * LINES));
      if (threadIdx.x < LINES) {
        // Spare lines read the first row again.
        const int own_line = int(threadIdx.x) < lines ? threadIdx.x : threadIdx.x % x.channels;
        int64_t line = group * LINES + own_line;
        const int channel = ow::take_digit(line, x.channels), y = ow::take_digit(line, x.height);
        sources[threadIdx.x] = &x({line, y, 0}, channel);
        results[threadIdx.x] = &out({line, y, 0}, channel);
        channels[threadIdx.x] = channel;
      }
      const int i = left + threadIdx.x;
      const window own = i < axis.length ? axis.windows[i] : window{};
      const window last = axis.windows[min(left + COLUMNS, axis.length) - 1];
      const int span_end = last.first + last.count;

      HorizontalSums<T> sums = {};
      for (int begin = axis.windows[left].first & -QUAD; begin < span_end; begin += sums.PIECE) {
        const int end = min(begin + sums.PIECE, span_end);
        __syncthreads();
        HorizontalSums<T>::stage(piece, sources, x, begin, end);
        __syncthreads();
        sums.add(piece, axis, i, own, begin, end);
      }
#pragma unroll
      for (int k = 0; k < LINES; k++) {
        if (k < lines && i < axis.length) {
          results[k][i * out.pixel_step] = epilogue(round_sum<T>(sums.sum(k)), channels[k]);
        }
      }
      if (tile + block.count < tiles) __syncthreads();  // before `results` is overwritten
    }
  }
};

template <class T, class Epilogue>
void horizontal_pass(ow::Passes &passes, ow::Images<const T> x, Axis<Weight<T>> axis,
                     Epilogue epilogue, Results<Epilogue> out) {
  const int64_t tiles =
      ow_ceil_div(x.count * x.height * x.channels, LINES) * ow_ceil_div(out.width, COLUMNS);
  passes.run_blocks(HorizontalPass<T, Epilogue>{x, axis, epilogue, out, tiles}, tiles);
}

#endif
