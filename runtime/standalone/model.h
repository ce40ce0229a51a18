// Loads and runs any exported model, from its description.
#ifndef OPWRIGHT_STANDALONE_MODEL_H_
#define OPWRIGHT_STANDALONE_MODEL_H_

#include "opwright/op.h"
#include "services.h"
#include "stored.h"

typedef ow_status ow_entry_point(void *const *tensors, const int64_t *sizes, void *workspace,
                                 void *prepared, const ow_op *const *operators);
typedef int64_t ow_arena_size(const int64_t *sizes);

// One of the graph's inputs, and where it lies in the payload of the weights file.
typedef struct {
  int position;
  int64_t offset;
} ow_weight;

// A buffer that the model changes: one of the graph's inputs, and where it lies in the state.
typedef struct {
  int position;
  int64_t offset, bytes;
  int64_t initial;  // where its first value lies in the payload, or -1 for zeros
} ow_state_part;

typedef struct {
  ow_stored file;
  const ow_weight *weights;  // ends with a position of -1
  int64_t kept_bytes;   // at the payload's start: what `run` reads. Only `pack` reads the rest.
  size_t memory_bytes;  // with a copy of those
  const ow_state_part *state;  // ends with a position of -1
  ow_entry_point *pack, *run;  // `pack` may be NULL
  ow_arena_size *pack_arena, *run_arena;
  int64_t shared_scratch, thread_scratch;
  const ow_op *const *operators;
} ow_model;

// Some of the caller's memory.
typedef struct {
  const char *name;
  const void *data;
  size_t bytes, alignment;
  bool is_written;
} ow_region;

typedef struct {
  void **tensors;  // with room for the weights
  const int64_t *sizes;
  void *workspace;
  size_t workspace_bytes;
  ow_pool pool;
  char *state;
} ow_request;

// Refuses memory that is missing or misaligned, or that is written and overlaps other memory.
ow_status ow_check_regions(const ow_region *regions, int count);

// Refuses a size that is out of its bounds.
ow_status ow_check_size(const char *name, int64_t size, int64_t least, int64_t most);

// Refuses tokens that a decoder cannot add to a text that has `position` of them.
ow_status ow_check_tokens(const int64_t *tokens, int64_t count, int64_t position,
                          int64_t max_length, int64_t vocabulary);

size_t ow_model_workspace(const ow_model *model, ow_arena_size *arena, const int64_t *sizes,
                          int threads);

// What a loaded model reads: its memory, and the part of a mapped file that it left there.
ow_region ow_memory_region(const ow_model *model, const void *memory);
ow_region ow_mapped_region(const ow_model *model, const void *memory);

// The callers of these check the regions. If it `maps`, the kept weights stay in the file.
ow_status ow_model_load(const ow_model *model, void *memory, size_t memory_bytes, const void *file,
                        size_t file_bytes, bool maps, const ow_request *request);
ow_status ow_model_reset(const ow_model *model, const void *memory, char *state);
ow_status ow_model_run(const ow_model *model, const void *memory, const ow_request *request);

#endif
