// Any convolution, term by term.
#ifndef OPS_CONV2D_DIRECT_H_
#define OPS_CONV2D_DIRECT_H_

#include "job.h"

// The padding of a flipped layer stands for terms that do not exist, so it must not make a NaN.
static void pack_plain(job *j, const panel *q, ow_real *to, ow_real *room) {
  move_filters(j->l, q, to, pack_run);
  if (j->l->flipped && !is_finite(to, depth_of(j->l), q->lanes)) j->failed = true;
}

static void direct_task(void *context, int64_t begin, int64_t end) {
  job *j = context;
  const layer *l = j->l;
  const int64_t panels = count_panels(l);
  ow_real *copy = ow_scratch(ow_real, j->in.size);
  ow_real *own = scratch_rows(j->packed ? 0 : j->rows), *bias = scratch_rows(1);
  int64_t *pixel_at = even_offsets(j->tiles.pixels, 0);
  wishes ahead = no_wishes();
  product p = {.ahead = &ahead,
               .depth = j->rows,
               .lanewise = is_lanewise(l),
               .row_at = pixel_at,
               .step_at = j->terms,
               .sums = scratch_rows(with_spare(j->tiles.pixels))};
  box b = {0};
  for (int64_t item = begin; item < end; item++) {
    const int64_t index = item % panels;
    const panel q = panel_of(l, index);
    if (item == begin || !index)
      b = box_of(&j->tiles, item / panels), pixel_offsets(&j->in, &b, pixel_at);
    if (item == begin || !q.sibling) {
      p.a = open_window(l, &j->in, &b, &q, copy);
      wish_next_siblings(l, &j->tiles, item / panels, index, &ahead);
    }
    if (!j->packed) {
      pack_plain(j, &q, own, NULL);
      wish_filters(l, index + 1, &ahead);
    }
    p.b = j->packed ? j->packed + index * j->rows * OW_TILE_COLUMNS : own;
    p.rows = b.pixels, p.lanes = q.lanes, p.start = bias_row(l, &q, bias);
    multiply(&p);
    deliver(l, &b, &q, p.sums);
  }
}

// Few enough for the window to stay in the second-level cache, unless one or two boxes would do.
static int64_t box_pixels(const layer *l) {
  enum { FEWEST = 72, MOST = 224, WINDOW_BYTES = 192 << 10 };
  int64_t bytes = l->inputs * sizeof(ow_real);
  for (int d = 0; d < 2; d++)
    bytes *= ow_min_i64(l->axes[d].stride * l->axes[d].dilation, l->axes[d].taps);
  if (pixels_of(l) <= 2 * MOST) return MOST;
  return ow_max_i64(FEWEST, ow_min_i64(WINDOW_BYTES / (bytes + 1), MOST));
}

// False if `l` is flipped and a filter is not finite. The result is then wrong.
static bool convolve_directly(const layer *l) {
  const tiling tiles = tile_result(l, box_pixels(l), (int64_t[]){1, 1, 1});
  job j = {l, tiles, window_of(l, &tiles), pack_plain, depth_of(l)};
  j.terms = term_offsets(l, &j.in);
  if (pays_to_pack_all(&j)) pack_all(&j);
  share_panels(l, tiles.boxes, direct_task, &j);
  return !j.failed;
}

#endif
