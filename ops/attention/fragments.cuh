// Tiles of halves in shared memory, and the two products that a warp computes from them on the
// tensor cores.
//
// A warp owns WARP_ROWS rows. A lane has two of those, and shares their columns with three others.
// WIDTH is the most that a head may have.
#ifndef OPS_ATTENTION_FRAGMENTS_CUH_
#define OPS_ATTENTION_FRAGMENTS_CUH_

#include "opwright/cuda/mma.cuh"
#include "softmax.cuh"

namespace tensor {

constexpr int WARP_ROWS = 16, MOST_WARPS = 4, ROW_LANES = 4, RUN = 8;
constexpr int NARROW = 64, WIDE = 128;

// A lane's part of WARP_ROWS x COLUMNS.
template <int COLUMNS>
using Part = float[2][COLUMNS / ROW_LANES];

OW_DEVICE int block_rows() { return blockDim.x / 32 * WARP_ROWS; }
OW_DEVICE int warp_row() { return threadIdx.x / 32 * WARP_ROWS; }
OW_DEVICE int own_row(int r) { return warp_row() + threadIdx.x % 32 / ROW_LANES + 8 * r; }
OW_DEVICE int own_column(int c) { return c / 2 * 8 + threadIdx.x % ROW_LANES * 2 + c % 2; }

// Whether the tensor cores take this call. Their kernels count rows and blocks in 32 bits.
inline bool suits(const Problem &p) {
  return ow_max_i64(p.k.length, p.v.length) <= WIDE && p.q.rows && p.k.rows &&
         p.groups * ow_max_i64(p.q.rows, p.k.rows) < 1 << 30;
}

inline bool is_narrow(const Problem &p) { return ow_max_i64(p.k.length, p.v.length) <= NARROW; }

inline int warps_for(int64_t rows) {
  return int(ow_min_i64(ow_ceil_div(rows, WARP_ROWS), MOST_WARPS));
}

// A block has `own` tiles of its own rows, and two stages of two tiles of `step` others.
inline ow::Grid grid_of(const Problem &p, int64_t blocks, int warps, int own, int step) {
  const int pitch = (is_narrow(p) ? NARROW : WIDE) + RUN;
  return {dim3(unsigned(blocks)), dim3(32 * warps),
          (own * warps * WARP_ROWS + 4 * step) * pitch * sizeof(__half)};
}

// The extra run puts the rows of a matrix in different banks.
template <class T, int WIDTH>
struct Tile {
  static constexpr int PITCH = WIDTH + RUN;
  T *data;

  OW_DEVICE Tile below(int rows) const { return {data + rows * PITCH}; }

  // Starts to copy `count` rows, padded with zeros. The whole block must call it.
  OW_DEVICE void copy(const Rows &rows, int first, int count) const {
    const int column = threadIdx.x % (WIDTH / RUN) * RUN, apart = blockDim.x / (WIDTH / RUN);
    const int length = min(max(int(rows.x.length) - column, 0), RUN);
    const int present = min(int(rows.x.rows) - first, count);
    int r = threadIdx.x / (WIDTH / RUN);
    T *to = data + r * PITCH + column;
    if (rows.x.has_runs && rows.x.group_size == 1 && length == RUN) {
      const T *from = rows.at<T>(first + r, column);
      ROLLED for (; r < present; r += apart, to += apart * PITCH, from += apart * rows.x.position)
          ow::copy_async(to, from);
    }
    ROLLED for (; r < count; r += apart, to += apart * PITCH) {
      if (r >= present || !length) {
        *reinterpret_cast<uint4 *>(to) = {};
      } else if (const T *from = rows.at<T>(first + r, column); rows.x.has_runs) {
        ow::copy_async(to, from, length * sizeof(T));
      } else {
        ow::store_aligned(to, ow::make_pack<float, RUN>([&](int e) {
                            return e < length ? ow::widen(from[e * rows.x.step]) : 0;
                          }));
      }
    }
  }

  // 16 x 16 elements as four matrices, which go down first or else across.
  template <bool DOWN, bool TRANSPOSED = false>
  OW_DEVICE void load(unsigned (&x)[4], int row, int column) const {
    const unsigned down = threadIdx.x / (DOWN ? 8 : 16) % 2,
                   across = threadIdx.x / (DOWN ? 16 : 8) % 2;
    const T *own = data + (threadIdx.x % 8 + 8 * down) * PITCH + 8 * across;
    ow::load_matrices<TRANSPOSED>(x, own + row * PITCH + column);
  }
};

// Calls body(first, tile of x, tile of y) for each STEP rows, while the next are being copied. By
// the first call, the block's earlier copies have landed. The whole block must call it.
template <int STEP, class Tile, class Body>
OW_DEVICE void for_each_tile(Tile stages, const Rows &x, const Rows &y, int begin, int end,
                             Body body) {
  int stage = 0;
  ROLLED for (int first = begin - STEP; first < end; first += STEP, stage ^= 2 * STEP) {
    if (first + STEP < end) {
      stages.below(stage).copy(x, first + STEP, STEP);
      stages.below(stage + STEP).copy(y, first + STEP, STEP);
    }
    ow::commit_copies();
    const Tile ready = stages.below(stage ^ 2 * STEP);
    if (first >= begin) body(first, ready, ready.below(STEP));
    ow::wait_for_copies();
    __syncthreads();
  }
}

// A head is always taken to be this wide. Beyond, a test on its width is worth its cost.
constexpr int ALWAYS = 80;

// The products of the warp's own rows with STEP others.
template <int STEP, class T, int WIDTH>
OW_DEVICE void dot(Part<STEP> &dots, Tile<T, WIDTH> own, Tile<T, WIDTH> other, int width) {
  float sums[STEP / 8][4] = {};
  UNROLLED(d, WIDTH / 16) {
    if (16 * d >= ALWAYS && 16 * d >= width) break;
    unsigned a[4], b[4];
    own.template load<true>(a, warp_row(), 16 * d);
    UNROLLED(n, STEP / 8) {
      if (n % 2 == 0) other.template load<false>(b, 8 * n, 16 * d);
      ow::mma<T>(sums[n], a, b[n % 2 * 2], b[n % 2 * 2 + 1]);
    }
  }
  UNROLLED(r, 2) UNROLLED(c, STEP / ROW_LANES) dots[r][c] = sums[c / 2][2 * r + c % 2];
}

// Which others the warp's own rows are paired with. Its own are queries, or else keys.
template <class T, bool OWNS_QUERIES>
class Pairs {
 public:
  OW_DEVICE Pairs(const Problem &p, int64_t group, int first)
      : p_(p), mask_(p, p.mask, group), first_(first) {}

  // Whether any is paired with one of the STEP others from `other` on.
  template <int STEP>
  OW_DEVICE bool reach(int other) const {
    const int top = first_ + warp_row();
    return top < own_count() && begin(top) < other + STEP && other < end(top + WARP_ROWS - 1);
  }

  // Their scores, with -inf for a pair that is removed or whose other is beyond its tensor.
  template <int STEP, class Tile>
  OW_DEVICE void score(Part<STEP> &scores, Tile own, Tile others, int other) const {
    dot<STEP>(scores, own, others, int(p_.k.length));
    if (!p_.mask.tensor.data) {
      UNROLLED(r, 2) UNROLLED(c, STEP / ROW_LANES) scores[r][c] *= p_.scale;
    } else if (p_.mask.tensor.dtype == ow_bool8) {
      add_mask<uint8_t>(scores, other);
    } else {
      add_mask<T>(scores, other);
    }
    const int top = first_ + warp_row();
    if (begin(top + WARP_ROWS - 1) <= other && other + STEP <= end(top)) return;
    UNROLLED(r, 2) {
      const int from = begin(first_ + own_row(r)) - other, to = end(first_ + own_row(r)) - other;
      UNROLLED(c, STEP / ROW_LANES)
      if (own_column(c) < from || own_column(c) >= to) scores[r][c] = -INFINITY;
    }
  }

  // The range of one row's others.
  OW_DEVICE int begin(int row) const {
    return OWNS_QUERIES || !p_.causal ? 0 : min(row * p_.group_size, p_.q.rows);
  }
  OW_DEVICE int end(int row) const { return OWNS_QUERIES ? p_.visible(row) : p_.q.rows; }

 private:
  OW_DEVICE int own_count() const { return OWNS_QUERIES ? p_.q.rows : p_.k.rows; }

  template <class M, int N>
  OW_DEVICE void add_mask(float (&scores)[2][N], int other) const {
    const int last_query = int(p_.q.rows) - 1, last_key = int(p_.k.rows) - 1;
    UNROLLED(c, N) UNROLLED(r, 2) {
      const int row = first_ + own_row(r), column = other + own_column(c);
      const float bias = bias_of(*mask_.at<M>(min(OWNS_QUERIES ? row : column, last_query),
                                              min(OWNS_QUERIES ? column : row, last_key)));
      scores[r][c] = bias == -INFINITY ? -INFINITY : fmaf(scores[r][c], p_.scale, bias);
    }
  }

  const Problem &p_;
  Rows mask_;
  int first_;
};

// A float as a sum of so many values of T. Rounding a weight to one, as is usual, would cost more
// than the result's own rounding.
template <class T>
constexpr int TERMS = std::is_same_v<T, __half> ? 2 : 3;

// Returns the leading bits of both as a pair of T, and leaves the rest.
template <class T>
OW_DEVICE unsigned take_term(float &x, float &y) {
  if constexpr (std::is_same_v<T, __half>) {
    const __half2 pair = __floats2half2_rn(x, y);
    x -= __low2float(pair), y -= __high2float(pair);
    return reinterpret_cast<const unsigned &>(pair);
  } else {
    const unsigned low = __float_as_uint(x), high = __float_as_uint(y);
    x -= __uint_as_float(low & 0xffff0000), y -= __uint_as_float(high & 0xffff0000);
    return __byte_perm(low, high, 0x7632);
  }
}

// Takes a row's largest weight to the top of float16's range, so that its terms do not underflow.
// Returns the power of two that undoes it.
template <int N>
OW_DEVICE float spread(float (&weights)[N]) {
  float largest = 0x1p-112f;
  UNROLLED(c, N) largest = fmaxf(largest, fabsf(weights[c]));
  const int exponent = __float_as_int(ow::warp_reduce(largest, ow::Max(), ROW_LANES)) >> 23;
  UNROLLED(c, N) weights[c] *= __int_as_float((2 * 127 + 14 - exponent) << 23);
  return __int_as_float((exponent - 14) << 23);
}

// sums = sums * rescale + weights x. It uses up the weights. Those of a softmax need no
// spreading in bfloat16, but their gradients may all be tiny.
template <int STEP, bool ARE_GRADIENTS = false, class T, int WIDTH>
OW_DEVICE void add_weighted(Part<WIDTH> &sums, Part<STEP> &weights, Tile<T, WIDTH> x, int width,
                            const float (&rescale)[2] = {1, 1}) {
  constexpr bool IS_SPREAD = ARE_GRADIENTS || std::is_same_v<T, __half>;
  float unit[2];
  UNROLLED(r, 2) unit[r] = IS_SPREAD ? spread(weights[r]) : 1;
  unsigned a[STEP / 16][TERMS<T>][4];
  UNROLLED(s, STEP / 16) UNROLLED(t, TERMS<T>) UNROLLED(m, 4) {
    float *pair = weights[m % 2] + 4 * s + m / 2 * 2;
    a[s][t][m] = take_term<T>(pair[0], pair[1]);
  }
  // Four chains at a time hide the tensor cores' latency. Each starts from zero, as ow::mma asks.
  UNROLLED(part, WIDTH / 32) {
    if (32 * part >= ALWAYS && 32 * part >= width) break;
    float added[4][4] = {};
    UNROLLED(s, STEP / 16) {
      unsigned b[2][4];
      UNROLLED(n, 2) x.template load<true, true>(b[n], 16 * s, 32 * part + 16 * n);
      UNROLLED(t, TERMS<T>)
      UNROLLED(n, 4) ow::mma<T>(added[n], a[s][t], b[n / 2][n % 2 * 2], b[n / 2][n % 2 * 2 + 1]);
    }
    UNROLLED(r, 2) UNROLLED(c, 8) {
      float &sum = sums[r][8 * part + c];
      const float more = added[c / 2][2 * r + c % 2];
      sum = IS_SPREAD ? fmaf(more, unit[r], sum * rescale[r]) : fmaf(sum, rescale[r], more);
    }
  }
}

// Writes a lane's sums of one row, as far as they lie within `width`.
template <class T, int N>
OW_DEVICE void write_sums(const Problem &p, T *row, int64_t step, int width, const float (&sums)[N],
                          float factor) {
  bool is_finite = true;
  UNROLLED(pair, N / 2) {
    const int column = own_column(2 * pair);
    const ow::Pack<float, 2> values = {sums[2 * pair] * factor, sums[2 * pair + 1] * factor};
    is_finite &= isfinite(values.lane[0] + values.lane[1]);
    if (column + 1 < width && step == 1 && ow::is_aligned<2>(row)) {
      ow::store_aligned(row + column, values);
    } else {
      UNROLLED(e, 2)
      if (column + e < width) row[(column + e) * step] = ow::narrow<T>(values.lane[e]);
    }
  }
  if (!is_finite) atomicOr(p.is_spoiled, 1);
}

}  // namespace tensor

#endif
