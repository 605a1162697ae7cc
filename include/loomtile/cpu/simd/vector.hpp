// The vector type that kernels use.
#pragma once

#include <type_traits>

#include "loomtile/cpu/processor.hpp"
#include "loomtile/cpu/simd/array_vector.hpp"
#include "loomtile/cpu/simd/float_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A vector of floats. Its `register_of<T>` is the same register with lanes of i32, 16 or 8 bits.
template <processor Processor, int Lanes = Processor.lanes>
using vector_for =
    std::conditional_t<Processor.uses_arrays, array_vector<float, Lanes, Processor.has_masks>,
                       simd_vector<float, Lanes>>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
