#include "call.h"

#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

// A call, or one image of a list.
typedef struct {
  ow_value args[OW_MAX_PARAMS];
  const DLTensor *outputs[OW_MAX_OUTPUTS];
  DLTensor tensors[OW_MAX_TENSORS];
  int tensor_count;
} item;

static const ow_op *op;
static __typeof__(ow_invoke) *invoke;
static __typeof__(ow_invoke_list) *invoke_list;
static __typeof__(ow_last_error) *last_error;
static item *items;
static int64_t item_count, is_list, *next_word;

void *find(const char *folder, const char *library, const char *prefix, const char *name) {
  char path[PATH_MAX], symbol[256];
  snprintf(path, sizeof path, "%s/%s", folder, library);
  snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
  void *handle = dlopen(path, RTLD_NOW), *found = handle ? dlsym(handle, symbol) : NULL;
  if (!found) errx(1, "%s", dlerror());
  return found;
}

void load_operator(const char *folder, const char *name) {
  invoke = find(folder, "libopwright.so", "ow_invoke", "");
  invoke_list = find(folder, "libopwright.so", "ow_invoke_list", "");
  last_error = find(folder, "libopwright.so", "ow_last_error", "");
  op = find(folder, "cpu.so", "ow_op_", name);
  if (op->abi_version != OW_ABI_VERSION)
    errx(1, "it has ABI version %d; supported: %d", op->abi_version, OW_ABI_VERSION);
}

region map_case(const char *descriptor) {
  struct stat file;
  if (fstat(atoi(descriptor), &file)) err(1, "the case");
  void *start = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                     atoi(descriptor), 0);
  if (start == MAP_FAILED) err(1, "the case");
  return (region){start, file.st_size};
}

// Reads a count, and passes over that many words.
static int64_t *read_words(int64_t *count) {
  *count = *next_word++;
  next_word += *count;
  return next_word - *count;
}

static const DLTensor *read_tensor(item *own, char *copy, DLDevice device) {
  DLTensor *t = &own->tensors[own->tensor_count++];
  int64_t ndim;
  t->data = copy + *next_word++;
  t->dtype.code = *next_word++;
  t->dtype.bits = *next_word++;
  t->dtype.lanes = 1;
  t->shape = read_words(&ndim);
  t->strides = read_words(&ndim);
  t->ndim = ndim;
  t->device = device;
  return t;
}

void read_case(region mapped, char *copy, DLDevice device) {
  next_word = (int64_t *)((char *)mapped.start + *(int64_t *)mapped.start);
  item_count = *next_word++;
  is_list = *next_word++;
  if (!(items = calloc(item_count, sizeof *items))) err(1, "the case");
  for (item *own = items; own < items + item_count; own++) {
    for (int p = 0; p < op->param_count; p++) {
      ow_value *value = &own->args[p];
      if ((value->none = *next_word++)) continue;
      switch (op->params[p].type) {
        case OW_TENSOR: value->tensor = read_tensor(own, copy, device); break;
        case OW_CHOICE: value->text = (char *)read_words(&(int64_t){0}); break;
        case OW_INTS: value->ints.items = read_words(&value->ints.count); break;
        case OW_FLOATS: value->floats.items = (double *)read_words(&value->floats.count); break;
        default: value->integer = *next_word++;  // for OW_FLOAT, the bits of the double
      }
    }
    for (int k = 0; k < op->output_count; k++) own->outputs[k] = read_tensor(own, copy, device);
    for (int k = 1; is_list && k < op->output_count; k++)
      own->args[op->param_count + k - 1].tensor = own->outputs[k];
  }
}

static const DLTensor *read_item(const void *unused, int64_t index, ow_value *args) {
  memcpy(args, items[index].args, sizeof items[index].args);
  return items[index].outputs[0];
}

void call(ow_launcher launcher, void *stream) {
  if (is_list ? invoke_list(op, items, item_count, read_item, launcher, stream)
              : invoke(op, items->args, items->outputs, launcher, stream))
    errx(1, "%s", last_error());
}
