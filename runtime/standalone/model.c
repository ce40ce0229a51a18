// A loaded model is a stamp, the weights that are read as they are stored, and the packed ones.
// A mapped one leaves the first kind in the file.
#include "model.h"

#include <inttypes.h>
#include <string.h>

// The caller's memory may start anywhere, so each size has room for this much more.
enum { ALIGNMENT = 64 };

typedef struct {
  _Alignas(ALIGNMENT) uint8_t fingerprint[sizeof((ow_stored){0}.fingerprint)];
  ow_isa_id isa;       // which the packing suits
  const char *mapped;  // the file's payload, or NULL
  char weights[] __attribute__((aligned(ALIGNMENT)));
} loaded;

static void *aligned(const void *memory) {
  return (char *)memory + (-(uintptr_t)memory & (ALIGNMENT - 1));
}

static bool overlap(const ow_region *a, const ow_region *b) {
  const uintptr_t x = (uintptr_t)a->data, y = (uintptr_t)b->data;
  return a->bytes && b->bytes && (x <= y ? y - x < a->bytes : x - y < b->bytes);
}

ow_status ow_check_regions(const ow_region *regions, int count) {
  for (const ow_region *r = regions; r < regions + count; r++) {
    if (r->bytes && !r->data) return ow_fail(OW_VALUE_ERROR, "%s is NULL", r->name);
    if ((uintptr_t)r->data % r->alignment) {
      return ow_fail(OW_VALUE_ERROR, "%s is not aligned to %zu bytes", r->name, r->alignment);
    }
    for (const ow_region *earlier = regions; earlier < r; earlier++) {
      if ((r->is_written || earlier->is_written) && overlap(r, earlier)) {
        return ow_fail(OW_VALUE_ERROR, "%s overlaps %s; pass separate memory", r->name,
                       earlier->name);
      }
    }
  }
  return OW_OK;
}

ow_status ow_check_size(const char *name, int64_t size, int64_t least, int64_t most) {
  if (least <= size && size <= most) return OW_OK;
  return ow_fail(OW_VALUE_ERROR, "the size %s is %" PRId64 "; supported: %" PRId64 " to %" PRId64,
                 name, size, least, most);
}

ow_status ow_check_tokens(const int64_t *tokens, int64_t count, int64_t position,
                          int64_t max_length, int64_t vocabulary) {
  if (count < 1) return ow_fail(OW_VALUE_ERROR, "there are no tokens; pass at least one");
  const ow_region given = {"tokens", tokens, sizeof *tokens, sizeof *tokens};
  if (ow_check_size("position", position, 0, max_length) || ow_check_regions(&given, 1)) {
    return OW_VALUE_ERROR;
  }
  if (count > max_length - position) {
    return ow_fail(OW_VALUE_ERROR,
                   "%" PRId64 " tokens after %" PRId64 " go past max_length, which is %" PRId64,
                   count, position, max_length);
  }
  for (int64_t k = 0; k < count; k++) {
    if (tokens[k] < 0 || tokens[k] >= vocabulary) {
      return ow_fail(OW_VALUE_ERROR, "a token is %" PRId64 "; supported: 0 to %" PRId64, tokens[k],
                     vocabulary - 1);
    }
  }
  return OW_OK;
}

size_t ow_model_workspace(const ow_model *model, ow_arena_size *arena, const int64_t *sizes,
                          int threads) {
  return ALIGNMENT + arena(sizes) + model->shared_scratch + threads * model->thread_scratch;
}

typedef struct {
  const ow_model *model;
  ow_entry_point *entry;
  const ow_request *request;
  char *packed;
} call;

static void enter(void *context) {
  const call *c = context;
  const ow_request *r = c->request;
  const ow_status status =
      c->entry(r->tensors, r->sizes, aligned(r->workspace), c->packed, c->model->operators);
  if (status) ow_raise(status, "%s", ow_last_error());
}

static ow_status check_loan(const ow_model *model, ow_arena_size *arena, const ow_request *r) {
  const int threads = r->pool.threads;
  if (threads < 1 || (threads > 1 && !r->pool.run)) {
    return ow_fail(OW_VALUE_ERROR, "the pool has %d threads%s; it needs `run`, and at least 1",
                   threads, r->pool.run ? "" : " and no `run`");
  }
  const size_t needed = ow_model_workspace(model, arena, r->sizes, threads);
  if (r->workspace_bytes >= needed) return OW_OK;
  return ow_fail(OW_MEMORY_ERROR, "the workspace has %zu bytes; with %d thread%s it needs %zu",
                 r->workspace_bytes, threads, threads > 1 ? "s" : "", needed);
}

// All of the workspace beyond the arena is scratch memory.
static ow_status perform(call c, ow_arena_size *arena) {
  const ow_request *r = c.request;
  char *scratch = (char *)aligned(r->workspace) + arena(r->sizes);
  char *end = (char *)r->workspace + r->workspace_bytes;
  return ow_with_loan((ow_loan){scratch, end, r->pool}, enter, &c);
}

static void find_weights(const ow_model *model, const char *payload, int64_t bytes,
                         void **tensors) {
  for (const ow_weight *w = model->weights; w->position >= 0; w++) {
    if (w->offset <= bytes) tensors[w->position] = (char *)payload + w->offset;
  }
}

ow_status ow_model_load(const ow_model *model, void *memory, size_t memory_bytes, const void *file,
                        size_t file_bytes, bool maps, const ow_request *request) {
  const size_t copied = maps ? 0 : model->kept_bytes;
  const size_t needed = model->memory_bytes - model->kept_bytes + copied;
  if (memory_bytes < needed) {
    return ow_fail(OW_MEMORY_ERROR, "the model's memory has %zu bytes; it needs %zu", memory_bytes,
                   needed);
  }
  ow_status status = ow_check_stored(&model->file, file, file_bytes);
  if (!status && model->pack) status = check_loan(model, model->pack_arena, request);
  if (status) return status;

  const char *payload = (const char *)file + sizeof(ow_stored_header);
  loaded *to = memset(aligned(memory), 0, sizeof *to);
  memcpy(to->weights, payload, copied);
  if (model->pack) {
    find_weights(model, payload, model->file.payload_bytes, request->tensors);
    const call c = {model, model->pack, request, to->weights + copied};
    if ((status = perform(c, model->pack_arena))) return status;
  }
  memcpy(to->fingerprint, model->file.fingerprint, sizeof to->fingerprint);
  to->isa = OW_THE_ISA;
  to->mapped = maps ? payload : NULL;
  return OW_OK;
}

// NULL unless the memory holds this model.
static loaded *loaded_in(const ow_model *model, const void *memory) {
  loaded *from = aligned(memory);
  const bool is_ours =
      from && !memcmp(from->fingerprint, model->file.fingerprint, sizeof from->fingerprint);
  return is_ours && from->isa == OW_THE_ISA ? from : NULL;
}

static ow_status refuse_memory(void) {
  return ow_fail(OW_VALUE_ERROR, "the model's memory does not hold this model; load it first");
}

static const char *kept_weights(const loaded *from) {
  return from->mapped ? from->mapped : from->weights;
}

ow_region ow_memory_region(const ow_model *model, const void *memory) {
  const loaded *from = loaded_in(model, memory);
  const size_t absent = from && !from->mapped ? 0 : model->kept_bytes;
  return (ow_region){"the model's memory", memory, model->memory_bytes - absent, 1};
}

ow_region ow_mapped_region(const ow_model *model, const void *memory) {
  const loaded *from = loaded_in(model, memory);
  const char *mapped = from ? from->mapped : NULL;
  return (ow_region){"the weights file", mapped, mapped ? model->kept_bytes : 0, 1};
}

ow_status ow_model_reset(const ow_model *model, const void *memory, char *state) {
  const loaded *from = loaded_in(model, memory);
  if (!from) return refuse_memory();
  for (const ow_state_part *part = model->state; part->position >= 0; part++) {
    if (part->initial < 0) memset(state + part->offset, 0, part->bytes);
    else memcpy(state + part->offset, kept_weights(from) + part->initial, part->bytes);
  }
  return OW_OK;
}

ow_status ow_model_run(const ow_model *model, const void *memory, const ow_request *request) {
  loaded *from = loaded_in(model, memory);
  if (!from) return refuse_memory();
  const ow_status status = check_loan(model, model->run_arena, request);
  if (status) return status;
  find_weights(model, kept_weights(from), model->kept_bytes, request->tensors);
  for (const ow_state_part *part = model->state; part->position >= 0; part++) {
    request->tensors[part->position] = request->state + part->offset;
  }
  char *packed = from->weights + (from->mapped ? 0 : model->kept_bytes);
  return perform((call){model, model->run, request, packed}, model->run_arena);
}
