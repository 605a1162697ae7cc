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
//
// The lanes of bf16 are their bits, as u16. Two more members are optional:
//
//   multiply_matrices(sums, weights, inputs)    see `matrix_form`
//   store_factors(floats, to)                   rounds a vector to bf16, quicker than `narrow`
#pragma once

#include <string_view>

#include "loomtile/core/element.hpp"
#include "loomtile/cpu/simd/instructions.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What the planner and the driver know of an atom.
struct atom_info {
  std::string_view name{};
  std::string_view description{};  ///< what `explain` adds to a tile's line
  bool takes_bytes = false;        ///< this or the next, or else floats
  bool takes_bf16 = false;
  int depth = 1;               ///< that many inputs fill four bytes
  int instructions = 1;        ///< that one multiply-add takes
  bool has_matrices = false;   ///< it has a `matrix_form` too
  bool is_everywhere = false;  ///< every processor can run it
  bool is_native = false;      ///< the processor that this file is compiled for can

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

/// What an atom adds to a sum for one weight and one input.
template <class Atom>
LOOMTILE_INLINE inline typename Atom::sum product_in(auto weight, auto input) {
  if constexpr (Atom::info.takes_bf16) {
    return with_bits_of<bf16>(weight) * with_bits_of<bf16>(input);
  } else {
    return static_cast<typename Atom::sum>(weight * input);
  }
}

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
      products[i / Atom::info.depth] += product_in<Atom>(weight[i], input[i]);
    sums = sums + Sums::load(products);
  }
}

inline constexpr int matrix_lanes = 4;

/// An atom's matrix instruction, which does twice the work of its `multiply_add`. Each half of
/// `inputs` is two terms of a position, and each half of `weights` the same terms of a channel. The
/// four sums go by position, and then by channel.
template <class Atom>
struct matrix_form {
  template <class Sums, class Weights, class Inputs>
  LOOMTILE_INLINE static void multiply_add(Sums& sums, Weights weights, Inputs inputs) {
    if constexpr (requires { Atom::multiply_matrices(sums, weights, inputs); }) {
      Atom::multiply_matrices(sums, weights, inputs);
    } else {
      constexpr int half = Inputs::lanes / 2;
      typename Weights::value_type weight[2 * half];
      typename Inputs::value_type input[2 * half];
      weights.store(weight);
      inputs.store(input);
      typename Atom::sum products[matrix_lanes]{};
      for (int lane = 0; lane < matrix_lanes; ++lane) {
        for (int i = 0; i < half; ++i)
          products[lane] +=
              product_in<Atom>(weight[lane % 2 * half + i], input[lane / 2 * half + i]);
      }
      sums = sums + Sums::load(products);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
