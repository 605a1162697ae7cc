// Arm's `bfdot`, two products of bf16 in each lane, and `bfmmla`, which has four.
#pragma once

#include "loomtile/cpu/atoms/atom.hpp"
#include "loomtile/cpu/simd/float_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <>
struct atom<6> {
  using sum = float;
  template <class W>
  using input = u16;
  template <class W>
  using weight = u16;

#if defined(LOOMTILE_USES_XSIMD) && defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
  static constexpr bool is_native = true;

  using sums = simd_vector<float, 4>;
  using factors = simd_vector<u16, 8>;
  LOOMTILE_INLINE static void multiply_add(sums& to, factors weights, factors inputs) {
    to.native = vbfdotq_f32(to.native, as_bf16(inputs), as_bf16(weights));
  }
  LOOMTILE_INLINE static void multiply_matrices(sums& to, factors weights, factors inputs) {
    to.native = vbfmmlaq_f32(to.native, as_bf16(inputs), as_bf16(weights));
  }
  LOOMTILE_INLINE static void store_factors(sums values, bf16* to) {
    store_bytes(to, vreinterpret_u16_bf16(vcvt_bf16_f32(values.native)), 8);
  }
  LOOMTILE_INLINE static bfloat16x8_t as_bf16(factors bits) {
    return vreinterpretq_bf16_u16(bits.native);
  }
#else
  static constexpr bool is_native = false;
#endif

  static constexpr atom_info info{.name = "arm_bf16",
                                  .description = ", two bf16 in each",
                                  .takes_bf16 = true,
                                  .depth = 2,
                                  .has_matrices = true,
                                  .is_native = is_native};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
