// Shared among the runtime's own files.
#ifndef OPWRIGHT_SRC_INTERNAL_H_
#define OPWRIGHT_SRC_INTERNAL_H_

#include "opwright/op.h"
#include "opwright/task.h"

enum { OW_MESSAGE_SIZE = 1024 };

// Below this many bytes of work, waking another thread costs more than it saves.
enum { OW_GRAIN_BYTES = 128 * 1024 };

// Bounded text, for messages.
typedef struct {
  char chars[400];
} ow_text;
void ow_append(ow_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
ow_text ow_shape_text(int ndim, const int64_t *shape);

// Puts the operator's name before this thread's message, and a position in a list unless it is -1.
void ow_prefix_error(const char *name, int position);

// This thread's scratch memory is a stack.
typedef struct {
  void *block;
  size_t used;
} ow_scratch_mark;
ow_scratch_mark ow_scratch_top(void);
void ow_scratch_release(ow_scratch_mark mark);

// Raises if OPWRIGHT_ISA or OPWRIGHT_NUM_THREADS is unusable.
ow_isa_id ow_current_isa(void);
void ow_check_thread_setting(void);

// How many threads a ow_parallel_for would have here: one within a task.
int ow_threads_at_hand(void);

// Runs `work` for workers 0 to count - 1 on the runtime's own threads, or for worker 0 alone if
// they are busy. A worker that is not there by the time worker 0 is done does not run.
void ow_pool_run(int count, void (*work)(void *context, int worker), void *context);

// Reads a DLPack tensor, and raises if it is malformed. Its dtype may be OW_DTYPE_COUNT.
void ow_view(ow_tensor *view, const DLTensor *tensor, const char *name);
ow_text ow_dlpack_dtype_text(DLDataType type);
ow_text ow_device_text(DLDevice device);

// Pinned host memory counts as the CPU.
DLDevice ow_device_of(const DLTensor *tensor);
void ow_expect_device(const ow_call *call, const DLTensor *tensor, const char *name);

void ow_space_swap(ow_space *space, int a, int b);

// If a tensor lies along another dimension than the last, makes that one the last but one, so that
// tiles of the last two dimensions are compact in every tensor. Tells whether it did.
bool ow_space_pair_transposed(ow_space *space);

// The last two dimensions of a space, cut into tiles.
typedef struct {
  int64_t rows, columns, down, across, count;
} ow_tiling;

// Tiles of at most `area` elements. They are as wide as leaves room for `least_rows`.
static inline ow_tiling ow_tiling_of(const ow_space *space, int64_t area, int64_t least_rows) {
  const int outer = space->ndim - 2;
  const int64_t rows = space->shape[outer], columns = space->shape[outer + 1];
  ow_tiling t;
  t.columns = ow_min_i64(columns, area / ow_min_i64(rows, least_rows));
  t.rows = ow_min_i64(rows, area / t.columns);
  t.down = ow_ceil_div(rows, t.rows);
  t.across = ow_ceil_div(columns, t.columns);
  t.count = t.down * t.across;
  for (int d = 0; d < outer; d++) t.count *= space->shape[d];
  return t;
}

// One tile's size, and its first element in each tensor.
typedef struct {
  int64_t rows, columns, offset[OW_MAX_TENSORS];
} ow_tile_place;

static inline void ow_find_tile(ow_tile_place *place, const ow_space *space, const ow_tiling *t,
                                int64_t index) {
  const int outer = space->ndim - 2;
  const int64_t x = index % t->across * t->columns, band = index / t->across;
  const int64_t y = band % t->down * t->rows;
  place->rows = ow_min_i64(t->rows, space->shape[outer] - y);
  place->columns = ow_min_i64(t->columns, space->shape[outer + 1] - x);
  ow_space_offsets(space, outer, band / t->down, place->offset);
  for (int k = 0; k < space->count; k++)
    place->offset[k] += y * space->stride[k][outer] + x * space->stride[k][outer + 1];
}

// Whether a call that reads and writes so many bytes gains from stores that pass the caches by.
bool ow_outgrows_caches(int64_t bytes);

// Between these, ow_band_streams() is true on this thread.
void ow_begin_streaming(void);
void ow_end_streaming(void);

// ow_copy for [N, H, W, C], with vector code for the ways that images commonly lie.
void ow_copy_image(const ow_tensor *to, const ow_tensor *from);

// Whether each row of such a tensor is consecutive in each channel, or as a whole.
static inline bool ow_is_planar(const ow_tensor *t) {
  return t->shape[2] == 1 || t->stride[2] == 1;
}
static inline bool ow_is_interleaved(const ow_tensor *t) {
  return (t->shape[3] == 1 || t->stride[3] == 1) &&
         (t->shape[2] == 1 || t->stride[2] == t->shape[3]);
}

// `t`, cut down to `count` entries of a dimension.
static inline ow_tensor ow_slice(ow_tensor t, int dim, int64_t first, int64_t count) {
  t.data = (char *)t.data + first * t.stride[dim] * t.itemsize;
  t.shape[dim] = count;
  return t;
}

// The addresses of a view's lowest and highest byte.
void ow_bounds(const ow_tensor *t, uintptr_t *low, uintptr_t *high);

// Raises if the output of one image of a list overlaps a tensor of another.
void ow_check_list_overlap(const ow_call *first);

// Both answer true where a bounded search cannot tell.
bool ow_overlaps_itself(const ow_tensor *t);
bool ow_overlap(const ow_tensor *a, const ow_tensor *b);
bool ow_same_view(const ow_tensor *a, const ow_tensor *b);

#endif
