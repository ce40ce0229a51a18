// Copies x, after taking `bytes` of memory in the way that `how` names.
#include <stdlib.h>
#include <sys/mman.h>

#include "opwright/kernel.h"

enum { SCRATCH, MALLOC, MMAP, STACK, SCRATCH_IN_TASKS, MALLOC_TWICE, CRASH };

static void keep(void *memory) { __asm__ volatile("" : : "r"(memory) : "memory"); }

static void take_scratch(void *bytes, int64_t begin, int64_t end) {
  keep(ow_scratch(char, *(int64_t *)bytes));
}

static void take_heap(int64_t bytes) {
  void *memory = malloc(bytes);
  keep(memory), free(memory);
}

OW_KERNEL void kernel(const ow_tensor *x, int64_t how, int64_t bytes, const ow_tensor *out) {
  static char table[100000];
  char frame[how == STACK ? bytes : 1];
  frame[0] = 0, keep(frame), keep(table);
  if (how == SCRATCH) take_scratch(&bytes, 0, 0);
  if (how == MALLOC || how == MALLOC_TWICE) take_heap(bytes);
  if (how == MALLOC_TWICE) take_heap(bytes);
  if (how == MMAP) munmap(mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes);
  if (how == SCRATCH_IN_TASKS) ow_parallel_for(100, 1, take_scratch, &bytes);
  if (how == CRASH) abort();
  ow_copy(out, x);
}
