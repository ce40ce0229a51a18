// Shows AddressSanitizer the lanes of a masked, gathered or scattered access.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void __asan_loadN(const void *address, size_t bytes);
void __asan_storeN(const void *address, size_t bytes);

static void check(const char *address, size_t bytes, bool writes) {
  (writes ? __asan_storeN : __asan_loadN)(address, bytes);
}

// The mask has a bit for each lane, the last of every `step`.
void ow_check_masked(const void *base, unsigned long long mask, int step, int lanes, int size,
                     int writes) {
  for (int first = 0, end; first < lanes; first = end + 1) {
    for (end = first; end < lanes && mask >> (end * step + step - 1) & 1;) end++;
    if (end > first) check((const char *)base + first * size, (end - first) * size, writes);
  }
}

// A mask of more than 8 bytes is a vector, whose lanes' signs count.
void ow_check_indexed(const void *base, const void *mask, int mask_bytes, const void *indices,
                      int index_size, int scale, int lanes, int size, int writes) {
  const uint8_t *bits = mask;
  for (int k = 0; k < lanes; k++) {
    if (!(mask_bytes > 8 ? bits[(k + 1) * size - 1] >> 7 : bits[k / 8] >> k % 8 & 1)) continue;
    const int64_t index =
        index_size == 4 ? ((const int32_t *)indices)[k] : ((const int64_t *)indices)[k];
    check((const char *)base + index * scale, size, writes);
  }
}
