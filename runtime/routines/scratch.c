// The most scratch memory that a thread takes to sort a row of n elements, or to select from it.
#include "opwright/routines/sorting.h"

OW_API int64_t ow_ordering_scratch_bytes(int64_t n) { return 2 * n * sizeof(ow_entry); }
