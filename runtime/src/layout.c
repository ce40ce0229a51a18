// Image layouts. A layout's name spells its axes, so one piece of code serves them all.
#include <inttypes.h>
#include <string.h>

#include "internal.h"
#include "opwright/infer.h"

static const char axis_names[] = "NHWC";

static const char *choose_layout(const ow_call *call, int param, uint32_t layouts) {
  const ow_tensor *x = &call->tensors[0];
  const char *const *names = call->op->params[param].choices;
  int given = call->choices[param];
  // Without a layout, the first that fits the rank: interleaved ones are listed first.
  for (int k = 0; names[k]; k++) {
    if ((given < 0 || given == k) && layouts >> k & 1 && (int)strlen(names[k]) == x->ndim)
      return names[k];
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

static bool allows(uint32_t channels, int64_t count) { return count < 32 && channels >> count & 1; }

void ow_bind_image(ow_call *call, int param, uint32_t layouts, uint32_t channels, int64_t hwc[3]) {
  const ow_tensor *x = &call->tensors[0];
  const char *layout = choose_layout(call, param, layouts);
  for (int a = 0; a < 4; a++) {
    const char *at = strchr(layout, axis_names[a]);
    call->image_axes[a] = at ? at - layout : -1;
  }
  ow_tensor image = ow_as_nhwc(call, x);
  memcpy(hwc, image.shape + 1, 3 * sizeof(int64_t));
  if (allows(channels, hwc[2])) return;

  ow_text all = {""};
  for (int c = 1; c < 32; c++) {
    if (allows(channels, c)) ow_append(&all, "%s%d", all.chars[0] ? ", " : "", c);
  }
  if (call->choices[param] < 0 && x->ndim > 2 && allows(channels, ow_size(x, -3))) {
    ow_append(&all, ". If the channels come first, pass layout=\"%sCHW\"", x->ndim == 4 ? "N" : "");
  }
  ow_raise(OW_VALUE_ERROR, "%s has shape %s, which as %s has %" PRId64 " channels; supported: %s",
           call->tensor_params[0]->name, ow_shape_text(x->ndim, x->shape).chars, layout, hwc[2],
           all.chars);
}

void ow_set_image_result(ow_call *call, const int64_t hwc[3]) {
  const ow_tensor *x = &call->tensors[0];
  int64_t shape[4] = {x->shape[0]};
  int ndim = x->ndim;
  // A grey image without a channel axis gains one only if the result needs it.
  if (call->image_axes[3] < 0 && hwc[2] != 1) shape[ndim++] = hwc[2];
  for (int a = 1; a < 4; a++) {
    if (call->image_axes[a] >= 0) shape[call->image_axes[a]] = hwc[a - 1];
  }
  ow_set_result(call, 0, false, ndim, shape);
}

ow_tensor ow_as_nhwc(const ow_call *call, const ow_tensor *t) {
  ow_tensor image = {t->data, t->dtype, t->itemsize, 4, {0}, {0}};
  for (int a = 0; a < 4; a++) {
    int d = a == 3 && call->image_axes[3] < 0 && t->ndim == 3 ? 2 : call->image_axes[a];
    image.shape[a] = d < 0 ? 1 : t->shape[d];
    image.stride[a] = d < 0 ? 0 : t->stride[d];
  }
  return image;
}
