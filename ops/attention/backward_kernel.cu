// Flash attention's backward pass, with the formulas of backward_kernel.c. One kernel owns tiles of
// queries and the next tiles of keys, so no sum needs an atomic, and every run gives the same bits.
#include "tensor_gradients.cuh"
#include "tiles.cuh"

// A block's tiles, and its place: a tile of rows of one group, and a chunk of their columns.
template <class T>
struct Block {
  int64_t group, first, column;
  float *free_shared = ow::dynamic_shared<float>() + TILE * WEIGHT_PITCH;
  Tile<T> q, k, v, given;
  Rows mask;

  OW_DEVICE Block(const Problem &p, const Gradients &g, int64_t item, int64_t tiles, int64_t chunks)
      : group(item / tiles / chunks),
        first(item % tiles * TILE),
        column(item / tiles % chunks * CHUNK),
        q(p, p.q, group, free_shared),
        k(p, p.k, group, free_shared),
        v(p, p.v, group, free_shared),
        given(p, g.given, group, free_shared),
        mask(p, p.mask, group) {}

  OW_DEVICE void write(const Problem &p, const Operand &x, const Sums &sums, float factor) const {
    const Rows rows(p, x, group);
    UNROLLED(r, THREAD_ROWS) {
      const int64_t row = first + own_row(r);
      if (row < x.rows)
        write_sums(rows.at<T>(row, column), x.step, x.length - column, sums[r], factor);
    }
  }
};

template <class T>
OW_DEVICE void find_stats(RowStats (&stats)[THREAD_ROWS], const Problem &p, Block<T> &b) {
  StatsSum<T, ROW_LANES> sums[THREAD_ROWS];
  for (int64_t key = 0; key < p.visible(b.first + TILE - 1); key += TILE) {
    Scores scores, grads;
    if (!score<true>(scores, p, b.mask, b.q, b.first, b.k, key)) continue;
    dot(grads, b.given, b.first, b.v, key);
    if (b.q.has_rows(b.first)) UNROLLED(r, THREAD_ROWS) sums[r].add(scores[r], grads[r]);
  }
  if (b.q.has_rows(b.first)) UNROLLED(r, THREAD_ROWS) stats[r] = sums[r].finish();
}

template <class T>
__global__ void __launch_bounds__(THREADS, 1)
    grad_q_kernel(const __grid_constant__ Problem p, const __grid_constant__ Gradients g,
                  int64_t tiles, int64_t chunks) {
  if (p.is_done()) return;
  for (int64_t item = blockIdx.x; item < p.groups * tiles * chunks; item += gridDim.x) {
    Block<T> b(p, g, item, tiles, chunks);
    RowStats stats[THREAD_ROWS] = {};
    find_stats(stats, p, b);
    UNROLLED(r, THREAD_ROWS) {
      const int64_t query = b.first + own_row(r);
      if (query < p.q.rows && !b.column && !score_column(0)) {
        g.row_stats[b.group * p.q.rows + query] = stats[r];
      }
    }
    Sums sums = {};
    for (int64_t key = 0; key < p.visible(b.first + TILE - 1); key += TILE) {
      Scores scores, grads;
      if (!score<true>(scores, p, b.mask, b.q, b.first, b.k, key)) continue;
      dot(grads, b.given, b.first, b.v, key);
      EACH_SCORE(r, c) stats[r].differentiate<T>(scores[r][c], grads[r][c]);
      b.k.load(key, b.column);
      if (b.q.has_rows(b.first)) add_weighted(sums, grads, b.k);
    }
    b.write(p, g.q, sums, p.scale);
  }
}

template <class T>
__global__ void __launch_bounds__(THREADS, 1)
    grad_kv_kernel(const __grid_constant__ Problem p, const __grid_constant__ Gradients g,
                   int64_t tiles, int64_t chunks) {
  if (p.is_done()) return;
  for (int64_t item = blockIdx.x; item < p.groups * tiles * chunks; item += gridDim.x) {
    Block<T> b(p, g, item, tiles, chunks);
    Sums key_sums = {}, value_sums = {};
    for (int64_t query = p.causal ? b.first * p.group_size : 0; query < p.q.rows; query += TILE) {
      Scores scores, grads;
      if (!score<false>(scores, p, b.mask, b.k, b.first, b.q, query)) continue;
      dot(grads, b.v, b.first, b.given, query);
      UNROLLED(c, THREAD_COLUMNS) {
        const RowStats stats = g.stats_of(b.group, query + score_column(c));
        UNROLLED(r, THREAD_ROWS) stats.differentiate<T>(scores[r][c], grads[r][c]);
      }
      b.given.load(query, b.column), b.q.load(query, b.column);
      if (!b.k.has_rows(b.first)) continue;
      add_weighted(value_sums, scores, b.given);
      add_weighted(key_sums, grads, b.q);
    }
    b.write(p, g.k, key_sums, p.scale);
    b.write(p, g.v, value_sums, 1);
  }
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *grad, const ow_tensor *q, const ow_tensor *k,
             const ow_tensor *v, bool causal, const ow_value *scale, const ow_tensor *mask,
             const ow_tensor *grad_q, const ow_tensor *grad_k, const ow_tensor *grad_v) {
  Problem p(q, k, v, causal, scale, mask);
  const Gradients g = {Problem::operand(grad, p.group_size), Problem::operand(grad_q, p.group_size),
                       Problem::operand(grad_k, 1), Problem::operand(grad_v, 1),
                       stream.scratch<RowStats>(p.groups * p.q.rows)};
  if constexpr (ow::is_half<T>) {
    if (tensor::suits(p)) tensor::differentiate<T>(stream, p, g);
  }
  const auto launch = [&](auto kernel, int64_t rows, int64_t length) {
    const int64_t tiles = ow_ceil_div(rows, TILE), chunks = chunks_of(length);
    const ow::Grid grid = grid_of(p, p.groups * tiles * chunks, p.q, p.k, p.v, g.given);
    if (rows) stream.launch(kernel, grid, p, g, tiles, chunks);
  };
  launch(grad_q_kernel<T>, p.q.rows, p.k.length);
  launch(grad_kv_kernel<T>, p.k.rows, ow_max_i64(p.k.length, p.v.length));
}
