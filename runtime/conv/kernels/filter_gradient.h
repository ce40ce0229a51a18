// The gradients of the filters and the bias: for each term of a filter, a sum over all pixels.
//
// The pixels are cut into slices, each with totals of its own, so that small filters can use many
// threads. The cuts depend on the sizes alone, and the slices are added in order.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_FILTER_GRADIENT_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_FILTER_GRADIENT_H_

#include "indexed.h"
#include "runtime/base/scratch.h"

// The work on some of the input channels.
typedef struct {
  ow_convolution conv;  // its filters and bias are the gradients, and its y is that of the result
  paneling panels;
  boxing boxes;
  window window;
  const int64_t *terms;
  int64_t slices;
  int64_t size;   // one slice of a panel has rows for its terms, spare ones, and last the bias
  ow_real *sums;  // [panel][slice][size]. With one slice, each task keeps those of its own panels.
} gradient_job;

enum { MOST_SUMS = 1 << 19 };

// `wanted` slices, or as many as a few megabytes hold.
static int64_t affordable_slices(const ow_convolution *c, int64_t wanted) {
  const int64_t sums = c->groups * c->outputs * (ow_depth_of(c) + 1);
  return ow_max_i64(1, ow_min_i64(wanted, MOST_SUMS / sums));
}

static void add_rows(ow_real *total, const ow_real *rows, int64_t count, int64_t pitch,
                     int64_t lanes) {
  for (int64_t lane = 0; lane < lanes; lane += OW_LANES) {
    ow_vec sum = ow_splat(0), other = sum;  // by turns, since an addition waits for the last
    for (int64_t r = 0; r < count; r++) {
      const ow_vec updated = sum + get(rows + r * pitch + lane);
      sum = other, other = updated;
    }
    put(total + lane, get(total + lane) + (sum + other));
  }
}

static void store_totals(const ow_convolution *panel, ow_real *filters, int64_t pitch,
                         ow_real *bias) {
  move_filters(panel, 0, lanes_of(panel), filters, pitch, unpack_run);
  if (panel->bias) move_bias(panel, bias, unpack_run);
}

static void join_panels(void *context, int64_t begin, int64_t end) {
  const gradient_job *j = context;
  for (int64_t index = begin; index < end; index++) {
    const ow_convolution panel = panel_of(&j->conv, &j->panels, index);
    ow_real *sums = j->sums + index * j->slices * j->size, *bias = sums + j->size - PANEL;
    for (int64_t r = 0; r <= ow_depth_of(&panel); r++) {
      ow_real *row = r ? sums + (r - 1) * PANEL : bias;
      add_rows(row, row + j->size, j->slices - 1, j->size, lanes_of(&panel));
    }
    store_totals(&panel, sums, PANEL, bias);
  }
}

// Some panels of one slice.
static void sum_slice(const gradient_job *j, int64_t slice, int64_t begin, int64_t end) {
  const int64_t first = j->boxes.count * slice / j->slices;
  const int64_t last = j->boxes.count * (slice + 1) / j->slices - 1;
  // Totals that are complete after one box can all use the same memory.
  const int64_t pitch = j->boxes.count > 1 ? j->slices * j->size : 0;
  ow_real *sums = j->sums ? j->sums + begin * pitch + slice * j->size
                          : ow_scratch(ow_real, (end - begin - 1) * pitch + j->size);
  ow_real *copy = ow_scratch(ow_real, j->window.size);
  ow_real *grads = ow_scratch(ow_real, j->boxes.pixels * PANEL);
  int64_t *pixel_at = ow_scratch(int64_t, with_spare(j->boxes.pixels));
  prefetch_queue queue = empty_queue();
  indexed_product p = {.rows = ow_depth_of(&j->conv),
                       .is_lanewise = j->window.is_lanewise,
                       .b = grads,
                       .row_at = j->terms,
                       .step_at = pixel_at,
                       .queue = &queue};
  for (int64_t at = first; at <= last; at++) {
    const box b = box_of(&j->boxes, at);
    pixel_offsets(&j->window, &b, pixel_at);
    for (int64_t index = begin; index < end; index++) {
      const ow_convolution panel = panel_of(&j->conv, &j->panels, index);
      if (p.rows && (index == begin || index % j->panels.siblings == 0)) {
        p.a = open_window(&panel, &j->window, &b, copy);
        enqueue_next_siblings(&queue, &j->conv, &j->boxes, at, &j->panels, index);
      }
      move_result(&panel, &b, grads, PANEL, pack_run);
      p.depth = b.pixels, p.lanes = lanes_of(&panel), p.start = at == first ? zeros : NULL;
      p.sums = sums + (index - begin) * pitch;
      multiply_indexed(&p);
      ow_real *bias = p.sums + j->size - PANEL;
      if (at == first) memset(bias, 0, PANEL * sizeof *bias);
      if (panel.bias) add_rows(bias, grads, b.pixels, PANEL, p.lanes);
      if (at == last && !j->sums) store_totals(&panel, p.sums, PANEL, bias);
    }
  }
}

static void sum_slices(void *context, int64_t begin, int64_t end) {
  const gradient_job *jobs = context;
  const int64_t panels = jobs->panels.count, slices = jobs->slices;
  for (int64_t set = begin / panels; set * panels < end; set++) {
    const ow_scratch_mark mark = ow_scratch_top();
    sum_slice(jobs + set / slices, set % slices, ow_max_i64(begin - set * panels, 0),
              ow_min_i64(end - set * panels, panels));
    ow_scratch_release(mark);
  }
}

// Deep filters are cut into parts by their inputs, which keeps a window in the cache and gives the
// threads more pieces. The first part has the bias.
enum { PART_TERMS = 512, PART_INPUTS = 64, MOST_SLICES = 32 };

static void sum_filter_gradients(const ow_convolution *c) {
  enum { PIXELS = 144, GRAIN_SUMS = 1 << 16 };
  const boxing boxes = boxing_of(c, PIXELS, WIDEST_BOX, (int64_t[]){1, 1, 1});
  const int64_t slices = affordable_slices(c, ow_min_i64(boxes.count / 2, MOST_SLICES));
  const int64_t most_parts = ow_min_i64(ow_depth_of(c) / PART_TERMS, c->inputs / PART_INPUTS);
  const int64_t parts = c->groups > 1 || boxes.count < 3 ? 1 : ow_max_i64(1, most_parts);
  gradient_job *jobs = ow_scratch(gradient_job, parts);
  for (int64_t k = 0; k < parts; k++) {
    const int64_t first = c->inputs * k / parts, count = c->inputs * (k + 1) / parts - first;
    gradient_job *j = &jobs[k];
    *j = (gradient_job){with_inputs(*c, first, count), paneling_of(c, PANEL), boxes};
    j->conv.x.data = advance(c, c->x.data, first * c->x.channel);
    if (k) j->conv.bias = NULL;
    j->window = window_of(&j->conv, &j->panels, &boxes);
    j->terms = term_offsets(&j->conv, &j->window);
    j->slices = slices, j->size = (with_spare(ow_depth_of(&j->conv)) + 1) * PANEL;
    if (slices > 1) j->sums = ow_scratch_bytes(j->panels.count * slices * j->size, sizeof(ow_real));
  }
  share_panels(c, &jobs->panels, parts * slices, sum_slices, jobs);
  for (gradient_job *j = jobs; slices > 1 && j < jobs + parts; j++)
    ow_parallel_for(j->panels.count, GRAIN_SUMS / (slices * j->size), join_panels, j);
}

#endif
