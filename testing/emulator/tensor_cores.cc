// The fragments' layouts are the PTX manual's. tests/cute.cu holds them to CuTe's.
#include "emulation/tensor_cores.h"

#include <algorithm>
#include <bit>

#include "accesses.h"
#include "cuda_bf16.h"
#include "thread.h"

#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx2", "default"), optimize("O3")))
#else
#define VECTORISED __attribute__((optimize("O3")))
#endif

namespace ow::emulation {
namespace {

constexpr int width = 8;  // columns that are summed at once

// Tensor cores do not round to nearest. An A100's adds eight products to the sum at a time: it cuts
// each off 24 bits below the largest, and then cuts the total to a float (Fasi, Higham, Mikaitis
// and Pranesh, 2021). Later ones keep a bit more, so a kernel that passes here has a margin there.
VECTORISED void add_products(double *sums, const double *a, const double *b, int pitch, int count) {
  constexpr uint64_t exponent = 0x7ffull << 52, dropped = (1ull << 29) - 1;
  const auto larger = [](double x, double y) { return x > y ? x : y; };
  double plain[width], largest[width], scale[width];
  for (int j = 0; j < width; j++) plain[j] = sums[j], largest[j] = larger(fabs(sums[j]), 0x1p-900);
  for (int k = 0; k < count; k++) {
    for (int j = 0; j < width; j++) {
      plain[j] += a[k] * b[k * pitch + j];
      largest[j] = larger(fabs(a[k] * b[k * pitch + j]), largest[j]);
    }
  }
  int units[width];
  for (int j = 0; j < width; j++) {
    scale[j] = 0x1p24 / std::bit_cast<double>(std::bit_cast<uint64_t>(largest[j]) & exponent);
    units[j] = int(sums[j] * scale[j]);
  }
  for (int k = 0; k < count; k++) {
    for (int j = 0; j < width; j++) units[j] += int(a[k] * b[k * pitch + j] * scale[j]);
  }
  for (int j = 0; j < width; j++) {
    const double cut =
        std::bit_cast<double>(std::bit_cast<uint64_t>(units[j] / scale[j]) & ~dropped);
    sums[j] = float(plain[j] - plain[j] == 0 ? cut : plain[j]);
  }
}

bool is_integer(Factor factor) { return factor == Factor::int8 || factor == Factor::uint8; }

// c += a b, all in row-major order.
void multiply(Factor factor, int m, int n, int depth, double *c, const double *a, const double *b) {
  const int step = factor == Factor::tfloat32 ? 4 : 8;
  for (int i = 0; i < m; i++) {
    for (int j = 0; j < n; j += width) {
      for (int k = 0; k < depth; k += step) {
        double *sums = c + i * n + j;
        const double *left = a + i * depth + k, *right = b + k * n + j;
        if (!is_integer(factor)) add_products(sums, left, right, n, step);
        for (int e = 0; is_integer(factor) && e < step * width; e++)
          sums[e % width] += left[e / width] * right[e / width * n + e % width];
      }
    }
  }
}

template <Factor FACTOR>
double element_of(unsigned word, int e) {
  if (FACTOR == Factor::int8) return int8_t(word >> 8 * e);
  if (FACTOR == Factor::uint8) return uint8_t(word >> 8 * e);
  if (FACTOR == Factor::bfloat16) return __uint_as_float(word >> 16 * e << 16);
  // Without F16C, a conversion is a call.
  const unsigned bits = word >> 16 * e, size = bits & 0x7fff;
  const float value = size < 0x400    ? size * 0x1p-24f
                      : size < 0x7c00 ? __uint_as_float((size << 13) + (112 << 23))
                                      : __uint_as_float(size << 13 | 0xffu << 23);
  return __uint_as_float(__float_as_uint(value) | (bits & 0x8000) << 16);
}

struct Operands {
  void *c;
  const unsigned *a, *b;
};

// Four lanes share a row of a and of c, or a column of b. Each register has a run along k.
template <Factor FACTOR>
void combine_mma(void *const lanes[warpSize]) {
  constexpr bool integers = FACTOR == Factor::int8 || FACTOR == Factor::uint8;
  constexpr int run = integers ? 4 : 2, depth = 8 * run;
  using Sum = std::conditional_t<integers, int, float>;
  double a[16][depth], b[depth][8], c[16][8];
  for (int lane = 0; lane < warpSize; lane++) {
    const Operands &own = *static_cast<Operands *>(lanes[lane]);
    const int group = lane / 4, place = lane % 4;
    for (int r = 0; r < 4; r++) {
      for (int e = 0; e < run; e++) {
        a[group + r % 2 * 8][(r / 2 * 4 + place) * run + e] = element_of<FACTOR>(own.a[r], e);
        if (r < 2) b[(r * 4 + place) * run + e][group] = element_of<FACTOR>(own.b[r], e);
      }
      c[group + r / 2 * 8][2 * place + r % 2] = static_cast<Sum *>(own.c)[r];
    }
  }
  multiply(FACTOR, 16, 8, depth, *c, *a, *b);
  for (int lane = 0; lane < warpSize; lane++) {
    Sum *sums = static_cast<Sum *>(static_cast<Operands *>(lanes[lane])->c);
    for (int r = 0; r < 4; r++) {
      const double sum = c[lane / 4 + r / 2 * 8][2 * (lane % 4) + r % 2];
      sums[r] = integers ? Sum(int64_t(sum)) : Sum(sum);
    }
  }
}

struct Load {
  unsigned *fragment;
  int count;
  bool transposed;
  uint16_t row[8];
};

// Lanes 8 m to 8 m + 7 give the rows of matrix m.
void combine_load(void *const lanes[warpSize]) {
  for (int lane = 0; lane < warpSize; lane++) {
    const Load &own = *static_cast<Load *>(lanes[lane]);
    for (int m = 0; m < own.count; m++) {
      const auto at = [&](int i, int j) -> unsigned {
        if (own.transposed) std::swap(i, j);
        return static_cast<Load *>(lanes[8 * m + i])->row[j];
      };
      own.fragment[m] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
    }
  }
}

struct Product {
  Factor factor;
  int m, n, k;
  double *c;
  const double *a, *b;
};

void combine_wmma(void *const lanes[warpSize]) {
  const auto of = [&](int at) { return static_cast<Product *>(lanes[at % warpSize]); };
  const Product &p = *of(0);
  const auto factor = [&](double x) {
    return p.factor == Factor::tfloat32 ? __uint_as_float(__float_as_uint(x) & ~0x1fffu) : x;
  };
  double a[32 * 16], b[16 * 32], c[16 * 16];
  for (int at = 0; at < p.m * p.k; at++) a[at] = factor(of(at)->a[at / warpSize]);
  for (int at = 0; at < p.k * p.n; at++) b[at] = factor(of(at)->b[at / warpSize]);
  for (int at = 0; at < p.m * p.n; at++) c[at] = of(at)->c[at / warpSize];
  multiply(p.factor, p.m, p.n, p.k, c, a, b);
  for (int at = 0; at < p.m * p.n; at++) of(at)->c[at / warpSize] = c[at];
}

}  // namespace

void mma(Factor factor, void *c, const unsigned *a, const unsigned *b) {
  Operands own = {c, a, b};
  collect(factor == Factor::float16    ? combine_mma<Factor::float16>
          : factor == Factor::bfloat16 ? combine_mma<Factor::bfloat16>
          : factor == Factor::int8     ? combine_mma<Factor::int8>
                                       : combine_mma<Factor::uint8>,
          &own);
}

void load_matrices(unsigned *fragment, int count, bool transposed, const void *row) {
  Load own = {fragment, count, transposed};
  if (lane() < 8 * count) {
    const uintptr_t pc = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    if (reinterpret_cast<uintptr_t>(row) % 16 ||
        record_access(races::READ, row, 16, 16, pc) != Space::shared) {
      fault(running_thread(), "gives ldmatrix a row that is not 16 aligned bytes of shared memory");
    }
    memcpy(own.row, row, 16);
  }
  collect(combine_load, &own);
}

void wmma(Factor factor, int m, int n, int k, double *c, const double *a, const double *b) {
  Product own = {factor, m, n, k, c, a, b};
  collect(combine_wmma, &own);
}

}  // namespace ow::emulation
