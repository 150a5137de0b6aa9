// Highway's settings. Include this before any of Highway's own headers.
//
// A file of vector code is compiled once for each instruction set through foreach_target.h, and
// LAGWISE_FOR_INSTRUCTION_SET(set, name) is the address of that set's copy of a function. Each
// back end holds its own set, so one process can test them all side by side.
#pragma once

// SSE4 is the baseline, and none of its cryptography is used.
#define HWY_DISABLE_PCLMUL_AES
// Kernels keep vectors in structs and arrays, which needs a width known when compiling.
#if defined(__x86_64__) || defined(_M_X64)
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#else
// Every kind of NEON stays, since the name of the plain one depends on Highway's version.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define HWY_COMPILE_ONLY_STATIC
#endif

#include <hwy/base.h>
#include <hwy/detect_targets.h>

#include "cpu/instruction_set.hpp"

#if HWY_TARGETS == (HWY_AVX3 | HWY_AVX2 | HWY_SSE4)
#define LAGWISE_FOR_INSTRUCTION_SET(set, ...)                             \
  ((set) == ::lagwise::cpu::InstructionSet::avx512 ? &N_AVX3::__VA_ARGS__ \
   : (set) == ::lagwise::cpu::InstructionSet::avx2 ? &N_AVX2::__VA_ARGS__ \
                                                   : &N_SSE4::__VA_ARGS__)
#elif HWY_TARGETS == (HWY_AVX3 | HWY_AVX2)
#define LAGWISE_FOR_INSTRUCTION_SET(set, ...) \
  ((set) == ::lagwise::cpu::InstructionSet::avx512 ? &N_AVX3::__VA_ARGS__ : &N_AVX2::__VA_ARGS__)
#else
#define LAGWISE_FOR_INSTRUCTION_SET(set, ...) (static_cast<void>(set), +&HWY_NAMESPACE::__VA_ARGS__)
#endif

// LAGWISE_INLINE_LAMBDA: a lambda that is not inlined passes its vectors through memory.
// LAGWISE_PREFETCH_TO_L2: Highway's own prefetch would evict the work area from L1.
// LAGWISE_FORGET: hides a pointer's value, so that its data is loaded again rather than spilled.
#if HWY_COMPILER_MSVC
#define LAGWISE_INLINE_LAMBDA
#define LAGWISE_PREFETCH_TO_L2(address) _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T1)
#define LAGWISE_FORGET(pointer)
#else
#define LAGWISE_INLINE_LAMBDA __attribute__((always_inline)) HWY_ATTR
#define LAGWISE_PREFETCH_TO_L2(address) __builtin_prefetch(address, 0, 2)
#define LAGWISE_FORGET(pointer) asm("" : "+r"(pointer))
#endif
