// Arm's `sdot` and `udot`: four products of bytes of the same signedness in each lane.
#pragma once

#include "loomtile/cpu/atoms/atom.hpp"
#include "loomtile/cpu/simd/integer_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <>
struct atom<3> {
  using sum = i32;
  template <class W>
  using input = W;
  template <class W>
  using weight = W;

#if defined(LOOMTILE_USES_XSIMD) && defined(__ARM_FEATURE_DOTPROD)
  static constexpr bool is_native = true;

  using sums = simd_vector<i32, 4>;
  LOOMTILE_INLINE static void multiply_add(sums& to, simd_vector<i8, 16> a, simd_vector<i8, 16> b) {
    to = sums::of(vdotq_s32(to.native, a.native, b.native));
  }
  LOOMTILE_INLINE static void multiply_add(sums& to, simd_vector<u8, 16> a, simd_vector<u8, 16> b) {
    to = sums::of(vdotq_u32(reinterpret_cast<uint32x4_t>(to.native), a.native, b.native));
  }
#else
  static constexpr bool is_native = false;
#endif

  static constexpr atom_info info{.name = "arm_dot",
                                  .description = ", four bytes in each",
                                  .takes_bytes = true,
                                  .depth = 4,
                                  .is_native = is_native};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
