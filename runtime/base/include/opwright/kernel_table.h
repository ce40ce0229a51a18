// Kernels by ISA and dtype. The file that includes this defines DECLARE(isa) and KERNELS(isa).
#include "opwright/tables.h"

#define OW_DECLARE_KERNELS(isa, enumerator, is_supported) DECLARE(isa)
#define OW_LIST_KERNELS(isa, enumerator, is_supported) [enumerator] = KERNELS(isa),

OW_COMPILED_ISAS(OW_DECLARE_KERNELS)
static const void *kernels[OW_ISA_COUNT][OW_DTYPE_COUNT] = {OW_COMPILED_ISAS(OW_LIST_KERNELS)};
