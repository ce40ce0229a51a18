// Tiles of floats in shared memory, and the two products that a block computes from them without
// the tensor cores.
//
// A block owns TILE rows. Each ROW_LANES lanes own THREAD_ROWS of those, and share their columns.
// A head wider than CHUNK goes through shared memory in pieces, so its size has no limit.
#ifndef OPS_ATTENTION_TILES_CUH_
#define OPS_ATTENTION_TILES_CUH_

#include "softmax.cuh"

constexpr int TILE = 32, CHUNK = 128, ROW_LANES = 16, THREAD_ROWS = 4,
              THREADS = TILE / THREAD_ROWS * ROW_LANES;
constexpr int THREAD_COLUMNS = TILE / ROW_LANES;  // a thread's scores in a row
constexpr int QUAD = 4;                           // floats in one access to shared memory
constexpr int WEIGHT_PITCH = TILE + QUAD;

using Scores = float[THREAD_ROWS][THREAD_COLUMNS];
using Sums = float[THREAD_ROWS][CHUNK / ROW_LANES];

#define EACH_SCORE(r, c) UNROLLED(r, THREAD_ROWS) UNROLLED(c, THREAD_COLUMNS)

OW_DEVICE int own_row(int r) { return threadIdx.x / ROW_LANES * THREAD_ROWS + r; }
OW_DEVICE int score_column(int c) { return threadIdx.x % ROW_LANES + c * ROW_LANES; }
OW_DEVICE int sum_column(int c) {
  return (threadIdx.x % ROW_LANES + c / QUAD * ROW_LANES) * QUAD + c % QUAD;
}

// An odd number of quads, so that neighbouring rows start in different banks.
__host__ __device__ inline int pitch_for(const Operand &x) {
  return int((x.length < CHUNK ? x.length : CHUNK) + 7) / 8 * 8 + QUAD;
}

inline int64_t chunks_of(int64_t length) { return ow_max_i64(ow_ceil_div(length, CHUNK), 1); }

// A block for each item, with room for the weights and a tile of each operand.
template <class... Operands>
ow::Grid grid_of(const Problem &p, int64_t items, const Operands &...tiled) {
  constexpr int64_t SOON_DONE = 1024;  // blocks that mostly find nothing to do
  return {ow::grid_for(p.is_spoiled ? ow_min_i64(items, SOON_DONE) : items, 1).blocks,
          dim3(THREADS), TILE * (WEIGHT_PITCH + ... + pitch_for(tiled)) * sizeof(float)};
}

// Pads with zeros. Inlined at each use, it would be most of the code.
template <class T>
__device__ __attribute__((noinline)) void load_tile(float *data, int pitch, Rows rows,
                                                    int64_t first, int64_t column, int width) {
  constexpr int N = ow::pack_size<T>;
  const int packs = (width + N - 1) / N;
  ROLLED for (int i = threadIdx.x; i < TILE * packs; i += THREADS) {
    const int r = i / packs, c = i % packs * N;
    ow::Pack<float, N> x = {};
    if (first + r < rows.x.rows) {
      const T *from = rows.at<T>(first + r, column + c);
      if (rows.x.step == 1) x = ow::load<N>(from, width - c);
      else UNROLLED(l, N) x.lane[l] = c + l < width ? ow::widen(from[l * rows.x.step]) : 0;
    }
    UNROLLED(part, N / QUAD) {
      ow::store_aligned(data + r * pitch + c + part * QUAD,
                        ow::make_pack<float, QUAD>([&](int l) { return x.lane[part * QUAD + l]; }));
    }
  }
}

template <class T>
struct Tile {
  Rows rows;
  float *data;
  int pitch, width = 0;
  int64_t first = -1, column = 0;

  // Takes its memory from `free_shared`.
  OW_DEVICE Tile(const Problem &p, const Operand &x, int64_t group, float *&free_shared)
      : rows(p, x, group), data(free_shared), pitch(pitch_for(x)) {
    free_shared += TILE * pitch;
  }

  // Loads that piece, unless it is there. The whole block must call it.
  OW_DEVICE void load(int64_t first_row, int64_t first_column) {
    if (first == first_row && column == first_column) return;
    first = first_row, column = first_column;
    width = int(min(rows.x.length - column, int64_t(CHUNK)));
    __syncthreads();
    load_tile<T>(data, pitch, rows, first, column, width);
    __syncthreads();
  }

  // False for a warp whose rows are all beyond the tensor, as most are when decoding.
  OW_DEVICE bool has_rows(int64_t first_row) const {
    return first_row + threadIdx.x / 32 * (32 / ROW_LANES * THREAD_ROWS) < rows.x.rows;
  }
};

// The products of a tile of the block's own rows with a tile of other rows.
template <class T>
OW_DEVICE void dot(Scores &dots, Tile<T> &own, int64_t own_first, Tile<T> &other, int64_t first) {
  EACH_SCORE(r, c) dots[r][c] = 0;
  ROLLED for (int64_t column = 0; column < own.rows.x.length; column += CHUNK) {
    own.load(own_first, column), other.load(first, column);
    ROLLED for (int d = 0; d < own.width && own.has_rows(own_first); d += QUAD) {
      ow::Pack<float, QUAD> a[THREAD_ROWS], b[THREAD_COLUMNS];
      UNROLLED(r, THREAD_ROWS) a[r] = ow::load_aligned<QUAD>(own.data + own_row(r) * own.pitch + d);
      UNROLLED(c, THREAD_COLUMNS) {
        b[c] = ow::load_aligned<QUAD>(other.data + score_column(c) * other.pitch + d);
      }
      UNROLLED(l, QUAD) EACH_SCORE(r, c) dots[r][c] = fmaf(a[r].lane[l], b[c].lane[l], dots[r][c]);
    }
  }
}

// The scores of the block's own rows, which are queries or else keys, with -inf for removed pairs.
// If that is all of them, it reads no tile and returns false. The whole block must call it.
template <bool owns_queries, class T>
OW_DEVICE bool score(Scores &scores, const Problem &p, const Rows &mask, Tile<T> &own,
                     int64_t own_first, Tile<T> &other, int64_t first) {
  Scores bias;
  if constexpr (owns_queries) {
    UNROLLED(r, THREAD_ROWS) {
      const Bias<T> of(p, mask, own_first + own_row(r));
      UNROLLED(c, THREAD_COLUMNS) bias[r][c] = of(first + score_column(c));
    }
  } else {
    UNROLLED(c, THREAD_COLUMNS) {
      const Bias<T> of(p, mask, first + score_column(c));
      UNROLLED(r, THREAD_ROWS) bias[r][c] = of(own_first + own_row(r));
    }
  }
  bool any = false;
  EACH_SCORE(r, c) any |= bias[r][c] != -INFINITY;
  if (!__syncthreads_or(any)) return false;
  dot(scores, own, own_first, other, first);
  EACH_SCORE(r, c) {
    scores[r][c] = bias[r][c] == -INFINITY ? -INFINITY : fmaf(scores[r][c], p.scale, bias[r][c]);
  }
  return true;
}

// Adds the weighted rows that `x` holds. A weight of zero cancels even an infinity or a NaN.
// The whole warp must call it.
template <class T>
OW_DEVICE void add_weighted(Sums &sums, const Scores &weights, const Tile<T> &x) {
  float *shared = ow::dynamic_shared<float>();
  __syncwarp();
  EACH_SCORE(r, c) shared[own_row(r) * WEIGHT_PITCH + score_column(c)] = weights[r][c];
  __syncwarp();
  const int count = int(min(x.rows.x.rows - x.first, int64_t(TILE)));
  // Each tile is summed from zero, which keeps the error of a long sum small.
  UNROLLED(part, CHUNK / ROW_LANES / QUAD) {
    const int column = sum_column(part * QUAD);
    if (column >= x.width) continue;
    float added[THREAD_ROWS][QUAD] = {};
    ROLLED for (int j = 0; j < count; j++) {
      const auto row = ow::load_aligned<QUAD>(x.data + j * x.pitch + column);
      UNROLLED(r, THREAD_ROWS) {
        const float weight = shared[own_row(r) * WEIGHT_PITCH + j];
        if (weight != 0) UNROLLED(l, QUAD) added[r][l] = fmaf(weight, row.lane[l], added[r][l]);
      }
    }
    UNROLLED(r, THREAD_ROWS) UNROLLED(l, QUAD) sums[r][part * QUAD + l] += added[r][l];
  }
}

// Writes a thread's sums of one row, as far as they lie within `width`.
template <class T>
OW_DEVICE void write_sums(T *row, int64_t step, int64_t width,
                          const float (&sums)[CHUNK / ROW_LANES], float factor) {
  UNROLLED(c, CHUNK / ROW_LANES) {
    if (sum_column(c) < width) row[sum_column(c) * step] = ow::narrow<T>(sums[c] * factor);
  }
}

#endif
