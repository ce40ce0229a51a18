// An operator as data. Generated code describes it; the runtime, the binding and the test runner
// serve any operator from that description.
#ifndef OPWRIGHT_OP_H_
#define OPWRIGHT_OP_H_

#include "opwright/scratch_size.h"

enum { OW_ABI_VERSION = 2, OW_MAX_PARAMS = 24, OW_MAX_OUTPUTS = 4, OW_MAX_IMAGES = 65536 };

typedef enum { OW_TENSOR, OW_INT, OW_FLOAT, OW_BOOL, OW_CHOICE, OW_INTS, OW_FLOATS } ow_param_type;

// How a tensor is cut into the rows that a row-wise kernel or a reduction sees.
typedef enum {
  OW_WHOLE,       // it is not
  OW_ROW,         // [..., D]: a row for each row
  OW_ROW_SHARED,  // [D]: one row for all; as a result, the sum over all rows
  OW_ROW_SCALAR,  // [...]: one element for each row
  OW_TABLE,       // in an image operator: no image, but up to two dimensions for each
} ow_role;

// Built operators hold bit numbers and tables, so these two must not move when a dtype is added.
enum { OW_USUAL_DTYPES = ow_bool8 + 1 };
// Among a parameter's dtypes: whichever dtype the operator's leading tensor has.
#define OW_LEADING_DTYPE (1u << OW_USUAL_DTYPES)
#define OW_DTYPE_BIT(dtype) (1u << ((dtype) + ((int)(dtype) >= OW_USUAL_DTYPES)))

typedef struct {
  const char *name;
  ow_param_type type;
  bool optional;
  bool is_drawn;               // OW_INT: a seed, which Python draws if it is None
  bool contiguous;             // OW_TENSOR: the kernel gets a row-major copy of any other
  uint8_t updates;             // a result: 1 + the input whose new value it is, or 0
  uint32_t dtypes;             // OW_TENSOR: each OW_DTYPE_BIT
  ow_role role;                // OW_TENSOR
  int32_t length;              // OW_INTS, OW_FLOATS: the number of items, or 0 for any
  int32_t repeats;             // in Python, one number stands for this many items
  int32_t columns;             // in Python, the items may come as rows of this many
  const char *const *choices;  // OW_CHOICE: ends with NULL
  int32_t lies_like;           // a result: 1 + the tensor whose order in memory suits it best, or 0
} ow_param;

typedef struct {
  bool none;  // an optional argument that was left out
  union {
    const DLTensor *tensor;
    int64_t integer;  // OW_INT and OW_BOOL
    double real;
    const char *text;
    ow_ints ints;
    ow_floats floats;
  };
} ow_value;

typedef struct ow_call ow_call;

typedef struct {
  int32_t abi_version;
  const char *name;
  const char *entry_range, *kernel_range;  // names for NVTX
  // The tensors among the arguments, then the results, are numbered from 0 in ow_call.tensors.
  int32_t param_count, input_count, output_count;
  const ow_param *params;  // the arguments, then the results
  int32_t leading;         // the tensor whose dtype picks the kernel
  uint32_t cpu_dtypes, cuda_dtypes;
  bool elementwise;  // a result may be the very same view as an input, and takes an input's strides
  bool seeded;       // its kernel needs the logical index of each element or row
  uint8_t further_dtypes;        // the columns of `kernels` after OW_USUAL_DTYPES
  void (*infer)(ow_call *call);  // checks shapes and values; sets `specs`
  void (*run)(ow_call *call);    // the driver of the operator's kind
  const void *kernels;           // pointers, by ISA and dtype; the driver knows their type
} ow_op;

static inline const void *ow_kernel_of(const ow_op *op, int isa, ow_dtype dtype) {
  return ((const void *const *)op->kernels)[isa * (OW_USUAL_DTYPES + op->further_dtypes) + dtype];
}

// One validated call. A list of images is a chain of them.
struct ow_call {
  const ow_op *op;
  const ow_value *args;
  int32_t choices[OW_MAX_PARAMS];     // for each OW_CHOICE argument, its index; -1 for none
  ow_tensor tensors[OW_MAX_TENSORS];  // `ndim` is -1 for an optional tensor that was left out
  const ow_param *tensor_params[OW_MAX_TENSORS];
  ow_dtype dtype;
  DLDevice device;
  ow_spec specs[OW_MAX_OUTPUTS];
  // What `...` stands for, and the first tensor that gave it; -1 until one has.
  int32_t batch_source, batch_ndim;
  int64_t batch[OW_MAX_DIMS];
  int32_t axis;  // the dimension that rows lie along; in a row-wise call, -1 for the last
  // Image: where N, H, W and C are in the first input and in a result; -1 if absent.
  int8_t image_axes[2][4];
  int32_t position;    // in a list of images, or -1
  ow_call *next;       // in that list
  const void *kernel;  // for this ISA and dtype
  void *stream;        // CUDA
};

// Enqueues a validated call on `call->stream`. Each operator's CUDA library exports one.
typedef ow_status (*ow_launcher)(const ow_call *call);

// Validates the arguments, and fills in `call->specs`. Tensor data is not read, and may be NULL.
OW_API ow_status ow_plan(ow_call *call, const ow_op *op, const ow_value *args);

// Likewise for the next image of a list. `previous` is NULL for the first.
OW_API ow_status ow_plan_next(ow_call *call, ow_call *previous, const ow_op *op,
                              const ow_value *args);

// Validates the outputs of a planned call and computes them: on the CPU, or through `launcher`.
// The first call of a list stands for all, and `outputs` then has each image's in turn.
OW_API ow_status ow_run(ow_call *call, const DLTensor *const *outputs, ow_launcher launcher,
                        void *stream);

// Checks the dtype, shape and device of a planned call's outputs, as ow_run does first.
OW_API ow_status ow_check_outputs(ow_call *call, const DLTensor *const *outputs);

// ow_plan alone, and ow_plan followed by ow_run.
OW_API ow_status ow_infer(const ow_op *op, const ow_value *args, ow_spec *specs);
OW_API ow_status ow_invoke(const ow_op *op, const ow_value *args, const DLTensor *const *outputs,
                           ow_launcher launcher, void *stream);

// Fills in the arguments of one image of a list, and returns its first output. Any others go
// after the arguments.
typedef const DLTensor *(*ow_item_reader)(const void *items, int64_t index, ow_value *args);

// ow_invoke for a list of images.
OW_API ow_status ow_invoke_list(const ow_op *op, const void *items, int64_t count,
                                ow_item_reader read, ow_launcher launcher, void *stream);

// The bound of what a kernel itself takes. An operator with a scratch.c exports ow_scratch_of_NAME.
typedef ow_scratch_size (*ow_kernel_scratch)(const ow_call *call);

// The scratch memory of ow_invoke on aligned tensors, of these sizes or smaller ones. No data is
// read. `of_kernel` is NULL for a kernel that takes none.
OW_API ow_status ow_scratch_bound(const ow_op *op, const ow_value *args,
                                  ow_kernel_scratch of_kernel, ow_scratch_size *size);

// The drivers, for `ow_op.run`.
OW_API void ow_run_elementwise(ow_call *call);
OW_API void ow_run_rowwise(ow_call *call);
OW_API void ow_run_fold(ow_call *call);
OW_API void ow_run_whole_rows(ow_call *call);
OW_API void ow_run_image(ow_call *call);
OW_API void ow_run_image_set(ow_call *call);
OW_API void ow_run_custom(ow_call *call);

// One of an image operator's `call->tensors` as [N, H, W, C], whatever its layout. A table has one
// channel, and its sizes end at W.
OW_API ow_tensor ow_as_nhwc(const ow_call *call, const ow_tensor *t);

// Of a reduction's tensor `t`, along the axis.
static inline int64_t ow_row_length(const ow_call *call, int t) {
  return call->tensors[t].ndim > call->batch_ndim ? call->tensors[t].shape[call->axis] : 1;
}

static inline const ow_tensor *ow_optional(const ow_tensor *t) { return t->ndim < 0 ? NULL : t; }

#endif
