// A planned product of stacks, on the device. The terms of a sum follow each other along k.
#ifndef OPS_MATMUL_MULTIPLY_CUH_
#define OPS_MATMUL_MULTIPLY_CUH_

#include <algorithm>
#include <functional>

#include "opwright/cuda/space.cuh"
#include "opwright/cuda/tensor_gemm.cuh"
#include "stack.h"

template <class T>
struct StackProduct : ow::Gemm {
  ow_product first;
  ow::Space<3> kept, summed;

  OW_DEVICE float read(int t, const ow_matrix &x, int64_t batch, int64_t offset, int64_t k,
                       int64_t step) const {
    if (summed.size > 1) {
      int64_t term = k;
      k = ow::take_digit(term, first.k);
      offset += summed.offset(t, term);
    }
    return ow::widen(static_cast<const T *>(x.data)[kept.offset(t, batch) + offset + k * step]);
  }
  OW_DEVICE float a(int64_t batch, int64_t i, int64_t k) const {
    return read(LEFT, first.a, batch, i * first.a.row, k, first.a.column);
  }
  OW_DEVICE float b(int64_t batch, int64_t k, int64_t j) const {
    return read(RIGHT, first.b, batch, j * first.b.column, k, first.b.row);
  }
  OW_DEVICE void store(int64_t batch, int64_t i, int64_t j, float sum) const {
    const int64_t offset = kept.offset(RESULT, batch) + i * first.c.row + j * first.c.column;
    static_cast<T *>(first.c.data)[offset] = ow::narrow<T>(sum);
  }
};

// One operand as the tensor cores read it: lines of `length` consecutive elements.
template <class T>
struct Operand {
  int t;
  bool along_k, is_in_place;
  int64_t lines, length, pitch;
  const T *data;
  int64_t batch_step = 0;  // of a packed copy

  Operand(const StackProduct<T> &p, int which) : t(which) {
    const ow_matrix x = t == LEFT ? p.first.a : ow_transposed(p.first.b);
    const int64_t outer = t == LEFT ? p.m : p.n;
    along_k = x.column == 1 || x.row != 1;
    lines = along_k ? outer : p.k, length = along_k ? p.k : outer;
    pitch = lines == 1 ? 0 : along_k ? x.row : x.column;
    data = static_cast<const T *>(x.data);
    is_in_place = (x.column == 1 || x.row == 1) && p.summed.size == 1 &&
                  ow::is_aligned<ow::run_length>(data) && pitch % ow::run_length == 0;
    for (int d = 0; d < p.kept.ndim; d++) is_in_place &= p.kept.stride[t][d] % ow::run_length == 0;
  }

  OW_DEVICE auto reader(const ow::Space<3> &kept, int64_t batch, auto share) const {
    const int64_t offset = is_in_place ? kept.offset(t, batch) : batch * batch_step;
    return ow::MatrixReader(data + offset, pitch, share);
  }
};

template <class T>
struct PackedRuns {
  StackProduct<T> p;
  Operand<T> x;

  OW_DEVICE ow::Run operator()(int64_t batch) const {
    const int64_t first = ow::take_digit(batch, x.pitch / ow::run_length) * ow::run_length;
    const int64_t line = ow::take_digit(batch, x.lines);
    return ow::make_pack<float, ow::run_length>([&](int e) {
      const int64_t outer = x.along_k ? line : first + e, k = x.along_k ? first + e : line;
      return first + e >= x.length ? 0 : x.t == LEFT ? p.a(batch, outer, k) : p.b(batch, k, outer);
    });
  }
};

template <class T>
Operand<T> readable(ow::Stream &stream, const StackProduct<T> &p, Operand<T> x) {
  if (x.is_in_place) return x;
  x.pitch = ow_round_up(x.length, ow::run_length);
  const int64_t size = x.lines * x.pitch, *strides = p.kept.stride[x.t];
  if (std::any_of(strides, strides + p.kept.ndim, std::identity())) x.batch_step = size;
  x.data = ow::pack<T>(stream, PackedRuns<T>{p, x},
                       (size + (p.batches - 1) * x.batch_step) / ow::run_length);
  return x;
}

template <class T>
struct TensorProduct : ow::Gemm {
  Operand<T> left, right;
  ow_matrix c;
  ow::Space<3> kept;

  OW_DEVICE auto a(int64_t batch, auto at) const { return left.reader(kept, batch, at); }
  OW_DEVICE auto b(int64_t batch, auto at) const { return right.reader(kept, batch, at); }
  OW_DEVICE void store(int64_t batch, int64_t i, int64_t j, const ow::Run &sums, int count) const {
    T *to = static_cast<T *>(c.data) + kept.offset(RESULT, batch) + i * c.row + j * c.column;
    ow::store_run(to, c_along_i ? c.row : c.column, sums, count);
  }
};

// Of the four orders of two operands, one is the transpose of another, which saves a kernel.
template <class T>
void on_tensor_cores(ow::Stream &stream, TensorProduct<T> p) {
  if (!p.left.along_k && p.right.along_k) {
    std::swap(p.left, p.right), std::swap(p.m, p.n);
    p.c = ow_transposed(p.c), p.c_along_i = !p.c_along_i;
  }
  if (p.right.along_k) ow::tensor_gemm<T, true, true>(stream, p);
  else if (p.left.along_k) ow::tensor_gemm<T, true, false>(stream, p);
  else ow::tensor_gemm<T, false, false>(stream, p);
}

template <class T>
void multiply(ow::Stream &stream, const stack_product &plan) {
  const ow_product &p = plan.first;
  const ow::Space<3> kept = plan.batches.kept, summed = plan.batches.summed;
  const ow::Gemm sizes = {kept.size,       p.m,          p.n,         p.k * summed.size,
                          p.a.column == 1, p.b.row == 1, p.c.row == 1};
  const StackProduct<T> product = {sizes, p, kept, summed};
  if constexpr (ow::is_half<T>) {
    const Operand<T> a(product, LEFT), b(product, RIGHT);
    // A thin product reads its large operand once, and a packed copy would triple that.
    const bool streams = ow_max_i64(p.m, p.n) > 32 && (p.m > p.n ? a : b).is_in_place;
    if (!kept.size || (sizes.is_thin() && !streams)) return ow::thin_gemm(stream, product);
    on_tensor_cores<T>(
        stream, {sizes, readable(stream, product, a), readable(stream, product, b), p.c, kept});
  } else {
    ow::gemm(stream, product);
  }
}

#endif
