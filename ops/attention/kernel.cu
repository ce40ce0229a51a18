// Flash attention: a block passes a tile of queries over its split of the keys, with an online
// softmax.
#include "fragments.cuh"
#include "splits.cuh"
#include "tiles.cuh"

namespace tensor {

constexpr int KEYS = 64;  // in a tile

template <class T, int WIDTH>
__global__ void __launch_bounds__(32 * MOST_WARPS, WIDTH == NARROW ? 3 : 2)
    attention_kernel(const __grid_constant__ Problem p, const __grid_constant__ Operand out,
                     const __grid_constant__ Splits splits, unsigned tiles) {
  // Under causality the last queries take longest, so they start first.
  const int first = (tiles - 1 - blockIdx.x / unsigned(p.groups)) * block_rows();
  const int group = blockIdx.x % unsigned(p.groups), begin = blockIdx.y * splits.keys;
  const int end = min(begin + int(splits.keys), p.visible(first + block_rows() - 1));
  const Tile<T, WIDTH> q = {ow::dynamic_shared<T>()};
  const Pairs<T, true> pairs(p, group, first);
  q.copy(Rows(p, p.q, group), first, block_rows());

  Softmax softmax[2];
  Part<WIDTH> sums = {};
  for_each_tile<KEYS>(q.below(block_rows()), Rows(p, p.k, group), Rows(p, p.v, group), begin, end,
                      [&](int key, auto k, auto v) {
                        if (!pairs.template reach<KEYS>(key)) return;
                        Part<KEYS> scores;
                        float rescale[2];
                        pairs.template score<KEYS>(scores, q, k, key);
                        UNROLLED(r, 2)
                        rescale[r] = softmax[r].update<T, ROW_LANES>(scores[r], scores[r]);
                        add_weighted<KEYS>(sums, scores, v, int(out.length), rescale);
                      });

  UNROLLED(r, 2) {
    softmax[r].finish(ROW_LANES);
    const int query = first + own_row(r);
    const int64_t slot = splits.slot(p, group, query, blockIdx.y);
    if (query >= out.rows) continue;
    if (splits.count == 1) {
      write_sums(p, Rows(p, out, group).at<T>(query, 0), out.step, out.length, sums[r],
                 softmax[r].inverse());
    } else {
      write_sums(p, splits.sums + slot * out.length, 1, out.length, sums[r], 1);
      if (!own_column(0)) splits.softmaxes[slot] = softmax[r];
    }
  }
}

template <class T>
Splits attend(ow::Stream &stream, Problem &p, const Operand &out) {
  const int warps = warps_for(out.rows);
  const int64_t tiles = ow_ceil_div(out.rows, warps * WARP_ROWS);
  const Splits splits(stream, p, p.groups * tiles);
  ow::Grid grid = grid_of(p, p.groups * tiles, warps, 1, KEYS);
  grid.blocks.y = splits.count;
  p.is_spoiled = stream.zeros<int>(1);
  stream.launch(is_narrow(p) ? attention_kernel<T, NARROW> : attention_kernel<T, WIDE>, grid, p,
                out, splits, tiles);
  return splits;
}

}  // namespace tensor

template <class T>
__global__ void __launch_bounds__(THREADS, 1)
    attention_kernel(const __grid_constant__ Problem p, const __grid_constant__ Operand out,
                     const __grid_constant__ Splits splits, int64_t tiles, int64_t chunks) {
  if (p.is_done()) return;
  for (int64_t item = blockIdx.x; item < p.groups * splits.count * chunks * tiles;
       item += gridDim.x) {
    int64_t group = item;
    const int64_t first = (tiles - 1 - ow::take_digit(group, tiles)) * TILE;
    const int64_t column = ow::take_digit(group, chunks) * CHUNK;
    const int64_t split = ow::take_digit(group, splits.count);
    float *free_shared = ow::dynamic_shared<float>() + TILE * WEIGHT_PITCH;
    Tile<T> q(p, p.q, group, free_shared), k(p, p.k, group, free_shared),
        v(p, p.v, group, free_shared);
    const Rows mask(p, p.mask, group), result(p, out, group);

    Softmax softmax[THREAD_ROWS];
    Sums sums = {};
    const int64_t end = min((split + 1) * splits.keys, p.visible(first + TILE - 1));
    for (int64_t key = split * splits.keys; key < end; key += TILE) {
      Scores scores, weights;
      if (!score<true>(scores, p, mask, q, first, k, key)) continue;
      v.load(key, column);
      if (!q.has_rows(first)) continue;
      UNROLLED(r, THREAD_ROWS) {
        const float rescale = softmax[r].update<T, ROW_LANES>(weights[r], scores[r]);
        UNROLLED(c, CHUNK / ROW_LANES) sums[r][c] *= rescale;
      }
      add_weighted(sums, weights, v);
    }

    if (!q.has_rows(first)) continue;
    UNROLLED(r, THREAD_ROWS) {
      softmax[r].finish(ROW_LANES);
      const int64_t query = first + own_row(r), width = out.length - column;
      if (query >= out.rows) continue;
      if (splits.count == 1) {
        write_sums(result.at<T>(query, column), out.step, width, sums[r], softmax[r].inverse());
      } else {
        const int64_t slot = splits.slot(p, group, query, split);
        write_sums(splits.sums + slot * out.length + column, 1, width, sums[r], 1);
        if (!column && !score_column(0)) splits.softmaxes[slot] = softmax[r];
      }
    }
  }
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *q, const ow_tensor *k, const ow_tensor *v,
             bool causal, const ow_value *scale, const ow_tensor *mask, const ow_tensor *result) {
  Problem p(q, k, v, causal, scale, mask);
  const Operand out = Problem::operand(result, p.group_size);
  const int64_t tiles = ow_ceil_div(out.rows, TILE), chunks = chunks_of(out.length);
  const int64_t blocks = p.groups * tiles * chunks, count = ow_numel(result);
  const Splits splits = [&] {
    if constexpr (ow::is_half<T>) {
      if (tensor::suits(p)) return tensor::attend<T>(stream, p, out);
    }
    return Splits(stream, p, blocks);
  }();
  stream.launch(attention_kernel<T>, grid_of(p, blocks * splits.count, p.q, p.k, p.v), p, out,
                splits, tiles, chunks);
  if (splits.count > 1)
    stream.launch(merge_kernel<T>, ow::grid_for(count, 64), p, out, splits, count);
}
