// Runs program.c once, with no runtime library, on the sizes and tensors of its standard input. It
// then prints the tensors. Each tensor, slot of the workspace and scratch array is an allocation of
// its exact size, so that a sanitizer sees its ends.
//
// An argument plants a fault: "store", "load", "overflow", "arena" or "scratch".
#include <stdio.h>
#include <stdlib.h>

#include "opwright/interrupt.h"
#include "opwright/program.h"
#include "opwright/routines/kernel.h"

static const char *fault = "";

static bool planted(const char *name) { return !strcmp(fault, name); }

static void *allocate(int64_t bytes) { return memset(malloc(bytes), 0xff, bytes); }

static void *slot(const int64_t *starts, int k) {
  static void *memory[1024];
  if (!memory[k]) memory[k] = allocate(starts[k + 1] - starts[k] - planted("arena"));
  return memory[k];
}

void *ow_scratch_bytes(int64_t count, size_t size) {
  return allocate(planted("scratch") ? count / 3 * size : count * size);
}

// The pieces are the smallest that are allowed, and the last goes first.
void ow_parallel_for(int64_t count, int64_t grain, ow_task task, void *context) {
  for (int64_t piece = ow_ceil_div(count, grain) - 1; piece >= 0; piece--) {
    task(context, piece * grain, ow_min_i64(count, (piece + 1) * grain));
  }
}

void ow_check_interrupt(void) {}

ow_status ow_protect(void (*body)(void *), void *context) {
  body(context);
  return OW_OK;
}

void ow_raise(ow_status status, const char *format, ...) {
  fputs(format, stderr);
  exit(status);
}

#define ow_round_up(bytes, alignment) (bytes)
#ifdef WITH_FAULTS
#define ow_store_f32(p, n, v) ow_store_f32(p, planted("store") ? OW_LANES_F32 : n, v)
#define ow_load_f32(p, n) ow_load_f32(p, planted("load") ? OW_LANES_F32 : n)
#undef OW_WRAPPING
#define OW_WRAPPING(a, sign, b) \
  (planted("overflow") ? (uint64_t)((a)sign(b)) : (uint64_t)(a)sign(uint64_t)(b))
#endif
#include "program.c"

static void *take(int64_t *bytes) {
  if (fread(bytes, sizeof *bytes, 1, stdin) != 1) return NULL;
  void *memory = allocate(*bytes);
  return (int64_t)fread(memory, 1, *bytes, stdin) == *bytes ? memory : NULL;
}

int main(int argc, char **argv) {
  if (argc > 1) fault = argv[1];
  void *tensors[1024];
  int64_t bytes[1024], count = 0;
  const int64_t *sizes = take(bytes);
  while ((tensors[count] = take(bytes + count))) count++;
  const ow_status status = graph_run(tensors, sizes, NULL, NULL, NULL);
  for (int k = 0; k < count; k++) fwrite(tensors[k], 1, bytes[k], stdout);
  return status;
}
