// Linked into an exported model's check, it counts what each call into the model allocates. glibc
// sends its own requests here too.
#include <stdio.h>

#include "net.h"

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);
__typeof__(net_load) __real_net_load;
__typeof__(net_run) __real_net_run;

static int allocations;

void *malloc(size_t bytes) { return allocations++, __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) { return allocations++, __libc_calloc(count, bytes); }
void *realloc(void *memory, size_t bytes) { return allocations++, __libc_realloc(memory, bytes); }

static net_status report(int before, net_status status) {
  printf("%d allocations before, and %d allocations within\n", before, allocations - before);
  return status;
}

net_status __wrap_net_load(void *model, size_t model_bytes, const void *file, size_t file_bytes,
                           void *workspace, size_t bytes, const net_pool *pool) {
  const int before = allocations;
  return report(before,
                __real_net_load(model, model_bytes, file, file_bytes, workspace, bytes, pool));
}

net_status __wrap_net_run(const void *model, const net_sizes *sizes, const net_inputs *inputs,
                          const net_outputs *outputs, void *workspace, size_t bytes,
                          const net_pool *pool) {
  const int before = allocations;
  return report(before, __real_net_run(model, sizes, inputs, outputs, workspace, bytes, pool));
}
