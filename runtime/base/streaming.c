// When an image kernel's stores should pass the caches by.
#include "runtime/base/streaming.h"

#include <unistd.h>

#include "opwright/tensor.h"

// A server reports the last-level cache of a whole package, of which a few cores can use only a
// part. Some processors report none.
enum { LEAST_CACHE = 16 << 20, NEAR_CACHE = 32 << 20, CACHE_A_THREAD = 8 << 20 };

static int64_t reported;
static _Thread_local bool streams;

__attribute__((constructor)) static void measure(void) {
  reported = ow_max_i64(sysconf(_SC_LEVEL3_CACHE_SIZE), LEAST_CACHE);
}

// The cache holds other things too.
bool ow_outgrows_caches(int64_t bytes) {
  const int64_t needed = bytes + bytes / 8;
  return needed > reported || (needed > NEAR_CACHE && needed / CACHE_A_THREAD >= ow_num_threads());
}

// AMD's processors follow a stream through their last-level cache best by themselves.
bool ow_is_near(int64_t bytes) {
#ifdef __x86_64__
  return !ow_outgrows_caches(bytes) && __builtin_cpu_is("amd");
#else
  return false;
#endif
}

bool ow_band_streams(void) { return streams; }

void ow_begin_streaming(void) { streams = true; }

void ow_end_streaming(void) {
#ifdef __x86_64__
  if (streams) __builtin_ia32_sfence();
#endif
  streams = false;
}
