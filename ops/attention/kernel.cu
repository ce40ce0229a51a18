// A block passes a tile of queries over the keys, with an online softmax. Where that makes too few
// blocks, as in decoding, the keys are split into spans, whose results a second kernel merges.
#include "softmax.cuh"

constexpr int ENOUGH_BLOCKS = 512, SHORTEST_SPAN = 4 * TILE;

struct Split {
  int64_t tiles, chunks, spans, span;
  // With several spans, for each group, query and span:
  Softmax *softmaxes;
  float *sums;
};

template <class T>
__global__ void __launch_bounds__(THREADS, 1)
    attend(const __grid_constant__ Problem p, const __grid_constant__ Operand out,
           const __grid_constant__ Split split, int64_t items) {
  for (int64_t item = blockIdx.x; item < items; item += gridDim.x) {
    int64_t group = item;
    // Under causality the last queries take longest, so they start first.
    const int64_t first = (split.tiles - 1 - ow::take_digit(group, split.tiles)) * TILE;
    const int64_t column = ow::take_digit(group, split.chunks) * CHUNK;
    const int64_t span = ow::take_digit(group, split.spans);
    float *unused = ow::dynamic_shared<float>() + TILE * WEIGHT_PITCH;
    Tile<T> q(p, p.q, group, unused), k(p, p.k, group, unused), v(p, p.v, group, unused);
    const Rows mask(p, p.mask, group), result(p, out, group);

    Softmax softmax[OWN];
    Sums sums = {};
    const int64_t end = min((span + 1) * split.span, p.reach(first + TILE - 1));
    for (int64_t key = span * split.span; key < end; key += TILE) {
      Scores scores, weights;
      if (!score<true>(scores, p, mask, q, first, k, key)) continue;
      v.hold(key, column);
      if (!q.has_rows(first)) continue;
      UNROLLED(r, OWN) {
        const float kept = softmax[r].weigh(weights[r], scores[r]);
        UNROLLED(c, CHUNK / TEAM) sums[r][c] *= kept;
      }
      add_weighted(sums, weights, v);
    }

    if (!q.has_rows(first)) continue;
    UNROLLED(r, OWN) {
      softmax[r].finish();
      const int64_t query = first + own_row(r), width = out.length - column;
      if (query >= out.rows) continue;
      if (split.spans == 1) {
        write_sums(result.at<T>(query, column), out.step, width, sums[r], softmax[r].inverse());
      } else {
        const int64_t slot = (group * out.rows + query) * split.spans + span;
        write_sums(split.sums + slot * out.length + column, 1, width, sums[r], 1);
        if (!column && !score_column(0)) split.softmaxes[slot] = softmax[r];
      }
    }
  }
}

template <class T>
__global__ void merge(const __grid_constant__ Problem p, const __grid_constant__ Operand out,
                      const __grid_constant__ Split split, int64_t count) {
  OW_GRID_STRIDE(i, count) {
    int64_t group = i;
    const int64_t e = ow::take_digit(group, out.length), first = group * split.spans;
    const int64_t query = ow::take_digit(group, out.rows), end = first + split.spans;
    Softmax whole;
    ROLLED for (int64_t s = first; s < end; s++) whole.peak =
        fmaxf(whole.peak, split.softmaxes[s].peak);
    float sum = 0;
    ROLLED for (int64_t s = first; s < end; s++) {
      const float factor = expf(split.softmaxes[s].peak - whole.peak);
      whole.total = fmaf(factor, split.softmaxes[s].total, whole.total);
      sum = fmaf(factor, split.sums[s * out.length + e], sum);
    }
    *Rows(p, out, group).at<T>(query, e) = ow::narrow<T>(sum * whole.inverse());
  }
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *q, const ow_tensor *k, const ow_tensor *v,
             bool causal, const ow_value *scale, const ow_tensor *mask, const ow_tensor *result) {
  const Problem p(q, k, v, causal, scale, mask);
  const Operand out = Problem::operand(result, p.share);
  Split split = {ow_ceil_div(out.rows, TILE), chunks_of(out.length)};
  const int64_t blocks = p.groups * split.tiles * split.chunks;
  const int64_t key_tiles = ow_ceil_div(p.k.rows, TILE * ow_ceil_div(ENOUGH_BLOCKS, blocks));
  split.span = ow_max_i64(SHORTEST_SPAN, key_tiles * TILE);
  split.spans = ow_max_i64(ow_ceil_div(p.k.rows, split.span), 1);
  const int64_t items = blocks * split.spans, count = ow_numel(result);
  if (split.spans > 1) {
    split.softmaxes = stream.scratch<Softmax>(p.groups * out.rows * split.spans);
    split.sums = stream.scratch<float>(count * split.spans);
  }
  stream.launch(attend<T>, grid_of(items, p.q, p.k, p.v), p, out, split, items);
  if (split.spans > 1) stream.launch(merge<T>, ow::grid_for(count), p, out, split, count);
}
