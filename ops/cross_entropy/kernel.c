// loss = logsumexp(x) - x[target], reading the logits once and storing no probabilities.
//
// blocks.h reduces each block of a row to its peak and its sum of exponentials, and losses_from
// merges those as an online softmax does. Rows that are short, or lie across memory, go side by
// side through panels.h.
#include "blocks.h"

typedef struct {
  class_rows logits;
  targets targets;
  int64_t tile;  // the positions that are reduced together
  ow_real *losses;
} job;

static void losses_from(const partials *s, ow_real *losses) {
  const ow_row blocks = panel_row(s->blocks, s->pitch);
  const int64_t count = s->positions.end - s->positions.begin;
  for (int64_t k = 0; k < count; k += OW_LANES) {
    const ow_real *peaks = s->peaks + k, *totals = s->totals + k;
    ow_vec peak = OW_MAX(i, blocks, ow_load(peaks, i));
    ow_vec total = OW_SUM(i, blocks, ow_load(totals, i) * ow_exp(ow_load(peaks, i) - peak));
    const ow_index own = {k, (int)ow_min_i64(count - k, OW_LANES)};
    // The difference comes first: a large peak would round the logarithm away.
    ow_store(losses, own, ow_log(total) + (peak - ow_load(s->target_logits, own)));
  }
  for (int64_t k = 0; k < count; k++) {
    if (!is_counted(s->targets, s->positions.begin + k)) losses[k] = 0;
  }
}

static void losses_of_tiles(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  partials s = new_partials(&j->logits, &j->targets, j->tile);
  for (int64_t k = begin; k < end; k += j->tile) {
    reduce_positions(&s, (range){k, ow_min_i64(k + j->tile, end)});
    losses_from(&s, j->losses + k);
  }
}

OW_KERNEL void kernel(const ow_tensor *logits, const ow_tensor *target, int64_t ignore_index,
                      int reduction, const ow_tensor *out) {
  job j = {split_classes(logits)};
  j.targets = checked_targets(target, j.logits.classes, ignore_index);
  const ow_row positions = ow_row_of(j.targets.count);
  j.losses = ow_scratch(ow_real, positions.length);
  // Threads share the blocks of long rows, so that even one row can use them all. With short rows,
  // each takes positions of its own.
  j.tile =
      j.logits.classes > BLOCK ? positions.length : grain_of(&j.logits, needs_panels(&j.logits));
  ow_parallel_for(positions.length, j.tile, losses_of_tiles, &j);

  if (reduction == REDUCTION_NONE) {
    const ow_tensor each = ow_scratch_like(out);
    OW_FOR(i, positions, ow_store((ow_t *)each.data, i, ow_load(j.losses, i)));
    ow_copy(out, &each);
  } else {
    const ow_real sum = OW_SUM(i, positions, ow_load(j.losses, i))[0];
    ow_put(out->data, reduction == REDUCTION_MEAN ? sum / j.targets.counted : sum);
  }
}
