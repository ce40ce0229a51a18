#include "guarded.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "opwright/task.h"
#include "wire.h"

// A tensor that spans more than this is mapped only where its elements are.
#define DENSE_SPAN ((size_t)64 << 20)

// These are null without AddressSanitizer.
__attribute__((weak, visibility("default"))) void __asan_poison_memory_region(void *, size_t);
__attribute__((weak, visibility("default"))) void __asan_unpoison_memory_region(void *, size_t);

// Walks over a tensor's runs in row-major order.
typedef struct {
  size_t offset;  // in the mapping
  int64_t at[OW_MAX_DIMS];
} cursor;

static inline void advance(const guarded *g, cursor *c) {
  for (int d = g->ndim - 1; d >= 0; d--) {
    c->offset += g->step[d];
    if (++c->at[d] < g->shape[d]) return;
    c->offset -= g->shape[d] * g->step[d];
    c->at[d] = 0;
  }
}

// `done` counts the bytes of the earlier runs.
#define EACH_RUN(g, c, done)                                      \
  for (cursor c = {(g)->start}, *once_ = &c; once_; once_ = NULL) \
    for (size_t done = 0; done < (g)->bytes; done += (g)->run, advance(g, &c))

// Many runs are one element, for which a call of the sanitizer's memcpy costs far more.
static inline void copy(char *to, const char *from, size_t bytes) {
  switch (bytes) {
    case 1: *to = *from; break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, bytes);
  }
}

static int compare_sizes(const void *a, const void *b) {
  return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

// `margin` bytes on either side of the elements' pages are mapped as well.
static void find_segments(guarded *g, size_t page, size_t margin) {
  if (g->size <= DENSE_SPAN) {
    g->segments = request_memory(sizeof(segment));
    g->segments[g->segment_count++] = (segment){page - margin, g->size - 2 * (page - margin), NULL};
    return;
  }
  const size_t count = g->bytes / g->run;
  size_t *runs = request_memory(count * sizeof *runs);
  EACH_RUN(g, c, done) runs[done / g->run] = c.offset;
  qsort(runs, count, sizeof *runs, compare_sizes);
  g->segments = request_memory(count * sizeof(segment));
  segment *last = NULL;
  for (size_t k = 0; k < count; k++) {
    const size_t begin = runs[k] / page * page - margin;
    if (!last || begin > last->offset + last->size) {
      last = &g->segments[g->segment_count++];
      last->offset = begin;
    }
    last->size = ow_ceil_div(runs[k] + g->run, page) * page + margin - last->offset;
  }
}

ow_status guarded_create(guarded *g, int64_t offset, const void *elements, int poison) {
  const int64_t itemsize = g->tensor.dtype.bits / 8;
  int64_t low = 0, high = itemsize;
  g->bytes = g->run = itemsize;
  for (int given = 0; given < g->tensor.ndim; given++) {
    if (g->tensor.shape[given] == 1) continue;  // so a tensor of too many dimensions can be tried
    int d = g->ndim++;
    g->shape[d] = g->tensor.shape[given];
    g->step[d] = g->tensor.strides[given] * itemsize;
    g->bytes *= g->shape[d];
    int64_t reach = (g->shape[d] - 1) * g->step[d];
    *(reach < 0 ? &low : &high) += reach;
  }
  if (!g->bytes) return OW_OK;  // its data stays NULL, as torch's does
  while (g->ndim && g->step[g->ndim - 1] == (int64_t)g->run) g->run *= g->shape[--g->ndim];

  size_t page = sysconf(_SC_PAGESIZE), span = high - low;
  size_t inside = ow_ceil_div(span + ow_max_i64(offset, 0), page) * page;
  g->size = page + inside + page;
  void *mapping =
      mmap(NULL, g->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED)
    return ow_fail(OW_MEMORY_ERROR, "no address space for %zu bytes", g->size);
  g->mapping = mapping;
  g->start = page + (offset < 0 ? inside - span : (size_t)offset) - low;

  // A device has no guard pages, so there the borders are poisoned instead.
  find_segments(g, page, g->device ? page : 0);
  for (segment *s = g->segments; s < g->segments + g->segment_count; s++) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE;
    if (mmap(g->mapping + s->offset, s->size, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
      return ow_fail(OW_MEMORY_ERROR, "no memory for %zu bytes", s->size);
    memset(g->mapping + s->offset, poison, s->size);
  }
  if (elements) EACH_RUN(g, c, done) copy(g->mapping + c.offset, (char *)elements + done, g->run);
  for (segment *s = g->segments; s < g->segments + g->segment_count; s++) {
    s->before = memcpy(request_memory(s->size), g->mapping + s->offset, s->size);
  }
  ow_status status = g->device ? g->device->allocate((void **)&g->mirror, g->size) : OW_OK;
  if (status) g->mirror = NULL;
  else g->tensor.data = (g->device ? g->mirror : g->mapping) + g->start;
  return status;
}

void guarded_destroy(guarded *g) {
  if (g->mirror) g->device->release(g->mirror);
  if (g->mapping) munmap(g->mapping, g->size);
}

ow_status guarded_transfer(const guarded *g, bool to_device) {
  ow_status status = OW_OK;
  for (int k = 0; !status && k < g->segment_count; k++) {
    char *host = g->mapping + g->segments[k].offset, *device = g->mirror + g->segments[k].offset;
    status =
        g->device->copy(to_device ? device : host, to_device ? host : device, g->segments[k].size);
  }
  return status;
}

void guarded_fence(const guarded *g, bool on) {
  if (!__asan_poison_memory_region) return;
  char *base = g->device ? g->mirror : g->mapping;
  for (int k = 0; k < g->segment_count; k++) {
    (on ? __asan_poison_memory_region : __asan_unpoison_memory_region)(base + g->segments[k].offset,
                                                                       g->segments[k].size);
  }
  if (on) EACH_RUN(g, c, done) __asan_unpoison_memory_region(base + c.offset, g->run);
}

static bool is_as_before(const guarded *g) {
  for (const segment *s = g->segments; s < g->segments + g->segment_count; s++) {
    if (memcmp(s->before, g->mapping + s->offset, s->size)) return false;
  }
  return true;
}

void guarded_gather(const guarded *g, char *elements) {
  EACH_RUN(g, c, done) copy(elements + done, g->mapping + c.offset, g->run);
}

int guarded_changes(const guarded *g) {
  if (is_as_before(g)) return 0;
  int changes = 0;
  // Each element is brought up to date in `before`, which leaves only the gaps to differ.
  EACH_RUN(g, c, done) {
    const segment *s = g->segments;
    while (c.offset >= s->offset + s->size) s++;
    char *before = s->before + (c.offset - s->offset);
    if (!changes && memcmp(before, g->mapping + c.offset, g->run)) changes = ELEMENTS_CHANGED;
    copy(before, g->mapping + c.offset, g->run);
  }
  return is_as_before(g) ? changes : changes | GAPS_CHANGED;
}
