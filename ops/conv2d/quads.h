// A 3 x 3 convolution at a stride of 1, by Winograd's algorithm: 16 products over a box's quads.
#ifndef OPS_CONV2D_QUADS_H_
#define OPS_CONV2D_QUADS_H_

#include "direct.h"
#include "winograd.h"

// The guard refuses most results of pruned or masked filters, so the direct sum is faster for them.
// Judged by the taps from each of the first `count` inputs to the output of the same number.
static bool has_few_zero_taps(const layer *l, int count) {
  int zeros = 0;
  for (int k = 0; k < 9 * count; k++) {
    const int64_t at =
        k / 9 * (l->w.input + l->w.output) + k / 3 % 3 * l->w.step[0] + k % 3 * l->w.step[1];
    zeros += ow_get((ow_t *)l->w.data + at) == 0;
  }
  return zeros < 9 * count / 5;
}

// With fewer channels or pixels, the transforms cost more than they save.
static bool suits_winograd(const layer *l) {
  enum { FEWEST_CHANNELS = 32, FEWEST_PIXELS = 36, MOST_DILATION = 4 };
  bool suits =
      ow_min_i64(l->inputs, l->outputs) >= FEWEST_CHANNELS && pixels_of(l) >= FEWEST_PIXELS;
  for (int d = 0; d < 2; d++) {
    const axis a = l->axes[d];
    suits &= a.taps == 3 && a.stride == 1 && a.dilation <= MOST_DILATION && a.out >= 3 * a.dilation;
  }
  return suits && has_few_zero_taps(l, FEWEST_CHANNELS);
}

// The rows that a panel's filters have for the first `inputs` channels, packed a slab at a time.
static inline int64_t slab_rows(const layer *l, int64_t inputs) {
  return ow_ceil_div(inputs, slab_size(l)) *
         (1 + POINTS * point_pitch(slab_size(l), OW_TILE_COLUMNS) / OW_TILE_COLUMNS);
}

static void pack_slab(const layer *slab, const panel *q, ow_real *to, ow_real *room) {
  move_filters(slab, q, room, pack_run);
  transform_filters(slab, q, room, to);
}

static void pack_slabs(job *j, const panel *q, ow_real *to, ow_real *room) {
  for (int64_t first = 0; first < j->l->inputs; first += slab_size(j->l)) {
    const layer slab = slab_of(j->l, first);
    pack_slab(&slab, q, to + slab_rows(j->l, first) * OW_TILE_COLUMNS, room);
  }
}

typedef struct {
  int64_t input, pixel[4];  // its offset in the window, and its rows of the box's sums
  ow_real norm;             // of its inputs, or infinity to refuse it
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
  ow_real *copy, *inputs, *products, *filters, *room, *sums;
  int64_t input_plane, product_plane;
  product p;
  ow_vec filter_norms[OW_TILE_VECTORS];
  // For the direct sum. They are taken when it is first needed.
  product direct;
  int64_t *pixel_at;
  ow_real *plain;
} quads_memory;

// Whether a few inputs outweigh all the others. The guard's bound would hold, but the error of a
// result that has them under small taps would be far beyond the usual.
OW_INLINE bool has_outliers(const ow_real *const pixels[16], int64_t channels, ow_real norm) {
  const ow_vec sizes = OW_SUM(i, ow_row_of(channels), ({
                                ow_vec total = ow_splat(0);
                                EACH(k, 16) total += ow_abs(ow_load(pixels[k], i));
                                total;
                              }));
  return sizes[0] < 5 * norm;
}

static void transform_quads(const job *j, const box *b, quads_memory *m) {
  const window *w = &j->in;
  for (int64_t k = 0; k < m->p.rows; k++) {
    quad *at = &m->quads[k];
    const ow_real *corner = m->copy + at->input, *pixels[16];
    ow_real *to = m->inputs + k * w->pitch;
    transform_inputs(corner, w->tap[0], w->tap[1], j->l->inputs, to, m->input_plane);
    EACH(i, 16) pixels[i] = corner + i / 4 * w->tap[0] + i % 4 * w->tap[1];
    const ow_winograd_tile tile = {pixels, 1 + (at->pixel[2] < b->pixels),
                                   1 + (at->pixel[1] < b->pixels), to + GUARD * m->input_plane};
    // The window has zeros up to a whole vector.
    const int64_t channels = ow_ceil_div(j->l->inputs, OW_LANES) * OW_LANES;
    at->norm = ow_measure_tile(2, tile, channels);
    if (has_outliers(pixels, j->l->inputs, at->norm)) at->norm = INFINITY;
  }
}

static void multiply_points(job *j, quads_memory *m, const panel *q, int64_t index) {
  ow_vec squares[OW_TILE_VECTORS] = {0};
  for (int64_t first = 0; first < j->l->inputs; first += slab_size(j->l)) {
    const layer slab = slab_of(j->l, first);
    const ow_real *filters = m->filters;
    if (j->packed) {
      filters = j->packed + (index * j->rows + slab_rows(j->l, first)) * OW_TILE_COLUMNS;
    } else {
      const bool is_last = first + slab.inputs >= j->l->inputs;
      const layer next = slab_of(j->l, is_last ? 0 : first + slab.inputs);
      pack_slab(&slab, q, m->filters, m->room);
      wish_filters(&next, index + is_last, m->p.ahead);
    }
    EACH(v, OW_TILE_VECTORS) squares[v] += get(filters + v * OW_LANES);
    filters += OW_TILE_COLUMNS;
    m->p.depth = slab.inputs, m->p.lanes = q->lanes, m->p.start = first ? NULL : zero_row;
    for (int point = 0; point < POINTS; point++) {
      m->p.a = m->inputs + point * m->input_plane + first;
      m->p.b = filters + point * point_pitch(slab.inputs, OW_TILE_COLUMNS);
      m->p.sums = m->products + point * m->product_plane;
      multiply(&m->p);
    }
  }
  EACH(v, OW_TILE_VECTORS) m->filter_norms[v] = ow_sqrt(squares[v]);
}

OW_INLINE ow_mask refused_lanes(const quads_memory *m, int64_t k, int64_t lane) {
  const ow_real *least_sum = m->products + GUARD * m->product_plane + k * OW_TILE_COLUMNS;
  return ow_needs_direct_sum(2, get(least_sum + lane), m->filter_norms[lane / OW_LANES],
                             m->quads[k].norm);
}

OW_INLINE bool is_refused(const quads_memory *m, int64_t k, int64_t lanes) {
  ow_vi32 any = {0};
  for (int64_t lane = 0; lane < lanes; lane += OW_LANES) any |= (ow_vi32)refused_lanes(m, k, lane);
  return ow_any(any);
}

// Replaces the results that the guard refuses by direct sums.
static void sum_refused_quads(job *j, quads_memory *m, const panel *q, const ow_real *bias) {
  product *p = &m->direct;
  p->rows = 0;
  for (int64_t k = 0; k < m->p.rows; k++) {
    if (!is_refused(m, k, q->lanes)) continue;
    if (!m->plain) {
      *p = (product){.depth = depth_of(j->l), .a = m->copy, .ahead = m->p.ahead};
      p->b = m->plain = scratch_rows(p->depth), p->step_at = term_offsets(j->l, &j->in);
      p->row_at = m->pixel_at = even_offsets(j->tiles.pixels, 0);
      p->sums = scratch_rows(with_spare(j->tiles.pixels));
    }
    EACH(i, 4)
    m->pixel_at[p->rows++] = m->quads[k].input + i / 2 * j->in.tap[0] + i % 2 * j->in.tap[1];
  }
  if (!p->rows) return;
  pack_plain(j, q, m->plain, NULL);
  p->lanes = q->lanes, p->start = bias;
  multiply(p);
  const ow_real *direct = p->sums;
  for (int64_t k = 0; k < m->p.rows; k++) {
    if (!is_refused(m, k, q->lanes)) continue;
    for (int i = 0; i < 4; i++, direct += OW_TILE_COLUMNS) {
      ow_real *sums = m->sums + m->quads[k].pixel[i] * OW_TILE_COLUMNS;
      for (int64_t lane = 0; lane < q->lanes; lane += OW_LANES)
        put(sums + lane,
            ow_select(refused_lanes(m, k, lane), get(direct + lane), get(sums + lane)));
    }
  }
}

static quads_memory memory_for(const job *j, wishes *ahead) {
  const int64_t quads = j->tiles.pixels / 4;
  quads_memory m = {ow_scratch(quad, quads), ow_scratch(ow_real, j->in.size)};
  m.input_plane = point_pitch(quads, j->in.pitch);
  m.product_plane = point_pitch(with_spare(quads), OW_TILE_COLUMNS);
  m.inputs = ow_scratch(ow_real, POINTS * m.input_plane);
  m.products = ow_scratch(ow_real, POINTS * m.product_plane);
  m.filters = scratch_rows(slab_rows(j->l, 1)), m.room = scratch_rows(j->room);
  m.sums = scratch_rows(j->tiles.pixels + 1);
  m.p = (product){.row_at = even_offsets(quads, j->in.pitch), .step_at = j->terms, .ahead = ahead};
  return m;
}

static void quads_task(void *context, int64_t begin, int64_t end) {
  job *j = context;
  const layer *l = j->l;
  const int64_t panels = count_panels(l);
  wishes ahead = no_wishes();
  quads_memory m = memory_for(j, &ahead);
  box b = {0};
  for (int64_t item = begin; item < end; item++) {
    const int64_t at = item / panels, index = item % panels;
    const panel q = panel_of(l, index);
    if (item == begin || !index) b = box_of(&j->tiles, at), m.p.rows = list_quads(j, &b, m.quads);
    if (item == begin || !q.sibling) {
      open_window(l, &j->in, &b, &q, m.copy);
      wish_next_siblings(l, &j->tiles, at, index, &ahead);
      transform_quads(j, &b, &m);
    }
    multiply_points(j, &m, &q, index);
    const ow_real *bias = bias_row(l, &q, m.room);
    for (int64_t k = 0; k < m.p.rows; k++)
      transform_products(m.products + k * OW_TILE_COLUMNS, m.product_plane, q.lanes, bias, m.sums,
                         m.quads[k].pixel);
    sum_refused_quads(j, &m, &q, bias);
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
  if (pays_to_pack_all(&j)) pack_all(&j);
  share_panels(l, tiles.boxes, quads_task, &j);
  return !j.failed;
}

#endif
