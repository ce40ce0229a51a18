// With w the weights, and a slope the gradient of a weight, a score's gradient is
// s = w * (slope - the query's mean slope). Then grad_q = s k * scale, grad_k = s^T q * scale and
// grad_v = w^T grad. One kernel owns tiles of queries and the next tiles of keys, so no sum needs
// an atomic, and every run gives the same bits.
#include "softmax.cuh"

// What the first kernel finds for each query.
struct Summary {
  float peak, inverse, mean;

  // Turns a score into its weight, and the weight's slope into the score's.
  OW_DEVICE void differentiate(float &score, float &slope) const {
    const bool removed = score == -INFINITY;
    score = removed ? 0 : expf(score - peak) * inverse;
    slope = removed ? 0 : score * (slope - mean);
  }
};

struct Gradients {
  Operand given, q, k, v;
  Summary *summaries;
};

// A block's tiles, and its place: a tile of rows of one group, and a chunk of their columns.
template <class T>
struct Block {
  int64_t group, first, column;
  float *unused = ow::dynamic_shared<float>() + TILE * WEIGHT_PITCH;
  Tile<T> q, k, v, given;
  Rows mask;

  OW_DEVICE Block(const Problem &p, const Gradients &g, int64_t item, int64_t tiles, int64_t chunks)
      : group(item / tiles / chunks),
        first(item % tiles * TILE),
        column(item / tiles % chunks * CHUNK),
        q(p, p.q, group, unused),
        k(p, p.k, group, unused),
        v(p, p.v, group, unused),
        given(p, g.given, group, unused),
        mask(p, p.mask, group) {}

  OW_DEVICE void write(const Problem &p, const Operand &x, const Sums &sums, float factor) const {
    const Rows rows(p, x, group);
    UNROLLED(r, OWN) {
      const int64_t row = first + own_row(r);
      if (row < x.rows)
        write_sums(rows.at<T>(row, column), x.step, x.length - column, sums[r], factor);
    }
  }
};

template <class T>
OW_DEVICE void summarise(Summary (&summary)[OWN], const Problem &p, Block<T> &b) {
  Softmax softmax[OWN];
  for (int64_t key = 0; key < p.reach(b.first + TILE - 1); key += TILE) {
    Scores scores, slopes, weights;
    if (!score<true>(scores, p, b.mask, b.q, b.first, b.k, key)) continue;
    dot(slopes, b.given, b.first, b.v, key);
    if (!b.q.has_rows(b.first)) continue;
    UNROLLED(r, OWN) summary[r].mean *= softmax[r].weigh(weights[r], scores[r]);
    EACH_SCORE(r, c) {
      if (scores[r][c] != -INFINITY) summary[r].mean += weights[r][c] * slopes[r][c];
    }
  }
  if (!b.q.has_rows(b.first)) return;
  UNROLLED(r, OWN) {
    softmax[r].finish();
    const float drift = ow::warp_reduce(summary[r].mean, ow::Sum(), TEAM);
    summary[r] = {softmax[r].peak, softmax[r].inverse(), drift * softmax[r].inverse()};
  }
}

template <class T>
__global__ void __launch_bounds__(THREADS, 1)
    along_queries(const __grid_constant__ Problem p, const __grid_constant__ Gradients g,
                  int64_t tiles, int64_t chunks) {
  for (int64_t item = blockIdx.x; item < p.groups * tiles * chunks; item += gridDim.x) {
    Block<T> b(p, g, item, tiles, chunks);
    Summary summary[OWN] = {};
    summarise(summary, p, b);
    UNROLLED(r, OWN) {
      const int64_t query = b.first + own_row(r);
      if (query < p.q.rows && !b.column && !score_column(0)) {
        g.summaries[b.group * p.q.rows + query] = summary[r];
      }
    }
    Sums sums = {};
    for (int64_t key = 0; key < p.reach(b.first + TILE - 1); key += TILE) {
      Scores scores, slopes;
      if (!score<true>(scores, p, b.mask, b.q, b.first, b.k, key)) continue;
      dot(slopes, b.given, b.first, b.v, key);
      EACH_SCORE(r, c) summary[r].differentiate(scores[r][c], slopes[r][c]);
      b.k.hold(key, b.column);
      if (b.q.has_rows(b.first)) add_weighted(sums, slopes, b.k);
    }
    b.write(p, g.q, sums, p.scale);
  }
}

template <class T>
__global__ void __launch_bounds__(THREADS, 1)
    along_keys(const __grid_constant__ Problem p, const __grid_constant__ Gradients g,
               int64_t tiles, int64_t chunks) {
  for (int64_t item = blockIdx.x; item < p.groups * tiles * chunks; item += gridDim.x) {
    Block<T> b(p, g, item, tiles, chunks);
    Sums key_sums = {}, value_sums = {};
    for (int64_t query = p.causal ? b.first * p.share : 0; query < p.q.rows; query += TILE) {
      Scores scores, slopes;
      if (!score<false>(scores, p, b.mask, b.k, b.first, b.q, query)) continue;
      dot(slopes, b.v, b.first, b.given, query);
      UNROLLED(c, ACROSS) {
        const int64_t own = min(query + score_column(c), p.q.rows - 1);
        const Summary summary = g.summaries[b.group * p.q.rows + own];
        UNROLLED(r, OWN) summary.differentiate(scores[r][c], slopes[r][c]);
      }
      b.given.hold(query, b.column), b.q.hold(query, b.column);
      if (!b.k.has_rows(b.first)) continue;
      add_weighted(value_sums, scores, b.given);
      add_weighted(key_sums, slopes, b.q);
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
  const Gradients g = {Problem::operand(grad, p.share), Problem::operand(grad_q, p.share),
                       Problem::operand(grad_k, 1), Problem::operand(grad_v, 1),
                       stream.scratch<Summary>(p.groups * p.q.rows)};
  const auto launch = [&](auto kernel, int64_t rows, int64_t length) {
    const int64_t tiles = ow_ceil_div(rows, TILE), chunks = chunks_of(length);
    const ow::Grid grid = grid_of(p.groups * tiles * chunks, p.q, p.k, p.v, g.given);
    if (rows) stream.launch(kernel, grid, p, g, tiles, chunks);
  };
  launch(along_queries<T>, p.q.rows, p.k.length);
  launch(along_keys<T>, p.k.rows, ow_max_i64(p.k.length, p.v.length));
}
