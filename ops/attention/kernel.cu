// Flash attention: a block passes a tile of queries over the keys, with an online softmax. Where
// that makes too few blocks, as in decoding, it is split-K, and a second kernel merges the splits.
#include "softmax.cuh"

constexpr int ENOUGH_BLOCKS = 512, SHORTEST_SPLIT = 4 * TILE;

struct Plan {
  int64_t tiles, chunks, splits, split_keys;
  // With several splits, for each group, query and split:
  Softmax *softmaxes;
  float *sums;
};

template <class T>
__global__ void __launch_bounds__(THREADS, 1)
    attention_kernel(const __grid_constant__ Problem p, const __grid_constant__ Operand out,
                     const __grid_constant__ Plan plan, int64_t items) {
  for (int64_t item = blockIdx.x; item < items; item += gridDim.x) {
    int64_t group = item;
    // Under causality the last queries take longest, so they start first.
    const int64_t first = (plan.tiles - 1 - ow::take_digit(group, plan.tiles)) * TILE;
    const int64_t column = ow::take_digit(group, plan.chunks) * CHUNK;
    const int64_t split = ow::take_digit(group, plan.splits);
    float *free_shared = ow::dynamic_shared<float>() + TILE * WEIGHT_PITCH;
    Tile<T> q(p, p.q, group, free_shared), k(p, p.k, group, free_shared),
        v(p, p.v, group, free_shared);
    const Rows mask(p, p.mask, group), result(p, out, group);

    Softmax softmax[THREAD_ROWS];
    Sums sums = {};
    const int64_t end = min((split + 1) * plan.split_keys, p.visible(first + TILE - 1));
    for (int64_t key = split * plan.split_keys; key < end; key += TILE) {
      Scores scores, weights;
      if (!score<true>(scores, p, mask, q, first, k, key)) continue;
      v.load(key, column);
      if (!q.has_rows(first)) continue;
      UNROLLED(r, THREAD_ROWS) {
        const float rescale = softmax[r].update(weights[r], scores[r]);
        UNROLLED(c, CHUNK / ROW_LANES) sums[r][c] *= rescale;
      }
      add_weighted(sums, weights, v);
    }

    if (!q.has_rows(first)) continue;
    UNROLLED(r, THREAD_ROWS) {
      softmax[r].finish();
      const int64_t query = first + own_row(r), width = out.length - column;
      if (query >= out.rows) continue;
      if (plan.splits == 1) {
        write_sums(result.at<T>(query, column), out.step, width, sums[r], softmax[r].inverse());
      } else {
        const int64_t slot = (group * out.rows + query) * plan.splits + split;
        write_sums(plan.sums + slot * out.length + column, 1, width, sums[r], 1);
        if (!column && !score_column(0)) plan.softmaxes[slot] = softmax[r];
      }
    }
  }
}

template <class T>
__global__ void merge_kernel(const __grid_constant__ Problem p, const __grid_constant__ Operand out,
                             const __grid_constant__ Plan plan, int64_t count) {
  OW_GRID_STRIDE(i, count) {
    int64_t group = i;
    const int64_t e = ow::take_digit(group, out.length), first = group * plan.splits;
    const int64_t query = ow::take_digit(group, out.rows), end = first + plan.splits;
    Softmax whole;
    ROLLED for (int64_t s = first; s < end; s++) whole.peak =
        fmaxf(whole.peak, plan.softmaxes[s].peak);
    float sum = 0;
    ROLLED for (int64_t s = first; s < end; s++) {
      const float factor = expf(plan.softmaxes[s].peak - whole.peak);
      whole.total = fmaf(factor, plan.softmaxes[s].total, whole.total);
      sum = fmaf(factor, plan.sums[s * out.length + e], sum);
    }
    *Rows(p, out, group).at<T>(query, e) = ow::narrow<T>(sum * whole.inverse());
  }
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *q, const ow_tensor *k, const ow_tensor *v,
             bool causal, const ow_value *scale, const ow_tensor *mask, const ow_tensor *result) {
  const Problem p(q, k, v, causal, scale, mask);
  const Operand out = Problem::operand(result, p.group_size);
  Plan plan = {ow_ceil_div(out.rows, TILE), chunks_of(out.length)};
  const int64_t blocks = p.groups * plan.tiles * plan.chunks;
  const int64_t key_tiles = ow_ceil_div(p.k.rows, TILE * ow_ceil_div(ENOUGH_BLOCKS, blocks));
  plan.split_keys = ow_max_i64(SHORTEST_SPLIT, key_tiles * TILE);
  plan.splits = ow_max_i64(ow_ceil_div(p.k.rows, plan.split_keys), 1);
  const int64_t items = blocks * plan.splits, count = ow_numel(result);
  if (plan.splits > 1) {
    plan.softmaxes = stream.scratch<Softmax>(p.groups * out.rows * plan.splits);
    plan.sums = stream.scratch<float>(count * plan.splits);
  }
  stream.launch(attention_kernel<T>, grid_of(items, p.q, p.k, p.v), p, out, plan, items);
  if (plan.splits > 1) stream.launch(merge_kernel<T>, ow::grid_for(count), p, out, plan, count);
}
