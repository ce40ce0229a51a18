// An operator's kernels by ISA and dtype. The generated file that includes this defines DECLARE
// and KERNELS; the build defines OW_WITH_<ISA> for each ISA that it compiles.

DECLARE(baseline)
DECLARE(avx2)
DECLARE(avx512)
DECLARE(neon)

static const void *kernels[OW_ISA_COUNT][OW_DTYPE_COUNT] = {
#ifdef OW_WITH_BASELINE
    [OW_ISA_BASELINE] = KERNELS(baseline),
#endif
#ifdef OW_WITH_AVX2
    [OW_ISA_AVX2] = KERNELS(avx2),
#endif
#ifdef OW_WITH_AVX512
    [OW_ISA_AVX512] = KERNELS(avx512),
#endif
#ifdef OW_WITH_NEON
    [OW_ISA_NEON] = KERNELS(neon),
#endif
};
