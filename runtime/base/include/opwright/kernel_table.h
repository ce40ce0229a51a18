// Kernels by ISA and dtype. The file that includes this defines DECLARE(isa) and KERNELS(isa); and
// COLUMNS, if a row is to have another length than OW_DTYPE_COUNT.
#include "opwright/tables.h"

#define OW_DECLARE_KERNELS(isa, enumerator, is_supported) DECLARE(isa)
#define OW_LIST_KERNELS(isa, enumerator, is_supported) [enumerator] = KERNELS(isa),

#ifndef COLUMNS
#define COLUMNS OW_DTYPE_COUNT
#endif

OW_COMPILED_ISAS(OW_DECLARE_KERNELS)
static const void *kernels[OW_ISA_COUNT][COLUMNS] = {OW_COMPILED_ISAS(OW_LIST_KERNELS)};
