#include "guarded.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "opwright/task.h"
#include "wire.h"

// A tensor that spans more than this is mapped only where its elements are.
#define DENSE_SPAN ((size_t)64 << 20)

static size_t element_offset(const guarded *g, int64_t index) {
  return (char *)g->host.data - g->mapping + ow_offset(&g->host, index) * g->host.itemsize;
}

// A contiguous tensor is one run of elements; any other is taken an element at a time.
static int64_t run_bytes(const guarded *g) {
  return (ow_is_contiguous(&g->host) ? ow_numel(&g->host) : 1) * g->host.itemsize;
}

#define EACH_RUN(g, index, bytes)                                                              \
  for (int64_t index = 0, count_ = ow_numel(&(g)->host), bytes = run_bytes(g); index < count_; \
       index += bytes / (g)->host.itemsize)

static int compare_sizes(const void *a, const void *b) {
  return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

// `margin` bytes on either side of the elements' pages are mapped as well.
static void find_segments(guarded *g, size_t page, size_t margin) {
  int64_t count = ow_numel(&g->host);
  if (g->size <= DENSE_SPAN) {
    g->segments = request_memory(sizeof(segment));
    g->segments[g->segment_count++] = (segment){page - margin, g->size - 2 * (page - margin), NULL};
    return;
  }
  size_t *pages = request_memory(count * sizeof *pages);
  for (int64_t k = 0; k < count; k++) pages[k] = element_offset(g, k) / page * page;
  qsort(pages, count, sizeof *pages, compare_sizes);
  g->segments = request_memory(count * sizeof(segment));
  segment *last = NULL;
  for (int64_t k = 0; k < count; k++) {
    if (!last || pages[k] - margin > last->offset + last->size) {
      last = &g->segments[g->segment_count++];
      last->offset = pages[k] - margin;
    }
    last->size = pages[k] + page + margin - last->offset;
  }
}

ow_status guarded_create(guarded *g, int64_t offset, const void *elements, int poison) {
  ow_tensor *host = &g->host;
  *host = (ow_tensor){.itemsize = g->tensor.dtype.bits / 8};
  int64_t low = 0, high = host->itemsize;
  for (int given = 0; given < g->tensor.ndim; given++) {
    if (g->tensor.shape[given] == 1) continue;  // so a tensor of too many dimensions can be tried
    int d = host->ndim++;
    host->shape[d] = g->tensor.shape[given];
    host->stride[d] = g->tensor.strides[given];
    int64_t reach = (host->shape[d] - 1) * host->stride[d] * host->itemsize;
    *(reach < 0 ? &low : &high) += reach;
  }
  if (!ow_numel(host)) return OW_OK;  // its data stays NULL, as torch's does

  size_t page = sysconf(_SC_PAGESIZE), span = high - low;
  size_t inside = ow_ceil_div(span + ow_max_i64(offset, 0), page) * page;
  g->size = page + inside + page;
  void *mapping =
      mmap(NULL, g->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED)
    return ow_fail(OW_MEMORY_ERROR, "no address space for %zu bytes", g->size);
  g->mapping = mapping;
  size_t start = page + (offset < 0 ? inside - span : (size_t)offset) - low;
  host->data = g->mapping + start;

  // A device has no guard pages, so there the borders are poisoned instead.
  find_segments(g, page, g->device ? page : 0);
  for (segment *s = g->segments; s < g->segments + g->segment_count; s++) {
    mprotect(g->mapping + s->offset, s->size, PROT_READ | PROT_WRITE);
    memset(g->mapping + s->offset, poison, s->size);
  }
  if (elements) {
    EACH_RUN(g, k, bytes)
    memcpy(g->mapping + element_offset(g, k), (const char *)elements + k * host->itemsize, bytes);
  }
  for (segment *s = g->segments; s < g->segments + g->segment_count; s++) {
    s->before = memcpy(request_memory(s->size), g->mapping + s->offset, s->size);
  }
  ow_status status = g->device ? g->device->allocate((void **)&g->mirror, g->size) : OW_OK;
  if (status) g->mirror = NULL;
  else g->tensor.data = (g->device ? g->mirror : g->mapping) + start;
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
#ifdef __SANITIZE_ADDRESS__
  char *base = g->device ? g->mirror : g->mapping;
  for (int k = 0; k < g->segment_count; k++) {
    (on ? __asan_poison_memory_region : __asan_unpoison_memory_region)(base + g->segments[k].offset,
                                                                       g->segments[k].size);
  }
  if (on) EACH_RUN(g, k, bytes) __asan_unpoison_memory_region(base + element_offset(g, k), bytes);
#endif
}

int guarded_inspect(const guarded *g, char *elements) {
  int changes = 0;
  // Each element is brought up to date in `before`, which leaves only the gaps to differ.
  EACH_RUN(g, k, bytes) {
    size_t offset = element_offset(g, k);
    const segment *s = g->segments;
    while (offset >= s->offset + s->size) s++;
    char *before = s->before + (offset - s->offset);
    if (memcmp(before, g->mapping + offset, bytes)) {
      changes |= ELEMENTS_CHANGED;
      memcpy(before, g->mapping + offset, bytes);
    }
    memcpy(elements + k * g->host.itemsize, before, bytes);
  }
  for (int k = 0; k < g->segment_count; k++) {
    if (memcmp(g->segments[k].before, g->mapping + g->segments[k].offset, g->segments[k].size))
      changes |= GAPS_CHANGED;
  }
  return changes;
}
