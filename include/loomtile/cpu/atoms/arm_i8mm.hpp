// Arm's `usmmla` and `ummla`: eight products of bytes in each lane, twice as many as its dot
// products have. Inputs are unsigned, as most networks' are already.
#pragma once

#include "loomtile/cpu/atoms/atom.hpp"
#include "loomtile/cpu/simd/integer_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <>
struct atom<7> {
  using sum = i32;
  template <class W>
  using input = u8;
  template <class W>
  using weight = W;

#if defined(LOOMTILE_USES_XSIMD) && defined(__ARM_FEATURE_MATMUL_INT8) && \
    defined(__ARM_FEATURE_DOTPROD)
  static constexpr bool is_native = true;

  using sums = simd_vector<i32, 4>;
  using bytes = simd_vector<u8, 16>;
  LOOMTILE_INLINE static void multiply_add(sums& to, simd_vector<i8, 16> weights, bytes inputs) {
    to = sums::of(vusdotq_s32(to.native, inputs.native, weights.native));
  }
  LOOMTILE_INLINE static void multiply_add(sums& to, bytes weights, bytes inputs) {
    to = sums::of(vdotq_u32(vreinterpretq_u32_s32(to.native), inputs.native, weights.native));
  }
  LOOMTILE_INLINE static void multiply_matrices(sums& to, simd_vector<i8, 16> weights,
                                                bytes inputs) {
    to = sums::of(vusmmlaq_s32(to.native, inputs.native, weights.native));
  }
  LOOMTILE_INLINE static void multiply_matrices(sums& to, bytes weights, bytes inputs) {
    to = sums::of(vmmlaq_u32(vreinterpretq_u32_s32(to.native), inputs.native, weights.native));
  }
#else
  static constexpr bool is_native = false;
#endif

  static constexpr atom_info info{.name = "arm_i8mm",
                                  .description = ", four bytes in each",
                                  .takes_bytes = true,
                                  .depth = 4,
                                  .has_matrices = true,
                                  .is_native = is_native};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
