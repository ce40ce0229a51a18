// A convolution of tensors with any strides and dtype, staged through working memory. For each box
// and panel, a task opens a window on x, packs the filters, multiplies, and rounds the sums into y.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_STAGED_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_STAGED_H_

#include "indexed.h"
#include "pack.h"
#include "winograd_tiles.h"

typedef struct {
  const ow_convolution *conv;
  bool is_winograd;  // or else the indexed product
  boxing boxes;
  paneling panels;
  window window;
  const int64_t *terms;
  // Winograd's algorithm packs a panel's filters a slab of inputs at a time. Otherwise it has one.
  int64_t slabs, slab_inputs, slab_size;
  ow_real *packed;  // all slabs of all panels; or NULL, if each task packs those it needs
  atomic_bool is_finite;
} staged_job;

// Filters from `first` on, for the indexed product.
static void pack_plain(staged_job *j, const ow_convolution *panel, int64_t first, ow_real *to) {
  const int64_t lanes = ow_min_i64(PANEL, lanes_of(panel) - first);
  move_filters(panel, first, lanes, to, PANEL, pack_run);
  if (panel->flipped && !are_finite(to, ow_depth_of(panel), PANEL, lanes)) j->is_finite = false;
}

static layer slab_of(const staged_job *j, const ow_convolution *panel, int64_t index,
                     ow_real *packed) {
  layer l = {with_inputs(*panel, index * j->slab_inputs, j->slab_inputs), panel->outputs, WINOGRAD};
  plan_winograd(&l, 2);
  l.point_turns |= 1;  // or a transform would store all its points to one set of the cache
  l.packed = packed;
  return l;
}

static void pack_slabs(void *context, int64_t begin, int64_t end) {
  staged_job *j = context;
  for (int64_t index = begin; index < end; index++) {
    const ow_convolution panel = panel_of(j->conv, &j->panels, index / j->slabs);
    ow_real *to = j->packed + index * j->slab_size;
    if (j->is_winograd) {
      const layer slab = slab_of(j, &panel, index % j->slabs, to);
      pack_columns(&slab, 0, 0, slab.filters);
    } else {
      pack_plain(j, &panel, 0, to);
    }
  }
}

// What a task has in hand.
typedef struct {
  staged_job *job;
  box box;
  int64_t index;  // of the panel
  ow_convolution panel;
  ow_real *sums, *bias;  // a row for each pixel of the box; one for all
  ow_real *plain;        // room for pack_plain
  int64_t *pixel_at;
  indexed_product product;
  prefetch_queue queue;
  // For Winograd's algorithm: the panel as a layer from the window to the sums; room for a slab.
  layer layer;
  tile_block tiles;
  ow_real *transformed;
} staged_task;

// The filters that follow a slab of the panel in hand.
static void enqueue_next_slab(staged_task *t, int64_t slab) {
  const staged_job *j = t->job;
  const bool is_last = slab + 1 == j->slabs;
  const ow_convolution next = panel_of(j->conv, &j->panels, (t->index + is_last) % j->panels.count);
  enqueue_filters(&t->queue, &next, is_last ? 0 : (slab + 1) * j->slab_inputs, j->slab_inputs);
}

static void multiply_window(staged_task *t) {
  staged_job *j = t->job;
  if (!j->packed) pack_plain(j, &t->panel, 0, t->plain), enqueue_next_slab(t, 0);
  indexed_product *p = &t->product;
  p->rows = t->box.pixels, p->lanes = lanes_of(&t->panel), p->start = t->bias, p->sums = t->sums;
  p->b = j->packed ? j->packed + t->index * j->slab_size : t->plain;
  multiply_indexed(p);
}

static void sum_refused(staged_task *t, const refusals *r) {
  indexed_product *p = &t->product;
  for (int64_t k = 0; k < with_spare(r->count); k++)
    t->pixel_at[k] = k < r->count ? offset_of(&t->job->window.x, r->pixels[k]) : 0;
  p->rows = r->count, p->b = t->plain, p->sums = t->tiles.products;
  for (int64_t first = 0; first < t->panel.outputs; first += PANEL) {
    pack_plain(t->job, &t->panel, first, t->plain);
    p->lanes = ow_min_i64(PANEL, t->panel.outputs - first), p->start = t->bias + first;
    multiply_indexed(p);
    store_refused(&t->tiles, r, PANEL, first, p->lanes);
  }
}

static void multiply_slabs(staged_task *t) {
  const staged_job *j = t->job;
  const int64_t columns = ow_round_up(t->panel.outputs, OW_LANES);
  ow_real squares[BLOCK] = {0};
  for (int64_t index = 0; index < j->slabs; index++) {
    ow_real *packed =
        j->packed ? j->packed + (t->index * j->slabs + index) * j->slab_size : t->transformed;
    const layer slab = slab_of(j, &t->panel, index, packed);
    if (!j->packed) pack_columns(&slab, 0, 0, slab.filters), enqueue_next_slab(t, index);
    multiply_points(&t->tiles, &slab, index * j->slab_inputs, 0, columns, 0, slab.points);
    const ow_real *own = packed + squares_offset(&slab, 0);
    for (int64_t c = 0; c < columns; c += OW_LANES)
      put(squares + c, get(squares + c) + get(own + c));
  }
  if (judge_tiles(&t->tiles, squares, columns)) store_tiles(&t->tiles, 0, columns);
  refusals r;
  for (r.next = 0; list_refused(&t->tiles, &r);) sum_refused(t, &r);
}

static void start_tiles(staged_task *t, ow_real *window) {
  const staged_job *j = t->job;
  ow_convolution *c = &t->layer.conv;
  c->inputs = j->conv->inputs, c->bias = t->bias;
  c->axes[0] = j->window.axes[0], c->axes[1] = j->window.axes[1];
  c->x = j->window.x, c->x.data = window;
  plan_winograd(&t->layer, 2);
  const int64_t most = j->boxes.pixels / 4;
  t->tiles = tile_block_for(&t->layer, ow_scratch(tile, most), most);
  t->tiles.queue = &t->queue;
  t->transformed = ow_scratch(ow_real, j->slab_size);
}

static void take_box(staged_task *t, int64_t index) {
  const staged_job *j = t->job;
  t->box = box_of(&j->boxes, index);
  if (!j->is_winograd) return pixel_offsets(&j->window, &t->box, t->pixel_at);
  ow_convolution *c = &t->layer.conv;
  const int64_t *size = t->box.size, width = j->panels.width;
  c->images = size[0], c->axes[0].out = size[1], c->axes[1].out = size[2];
  c->y = (ow_planes){t->sums, size[1] * size[2] * width, 1, {size[2] * width, width}};
  take_tiles(&t->tiles, 0, tile_count(&t->layer));
}

static void staged_items(void *context, int64_t begin, int64_t end) {
  staged_job *j = context;
  const int64_t rows = with_spare(j->boxes.pixels), width = j->panels.width;
  const int64_t depth = ow_depth_of(j->conv);
  staged_task t = {j, .queue = empty_queue()};
  ow_real *copy = ow_scratch(ow_real, j->window.size);
  t.sums = ow_scratch(ow_real, rows * width);
  t.bias = memset(ow_scratch(ow_real, width), 0, width * sizeof(ow_real));
  t.pixel_at = ow_scratch(int64_t, rows), t.plain = ow_scratch(ow_real, depth * PANEL);
  t.product = (indexed_product){.depth = depth,
                                .is_lanewise = j->panels.is_lanewise,
                                .row_at = t.pixel_at,
                                .step_at = j->terms,
                                .queue = &t.queue};
  if (j->is_winograd) start_tiles(&t, copy);
  for (int64_t item = begin; item < end; item++) {
    const int64_t at = item / j->panels.count;
    t.index = item % j->panels.count, t.panel = panel_of(j->conv, &j->panels, t.index);
    if (item == begin || !t.index) take_box(&t, at);
    if (item == begin || t.index % j->panels.siblings == 0) {
      t.product.a = open_window(&t.panel, &j->window, &t.box, copy);
      enqueue_next_siblings(&t.queue, j->conv, &j->boxes, at, &j->panels, t.index);
      if (j->is_winograd) transform_tiles(&t.tiles);
    }
    if (t.panel.bias) move_bias(&t.panel, t.bias, pack_run);
    if (j->is_winograd) multiply_slabs(&t);
    else multiply_window(&t);
    move_result(&t.panel, &t.box, t.sums, width, unpack_run);
  }
}

// All filters are packed first if several boxes use them, and the runtime keeps that much memory.
enum { FEWEST_BOXES = 3, MOST_PACKED_BYTES = 24 << 20 };

static bool run_staged(staged_job *j) {
  const int64_t slabs = j->panels.count * j->slabs, slab_bytes = j->slab_size * sizeof(ow_real);
  j->terms = term_offsets(j->conv, &j->window), j->is_finite = true;
  if (j->boxes.count >= FEWEST_BOXES && slabs * slab_bytes <= MOST_PACKED_BYTES) {
    j->packed = ow_scratch_bytes(slabs, slab_bytes);
    ow_parallel_for(slabs, OW_GRAIN_BYTES / (slab_bytes + 1), pack_slabs, j);
  }
  share_panels(j->conv, &j->panels, j->boxes.count, staged_items, j);
  return j->is_finite;
}

// This and convolve_winograd return as ow_convolve does.
static bool convolve_indexed(const ow_convolution *c) {
  // Few enough pixels for the window to stay in the second-level cache, unless two boxes would do.
  enum { FEWEST_PIXELS = 72, WINDOW_BYTES = 192 << 10 };
  int64_t bytes = c->inputs * sizeof(ow_real);
  for (int d = 0; d < 2; d++)
    bytes *= ow_min_i64(c->axes[d].stride * c->axes[d].dilation, c->axes[d].taps);
  int64_t pixels = ow_max_i64(FEWEST_PIXELS, ow_min_i64(WINDOW_BYTES / (bytes + 1), BOX_PIXELS));
  if (pixels_of(c) <= 2 * BOX_PIXELS) pixels = BOX_PIXELS;
  staged_job j = {c, false, boxing_of(c, pixels, WIDEST_BOX, (int64_t[]){1, 1, 1})};
  j.panels = paneling_of(c, PANEL);
  j.window = window_of(c, &j.panels, &j.boxes);
  j.slabs = 1, j.slab_inputs = c->inputs, j.slab_size = ow_depth_of(c) * PANEL;
  return run_staged(&j);
}

// What the busiest thread takes. Wide panels share more work, and narrow ones are shared more
// evenly.
static int64_t time_of(const staged_job *j, const paneling *p) {
  return ow_ceil_div(j->boxes.count * p->count, ow_threads_at_hand()) * (p->width + LINE / 4);
}

// A slab stays in the second-level cache. With few tiles, so must the filters that come next.
enum { MOST_SLAB_INPUTS = 128 };

static bool convolve_winograd(const ow_convolution *c) {
  const int64_t most_inputs = MOST_SLAB_INPUTS / (pixels_of(c) < BOX_PIXELS / 2 ? 2 : 1);
  const int64_t tile[3] = {1, 2 * c->axes[0].dilation, 2 * c->axes[1].dilation};
  // Small filters are cheap to read again, so their boxes are smaller.
  const bool is_small = c->inputs <= 64 && pixels_of(c) > 2 * BOX_PIXELS;
  const boxing boxes =
      is_small ? boxing_of(c, 176, 48, tile) : boxing_of(c, BOX_PIXELS, WIDEST_BOX, tile);
  staged_job j = {c, true, boxes, paneling_of(c, BLOCK)};
  const paneling narrow = paneling_of(c, UNIT);
  if (time_of(&j, &narrow) < time_of(&j, &j.panels)) j.panels = narrow;
  j.window = copied_window(c, &j.panels, &j.boxes);
  j.slabs = ow_ceil_div(c->inputs, most_inputs);
  j.slab_inputs = ow_round_up(ow_ceil_div(c->inputs, j.slabs), 16);
  const ow_convolution panel = panel_of(c, &j.panels, 0);
  const layer slab = slab_of(&j, &panel, 0, NULL);
  j.slab_size = packed_size(&slab);
  return run_staged(&j);
}

#endif
