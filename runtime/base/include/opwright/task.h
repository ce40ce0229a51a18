// Services for code that runs inside an operator call: errors, scratch memory and threads.
#ifndef OPWRIGHT_TASK_H_
#define OPWRIGHT_TASK_H_

#include "opwright/api.h"

// Records a message for ow_last_error and returns `status`.
OW_API ow_status ow_fail(ow_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Ends the running call with `status`, from any of its threads. For C only: nothing is unwound.
OW_API void ow_raise(ow_status status, const char *format, ...)
    __attribute__((noreturn, format(printf, 2, 3)));

// Runs `body`, and returns what it raised. Its scratch memory is released afterwards.
OW_API ow_status ow_protect(void (*body)(void *context), void *context);

// Uninitialised memory for `count` items, aligned to 64 bytes. It lasts until the enclosing task
// or call ends. Never returns NULL: a failure raises OW_MEMORY_ERROR.
OW_API void *ow_scratch_bytes(int64_t count, size_t item_size);
#define ow_scratch(type, count) ((type *)ow_scratch_bytes(count, sizeof(type)))

// Calls `task` on pieces that together cover [0, count). Each piece starts at a multiple of `grain`
// and ends at one or at `count`. Results must not depend on where else the pieces are cut.
typedef void (*ow_task)(void *context, int64_t begin, int64_t end);
OW_API void ow_parallel_for(int64_t count, int64_t grain, ow_task task, void *context);

// Whether the band of an image that this thread is computing should be stored past the caches. If
// so, the driver puts the fence after the band that such stores need.
OW_API bool ow_band_streams(void);

// Moves ow_parallel_for to torch's thread pool, if torch is loaded. The first parallel call looks
// for torch by itself; call this if torch is loaded after that.
OW_API void ow_find_torch_pool(void);

#endif
