// The sizes of a call, and where its rows lie. Groups and queries are numbered as in problem.h.
#ifndef OPS_ATTENTION_PROBLEM_CUH_
#define OPS_ATTENTION_PROBLEM_CUH_

#include "opwright/cuda/custom.cuh"

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
// Unrolling a loop of unknown length would multiply the time that ptxas takes.
#define ROLLED _Pragma("unroll 1")

// As ow::take_digit, for kernels that count in 32 bits and those that do not.
OW_DEVICE int64_t take_head(int64_t &row, int64_t heads) {
  return heads == 1 ? 0 : ow::take_digit(row, heads);
}
OW_DEVICE unsigned take_head(int &row, unsigned heads) {
  const unsigned head = row % heads;
  row /= heads;
  return head;
}

// A tensor, as rows of each group. Strides are zero where it is broadcast.
struct Operand {
  ow_tensor tensor;
  int64_t group_size, rows, length;
  int64_t head, position, step;
  bool has_runs;  // whether each row is consecutive, and starts on a 16-byte boundary
};

struct Problem {
  int64_t heads, groups, group_size;  // `heads` counts the key heads
  bool causal;
  float scale;
  Operand q, k, v, mask;  // an absent mask has no data
  // On the tensor cores, a weight of zero does not cancel an infinity or a NaN. So their kernels
  // set this if any result is not finite, and only then do the others run. Null without them.
  int *is_spoiled = nullptr;

  Problem(const ow_tensor *q_, const ow_tensor *k_, const ow_tensor *v_, bool causal_,
          const ow_value *scale_, const ow_tensor *mask_)
      : heads(ow_size(k_, -3)),
        groups(heads),
        group_size(ow_size(q_, -3) / heads),
        causal(causal_) {
    for (int d = 0; d < q_->ndim - 3; d++) groups *= q_->shape[d];
    q = operand(q_, group_size), k = operand(k_, 1), v = operand(v_, 1);
    mask = mask_ ? operand(mask_, group_size) : Operand{};
    scale = scale_ ? scale_->real : 1 / sqrt(double(ow_max_i64(k.length, 1)));
  }

  static Operand operand(const ow_tensor *t, int64_t group_size) {
    const auto stride = [t](int dim) {
      return t->ndim + dim < 0 || ow_size(t, dim) == 1 ? 0 : t->stride[t->ndim + dim];
    };
    const int64_t rows = group_size * ow_size(t, -2);
    bool has_runs = stride(-1) == 1 && reinterpret_cast<uintptr_t>(t->data) % 16 == 0;
    for (int dim = -t->ndim; dim < -1; dim++) has_runs &= stride(dim) * t->itemsize % 16 == 0;
    return {*t, group_size, rows, ow_size(t, -1), stride(-3), stride(-2), stride(-1), has_runs};
  }

  OW_DEVICE bool is_done() const { return is_spoiled && !*is_spoiled; }

  // How many keys causality leaves to a query.
  template <class Index>
  OW_DEVICE Index visible(Index query) const {
    if (!causal) return k.rows;
    take_head(query, group_size);
    return min(query + 1, Index(k.rows));
  }
};

// One group's rows of an operand.
struct Rows {
  const Operand &x;
  int64_t start;

  OW_DEVICE Rows(const Problem &p, const Operand &operand, int64_t group) : x(operand) {
    start = ow::take_digit(group, p.heads) * x.group_size * x.head;
    ROLLED for (int d = x.tensor.ndim - 4; d >= 0; d--) {
      start += ow::take_digit(group, x.tensor.shape[d]) * x.tensor.stride[d];
    }
  }

  OW_DEVICE int64_t offset(auto row) const {
    const int64_t head = take_head(row, x.group_size);
    return start + head * x.head + row * x.position;
  }

  template <class T>
  OW_DEVICE T *at(auto row, int64_t column) const {
    return static_cast<T *>(x.tensor.data) + (offset(row) + column * x.step);
  }
};

template <class T>
OW_DEVICE float bias_of(T element) {
  return ow::widen(element);
}
OW_DEVICE float bias_of(uint8_t is_kept) { return is_kept ? 0 : -INFINITY; }

// What to add to one query's scores: -inf for a pair that is removed, or beyond the tensors.
template <class T>
struct Bias {
  const Operand &mask;
  int64_t visible, row;

  OW_DEVICE Bias(const Problem &p, const Rows &rows, int64_t query)
      : mask(p.mask),
        visible(query < p.q.rows ? p.visible(query) : 0),
        row(mask.tensor.data ? rows.offset(query) : 0) {}

  OW_DEVICE float operator()(int64_t key) const {
    if (key >= visible) return -INFINITY;
    if (!mask.tensor.data) return 0;
    const int64_t at = row + key * mask.step;
    if (mask.tensor.dtype != ow_bool8) return bias_of(static_cast<T *>(mask.tensor.data)[at]);
    return bias_of(static_cast<uint8_t *>(mask.tensor.data)[at]);
  }
};

#endif
