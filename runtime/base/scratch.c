// A stack of working memory for each thread.
#include "runtime/base/scratch.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "opwright/scratch_size.h"

typedef struct block {
  struct block *below;
  size_t size, used;
  _Alignas(64) char bytes[];
} block;

// A thread keeps its largest block between calls, up to this size, so that it faults in no pages.
enum { SMALLEST_BLOCK = 1 << 20, LARGEST_KEPT = 32 << 20 };

// AddressSanitizer sees an overrun only if each request is an allocation of its own.
#ifdef __SANITIZE_ADDRESS__
enum { EXACT = 1 };
#else
enum { EXACT = 0 };
#endif

static _Thread_local struct {
  block *top, *spare;
} stack;

static pthread_key_t at_thread_exit;

static void free_spare(void *unused) {
  free(stack.spare);
  stack.spare = NULL;
}

__attribute__((constructor)) static void create_key(void) {
  pthread_key_create(&at_thread_exit, free_spare);
}

static void push_block(size_t bytes) {
  block *fresh = stack.spare;
  if (fresh && fresh->size >= bytes) {
    stack.spare = NULL;
  } else {
    // Doubling lets one kept block hold all that a repeated call needs.
    size_t size =
        stack.top && stack.top->size < LARGEST_KEPT / 2 ? 2 * stack.top->size : SMALLEST_BLOCK;
    if (EXACT || size < bytes) size = bytes;
    if (posix_memalign((void **)&fresh, 64, sizeof(block) + size)) {
      ow_raise(OW_MEMORY_ERROR, "could not allocate %zu bytes of working memory", size);
    }
    fresh->size = size;
    if (EXACT) memset(fresh->bytes, 0xff, size);  // NaN, should a kernel read before it writes
    pthread_setspecific(at_thread_exit, &stack);
  }
  fresh->below = stack.top;
  fresh->used = 0;
  stack.top = fresh;
}

void *ow_scratch_bytes(int64_t count, size_t item_size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, item_size, &bytes) || bytes > SIZE_MAX / 4) {
    ow_raise(OW_MEMORY_ERROR, "could not allocate %" PRId64 " items of working memory", count);
  }
  if (!EXACT) bytes = (bytes + 63) & ~(size_t)63;
  if (EXACT || !stack.top || stack.top->size - stack.top->used < bytes) push_block(bytes);
  void *memory = stack.top->bytes + stack.top->used;
  stack.top->used += bytes;
  return memory;
}

int64_t ow_scratch_held(void) {
  int64_t bytes = 0;
  for (const block *b = stack.top; b; b = b->below) bytes += ow_round_up(b->used, 64);
  return bytes;
}

ow_scratch_mark ow_scratch_top(void) {
  return (ow_scratch_mark){stack.top, stack.top ? stack.top->used : 0};
}

void ow_scratch_release(ow_scratch_mark mark) {
  while (stack.top != mark.block) {
    block *done = stack.top;
    stack.top = done->below;
    if (EXACT || done->size > LARGEST_KEPT || (stack.spare && stack.spare->size >= done->size)) {
      free(done);
    } else {
      free(stack.spare);
      stack.spare = done;
    }
  }
  if (stack.top) stack.top->used = mark.used;
}
