#include "wire.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct allocation {
  struct allocation *next;
  _Alignas(16) char bytes[];
} allocation;

static FILE *replies;
static allocation *allocations;

void wire_open(void) {
  replies = fdopen(dup(STDOUT_FILENO), "wb");
  if (!replies || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) err(2, "standard output");
}

void *request_memory(size_t size) {
  allocation *fresh = calloc(1, sizeof *fresh + size);
  if (!fresh) err(2, "%zu bytes", size);
  fresh->next = allocations;
  allocations = fresh;
  return fresh->bytes;
}

int64_t read_integer(void) {
  int64_t value;
  if (fread(&value, sizeof value, 1, stdin) != 1) exit(0);
  return value;
}

void *read_bytes(int64_t *size) {
  int64_t count = read_integer();
  char *bytes = request_memory(count + 1);
  if (count && fread(bytes, count, 1, stdin) != 1) errx(2, "the request is cut short");
  if (size) *size = count;
  return bytes;
}

void write_integer(int64_t value) { fwrite(&value, sizeof value, 1, replies); }

void write_bytes(const void *bytes, size_t size) {
  write_integer(size);
  fwrite(bytes, 1, size, replies);
}

void write_text(const char *text) { write_bytes(text, strlen(text)); }

void end_reply(void) {
  fflush(replies);
  for (allocation *next; allocations; allocations = next) {
    next = allocations->next;
    free(allocations);
  }
}
