// The multiply-add of floats.
#pragma once

#include "loomtile/cpu/atoms/atom.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr int float_atom = 0;

template <>
struct atom<float_atom> {
  static constexpr atom_info info{.name = "fma", .is_everywhere = true};

  using sum = float;
  template <class W>
  using input = float;
  template <class W>
  using weight = float;

  template <class V>
  LOOMTILE_INLINE static void multiply_add(V& sums, V weights, V inputs) {
    sums.accumulate(weights, inputs);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
