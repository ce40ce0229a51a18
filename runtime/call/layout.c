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
  // Tables are bound to this.
  call->batch_source = 0, call->batch_ndim = layout[0] == 'N';
  call->batch[0] = call->batch_ndim ? x->shape[0] : 1;
  memcpy(hwc, ow_as_nhwc(call, x).shape + 1, 3 * sizeof(int64_t));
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

// The axes of an image of `ndim` dimensions. One channel needs no axis, and HW can gain one.
static void fit_axes(int8_t axes[4], const int8_t layout[4], int ndim) {
  const int rank = 2 + (layout[0] >= 0) + (layout[3] >= 0);
  for (int a = 0; a < 3; a++) axes[a] = layout[a] - (ndim < rank && layout[a] > layout[3]);
  axes[3] = ndim < rank ? -1 : ndim > rank ? 2 : layout[3];
}

void ow_bind_further_image(ow_call *call, int t, int64_t hwc[3]) {
  const ow_tensor *first = &call->tensors[0], *own = ow_optional(&call->tensors[t]);
  if (!own) return;
  const int rank = call->batch_ndim + 3;
  if ((own->ndim != rank && own->ndim != rank - 1) ||
      (call->batch_ndim && own->shape[0] != first->shape[0])) {
    ow_raise(OW_VALUE_ERROR,
             "%s has shape %s and %s has shape %s; they must be as many images, in one layout",
             call->tensor_params[t]->name, ow_shape_text(own->ndim, own->shape).chars,
             call->tensor_params[0]->name, ow_shape_text(first->ndim, first->shape).chars);
  }
  memcpy(hwc, ow_as_nhwc(call, own).shape + 1, 3 * sizeof(int64_t));
}

static void set_image(ow_call *call, int result, const int64_t hwc[3]) {
  const int64_t nhwc[] = {call->batch[0], hwc[0], hwc[1], hwc[2]};
  const int8_t *layout = call->image_axes[1];
  const int updated = call->tensor_params[call->op->input_count + result]->updates - 1;
  // A grey image without a channel axis gains one only if the result needs it.
  const int ndim = updated >= 0 ? call->tensors[updated].ndim
                                : 2 + (layout[0] >= 0) + (layout[3] >= 0 || hwc[2] != 1);
  int8_t axes[4];
  int64_t shape[4];
  fit_axes(axes, layout, ndim);
  for (int a = 0; a < 4; a++) {
    if (axes[a] >= 0) shape[axes[a]] = nhwc[a];
  }
  ow_set_result(call, result, false, ndim, shape);
}

void ow_set_image_result(ow_call *call, const char *layout, const int64_t hwc[3]) {
  const ow_tensor *x = &call->tensors[0];
  if (!layout) return ow_set_further_image(call, 0, hwc);
  find_axes(call->image_axes[1], layout);
  if (layout[0] != 'N' && call->batch[0] != 1) {
    ow_raise(OW_VALUE_ERROR,
             "%s has shape %s, which is %" PRId64 " images; %s holds one, so ask for N%s",
             call->tensor_params[0]->name, ow_shape_text(x->ndim, x->shape).chars, call->batch[0],
             layout, layout);
  }
  set_image(call, 0, hwc);
}

void ow_set_further_image(ow_call *call, int result, const int64_t hwc[3]) {
  memcpy(call->image_axes[1], call->image_axes[0], 4);
  set_image(call, result, hwc);
}

ow_tensor ow_as_nhwc(const ow_call *call, const ow_tensor *t) {
  const int number = t - call->tensors, own = t->ndim - call->batch_ndim;
  int8_t axes[4] = {call->batch_ndim - 1, own > 1 ? t->ndim - 2 : -1, own ? t->ndim - 1 : -1, -1};
  if (call->tensor_params[number]->role != OW_TABLE)
    fit_axes(axes, call->image_axes[number >= call->op->input_count], t->ndim);
  ow_tensor image = {t->data, t->dtype, t->itemsize, 4, {0}, {0}};
  for (int a = 0; a < 4; a++) {
    image.shape[a] = axes[a] < 0 ? 1 : t->shape[axes[a]];
    image.stride[a] = axes[a] < 0 ? 0 : t->stride[axes[a]];
  }
  return image;
}
