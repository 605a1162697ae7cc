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

struct ptx {
  LOOMTILE_DEVICE static int thread() { return static_cast<int>(threadIdx.x); }
  LOOMTILE_DEVICE static unsigned block() { return blockIdx.x; }
  LOOMTILE_DEVICE static unsigned blocks() { return gridDim.x; }
  LOOMTILE_DEVICE static void barrier() { __syncthreads(); }

  /// No kernel reads what it writes, so loads may take the read-only path.
  template <class T>
  LOOMTILE_DEVICE static T load(const T* from) {
    return *from;
  }
  LOOMTILE_DEVICE static float load(const float* from) { return __ldg(from); }
  LOOMTILE_DEVICE static quad load(const quad* from) {
    const float4 value = __ldg(reinterpret_cast<const float4*>(from));
    return {{value.x, value.y, value.z, value.w}};
  }
  template <class T>
  LOOMTILE_DEVICE static void store(T* to, T value) {
    *to = value;
  }

  template <class T>
  LOOMTILE_DEVICE static T load_shared(const T* from) {
    return *from;
  }
  template <class T>
  LOOMTILE_DEVICE static void store_shared(T* to, T value) {
    *to = value;
  }

  /// Copies of single floats go through the first-level cache, so that the copies of their
  /// neighbours find the same sector there.
  template <int Bytes>
  LOOMTILE_DEVICE static void copy_async(float* to, const float* from, bool reads) {
    const int valid = reads ? Bytes : 0;
    if constexpr (Bytes == 16) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                   "l"(__cvta_generic_to_global(from)), "r"(valid)
                   : "memory");
    } else {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)),
                   "l"(__cvta_generic_to_global(from)), "n"(Bytes), "r"(valid)
                   : "memory");
    }
  }
  LOOMTILE_DEVICE static void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
  }
  template <int Pending>
  LOOMTILE_DEVICE static void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
  }

  LOOMTILE_DEVICE static quad load_matrices(const quad* row) {
    fragment bits;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2]), "=r"(bits[3])
                 : "r"(shared_address(row))
                 : "memory");
    return {{__uint_as_float(bits[0]), __uint_as_float(bits[1]), __uint_as_float(bits[2]),
             __uint_as_float(bits[3])}};
  }

  LOOMTILE_DEVICE static std::uint32_t to_tf32(float value) {
    std::uint32_t bits = 0;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
  }
  LOOMTILE_DEVICE static std::uint32_t to_halves(float low, float high) {
    std::uint32_t bits = 0;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
  }

  template <arithmetic Kind>
  LOOMTILE_DEVICE static quad multiply(fragment a, std::uint32_t b0, std::uint32_t b1, quad sums) {
    if constexpr (Kind == arithmetic::tf32) {
      asm volatile(
          "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
          "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
    } else {
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
          "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
    }
    return sums;
  }

  // An instruction's name must be a string literal, so each combination of signed and unsigned is
  // spelled out.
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
