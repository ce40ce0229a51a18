#include "testing/races/shadow.h"

#include <err.h>
#include <sys/mman.h>

#include <bit>
#include <cstring>
#include <utility>

namespace ow::races {
namespace {

// Arrays are kept for reuse, in a list for each power of two. AddressSanitizer's heap would hold
// freed ones back, and hand out fresh pages.
void *unused[65];

template <class T>
T *take(int shift) {
  constexpr size_t slab_bytes = 1 << 20;
  static char *slab, *slab_end;
  const size_t bytes = sizeof(T) * Page::bytes >> shift;
  if (void *&list = unused[std::countr_zero(bytes)]) {
    return static_cast<T *>(memset(std::exchange(list, *static_cast<void **>(list)), 0, bytes));
  }
  if (size_t(slab_end - slab) < bytes) {
    slab = static_cast<char *>(mmap(nullptr, slab_bytes, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
    if (slab == MAP_FAILED) err(2, "the race detector's memory");
    slab_end = slab + slab_bytes;
  }
  return reinterpret_cast<T *>(std::exchange(slab, slab + bytes));
}

template <class T>
void give_back(T *array, int shift) {
  if (!array) return;
  void *&list = unused[std::countr_zero(sizeof(T) * Page::bytes >> shift)];
  *reinterpret_cast<void **>(array) = std::exchange(list, array);
}

template <class T>
void split(T *&array, int shift, int new_shift) {
  if (!array) return;
  T *finer = take<T>(new_shift);
  for (size_t k = 0; k < Page::bytes >> new_shift; k++) finer[k] = array[k >> (shift - new_shift)];
  give_back(std::exchange(array, finer), shift);
}

}  // namespace

Page::~Page() { give_back(writes, shift), give_back(reads, shift), give_back(atomics, shift); }

void Page::split_cells(int new_shift) {
  split(writes, shift, new_shift), split(reads, shift, new_shift), split(atomics, shift, new_shift);
  shift = new_shift;
}

void Page::add_writes() { writes = take<Record>(shift); }
void Page::add(Concurrent *&array) { array = take<Concurrent>(shift); }

void Shadow::add(std::unique_ptr<Group> &group) {
  const Unobserved pause;
  group = std::make_unique<Group>();
}

void Shadow::forget(size_t offset, size_t bytes) {
  for_each_cell(offset, bytes, [](Page &page, size_t cell) {
    if (page.writes) page.writes[cell] = 0;
    if (page.reads) page.reads[cell] = {};
    if (page.atomics) page.atomics[cell] = {};
  });
}

}  // namespace ow::races
