// A 3 x 3 convolution at a stride of 1, by Winograd's algorithm: 16 products over a box's quads.
#ifndef OPS_CONV2D_QUADS_H_
#define OPS_CONV2D_QUADS_H_

#include "balance.h"
#include "direct.h"
#include "winograd.h"

// With fewer channels or pixels, the transforms cost more than they save.
static bool suits_winograd(const layer *l) {
  enum { FEWEST_CHANNELS = 32, FEWEST_PIXELS = 36, MOST_DILATION = 4 };
  bool suits =
      ow_min_i64(l->inputs, l->outputs) >= FEWEST_CHANNELS && pixels_of(l) >= FEWEST_PIXELS;
  for (int d = 0; d < 2; d++) {
    const axis a = l->axes[d];
    suits &= a.taps == 3 && a.stride == 1 && a.dilation <= MOST_DILATION && a.out >= 3 * a.dilation;
  }
  return suits && has_few_tiny_taps(l, FEWEST_CHANNELS);
}

// The rows that a panel's filters have for the first `inputs` channels, packed a slab at a time.
static inline int64_t slab_rows(const layer *l, int64_t inputs) {
  return ow_ceil_div(inputs, slab_size(l)) * POINTS * point_pitch(slab_size(l), OW_TILE_COLUMNS) /
         OW_TILE_COLUMNS;
}

static void pack_slab(job *j, const layer *slab, const panel *q, ow_real *to, ow_real *room) {
  move_filters(slab, q, room, pack_run);
  if (!has_even_taps(room, depth_of(slab), q->lanes)) j->failed = true;
  transform_filters(slab, q, room, to);
}

static void pack_slabs(job *j, const panel *q, ow_real *to, ow_real *room) {
  for (int64_t first = 0; first < j->l->inputs; first += slab_size(j->l)) {
    const layer slab = slab_of(j->l, first);
    pack_slab(j, &slab, q, to + slab_rows(j->l, first) * OW_TILE_COLUMNS, room);
  }
}

typedef struct {
  int64_t input, pixel[4];  // its offset in the window, and its rows of the box's sums
} quad;

// Results beyond the box go to a spare row.
static int64_t list_quads(const job *j, const box *b, quad *quads) {
  const int64_t dy = j->l->axes[0].dilation, dx = j->l->axes[1].dilation;
  int64_t count = 0;
  for (int64_t n = 0; n < b->size[0]; n++) {
    for (int64_t y = 0; y < b->size[1]; y += (y + 1) % dy ? 1 : dy + 1) {
      for (int64_t x = 0; x < b->size[2]; x += (x + 1) % dx ? 1 : dx + 1, count++) {
        quads[count].input = n * j->in.pixel[0] + y * j->in.pixel[1] + x * j->in.pixel[2];
        EACH(k, 4) {
          const int64_t row = y + k / 2 * dy, column = x + k % 2 * dx;
          quads[count].pixel[k] = row < b->size[1] && column < b->size[2]
                                      ? (n * b->size[1] + row) * b->size[2] + column
                                      : b->pixels;
        }
      }
    }
  }
  return count;
}

// A task's working memory. `inputs` and `products` have a plane for each point.
typedef struct {
  quad *quads;
  mass *masses;
  ow_real *copy, *inputs, *products, *filters, *room, *sums;
  int64_t input_plane, product_plane;
  product p;
} quads_memory;

static void multiply_points(job *j, quads_memory *m, const panel *q, int64_t index) {
  for (int64_t first = 0; first < j->l->inputs; first += slab_size(j->l)) {
    const layer slab = slab_of(j->l, first);
    const ow_real *filters = m->filters;
    if (j->packed) {
      filters = j->packed + (index * j->rows + slab_rows(j->l, first)) * OW_TILE_COLUMNS;
    } else {
      const bool is_last = first + slab.inputs >= j->l->inputs;
      const layer next = slab_of(j->l, is_last ? 0 : first + slab.inputs);
      pack_slab(j, &slab, q, m->filters, m->room);
      wish_filters(&next, index + is_last, m->p.ahead);
    }
    m->p.depth = slab.inputs, m->p.lanes = q->lanes, m->p.start = first ? NULL : zero_row;
    for (int point = 0; point < POINTS; point++) {
      m->p.a = m->inputs + point * m->input_plane + first;
      m->p.b = filters + point * point_pitch(slab.inputs, OW_TILE_COLUMNS);
      m->p.sums = m->products + point * m->product_plane;
      multiply(&m->p);
    }
  }
}

static quads_memory memory_for(const job *j, wishes *ahead) {
  const int64_t quads = j->tiles.pixels / 4;
  quads_memory m = {ow_scratch(quad, quads), ow_scratch(mass, j->in.size / j->in.pitch),
                    ow_scratch(ow_real, j->in.size)};
  m.input_plane = point_pitch(quads, j->in.pitch);
  m.product_plane = point_pitch(with_spare(quads), OW_TILE_COLUMNS);
  m.inputs = ow_scratch(ow_real, POINTS * m.input_plane);
  m.products = ow_scratch(ow_real, POINTS * m.product_plane);
  m.filters = scratch_rows(slab_rows(j->l, 1)), m.room = scratch_rows(j->room);
  m.sums = scratch_rows(j->tiles.pixels + 1);
  m.p = (product){.row_at = even_offsets(quads, j->in.pitch), .step_at = j->terms, .ahead = ahead};
  return m;
}

// Uneven filters end the job. A box is left to the direct sum if its inputs are uneven, or a result
// is not finite: the transforms turn an infinity into NaN, and may overflow.
static void quads_task(void *context, int64_t begin, int64_t end) {
  job *j = context;
  const layer *l = j->l;
  const int64_t panels = count_panels(l);
  wishes ahead = no_wishes();
  quads_memory m = memory_for(j, &ahead);
  box b = {0};
  for (int64_t item = begin; item < end && !j->failed; item++) {
    const int64_t at = item / panels, index = item % panels;
    const panel q = panel_of(l, index);
    if (item == begin || !index) b = box_of(&j->tiles, at), m.p.rows = list_quads(j, &b, m.quads);
    if (item == begin || !q.sibling) {
      open_window(l, &j->in, &b, &q, m.copy);
      wish_next_siblings(l, &j->tiles, at, index, &ahead);
      if (!has_even_inputs(l, &j->in, &b, m.copy, m.masses)) j->direct[at] = true;
      for (int64_t k = 0; k < m.p.rows; k++)
        transform_inputs(m.copy + m.quads[k].input, j->in.tap[0], j->in.tap[1], l->inputs,
                         m.inputs + k * j->in.pitch, m.input_plane);
    }
    if (j->direct[at]) continue;
    multiply_points(j, &m, &q, index);
    const ow_real *bias = bias_row(l, &q, m.room);
    for (int64_t k = 0; k < m.p.rows; k++)
      transform_products(m.products + k * OW_TILE_COLUMNS, m.product_plane, q.lanes, bias, m.sums,
                         m.quads[k].pixel);
    if (!is_finite(m.sums, b.pixels, q.lanes)) j->direct[at] = true;
    deliver(l, &b, &q, m.sums);
  }
}

// False if `l` is flipped and a filter is not finite. The result is then wrong.
static bool convolve_quads(const layer *l) {
  enum { BOX_PIXELS = 224 };
  const tiling tiles =
      tile_result(l, BOX_PIXELS, (int64_t[]){1, 2 * l->axes[0].dilation, 2 * l->axes[1].dilation});
  job j = {l, tiles, copied_window(l, &tiles), pack_slabs, slab_rows(l, l->inputs), 9 * SLAB};
  j.terms = even_offsets(SLAB, 1);
  j.direct = memset(ow_scratch(atomic_bool, tiles.boxes), 0, tiles.boxes);
  if (pays_to_pack_all(&j)) pack_all(&j);
  share_panels(l, tiles.boxes, quads_task, &j);
  if (j.failed) return convolve_directly(l);
  return !memchr(j.direct, true, tiles.boxes) || convolve_boxes(l, tiles, j.direct);
}

#endif
