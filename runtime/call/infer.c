// Shape checks, and their messages.
#include "opwright/infer.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/base/error.h"

// No machine holds a larger result, so it is refused before anything is allocated.
#define LARGEST_RESULT ((int64_t)1 << 44)

static ow_text describe_tensor(const ow_call *call, int t) {
  ow_text text = {""};
  const ow_tensor *view = &call->tensors[t];
  ow_append(&text, "%s has shape %s", call->tensor_params[t]->name,
            ow_shape_text(view->ndim, view->shape).chars);
  return text;
}

static ow_text describe_argument(const ow_call *call, int p) {
  const ow_param *param = &call->op->params[p];
  const ow_value *value = &call->args[p];
  for (int t = 0; t < call->op->input_count; t++) {
    if (call->tensor_params[t] == param && call->tensors[t].ndim >= 0)
      return describe_tensor(call, t);
  }
  ow_text text = {""};
  ow_append(&text, "%s is ", param->name);
  if (ow_is_none(call, p)) {
    ow_append(&text, "None");
  } else if (param->type == OW_INT) {
    ow_append(&text, "%" PRId64, value->integer);
  } else if (param->type == OW_BOOL) {
    ow_append(&text, value->integer ? "True" : "False");
  } else if (param->type == OW_FLOAT) {
    ow_append(&text, "%g", value->real);
  } else if (param->type == OW_CHOICE) {
    ow_append(&text, "\"%s\"", value->text);
  } else if (param->type == OW_INTS) {
    ow_append(&text, "%s",
              ow_shape_text(ow_min_i64(value->ints.count, 32), value->ints.items).chars);
  } else {
    ow_append(&text, "[");
    for (int k = 0; k < ow_min_i64(value->floats.count, 32); k++) {
      ow_append(&text, "%s%g", k ? ", " : "", value->floats.items[k]);
    }
    ow_append(&text, "]");
  }
  return text;
}

void ow_refuse(ow_call *call, const char *requirement, uint32_t params) {
  ow_text given = {""};
  for (int p = 0; p < call->op->param_count; p++) {
    if (params >> p & 1)
      ow_append(&given, "%s%s", given.chars[0] ? " and " : "", describe_argument(call, p).chars);
  }
  if (params & OW_QUOTE_DTYPE) {
    ow_append(&given, "%s%s has dtype %s", given.chars[0] ? " and " : "",
              call->tensor_params[call->op->leading]->name, ow_dtype_name(call->dtype));
  }
  ow_raise(OW_VALUE_ERROR, "%s; %s", given.chars, requirement);
}

void ow_refuse_shapes(ow_call *call, const char *signatures) {
  uint32_t tensors = 0;
  for (int p = 0; p < call->op->param_count; p++)
    tensors |= (call->op->params[p].type == OW_TENSOR) << p;
  ow_refuse(call, signatures, tensors);
}

void ow_expect_rank(ow_call *call, int t, int ndim, bool batched, const char *pattern) {
  if (ow_has_rank(call, t, ndim, batched)) return;
  ow_raise(OW_VALUE_ERROR, "%s; expected %s, of %s%d dimension%s", describe_tensor(call, t).chars,
           pattern, batched ? "at least " : "", ndim, ndim == 1 ? "" : "s");
}

void ow_bind_batch(ow_call *call, int t, int ndim, bool broadcast) {
  const ow_tensor *view = ow_optional(&call->tensors[t]);
  if (!view) return;
  int own = view->ndim - ndim, known = call->batch_ndim, rank = own > known ? own : known;
  bool first = call->batch_source < 0, fits = first || broadcast || own == known;
  int64_t merged[OW_MAX_DIMS];
  for (int back = 1; fits && back <= rank; back++) {
    int64_t a = back <= known ? call->batch[known - back] : 1;
    int64_t b = back <= own ? view->shape[own - back] : 1;
    fits = first || a == b || (broadcast && (a == 1 || b == 1));
    merged[rank - back] = a == 1 ? b : a;
  }
  if (!fits) {
    ow_raise(
        OW_VALUE_ERROR, "%s and %s; their %s must %s",
        describe_tensor(call, call->batch_source).chars, describe_tensor(call, t).chars,
        ndim ? "leading dimensions" : "shapes",
        broadcast ? "broadcast: from the last dimension back, sizes are equal or 1" : "be equal");
  }
  if (first) call->batch_source = t;
  call->batch_ndim = rank;
  memcpy(call->batch, merged, rank * sizeof(int64_t));
}

void ow_expect_size(ow_call *call, int t, int64_t actual, int64_t expected, bool or_one,
                    const char *pattern, const char *expression) {
  if (actual == expected || (or_one && actual == 1)) return;
  ow_text meaning = {""};
  if (*expression) ow_append(&meaning, " with %s = %" PRId64, expression, expected);
  ow_raise(OW_VALUE_ERROR, "%s; expected %s%s", describe_tensor(call, t).chars, pattern,
           meaning.chars);
}

static int checked_axis(const ow_call *call, int param, int64_t ndim) {
  const int64_t axis = call->args[param].integer, rank = ow_max_i64(ndim, 1);
  if (axis < -rank || axis >= rank) {
    ow_raise(OW_VALUE_ERROR, "%s and %s; supported: %" PRId64 " to %" PRId64,
             describe_argument(call, param).chars, describe_tensor(call, call->batch_source).chars,
             -rank, rank - 1);
  }
  return (int)(axis < 0 ? axis + rank : axis);
}

void ow_bind_axis(ow_call *call, int param) {
  const int axis = checked_axis(call, param, call->batch_ndim);
  call->axis = call->batch_ndim ? axis : -1;
}

// Whether a reduction's tensor `t` has a dimension for its rows, unless the first has none at all.
static bool has_axis(const ow_call *call, int t, bool keepdim) {
  return keepdim || call->tensor_params[t]->role == OW_ROW;
}

// Its shape, if its rows have `length` elements. Returns the number of dimensions.
static int shape_with_rows(const ow_call *call, int t, bool keepdim, int64_t length,
                           int64_t *shape) {
  const bool is_scalar = !call->tensors[0].ndim && has_axis(call, 0, keepdim) && length == 1;
  const bool has_row = has_axis(call, t, keepdim) && !is_scalar;
  for (int d = 0; d < call->batch_ndim; d++)
    shape[d + (has_row && d >= call->axis)] = call->batch[d];
  if (has_row) shape[call->axis] = length;
  return call->batch_ndim + has_row;
}

void ow_bind_rows(ow_call *call, int param, bool keepdim) {
  const ow_tensor *first = &call->tensors[call->batch_source = 0];
  const bool has_row = has_axis(call, 0, keepdim);
  call->axis = checked_axis(call, param, first->ndim + !has_row);
  for (int d = 0; d < first->ndim; d++) {
    if (!has_row || d != call->axis) call->batch[call->batch_ndim++] = first->shape[d];
  }
  for (int t = 0; t < call->op->input_count; t++) {
    const ow_tensor *view = ow_optional(&call->tensors[t]);
    if (!view) continue;
    int64_t shape[OW_MAX_DIMS + 1];
    const int64_t length = call->tensor_params[t]->role == OW_ROW ? ow_row_length(call, t) : 1;
    const int ndim = shape_with_rows(call, t, keepdim, length, shape);
    if (ndim == view->ndim && !memcmp(shape, view->shape, ndim * sizeof *shape)) continue;
    ow_raise(OW_VALUE_ERROR, "%s; expected %s, since %s and %s", describe_tensor(call, t).chars,
             ow_shape_text(ndim, shape).chars, describe_tensor(call, 0).chars,
             describe_argument(call, param).chars);
  }
}

void ow_set_row_result(ow_call *call, int result, bool keepdim, int64_t length) {
  int64_t shape[OW_MAX_DIMS + 1];
  const int ndim = shape_with_rows(call, call->op->input_count + result, keepdim, length, shape);
  ow_set_result(call, result, false, ndim, shape);
}

void ow_set_result(ow_call *call, int result, bool batched, int ndim, const int64_t *shape) {
  ow_spec *spec = &call->specs[result];
  int leading = batched ? call->batch_ndim : 0;
  if (leading + ndim > OW_MAX_DIMS) {
    ow_raise(OW_VALUE_ERROR, "the result would have %d dimensions; supported: at most %d",
             leading + ndim, OW_MAX_DIMS);
  }
  uint32_t dtypes = call->tensor_params[call->op->input_count + result]->dtypes;
  const ow_dtype own = __builtin_ctz(dtypes) - (dtypes > OW_LEADING_DTYPE);
  spec->dtype = ow_dtype_to_dlpack(dtypes & OW_LEADING_DTYPE ? call->dtype : own);
  spec->ndim = leading + ndim;
  for (int d = 0; d < spec->ndim; d++)
    spec->shape[d] = d < leading ? call->batch[d] : shape[d - leading];
  int64_t bytes = spec->dtype.bits / 8;
  for (int d = 0; d < spec->ndim; d++) {
    if (spec->shape[d] < 0 ||
        __builtin_mul_overflow(bytes, ow_max_i64(spec->shape[d], 1), &bytes) ||
        bytes > LARGEST_RESULT) {
      ow_raise(OW_VALUE_ERROR,
               "the result would have shape %s; supported: sizes from 0, and at most 16 TiB",
               ow_shape_text(spec->ndim, spec->shape).chars);
    }
  }
}

void ow_set_result_like(ow_call *call, int result, int t, bool wanted) {
  const ow_tensor *model = wanted ? ow_optional(&call->tensors[t]) : NULL;
  ow_set_result(call, result, false, model ? model->ndim : 1,
                model ? model->shape : (int64_t[]){0});
}

int64_t ow_checked(char operation, int64_t a, int64_t b) {
  int64_t result = 0;
  bool failed;
  if (operation == '+') {
    failed = __builtin_add_overflow(a, b, &result);
  } else if (operation == '-') {
    failed = __builtin_sub_overflow(a, b, &result);
  } else if (operation == '*') {
    failed = __builtin_mul_overflow(a, b, &result);
  } else if (!(failed = b == 0 || (a == INT64_MIN && b == -1))) {
    int rounds_down = a % b != 0 && (a < 0) != (b < 0);
    result = operation == '/' ? a / b - rounds_down : a % b + rounds_down * b;
  }
  if (failed) {
    ow_raise(OW_VALUE_ERROR,
             "the arguments lead to the size %" PRId64 " %c %" PRId64
             ", which is no 64-bit integer",
             a, operation, b);
  }
  return result;
}

int64_t ow_checked_index(const char *name, int64_t index, int64_t count) {
  if (index < -count || index >= count) {
    ow_raise(OW_VALUE_ERROR, "%s has %" PRId64 " items; item %" PRId64 " is needed", name, count,
             index);
  }
  return index < 0 ? index + count : index;
}
