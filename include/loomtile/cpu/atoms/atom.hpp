// An atom is the multiply-add of a contraction's inner loop. Each lane adds `depth` products to its
// own sum, so one instruction covers `depth` input channels of `lanes` output channels.
//
// To add one, specialise `atom` with a free number in a file of this folder, and include that file
// in all.hpp. A specialisation has:
//
//   info                       an `atom_info`
//   sum                        the type of a lane of the sums
//   input<W>, weight<W>        the types that the instruction multiplies, for weights stored as `W`
//   multiply_add(sums, weights, inputs)    on typed vectors; only for the widths that have it
#pragma once

#include <string_view>

#include "loomtile/core/element.hpp"
#include "loomtile/cpu/simd/instructions.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What the planner and the driver know of an atom.
struct atom_info {
  std::string_view name{};
  std::string_view description{};  ///< what `explain` adds to a tile's line
  bool takes_bytes = false;        ///< or else floats
  int depth = 1;                   ///< that many inputs fill four bytes
  int instructions = 1;            ///< that one multiply-add takes
  bool is_everywhere = false;      ///< every processor can run it
  bool is_native = false;          ///< the processor that this file is compiled for can

  /// The bytes of the weights that one lane takes, as they are packed. A vector of weights is
  /// widened as it is loaded, but one that `is_broadcast` must fill its lane already.
  constexpr int weight_size(bool is_broadcast) const {
    return takes_bytes && !is_broadcast ? depth : int{sizeof(float)};
  }
};

inline constexpr int max_atoms = 16;

template <int Number>
  requires(Number >= 0 && Number < max_atoms)
struct atom {
  static constexpr atom_info info{};
};

/// Runs the atom's instruction, or where there is none for these vectors, its definition.
template <class Atom, class Sums, class Weights, class Inputs>
LOOMTILE_INLINE inline void multiply_add_with(Sums& sums, Weights weights, Inputs inputs) {
  if constexpr (requires { Atom::multiply_add(sums, weights, inputs); }) {
    // On a copy, because g++ may keep a whole tile in memory if assembly names a part of it.
    Sums copy = sums;
    Atom::multiply_add(copy, weights, inputs);
    sums = copy;
  } else {
    using sum = typename Sums::value_type;
    typename Weights::value_type weight[Weights::lanes];
    typename Inputs::value_type input[Inputs::lanes];
    weights.store(weight);
    inputs.store(input);
    sum products[Sums::lanes]{};
    for (int i = 0; i < Inputs::lanes; ++i)
      products[i / Atom::info.depth] += static_cast<sum>(weight[i] * input[i]);
    sums = sums + Sums::load(products);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
