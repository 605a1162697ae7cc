// The device functions of simt.hpp's `Machine`, in PTX.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <type_traits>

#include "loomtile/cuda/simt.hpp"
#include "loomtile/schedule/directives.hpp"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error "loomtile's CUDA target needs compute capability 8.0 or later: compile with -arch=sm_80"
#endif

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A type of CUDA's own that moves a `T`, or its first 16 bytes, by one instruction.
template <class T>
using bits_of = std::conditional_t<
    sizeof(T) <= 2, std::conditional_t<sizeof(T) == 1, unsigned char, unsigned short>,
    std::conditional_t<sizeof(T) == 4, unsigned, std::conditional_t<sizeof(T) == 8, uint2, uint4>>>;

struct ptx {
  LOOMTILE_DEVICE static int thread() { return static_cast<int>(threadIdx.x); }
  LOOMTILE_DEVICE static unsigned block() { return blockIdx.x; }
  LOOMTILE_DEVICE static unsigned blocks() { return gridDim.x; }
  LOOMTILE_DEVICE static void barrier() { __syncthreads(); }

  LOOMTILE_DEVICE static std::uint32_t exchange(std::uint32_t word, int distance) {
    return __shfl_xor_sync(0xFFFFFFFFU, word, distance);
  }

  /// No kernel reads what it writes, so loads may take the read-only path.
  template <class T>
  LOOMTILE_DEVICE static T load(const T* from) {
    const auto* words = reinterpret_cast<const bits_of<T>*>(from);
    if constexpr (sizeof(T) > widest_access) {
      return with_bits_of<T>(pack<uint4, 2>{{__ldg(words), __ldg(words + 1)}});
    } else {
      return with_bits_of<T>(__ldg(words));
    }
  }
  template <class T>
  LOOMTILE_DEVICE static void store(T* to, T value) {
    using words = pack<bits_of<T>, sizeof(T) / sizeof(bits_of<T>)>;
    *reinterpret_cast<words*>(to) = with_bits_of<words>(value);
  }

  template <class T>
  LOOMTILE_DEVICE static T load_shared(const T* from) {
    return *from;
  }
  template <class T>
  LOOMTILE_DEVICE static void store_shared(T* to, T value) {
    store(to, value);
  }

  /// It goes through the first-level cache. Past that, neighbours whose destinations lie apart
  /// would each fetch their common sector.
  template <int Bytes>
  LOOMTILE_DEVICE static void copy_async(void* to, const void* from, bool reads) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)),
                 "l"(__cvta_generic_to_global(from)), "n"(Bytes), "r"(reads ? Bytes : 0)
                 : "memory");
  }
  LOOMTILE_DEVICE static void copy_run_async(void* to, const void* from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)),
                 "l"(__cvta_generic_to_global(from))
                 : "memory");
  }
  LOOMTILE_DEVICE static void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
  }
  template <int Pending>
  LOOMTILE_DEVICE static void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
  }

  LOOMTILE_DEVICE static fragment load_matrices(const quad* row) {
    fragment bits;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2]), "=r"(bits[3])
                 : "r"(shared_address(row))
                 : "memory");
    return bits;
  }

  LOOMTILE_DEVICE static std::uint32_t to_tf32(float value) {
    std::uint32_t bits = 0;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
  }

  // An instruction's name must be a string literal, so each shape and type is spelled out.
#define LOOMTILE_MMA(shape, types)                                                    \
  asm volatile("mma.sync.aligned." shape ".row.col.f32" types                         \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

  template <arithmetic Kind>
  LOOMTILE_DEVICE static quad multiply(fragment a, std::uint32_t b0, std::uint32_t b1, quad sums) {
    if constexpr (Kind == arithmetic::tf32) {
      LOOMTILE_MMA("m16n8k8", ".tf32.tf32");
    } else if constexpr (Kind == arithmetic::f16) {
      LOOMTILE_MMA("m16n8k16", ".f16.f16");
    } else {
      LOOMTILE_MMA("m16n8k16", ".bf16.bf16");
    }
    return sums;
  }
#undef LOOMTILE_MMA

#define LOOMTILE_FOR_SIGNS(instruction, is_unsigned, is_signed) \
  if constexpr (std::is_signed_v<A> && std::is_signed_v<B>) {   \
    instruction(is_signed is_signed);                           \
  } else if constexpr (std::is_signed_v<A>) {                   \
    instruction(is_signed is_unsigned);                         \
  } else if constexpr (std::is_signed_v<B>) {                   \
    instruction(is_unsigned is_signed);                         \
  } else {                                                      \
    instruction(is_unsigned is_unsigned);                       \
  }
#define LOOMTILE_DP4A(types) asm("dp4a" types " %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b))
#define LOOMTILE_MMA(types)                                                           \
  asm volatile("mma.sync.aligned.m16n8k32.row.col.s32" types                          \
               ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

  template <class A, class B>
  LOOMTILE_DEVICE static std::uint32_t dot(std::uint32_t a, std::uint32_t b, std::uint32_t sum) {
    LOOMTILE_FOR_SIGNS(LOOMTILE_DP4A, ".u32", ".s32")
    return sum;
  }
  template <class A, class B>
  LOOMTILE_DEVICE static fragment multiply_bytes(fragment a, std::uint32_t b0, std::uint32_t b1,
                                                 fragment sums) {
    LOOMTILE_FOR_SIGNS(LOOMTILE_MMA, ".u8", ".s8")
    return sums;
  }
#undef LOOMTILE_FOR_SIGNS
#undef LOOMTILE_DP4A
#undef LOOMTILE_MMA

 private:
  LOOMTILE_DEVICE static std::uint32_t shared_address(const void* pointer) {
    return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
