// The most scratch memory that a thread takes for a routine, on rows of up to n elements.
#include "opwright/routines/fft/sizes.h"
#include "opwright/routines/sorting.h"

// To sort a row, or to select from it.
OW_API int64_t ow_ordering_scratch_bytes(int64_t n) { return 2 * n * sizeof(ow_entry); }

// Short transforms run side by side, so they may take more than a longer one.
OW_API int64_t ow_fft_scratch_bytes(int64_t n, int64_t item_size) {
  const int64_t longest = ow_fft_memory(3 * n);
  const int64_t widest = ow_fft_memory(3 * n < OW_FFT_LONG ? 3 * n : OW_FFT_LONG);
  return (longest > widest ? longest : widest) * item_size;
}
