// What a C program needs beside an operator's own header: statuses, threads and the ISA.
#ifndef OPWRIGHT_API_H_
#define OPWRIGHT_API_H_

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define OW_API extern "C" __attribute__((visibility("default")))
#else
#define OW_API extern __attribute__((visibility("default")))
#endif

typedef enum {
  OW_OK = 0,
  OW_TYPE_ERROR = 1,    // a dtype or a kind of argument that the operator does not take
  OW_VALUE_ERROR = 2,   // a shape, value, device or overlap that the operator does not take
  OW_MEMORY_ERROR = 3,  // working memory could not be allocated
  OW_DEVICE_ERROR = 4,  // CUDA reported an error
} ow_status;

enum { OW_MAX_DIMS = 16 };

// The dtype and shape of a result.
typedef struct {
  DLDataType dtype;
  int32_t ndim;
  int64_t shape[OW_MAX_DIMS];
} ow_spec;

typedef struct {
  const int64_t *items;
  int64_t count;
} ow_ints;

typedef struct {
  const double *items;
  int64_t count;
} ow_floats;

// The message of this thread's latest failed call. It is valid until the next one fails.
OW_API const char *ow_last_error(void);

// The number of threads that a call may use. The default is OPWRIGHT_NUM_THREADS if that is set,
// else torch's count if torch is loaded, else the number of processors that the process may use.
OW_API int ow_num_threads(void);

// Sets the number of threads. 0 restores the default.
OW_API ow_status ow_set_num_threads(int count);

// The instruction set in use: "baseline", "avx2", "avx512" or "neon". The default is OPWRIGHT_ISA
// if that is set, else the widest that the processor has. NULL if OPWRIGHT_ISA is unusable.
OW_API const char *ow_isa(void);

// Forces an instruction set. Results are the same on all of them.
OW_API ow_status ow_set_isa(const char *name);

// The instruction sets of this processor, narrowest first, separated by ", ".
OW_API const char *ow_available_isas(void);

#endif
