// Image layouts. A layout's name spells its axes, so one piece of code serves them all.
#include <inttypes.h>
#include <string.h>

#include "opwright/infer.h"
#include "runtime/base/error.h"

static const char axis_names[] = "NHWC";

static const char *choose_layout(const ow_call *call, int param, uint32_t layouts) {
  const ow_tensor *x = &call->tensors[0];
  const char *const *names = call->op->params[param].choices;
  int given = call->choices[param];
  // Without a layout, the first that fits the rank: interleaved ones are listed first.
  for (int k = 0; names[k]; k++) {
    if ((given >= 0 && given != k) || !(layouts >> k & 1)) continue;
    if ((int)strlen(names[k]) == x->ndim) return names[k];
    // The list itself may be the N.
    if (given >= 0 && call->position >= 0 && names[k][0] == 'N' && x->ndim == 3)
      return names[k] + 1;
  }
  ow_text all = {""};
  for (int k = 0; names[k]; k++) {
    if (layouts >> k & 1) ow_append(&all, "%s%s", all.chars[0] ? ", " : "", names[k]);
  }
  ow_raise(OW_VALUE_ERROR,
           "%s has shape %s and layout is %s; supported, with one dimension for each letter: %s",
           call->tensor_params[0]->name, ow_shape_text(x->ndim, x->shape).chars,
           given < 0 ? "not given" : names[given], all.chars);
}

static void find_axes(int8_t axes[4], const char *layout) {
  for (int a = 0; a < 4; a++) {
    const char *at = strchr(layout, axis_names[a]);
    axes[a] = at ? at - layout : -1;
  }
}

static bool allows(uint32_t channels, int64_t count) { return count < 32 && channels >> count & 1; }

void ow_bind_image(ow_call *call, int param, uint32_t layouts, uint32_t channels, int64_t hwc[3]) {
  const ow_tensor *x = &call->tensors[0];
  const char *layout = choose_layout(call, param, layouts);
  find_axes(call->image_axes[0], layout);
  ow_tensor image = ow_as_nhwc(call, x);
  memcpy(hwc, image.shape + 1, 3 * sizeof(int64_t));
  if (allows(channels, hwc[2])) return;

  ow_text all = {""};
  for (int c = 1; c < 32; c++) {
    if (allows(channels, c)) ow_append(&all, "%s%d", all.chars[0] ? ", " : "", c);
  }
  if (call->choices[param] < 0 && x->ndim > 2 && allows(channels, ow_size(x, -3))) {
    ow_append(&all, ". The layout is ambiguous: if the channels come first, pass layout=\"%sCHW\"",
              x->ndim == 4 ? "N" : "");
  }
  ow_raise(OW_VALUE_ERROR, "%s has shape %s, which as %s has %" PRId64 " channels; supported: %s",
           call->tensor_params[0]->name, ow_shape_text(x->ndim, x->shape).chars, layout, hwc[2],
           all.chars);
}

void ow_set_image_result(ow_call *call, const char *layout, const int64_t hwc[3]) {
  const ow_tensor *x = &call->tensors[0];
  const int64_t nhwc[] = {ow_as_nhwc(call, x).shape[0], hwc[0], hwc[1], hwc[2]};
  int8_t *axes = call->image_axes[1];
  if (layout) find_axes(axes, layout);
  else memcpy(axes, call->image_axes[0], 4);
  // A grey image without a channel axis gains one only if the result needs it.
  if (axes[3] < 0 && hwc[2] != 1) axes[3] = 2;
  if (axes[0] < 0 && nhwc[0] != 1) {
    ow_raise(OW_VALUE_ERROR,
             "%s has shape %s, which is %" PRId64 " images; %s holds one, so ask for N%s",
             call->tensor_params[0]->name, ow_shape_text(x->ndim, x->shape).chars, nhwc[0], layout,
             layout);
  }
  int64_t shape[4];
  int ndim = 0;
  for (int a = 0; a < 4; a++) {
    if (axes[a] >= 0) shape[axes[a]] = nhwc[a], ndim++;
  }
  ow_set_result(call, 0, false, ndim, shape);
}

ow_tensor ow_as_nhwc(const ow_call *call, const ow_tensor *t) {
  const int8_t *axes = call->image_axes[t != call->tensors];
  ow_tensor image = {t->data, t->dtype, t->itemsize, 4, {0}, {0}};
  for (int a = 0; a < 4; a++) {
    image.shape[a] = axes[a] < 0 ? 1 : t->shape[axes[a]];
    image.stride[a] = axes[a] < 0 ? 0 : t->stride[axes[a]];
  }
  return image;
}
