// grad_weight and grad_bias: for each term of a filter, a sum over all pixels.
#ifndef OPS_CONV2D_FILTER_GRADIENT_H_
#define OPS_CONV2D_FILTER_GRADIENT_H_

#include "ahead.h"
#include "totals.h"
#include "window.h"

// The work on some of the input channels.
typedef struct {
  layer part;
  totals t;  // with one slice it has no sums, and each task keeps those of its own panels
  tiling tiles;
  window in;
  const int64_t *terms;
} gradient_job;

// Some panels of one slice.
static void sum_slice(const gradient_job *j, int64_t slice, int64_t begin, int64_t end) {
  const layer *l = j->t.l;
  const int64_t first = j->tiles.boxes * slice / j->t.slices;
  const int64_t last = j->tiles.boxes * (slice + 1) / j->t.slices - 1;
  // Totals that are complete after one box can all use the same memory.
  const int64_t size = j->t.size, pitch = j->tiles.boxes > 1 ? j->t.slices * size : 0;
  ow_real *sums = j->t.sums ? j->t.sums + begin * pitch + slice * size
                            : ow_scratch(ow_real, (end - begin - 1) * pitch + size);
  ow_real *copy = ow_scratch(ow_real, j->in.size), *grads = scratch_rows(j->tiles.pixels);
  int64_t *pixel_at = even_offsets(j->tiles.pixels, 0);
  wishes ahead = no_wishes();
  product p = {.ahead = &ahead,
               .rows = depth_of(l),
               .lanewise = is_lanewise(l),
               .b = grads,
               .row_at = j->terms,
               .step_at = pixel_at};
  for (int64_t at = first; at <= last; at++) {
    const box b = box_of(&j->tiles, at);
    pixel_offsets(&j->in, &b, pixel_at);
    for (int64_t index = begin; index < end; index++) {
      const panel q = panel_of(l, index);
      if (p.rows && (index == begin || !q.sibling)) {
        p.a = open_window(l, &j->in, &b, &q, copy);
        wish_next_siblings(l, &j->tiles, at, index, &ahead);
      }
      move_result(l, &b, &q, grads, pack_run);
      p.depth = b.pixels, p.lanes = q.lanes, p.start = at == first ? zero_row : NULL;
      p.sums = sums + (index - begin) * pitch;
      multiply(&p);
      ow_real *bias = bias_of(&j->t, p.sums);
      if (at == first) memcpy(bias, zero_row, sizeof zero_row);
      if (l->bias) add_rows(bias, grads, b.pixels, OW_TILE_COLUMNS, q.lanes);
      if (at == last && !j->t.sums) deliver_sums(&j->t, &q, p.sums);
    }
  }
}

static void sum_slices(void *context, int64_t begin, int64_t end) {
  const gradient_job *jobs = context;
  const int64_t panels = count_panels(jobs->t.l), slices = jobs->t.slices;
  for (int64_t set = begin / panels; set * panels < end; set++) {
    sum_slice(jobs + set / slices, set % slices, ow_max_i64(begin - set * panels, 0),
              ow_min_i64(end - set * panels, panels));
  }
}

// Deep filters are cut into parts by their inputs, which keeps a window in the cache and gives the
// threads more pieces. The first part has the bias.
static layer part_of(layer l, int64_t index, int64_t parts) {
  const int64_t first = l.inputs * index / parts;
  l.inputs = l.inputs * (index + 1) / parts - first;
  l.x.data = (ow_t *)l.x.data + first * l.x.channel,
  l.w.data = (ow_t *)l.w.data + first * l.w.input;
  if (index) l.bias = NULL;
  return l;
}

static void sum_filter_gradients(const layer *l) {
  enum { BOX_PIXELS = 144, MOST_SLICES = 32, PART_TERMS = 512, PART_INPUTS = 64 };
  const tiling tiles = tile_result(l, BOX_PIXELS, (int64_t[]){1, 1, 1});
  const int64_t slices = affordable_slices(l, ow_min_i64(tiles.boxes / 2, MOST_SLICES));
  const int64_t parts =
      l->groups > 1 || !l->x.data || tiles.boxes < 3
          ? 1
          : ow_max_i64(1, ow_min_i64(depth_of(l) / PART_TERMS, l->inputs / PART_INPUTS));
  gradient_job *jobs = ow_scratch(gradient_job, parts);
  for (gradient_job *j = jobs; j < jobs + parts; j++) {
    j->part = part_of(*l, j - jobs, parts);
    j->t = totals_for(&j->part, slices, slices > 1), j->tiles = tiles;
    j->in = window_of(&j->part, &tiles);
    j->terms = term_offsets(&j->part, &j->in);
  }
  share_panels(l, parts * slices, sum_slices, jobs);
  for (int64_t k = 0; slices > 1 && k < parts; k++) join_slices(&jobs[k].t);
}

#endif
