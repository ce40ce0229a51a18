// The backward pass on the tensor cores.
#ifndef OPS_ATTENTION_TENSOR_GRADIENTS_CUH_
#define OPS_ATTENTION_TENSOR_GRADIENTS_CUH_

#include "fragments.cuh"
#include "gradients.cuh"

namespace tensor {

constexpr int STEP = 32;  // rows in a tile of the other side

template <class T, int N>
OW_DEVICE void write_rows(const Problem &p, const Operand &x, int group, int first,
                          const float (&sums)[2][N], float factor) {
  UNROLLED(r, 2) {
    if (const int row = first + own_row(r); row < x.rows)
      write_sums(p, Rows(p, x, group).at<T>(row, 0), x.step, x.length, sums[r], factor);
  }
}

template <class T, int WIDTH>
__global__ void __launch_bounds__(32 * MOST_WARPS, WIDTH == NARROW ? 3 : 2)
    grad_q_kernel(const __grid_constant__ Problem p, const __grid_constant__ Gradients g,
                  unsigned tiles) {
  const int first = (tiles - 1 - blockIdx.x / unsigned(p.groups)) * block_rows();
  const int group = blockIdx.x % unsigned(p.groups), end = p.visible(first + block_rows() - 1);
  const Tile<T, WIDTH> q = {ow::dynamic_shared<T>()}, given = q.below(block_rows());
  const Pairs<T, true> pairs(p, group, first);
  const Rows keys(p, p.k, group), values(p, p.v, group);
  q.copy(Rows(p, p.q, group), first, block_rows());
  given.copy(Rows(p, g.given, group), first, block_rows());

  // The first pass over the keys finds the stats, which the second needs.
  StatsSum<T, ROW_LANES> finding[2];
  RowStats stats[2] = {};
  Part<WIDTH> sums = {};
  ROLLED for (int pass = 0; pass < 2; pass++) {
    for_each_tile<STEP>(
        given.below(block_rows()), keys, values, 0, end, [&](int key, auto k, auto v) {
          if (!pairs.template reach<STEP>(key)) return;
          Part<STEP> scores, grads;
          pairs.template score<STEP>(scores, q, k, key);
          dot<STEP>(grads, given, v, int(p.v.length));
          if (pass == 0) {
            UNROLLED(r, 2) finding[r].add(scores[r], grads[r]);
          } else {
            UNROLLED(r, 2)
            UNROLLED(c, STEP / ROW_LANES) stats[r].differentiate<T>(scores[r][c], grads[r][c]);
            add_weighted<STEP, true>(sums, grads, k, int(p.k.length));
          }
        });
    if (pass == 0) UNROLLED(r, 2) stats[r] = finding[r].finish();
  }
  UNROLLED(r, 2) {
    const int query = first + own_row(r);
    if (query < p.q.rows && !own_column(0)) g.row_stats[group * p.q.rows + query] = stats[r];
  }
  write_rows<T>(p, g.q, group, first, sums, p.scale);
}

// blockIdx.y says whether it is the values' gradient or the keys'. Both would not fit in registers,
// and grouped heads leave few blocks.
template <class T, int WIDTH>
__global__ void __launch_bounds__(32 * MOST_WARPS, WIDTH == NARROW ? 3 : 2)
    grad_kv_kernel(const __grid_constant__ Problem p, const __grid_constant__ Gradients g) {
  const int first = blockIdx.x / unsigned(p.groups) * block_rows();
  const int group = blockIdx.x % unsigned(p.groups);
  const bool of_keys = blockIdx.y == 0;
  const Operand &result = of_keys ? g.k : g.v;
  const Tile<T, WIDTH> k = {ow::dynamic_shared<T>()}, v = k.below(block_rows());
  const Pairs<T, false> pairs(p, group, first);
  k.copy(Rows(p, p.k, group), first, block_rows());
  if (of_keys) v.copy(Rows(p, p.v, group), first, block_rows());

  Part<WIDTH> sums = {};
  const auto add = [&](int query, auto q, auto given) {
    if (!pairs.template reach<STEP>(query)) return;
    Part<STEP> scores, weights = {};
    pairs.template score<STEP>(scores, k, q, query);
    if (of_keys) dot<STEP>(weights, v, given, int(p.v.length));
    UNROLLED(c, STEP / ROW_LANES) {
      const RowStats stats = g.stats_of(group, query + own_column(c));
      UNROLLED(r, 2) {
        stats.differentiate<T>(scores[r][c], weights[r][c]);
        if (!of_keys) weights[r][c] = scores[r][c];
      }
    }
    add_weighted<STEP, true>(sums, weights, of_keys ? q : given, int(result.length));
  };
  for_each_tile<STEP>(v.below(block_rows()), Rows(p, p.q, group), Rows(p, g.given, group),
                      pairs.begin(first), p.q.rows, add);
  write_rows<T>(p, result, group, first, sums, of_keys ? p.scale : 1);
}

template <class T>
void differentiate(ow::Stream &stream, Problem &p, const Gradients &g) {
  const int query_warps = warps_for(p.q.rows), key_warps = warps_for(p.k.rows);
  const int64_t query_tiles = ow_ceil_div(p.q.rows, query_warps * WARP_ROWS);
  const int64_t key_tiles = ow_ceil_div(p.k.rows, key_warps * WARP_ROWS);
  p.is_spoiled = stream.zeros<int>(1);
  stream.launch(is_narrow(p) ? grad_q_kernel<T, NARROW> : grad_q_kernel<T, WIDE>,
                grid_of(p, p.groups * query_tiles, query_warps, 2, STEP), p, g, query_tiles);
  ow::Grid grid = grid_of(p, p.groups * key_tiles, key_warps, 2, STEP);
  grid.blocks.y = 2;
  stream.launch(is_narrow(p) ? grad_kv_kernel<T, NARROW> : grad_kv_kernel<T, WIDE>, grid, p, g);
}

}  // namespace tensor

#endif
