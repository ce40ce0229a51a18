// When stores pass the caches by.
#ifndef OPWRIGHT_RUNTIME_BASE_STREAMING_H_
#define OPWRIGHT_RUNTIME_BASE_STREAMING_H_

#include "opwright/task.h"

// Whether a call that reads and writes so many bytes gains from stores that pass the caches by.
bool ow_outgrows_caches(int64_t bytes);

// Whether such a call is faster without prefetch instructions.
bool ow_is_near(int64_t bytes);

// Between these, ow_band_streams() is true on this thread.
void ow_begin_streaming(void);
void ow_end_streaming(void);

#endif
