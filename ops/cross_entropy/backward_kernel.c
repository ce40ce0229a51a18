// grad_logits = (softmax(logits) - one_hot(target)) * the gradient of that position's loss.
// The softmax is recomputed, a row or a panel of rows at a time.
#include "panels.h"
#include "targets.h"

typedef struct {
  class_rows logits, out;
  targets targets;
  const ow_t *grad;
  bool is_reduced;  // `grad` is one element for all positions
  ow_real divisor;
} job;

OW_KERNEL ow_real grad_of(const job *j, int64_t position) {
  return ow_get(j->grad + (j->is_reduced ? 0 : position)) / j->divisor;
}

// Stores the softmax times `grad`. It keeps the exponentials in `weights`, and returns their sum.
OW_KERNEL ow_vec scaled_softmax(ow_row row, const ow_t *x, ow_vec grad, ow_real *weights,
                                ow_t *out) {
  ow_vec peak = OW_MAX(i, row, ow_load(x, i));
  ow_vec total = OW_SUM(i, row, ow_store(weights, i, ow_exp(ow_load(x, i) - peak)));
  ow_vec scale = grad / total;
  OW_FOR(i, row, ow_store(out, i, ow_load(weights, i) * scale));
  return total;
}

OW_KERNEL ow_real at_target(ow_real weight, ow_real total, ow_real grad) {
  return (weight / total - 1) * grad;
}

static void run_rows(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const int64_t classes = j->logits.classes;
  ow_real *weights = ow_scratch(ow_real, classes);
  for (int64_t k = begin; k < end; k++) {
    const ow_t *x = start_of(&j->logits, k);
    ow_t *out = start_of(&j->out, k);
    if (!is_counted(&j->targets, k)) {
      memset(out, 0, classes * sizeof *out);
      continue;
    }
    const ow_row row = {classes, .fetches = true, .next_input = x + classes, .result = out};
    const ow_real grad = grad_of(j, k),
                  total = scaled_softmax(row, x, ow_splat(grad), weights, out)[0];
    const int64_t class = j->targets.classes[k];
    ow_put(out + class, at_target(weights[class], total, grad));
  }
}

// The panel's logits are replaced by their gradient.
static void run_panels(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const range classes = {0, j->logits.classes};
  ow_t *panel = new_panel(classes.end);
  ow_real *weights = ow_scratch(ow_real, classes.end * PANEL_WIDTH);
  ow_real grads[PANEL_WIDTH] = {}, totals[PANEL_WIDTH];
  for (int64_t first = begin; first < end; first += PANEL_WIDTH) {
    const int64_t width = ow_min_i64(PANEL_WIDTH, end - first);
    copy_panel(&j->logits, (range){first, first + width}, classes, panel, true);
    for (int64_t k = 0; k < width; k++) grads[k] = grad_of(j, first + k);
    for (int64_t k = 0; k < width; k += OW_LANES) {
      const ow_row row = panel_row(classes.end, PANEL_WIDTH);
      const ow_index own = {k, OW_LANES};
      ow_store(totals, own,
               scaled_softmax(row, panel + k, ow_load(grads, own), weights + k, panel + k));
    }
    for (int64_t k = 0; k < width; k++) {
      if (is_counted(&j->targets, first + k)) {
        const int64_t at = j->targets.classes[first + k] * PANEL_WIDTH + k;
        ow_put(panel + at, at_target(weights[at], totals[k], grads[k]));
      } else {
        for (int64_t c = 0; c < classes.end; c++) ow_put(panel + c * PANEL_WIDTH + k, 0);
      }
    }
    copy_panel(&j->out, (range){first, first + width}, classes, panel, false);
  }
}

OW_KERNEL void kernel(const ow_tensor *grad, const ow_tensor *logits, const ow_tensor *target,
                      int64_t ignore_index, int reduction, const ow_tensor *out) {
  job j = {split_classes(logits), split_classes(out)};
  j.targets = checked_targets(target, j.logits.classes, ignore_index);
  j.grad = ow_contiguous(grad).data;
  j.is_reduced = reduction != REDUCTION_NONE;
  j.divisor = reduction == REDUCTION_MEAN ? j.targets.counted : 1;
  const bool in_panels = needs_panels(&j.logits) || needs_panels(&j.out);
  ow_parallel_for(j.targets.count, grain_of(&j.logits, in_panels),
                  in_panels ? run_panels : run_rows, &j);
}
