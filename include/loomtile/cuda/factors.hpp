// The factors of products as they lie in shared memory. Each is rounded once, on its way there. A
// *word* of four bytes holds one, two or four of them, and a *chunk* is four words.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "loomtile/cuda/simt.hpp"
#include "loomtile/schedule/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

struct tf32 {
  std::uint32_t bits;
};

constexpr bool takes_halves(arithmetic kind) {
  return kind == arithmetic::f16 || kind == arithmetic::bf16;
}
constexpr int factors_in_word(arithmetic kind) {
  return takes_bytes(kind) ? 4 : takes_halves(kind) ? 2 : 1;
}

/// The arithmetic that takes a 16-bit type as it is. For other types it is f32.
constexpr arithmetic arithmetic_for(dtype stored) {
  return stored == dtype::f16    ? arithmetic::f16
         : stored == dtype::bf16 ? arithmetic::bf16
                                 : arithmetic::f32;
}

/// The factor that `Kind` makes of an element of type `T`.
template <arithmetic Kind, class T>
using factor_type = std::conditional_t<
    takes_bytes(Kind), T,
    std::conditional_t<takes_halves(Kind), std::conditional_t<Kind == arithmetic::f16, f16, bf16>,
                       std::conditional_t<Kind == arithmetic::tf32, tf32, float>>>;

/// Whether an element in memory has the very bits of its factor.
template <class Stored, class Factor>
inline constexpr bool needs_no_conversion = std::same_as<Stored, Factor>;
template <class Half>
inline constexpr bool needs_no_conversion<half_stored<Half>, Half> = true;

template <class Machine, class Factor, class Stored, int Lanes>
LOOMTILE_DEVICE pack<Factor, Lanes> as_factors(const pack<Stored, Lanes>& values) {
  if constexpr (needs_no_conversion<Stored, Factor>) {
    return with_bits_of<pack<Factor, Lanes>>(values);
  } else {
    pack<Factor, Lanes> factors;
    LOOMTILE_UNROLL()
    for (int lane = 0; lane < Lanes; ++lane) {
      const auto value = static_cast<float>(widened(values[lane]));
      if constexpr (std::same_as<Factor, tf32>) {
        factors[lane] = {Machine::to_tf32(value)};
      } else {
        factors[lane] = Factor{value};
      }
    }
    return factors;
  }
}

/// The pitch, modulo 8 chunks, that puts 8 neighbouring lanes in different banks when they go
/// through `count` rows before they move along one. For 6, 10, 12 and the like none does, and this
/// one at least parts the lanes of one pixel.
constexpr int conflict_free_pitch(int count) {
  return count % 2 == 1 ? count % 8 : count == 2 ? 4 : count == 4 ? 2 : 1;
}

/// Moves a part of a long sum into its total. The rounding error of that addition stays in the
/// part, as in Kahan's summation, so the error does not grow with the number of parts.
LOOMTILE_DEVICE void move_to_total(float& part, float& total) {
  const float grown = total + part;
  const float left = part - (grown - total);
  part = std::isfinite(left) ? left : 0;
  total = grown;
}
/// The terms of such a part. A float that is millions of times larger than the terms that are added
/// to it loses most of their digits, and tensor cores always round such a sum towards zero.
inline constexpr int terms_in_part = 1024;

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
