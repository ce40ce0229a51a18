// Flash attention's backward pass, with the formulas of backward_kernel.c. One kernel owns tiles of
// queries and the next tiles of keys, so no sum needs an atomic, and every run gives the same bits.
#include "softmax.cuh"

// What the first kernel finds for each query.
struct RowStats {
  float peak, inverse, delta;

  // Turns a score into its weight, and the weight's gradient into the score's.
  OW_DEVICE void differentiate(float &score, float &grad) const {
    const bool removed = score == -INFINITY;
    score = removed ? 0 : expf(score - peak) * inverse;
    grad = removed ? 0 : score * (grad - delta);
  }
};

struct Gradients {
  Operand given, q, k, v;
  RowStats *row_stats;
};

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
  Softmax softmax[THREAD_ROWS];
  for (int64_t key = 0; key < p.visible(b.first + TILE - 1); key += TILE) {
    Scores scores, grads, weights;
    if (!score<true>(scores, p, b.mask, b.q, b.first, b.k, key)) continue;
    dot(grads, b.given, b.first, b.v, key);
    if (!b.q.has_rows(b.first)) continue;
    UNROLLED(r, THREAD_ROWS) stats[r].delta *= softmax[r].update(weights[r], scores[r]);
    EACH_SCORE(r, c) {
      if (scores[r][c] != -INFINITY) stats[r].delta += weights[r][c] * grads[r][c];
    }
  }
  if (!b.q.has_rows(b.first)) return;
  UNROLLED(r, THREAD_ROWS) {
    softmax[r].finish();
    const float sum = ow::warp_reduce(stats[r].delta, ow::Sum(), ROW_LANES);
    stats[r] = {softmax[r].peak, softmax[r].inverse(), sum * softmax[r].inverse()};
  }
}

template <class T>
__global__ void __launch_bounds__(THREADS, 1)
    grad_q_kernel(const __grid_constant__ Problem p, const __grid_constant__ Gradients g,
                  int64_t tiles, int64_t chunks) {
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
      EACH_SCORE(r, c) stats[r].differentiate(scores[r][c], grads[r][c]);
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
  for (int64_t item = blockIdx.x; item < p.groups * tiles * chunks; item += gridDim.x) {
    Block<T> b(p, g, item, tiles, chunks);
    Sums key_sums = {}, value_sums = {};
    for (int64_t query = p.causal ? b.first * p.group_size : 0; query < p.q.rows; query += TILE) {
      Scores scores, grads;
      if (!score<false>(scores, p, b.mask, b.k, b.first, b.q, query)) continue;
      dot(grads, b.v, b.first, b.given, query);
      UNROLLED(c, THREAD_COLUMNS) {
        const int64_t own = min(query + score_column(c), p.q.rows - 1);
        const RowStats stats = g.row_stats[b.group * p.q.rows + own];
        UNROLLED(r, THREAD_ROWS) stats.differentiate(scores[r][c], grads[r][c]);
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
  const Problem p(q, k, v, causal, scale, mask);
  const Gradients g = {Problem::operand(grad, p.group_size), Problem::operand(grad_q, p.group_size),
                       Problem::operand(grad_k, 1), Problem::operand(grad_v, 1),
                       stream.scratch<RowStats>(p.groups * p.q.rows)};
  const auto launch = [&](auto kernel, int64_t rows, int64_t length) {
    const int64_t tiles = ow_ceil_div(rows, TILE), chunks = chunks_of(length);
    const ow::Grid grid = grid_of(p.groups * tiles * chunks, p.q, p.k, p.v, g.given);
    if (rows) stream.launch(kernel, grid, p, g, tiles, chunks);
  };
  launch(grad_q_kernel<T>, p.q.rows, p.k.length);
  launch(grad_kv_kernel<T>, p.k.rows, ow_max_i64(p.k.length, p.v.length));
}
