// Narrow groups in a planar image. A box of a few groups is copied to channels-last, where the
// channelwise kernels fill their vectors and share inputs between neighbouring results.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_PLANAR_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_PLANAR_H_

#include "pack.h"
#include "window.h"

enum { PLANAR_FILTERS = 2 * LINE };  // of a panel. The last one also takes those that are left.

typedef struct {
  const ow_convolution *conv;
  boxing boxes;
  paneling panels;
  atomic_bool is_finite;
} planar_job;

// For a convolution that suits the channelwise kernels. A window then skips no position.
static bool suits_planar(const ow_convolution *c) {
  bool suits = c->x.channel != 1 && c->dtype == OW_DTYPE && c->inputs == c->outputs &&
               c->groups * c->outputs >= LINE && ow_depth_of(c) > 9;
  for (const ow_axis *a = c->axes; a < c->axes + 2; a++)
    suits &= a->dilation == 1 && a->stride <= a->taps;
  return suits;
}

static void convolve_boxes(planar_job *j, int64_t index, int64_t begin, int64_t end) {
  ow_convolution panel = panel_of(j->conv, &j->panels, index);
  if (index + 1 == j->panels.count) panel.groups = j->conv->groups - index * j->panels.groups;
  const window w = copied_window(&panel, &(paneling){.groups = panel.groups}, &j->boxes);
  layer l = {panel, lanes_of(&panel), CHANNELWISE};
  const int64_t pitch = ow_round_up(l.filters, LINE);
  ow_real *copy = ow_scratch(ow_real, w.size), *sums = ow_scratch(ow_real, j->boxes.pixels * pitch);
  l.packed = ow_scratch(ow_real, packed_size(&l));
  if (!pack_layer(&l)) j->is_finite = false;
  if (panel.bias) move_bias(&panel, l.conv.bias = ow_scratch(ow_real, pitch), pack_run);
  ow_convolution *c = &l.conv;
  c->x = w.x, c->axes[0] = w.axes[0], c->axes[1] = w.axes[1];
  for (int64_t at = begin; at < end; at++) {
    const box b = box_of(&j->boxes, at);
    c->x.data = open_window(&panel, &w, &b, copy);
    c->images = b.size[0], c->axes[0].out = b.size[1], c->axes[1].out = b.size[2];
    c->y = (ow_planes){sums, b.size[1] * b.size[2] * pitch, 1, {b.size[2] * pitch, pitch}};
    patches job = patches_of(&l, sliders, INT64_MAX);
    const ow_scratch_mark mark = ow_scratch_top();
    channelwise_patches(&job, 0, job.total);
    ow_scratch_release(mark);
    move_result(&panel, &b, sums, pitch, unpack_run);
  }
}

// An item is a box of a panel. A panel's are consecutive, so a task packs its filters once.
static void planar_items(void *context, int64_t begin, int64_t end) {
  planar_job *j = context;
  const int64_t boxes = j->boxes.count;
  for (int64_t index = begin / boxes; index * boxes < end; index++) {
    const ow_scratch_mark mark = ow_scratch_top();
    convolve_boxes(j, index, ow_max_i64(begin - index * boxes, 0),
                   ow_min_i64(end - index * boxes, boxes));
    ow_scratch_release(mark);
  }
}

// It returns as ow_convolve does.
static bool convolve_planar(const ow_convolution *c) {
  enum { PIXELS = 2 * BOX_PIXELS, LEAST_WORK = 1 << 17 };
  const int64_t groups = PLANAR_FILTERS / c->outputs, count = ow_max_i64(c->groups / groups, 1);
  planar_job j = {c,
                  boxing_of(c, PIXELS, WIDEST_BOX, (int64_t[]){1, 1, 1}),
                  {false, PLANAR_FILTERS, groups, 1, count},
                  true};
  const int64_t work = j.boxes.pixels * PLANAR_FILTERS * ow_depth_of(c);
  ow_parallel_for(count * j.boxes.count, LEAST_WORK / work, planar_items, &j);
  return j.is_finite || !c->flipped;
}

#endif
