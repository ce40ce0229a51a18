// Counts the memory of one call on one revision, and prints its bytes of heap, scratch and stack,
// and the most threads that share a loop.
//
//   meter FOLDER NAME DESCRIPTOR
//
// The exported functions here take the place of glibc's and the runtime's. What is asked for
// counts, touched or not. So that every run gives the same figures, one thread does all of a
// parallel loop, and what a task takes is counted once for each thread that would have shared that
// loop.
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "call.h"
#include "opwright/task.h"

enum { MOST_REQUESTS = 1 << 20, MOST_BLOCKS = 1 << 16, STACK_BYTES = 1 << 28 };

typedef struct {
  int64_t heap, scratch;
} usage;

static usage live, peak, before_loop;
static int64_t workers;  // of the outermost parallel loop, or 0 outside one
static int64_t most_workers = 1;

// Scratch is a stack of requests, within blocks from the heap. Only the requests count.
static region requests[MOST_REQUESTS];
static void *blocks[MOST_BLOCKS];
static int request_count, block_count;
static bool in_scratch, in_pool;

static __typeof__(ow_scratch_bytes) *take;
static __typeof__(ow_parallel_for) *spread;
static __typeof__(ow_num_threads) *threads;

static void record(void) {
  const int64_t others = workers ? workers - 1 : 0;
  const usage now = {live.heap + others * (live.heap - before_loop.heap),
                     live.scratch + others * (live.scratch - before_loop.scratch)};
  if (now.heap + now.scratch > peak.heap + peak.scratch) peak = now;
}

static void release_down_to(int count) {
  while (request_count > count) live.scratch -= requests[--request_count].bytes;
}

// Memory that is handed out again, or freed, was released; and so was all that came after it.
static void release_from(const void *start, size_t bytes) {
  for (int k = 0; k < request_count; k++) {
    const region r = requests[k];
    if (r.start < start + bytes && start < r.start + r.bytes) release_down_to(k);
  }
}

static void *allocated(void *memory) {
  if (memory && in_scratch && block_count < MOST_BLOCKS) blocks[block_count++] = memory;
  else live.heap += malloc_usable_size(memory), record();
  return memory;
}

static void forget(void *memory) {
  for (int k = 0; k < block_count; k++) {
    if (blocks[k] != memory) continue;
    blocks[k] = blocks[--block_count];
    return release_from(memory, malloc_usable_size(memory));
  }
  live.heap -= malloc_usable_size(memory);
}

extern void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
extern void *__libc_memalign(size_t, size_t), __libc_free(void *);

OW_API void *malloc(size_t bytes) { return allocated(__libc_malloc(bytes)); }
OW_API void *calloc(size_t count, size_t bytes) { return allocated(__libc_calloc(count, bytes)); }
OW_API void *memalign(size_t unit, size_t bytes) { return allocated(__libc_memalign(unit, bytes)); }
OW_API void *aligned_alloc(size_t unit, size_t bytes) { return memalign(unit, bytes); }
OW_API void *valloc(size_t bytes) { return memalign(getpagesize(), bytes); }
OW_API void free(void *memory) { forget(memory), __libc_free(memory); }

OW_API void *realloc(void *memory, size_t bytes) {
  forget(memory);
  return allocated(__libc_realloc(memory, bytes));
}

OW_API int posix_memalign(void **memory, size_t unit, size_t bytes) {
  return (*memory = memalign(unit, bytes)) ? 0 : ENOMEM;
}

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

OW_API void *mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset) {
  live.heap += bytes, record();
  return NEXT(mmap)(at, bytes, protection, flags, file, offset);
}

OW_API int munmap(void *at, size_t bytes) {
  live.heap -= bytes;
  return NEXT(munmap)(at, bytes);
}

// When the pool gets no threads, its caller does their shares.
OW_API int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *context) {
  return in_pool ? EAGAIN : NEXT(pthread_create)(thread, attributes, run, context);
}

void *ow_scratch_bytes(int64_t count, size_t item_size) {
  in_scratch = true;
  const region taken = {take(count, item_size), count * item_size};
  in_scratch = false;
  release_from(taken.start, taken.bytes);
  if (request_count == MOST_REQUESTS) errx(1, "it holds over %d pieces of scratch", MOST_REQUESTS);
  if (taken.bytes) requests[request_count++] = taken;
  live.scratch += taken.bytes, record();
  return taken.start;
}

typedef struct {
  ow_task task;
  void *context;
} loop;

static void run_task(void *context, int64_t begin, int64_t end) {
  const loop *l = context;
  const int held = request_count;
  in_pool = false;
  l->task(l->context, begin, end);
  release_down_to(held);
}

void ow_parallel_for(int64_t count, int64_t grain, ow_task task, void *context) {
  const int64_t outer = workers;
  if (outer < 2) {
    workers = ow_min_i64(threads(), ow_ceil_div(count, ow_max_i64(grain, 1)));
    most_workers = ow_max_i64(most_workers, workers);
    before_loop = live;
  }
  in_pool = true;
  spread(count, grain, run_task, &(loop){task, context});
  in_pool = false;
  workers = outer;
}

static void call_on_cpu(void) { call(NULL, NULL); }

// The depth that the call reached on a fresh stack, to a page.
static int64_t call_on(char *stack) {
  static unsigned char is_touched[STACK_BYTES / 4096];
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
  callee.uc_link = &caller;
  makecontext(&callee, call_on_cpu, 0);
  if (swapcontext(&caller, &callee) || mincore(stack, STACK_BYTES, is_touched)) err(1, "the stack");
  int64_t page = 0;
  while (!(is_touched[page] & 1)) page++;
  return STACK_BYTES - page * getpagesize();
}

int main(int argc, char **argv) {
  if (argc != 4) errx(2, "usage: meter FOLDER NAME DESCRIPTOR");
  char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) err(1, "the stack");
  madvise(stack, STACK_BYTES, MADV_NOHUGEPAGE);
  const region mapped = map_case(argv[3]);

  live.heap = 0;
  take = find(argv[1], "libopwright.so", "ow_scratch_bytes", "");
  spread = find(argv[1], "libopwright.so", "ow_parallel_for", "");
  threads = find(argv[1], "libopwright.so", "ow_num_threads", "");
  load_operator(argv[1], argv[2]);
  const usage loaded = live;  // what constructors took counts, and the case does not
  read_case(mapped, mapped.start, (DLDevice){kDLCPU, 0});
  live = peak = loaded;

  const int64_t depth = call_on(stack);
  const usage most = peak;  // printf allocates
  printf("%ld %ld %ld %ld\n", most.heap, most.scratch, depth, most_workers);
}
