// The x86 intrinsics that the runtime uses.
#ifndef OPWRIGHT_SIMD_X86_H_
#define OPWRIGHT_SIMD_X86_H_

// Reading all of <immintrin.h> takes GCC longer than compiling most kernels does. Its parts refuse
// to be included without its guard. A kernel can still include the whole afterwards.
#if !defined(__clang__) && __GNUC__ < 14 && !defined(_IMMINTRIN_H_INCLUDED)
#define _IMMINTRIN_H_INCLUDED
// clang-format off
#include <smmintrin.h>
#include <avxintrin.h>
#include <avx2intrin.h>
#include <fmaintrin.h>
#include <f16cintrin.h>
#ifdef OW_TARGET_AVX512
#include <avx512fintrin.h>
typedef unsigned int __mmask32;  // some versions have it in the long header of VL alone
#include <avx512bwintrin.h>
#endif
// clang-format on
#undef _IMMINTRIN_H_INCLUDED
#else
#include <immintrin.h>
#endif

#endif
