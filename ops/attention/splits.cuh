// Where tiles of queries make too few blocks, as in decoding, the keys are split among more, and a
// second kernel merges the splits.
#ifndef OPS_ATTENTION_SPLITS_CUH_
#define OPS_ATTENTION_SPLITS_CUH_

#include "softmax.cuh"

struct Splits {
  int64_t count, keys;
  // With several, for each group, query and split:
  Softmax *softmaxes;
  float *sums;

  Splits(ow::Stream &stream, const Problem &p, int64_t blocks) {
    constexpr int ENOUGH_BLOCKS = 384, SHORTEST = 128;
    const int64_t wanted = ow_max_i64(ENOUGH_BLOCKS / blocks, 1);
    keys = ow_round_up(ow_max_i64(ow_ceil_div(p.k.rows, wanted), 1), SHORTEST);
    count = ow_max_i64(ow_ceil_div(p.k.rows, keys), 1);
    if (count == 1) return;
    softmaxes = stream.scratch<Softmax>(p.groups * p.q.rows * count);
    sums = stream.scratch<float>(p.groups * p.q.rows * count * p.v.length);
  }

  OW_DEVICE int64_t slot(const Problem &p, int64_t group, int64_t query, int64_t split) const {
    return (group * p.q.rows + query) * count + split;
  }
};

template <class T>
__global__ void merge_kernel(const __grid_constant__ Problem p, const __grid_constant__ Operand out,
                             const __grid_constant__ Splits splits, int64_t count) {
  OW_GRID_STRIDE(i, count) {
    int64_t group = i;
    const int64_t e = ow::take_digit(group, out.length), first = group * splits.count;
    const int64_t query = ow::take_digit(group, out.rows), end = first + splits.count;
    Softmax whole;
#pragma unroll 4
    for (int64_t s = first; s < end; s++) whole.peak = fmaxf(whole.peak, splits.softmaxes[s].peak);
    float sum = 0;
#pragma unroll 4
    for (int64_t s = first; s < end; s++) {
      const float factor = expf(splits.softmaxes[s].peak - whole.peak);
      whole.total = fmaf(factor, splits.softmaxes[s].total, whole.total);
      sum = fmaf(factor, splits.sums[s * out.length + e], sum);
    }
    *Rows(p, out, group).at<T>(query, e) = ow::narrow<T>(sum * whole.inverse());
  }
}

#endif
