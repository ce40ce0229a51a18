// The vocabulary of generated shape checks. Each function raises where its check fails.
#ifndef OPWRIGHT_INFER_H_
#define OPWRIGHT_INFER_H_

#include "opwright/op.h"
#include "opwright/task.h"

#define OW_SIZE __attribute__((unused)) const int64_t

// Whether argument `param` was left out.
OW_API bool ow_is_none(const ow_call *call, int param);

// Whether tensor `t` has `ndim` dimensions after its batch ones. An absent tensor fits any rank.
static inline bool ow_has_rank(const ow_call *call, int t, int ndim, bool batched) {
  int actual = call->tensors[t].ndim;
  return actual < 0 || (batched ? actual >= ndim : actual == ndim);
}

OW_API void ow_expect_rank(ow_call *call, int t, int ndim, bool batched, const char *pattern);

// No signature fits the ranks of the arguments.
OW_API void ow_refuse_shapes(ow_call *call, const char *signatures) __attribute__((noreturn));

// Matches all but the last `ndim` dimensions of tensor `t` to `...`.
OW_API void ow_bind_batch(ow_call *call, int t, int ndim, bool broadcast);

// `actual`, a dimension of tensor `t`, is `expected`; or is 1, if `or_one`.
OW_API void ow_expect_size(ow_call *call, int t, int64_t actual, int64_t expected, bool or_one,
                           const char *pattern, const char *expression);

// A condition of the contract does not hold. `params` has a bit for each argument to quote, and
// this one for the dtype.
enum { OW_QUOTE_DTYPE = 1 << OW_MAX_PARAMS };
OW_API void ow_refuse(ow_call *call, const char *requirement, uint32_t params)
    __attribute__((noreturn));

// Argument `param` names the dimension that rows lie along.
OW_API void ow_bind_axis(ow_call *call, int param);

// Likewise in a reduction, where it also holds the inputs' other dimensions to those of the first.
OW_API void ow_bind_rows(ow_call *call, int param, bool keepdim);

// Reads the layout argument `param`, and gives {H, W, C} of tensor 0. Bit i of `layouts` allows
// that argument's ith choice, and bit c of `channels` allows c channels.
OW_API void ow_bind_image(ow_call *call, int param, uint32_t layouts, uint32_t channels,
                          int64_t hwc[3]);

// Gives {H, W, C} of a later image, which has the layout and the number of the first.
OW_API void ow_bind_further_image(ow_call *call, int t, int64_t hwc[3]);

OW_API void ow_set_result(ow_call *call, int result, bool batched, int ndim, const int64_t *shape);

// A NULL `layout` is that of the input.
OW_API void ow_set_image_result(ow_call *call, const char *layout, const int64_t hwc[3]);

// A later result, which has the input's layout.
OW_API void ow_set_further_image(ow_call *call, int result, const int64_t hwc[3]);

// A reduction's result has `length` elements for each row.
OW_API void ow_set_row_result(ow_call *call, int result, bool keepdim, int64_t length);

// The shape of tensor `t`; or [0], if that is absent or the result is not wanted.
OW_API void ow_set_result_like(ow_call *call, int result, int t, bool wanted);

// Integer arithmetic as Python does it. Overflow and division by zero raise.
OW_API int64_t ow_checked(char operation, int64_t a, int64_t b);

// Item `index` of a list argument that has `count` items. An index out of range raises.
OW_API int64_t ow_checked_index(const char *name, int64_t index, int64_t count);

#endif
