// The gradients of the filters and the bias: for each term of a filter, a sum over all pixels.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_FILTER_GRADIENT_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_FILTER_GRADIENT_H_

#include "runtime/base/scratch.h"
#include "totals.h"

// The work on some of the input channels.
typedef struct {
  totals t;  // with one slice it has no sums, and each task keeps those of its own panels
  boxing boxes;
  window window;
  const int64_t *terms;
} gradient_job;

// Some panels of one slice.
static void sum_slice(const gradient_job *j, int64_t slice, int64_t begin, int64_t end) {
  const totals *t = &j->t;
  const int64_t first = j->boxes.count * slice / t->slices;
  const int64_t last = j->boxes.count * (slice + 1) / t->slices - 1;
  // Totals that are complete after one box can all use the same memory.
  const int64_t pitch = j->boxes.count > 1 ? t->slices * t->size : 0;
  ow_real *sums = t->sums ? t->sums + begin * pitch + slice * t->size
                          : ow_scratch(ow_real, (end - begin - 1) * pitch + t->size);
  ow_real *copy = ow_scratch(ow_real, j->window.size);
  ow_real *grads = ow_scratch(ow_real, j->boxes.pixels * PANEL);
  int64_t *pixel_at = ow_scratch(int64_t, with_spare(j->boxes.pixels));
  prefetch_queue queue = empty_queue();
  indexed_product p = {.rows = ow_depth_of(&t->conv),
                       .is_lanewise = j->window.is_lanewise,
                       .b = grads,
                       .row_at = j->terms,
                       .step_at = pixel_at,
                       .queue = &queue};
  for (int64_t at = first; at <= last; at++) {
    const box b = box_of(&j->boxes, at);
    pixel_offsets(&j->window, &b, pixel_at);
    for (int64_t index = begin; index < end; index++) {
      const ow_convolution panel = panel_of(&t->conv, &t->panels, index);
      if (p.rows && (index == begin || index % t->panels.siblings == 0)) {
        p.a = open_window(&panel, &j->window, &b, copy);
        enqueue_next_siblings(&queue, &t->conv, &j->boxes, at, &t->panels, index);
      }
      move_result(&panel, &b, grads, PANEL, pack_run);
      p.depth = b.pixels, p.lanes = lanes_of(&panel), p.start = at == first ? zeros : NULL;
      p.sums = sums + (index - begin) * pitch;
      multiply_indexed(&p);
      ow_real *bias = bias_of(t, p.sums);
      if (at == first) memset(bias, 0, PANEL * sizeof *bias);
      if (panel.bias) add_rows(bias, grads, b.pixels, PANEL, p.lanes);
      if (at == last && !t->sums) store_totals(t, &panel, p.sums);
    }
  }
}

static void sum_slices(void *context, int64_t begin, int64_t end) {
  const gradient_job *jobs = context;
  const int64_t panels = jobs->t.panels.count, slices = jobs->t.slices;
  for (int64_t set = begin / panels; set * panels < end; set++) {
    const ow_scratch_mark mark = ow_scratch_top();
    sum_slice(jobs + set / slices, set % slices, ow_max_i64(begin - set * panels, 0),
              ow_min_i64(end - set * panels, panels));
    ow_scratch_release(mark);
  }
}

// Deep filters are cut into parts by their inputs, which keeps a window in the cache and gives the
// threads more pieces. The first part has the bias.
static ow_convolution part_of(const ow_convolution *c, int64_t index, int64_t parts) {
  const int64_t first = c->inputs * index / parts;
  ow_convolution part = with_inputs(*c, first, c->inputs * (index + 1) / parts - first);
  part.x.data = advance(c, c->x.data, first * c->x.channel);
  if (index) part.bias = NULL;
  return part;
}

static void sum_filter_gradients(const ow_convolution *c) {
  enum { PIXELS = 144, MOST_SLICES = 32, PART_TERMS = 512, PART_INPUTS = 64 };
  const boxing boxes = boxing_of(c, PIXELS, WIDEST_BOX, (int64_t[]){1, 1, 1});
  const int64_t slices = affordable_slices(c, ow_min_i64(boxes.count / 2, MOST_SLICES));
  const int64_t parts =
      c->groups > 1 || boxes.count < 3
          ? 1
          : ow_max_i64(1, ow_min_i64(ow_depth_of(c) / PART_TERMS, c->inputs / PART_INPUTS));
  gradient_job *jobs = ow_scratch(gradient_job, parts);
  for (gradient_job *j = jobs; j < jobs + parts; j++) {
    const ow_convolution part = part_of(c, j - jobs, parts);
    j->t = totals_for(&part, slices, slices > 1), j->boxes = boxes;
    j->window = window_of(&part, &j->t.panels, &boxes);
    j->terms = term_offsets(&part, &j->window);
  }
  share_panels(c, &jobs->t.panels, parts * slices, sum_slices, jobs);
  for (int64_t k = 0; slices > 1 && k < parts; k++) join_slices(&jobs[k].t);
}

#endif
