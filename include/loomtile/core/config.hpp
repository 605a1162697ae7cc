// The instruction-set namespace, and the attributes that steer inlining and CUDA.
#pragma once

#if __cplusplus < 202002L
#error "loomtile needs C++20: compile with -std=c++20 or later"
#include "stop_here_without_C++20"  // a fatal error, in place of thousands more
#endif

// The whole library lives in an inline namespace of this name, so that the linker never gives one
// file a copy of a function that another file compiled for a newer processor.
#if defined(__AVX512VNNI__)
#define LOOMTILE_ISA avx512_vnni
#elif defined(__AVX512VL__) && defined(__AVX512BW__) && defined(__AVX512DQ__)
#define LOOMTILE_ISA avx512
#elif defined(__AVX512F__)
#define LOOMTILE_ISA avx512f
#elif defined(__AVXVNNI__)
#define LOOMTILE_ISA avx_vnni
#elif defined(__AVX2__) && defined(__FMA__)
#define LOOMTILE_ISA avx2
#elif defined(__AVX2__)
#define LOOMTILE_ISA avx2_without_fma
#elif defined(__FMA__)
#define LOOMTILE_ISA avx_fma
#elif defined(__AVX__)
#define LOOMTILE_ISA avx
#elif defined(__SSE4_2__)
#define LOOMTILE_ISA sse4_2
#elif defined(__SSE4_1__)
#define LOOMTILE_ISA sse4_1
#elif defined(__SSSE3__)
#define LOOMTILE_ISA ssse3
#elif defined(__SSE3__)
#define LOOMTILE_ISA sse3
#elif defined(__SSE2__)
#define LOOMTILE_ISA sse2
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
#define LOOMTILE_ISA neon_dot
#elif defined(__aarch64__)
#define LOOMTILE_ISA neon
#else
#define LOOMTILE_ISA portable
#endif

#define LOOMTILE_QUOTE_TOKEN(token) #token
#define LOOMTILE_QUOTE(macro) LOOMTILE_QUOTE_TOKEN(macro)

#if defined(__CUDACC__)
/// Marks a function that may run on the host or on a GPU, such as an operator's meaning.
#define LOOMTILE_HOST_DEVICE __host__ __device__
#define LOOMTILE_DEVICE __device__ __forceinline__
// This goes before such a template if its arguments decide where it can run. It turns nvcc's check
// off, so device code must reach operators through a LOOMTILE_DEVICE function.
#define LOOMTILE_CALLS_EITHER _Pragma("nv_exec_check_disable")
#else
#define LOOMTILE_HOST_DEVICE
#define LOOMTILE_DEVICE inline
#define LOOMTILE_CALLS_EITHER
#endif

// Put before a loop in device code, it unrolls that many iterations, or with no argument all of
// them.
#if defined(__CUDA_ARCH__)
#define LOOMTILE_UNROLL(...) _Pragma(LOOMTILE_QUOTE_TOKEN(unroll __VA_ARGS__))
#else
#define LOOMTILE_UNROLL(...)
#endif

// Before a loop over a tensor's axes, which g++ would leave rolled at -O2.
#if defined(__CUDACC__) || defined(__clang__)
#define LOOMTILE_UNROLL_AXES
#else
#define LOOMTILE_UNROLL_AXES _Pragma("GCC unroll 6")
#endif

// Before a loop over a register tile. An array stays in registers only if every index is a
// constant.
#if defined(__CUDACC__)
#define LOOMTILE_UNROLLED
#else
#define LOOMTILE_UNROLLED _Pragma("GCC unroll 128")
#endif

// A register tile stays in registers only if everything that touches it is inlined. Unoptimised
// and sanitised builds would gain nothing from that but huge stack frames and long compilations.
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define LOOMTILE_INLINE __attribute__((always_inline))
#else
#define LOOMTILE_INLINE
#endif
#define LOOMTILE_NOINLINE __attribute__((noinline))

// Compiles a function for size, for set-up code and errors. It is not `cold`, because g++ would
// then treat all of a user's code that follows such a call as cold too.
#if defined(__clang__)
#define LOOMTILE_COMPACT __attribute__((noinline, minsize))
#elif defined(__OPTIMIZE__) && !defined(__CUDACC__)
// The passes that are turned off would lengthen every build, and save few bytes.
#define LOOMTILE_COMPACT                                                                         \
  __attribute__((                                                                                \
      noinline,                                                                                  \
      optimize("Os", "no-expensive-optimizations", "no-gcse", "no-tree-pre", "no-code-hoisting", \
               "no-tree-vrp", "no-tree-pta", "no-tree-dominator-opts", "no-thread-jumps",        \
               "no-tree-vectorize", "no-rerun-cse-after-loop", "no-forward-propagate", "no-dse", \
               "no-peephole2", "no-schedule-insns2", "no-devirtualize-speculatively")))
#elif defined(__OPTIMIZE__)
#define LOOMTILE_COMPACT __attribute__((optimize("O1")))
#else
#define LOOMTILE_COMPACT
#endif

// For a function whose vectors are all written out. g++ would pack its counters and pointers into
// vectors too, which stalls their loads. And to save a cast after a loop, it would carry a second
// copy of a tile's sums through the loop, which spills them. So would the loads that it moves ahead
// on Arm.
#if defined(__OPTIMIZE__) && !defined(__clang__) && !defined(__CUDACC__)
#define LOOMTILE_KERNEL                                                                     \
  __attribute__((noinline, optimize("no-tree-vectorize", "no-tree-pre", "no-code-hoisting", \
                                    "no-gcse", "no-forward-propagate", "no-schedule-insns")))
// The same, for long formulas on several vectors at once. It makes their instructions take turns,
// since a processor looks too short a way ahead to find the next vector's by itself.
#define LOOMTILE_INTERLEAVED_KERNEL                                                          \
  __attribute__((noinline,                                                                   \
                 optimize("no-tree-vectorize", "no-tree-pre", "no-code-hoisting", "no-gcse", \
                          "no-forward-propagate", "schedule-insns", "sched-pressure")))
#else
#define LOOMTILE_KERNEL LOOMTILE_NOINLINE
#define LOOMTILE_INTERLEAVED_KERNEL LOOMTILE_NOINLINE
#endif

// For plain loops that the compiler should vectorise, as it would at -O3. None of these passes
// regroups arithmetic. LOOMTILE_INDEPENDENT_TURNS goes before a loop in which no turn reads what
// another writes.
#if defined(__OPTIMIZE__) && !defined(__clang__) && !defined(__CUDACC__)
#define LOOMTILE_VECTORISED \
  __attribute__((           \
      noinline, flatten,    \
      optimize("tree-vectorize", "vect-cost-model=dynamic", "split-loops", "unswitch-loops")))
#define LOOMTILE_INDEPENDENT_TURNS _Pragma("GCC ivdep")
#else
#define LOOMTILE_VECTORISED __attribute__((noinline, flatten))
#define LOOMTILE_INDEPENDENT_TURNS
#endif

// `loomtile::precompiled` names a header that defines LOOMTILE_LINKS_LIBRARY if this file's flags
// agree with those of its library.
#if defined(LOOMTILE_LIBRARY_CHECK)
#if __has_include(LOOMTILE_LIBRARY_CHECK)  // an editor may read this before the first build
#include LOOMTILE_LIBRARY_CHECK
#endif
#endif

// These mark what that library holds. A file that links it generates no code for them, nor for what
// only they call. LOOMTILE_SHARED is an inline LOOMTILE_KERNEL that is no template, and
// LOOMTILE_SHARED_COMPACT likewise. LOOMTILE_SHARED_TEMPLATE takes an explicit instantiation.
// Mark no constructor or destructor: clang would put only one of its two forms in the library.
#if defined(LOOMTILE_BUILDS_LIBRARY)
#define LOOMTILE_SHARED __attribute__((used)) LOOMTILE_KERNEL inline
#define LOOMTILE_SHARED_COMPACT __attribute__((used)) LOOMTILE_COMPACT inline
#define LOOMTILE_SHARED_TEMPLATE(...) template __VA_ARGS__
#elif defined(LOOMTILE_LINKS_LIBRARY)
#if defined(__clang__)  // It asks for `extern`, which a member cannot be.
#define LOOMTILE_SHARED                                                       \
  _Pragma("clang diagnostic push")                                            \
      _Pragma("clang diagnostic ignored \"-Wgnu-inline-cpp-without-extern\"") \
          __attribute__((gnu_inline, noinline)) inline _Pragma("clang diagnostic pop")
#else  // g++ neither inlines nor analyses a function that is not optimised.
#define LOOMTILE_SHARED __attribute__((gnu_inline, optimize("O0"))) inline
#endif
#define LOOMTILE_SHARED_COMPACT LOOMTILE_SHARED
#define LOOMTILE_SHARED_TEMPLATE(...) extern template __VA_ARGS__
#else
#define LOOMTILE_SHARED LOOMTILE_KERNEL inline
#define LOOMTILE_SHARED_COMPACT LOOMTILE_COMPACT inline
#define LOOMTILE_SHARED_TEMPLATE(...) static_assert(true)
#endif

// These two keep a function or a loop from being unrolled and vectorised, where that would only add
// code. The function is flattened, since under `minsize` alone clang would keep a copy of each
// small helper, with its unwinding table.
#if defined(__clang__)
#define LOOMTILE_PLAIN_FUNCTION __attribute__((noinline, minsize, flatten))
#define LOOMTILE_PLAIN_LOOP _Pragma("clang loop unroll(disable) vectorize(disable)")
#else
#define LOOMTILE_PLAIN_FUNCTION LOOMTILE_KERNEL
#define LOOMTILE_PLAIN_LOOP
#endif
