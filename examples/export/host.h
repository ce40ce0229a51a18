// What a program lends an exported model: memory, the weights file's contents, and threads.
#ifndef EXAMPLES_EXPORT_HOST_H_
#define EXAMPLES_EXPORT_HOST_H_

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static void fail(const char *why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

static void *allocate(size_t bytes) {
  void *memory = malloc(bytes);
  if (!memory) fail("there is too little memory");
  return memory;
}

// `bytes` is the size to expect, and becomes the size found: one more, if the file is longer.
static void *read_file(const char *path, size_t *bytes) {
  FILE *file = fopen(path, "rb");
  if (!file) fail("the weights file cannot be opened");
  void *contents = allocate(*bytes + 1);
  *bytes = fread(contents, 1, *bytes + 1, file);
  fclose(file);
  return contents;
}

static void on_openmp(void *self, int count, void (*work)(void *job, int worker), void *job) {
#pragma omp parallel for
  for (int worker = 0; worker < count; worker++) work(job, worker);
}

#endif
