// A row's mean and variance, without cancellation when the mean is large.
#ifndef OPS_LAYER_NORM_MOMENTS_H_
#define OPS_LAYER_NORM_MOMENTS_H_

#include "opwright/kernel.h"

typedef struct {
  ow_vec mean, residue;  // the mean in two parts: the second is what rounding took from the first
  ow_vec scale;          // 1 / sqrt(variance + eps)
} moments;

OW_KERNEL moments moments_of(ow_row row, const ow_t *x, ow_scalar eps) {
  ow_real length = row.length;
  ow_vec mean = OW_SUM(i, row, ow_load(x, i)) / length, residue = {};
  ow_vec variance = OW_SUM(i, row, ow_square(ow_load(x, i) - mean)) / length;
  // The mean's rounding error matters only where the mean outweighs the deviations. The other rows
  // of a panel keep a residue of zero, so that their results do not depend on their neighbours.
  ow_mask is_offset = ow_square(mean) > variance;
  if (ow_any((ow_vi32)is_offset)) {
    residue = ow_select(is_offset, OW_SUM(i, row, ow_load(x, i) - mean) / length, residue);
    variance = OW_SUM(i, row, ow_square(ow_load(x, i) - mean - residue)) / length;
  }
  return (moments){mean, residue, 1 / ow_sqrt(variance + eps)};
}

OW_KERNEL ow_vec standardise(moments m, ow_vec x) { return (x - m.mean - m.residue) * m.scale; }

OW_KERNEL ow_vec load_or(const ow_t *optional, ow_index i, ow_real otherwise) {
  return optional ? ow_load(optional, i) : ow_splat(otherwise);
}

#endif
