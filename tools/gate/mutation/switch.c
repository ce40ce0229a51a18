// Says which mutant is on, and counts how often each one's place is passed. switch.py has the other
// end of the file that OPWRIGHT_SWITCH names. This is compiled without sanitizers.
#include "switch.h"

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
  int64_t active, is_counting, steps_left, requested, passes[];
} *board;

__attribute__((constructor(101))) static void map_board(void) {
  const int file = open(getenv("OPWRIGHT_SWITCH"), O_RDWR);
  board = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (board == MAP_FAILED) err(2, "OPWRIGHT_SWITCH");
  close(file);
}

int ow_is_mutant(int number, const char *mark) {
  // Several threads would fight over the counters, so they only note what they reach.
  if (board->is_counting && --board->steps_left < 0) _exit(3);
  if (board->is_counting || !board->passes[number]) board->passes[number]++;
  return number == board->active;
}

void *ow_scratch_bytes(int64_t count, size_t item_size);
void ow_parallel_for(int64_t count, int64_t grain, void (*task)(), void *context);

// The kernels call these in place of those two. The sum shows whether a request has changed.
void *ow_counted_scratch(int64_t count, size_t item_size) {
  board->requested += count * item_size;
  return ow_scratch_bytes(count, item_size);
}

void ow_counted_parallel_for(int64_t count, int64_t grain, void (*task)(), void *context) {
  board->requested += (uint32_t)grain;
  ow_parallel_for(count, grain, task, context);
}
