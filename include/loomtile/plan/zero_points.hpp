// The algebra that lets a kernel multiply quantised bytes without first subtracting their zero
// points, which would make them too wide for a byte. Over the K terms of one output channel,
//
//   sum((x - zx) (w - zw)) = sum(x w) - zw sum(x) + zx (K zw - sum(w)).
//
// The multiply-add computes the first sum. The second is needed only if some zw is not zero. The
// last term does not depend on the input, so it is computed once, when the weights are packed.
#pragma once

#include <type_traits>

#include "loomtile/core/tensor_ref.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The last term above, which is the value that a channel's sums start from. A kernel may add terms
/// to fill its vectors, if their input is `input_zero`: it counts them in `terms`, and their packed
/// weights in `weight_total`.
LOOMTILE_HOST_DEVICE constexpr index_t zero_point_term(index_t terms, int input_zero,
                                                       int weight_zero, index_t weight_total) {
  return input_zero * (terms * weight_zero - weight_total);
}

/// What to add to a byte of type `From` to put it in the range of `To`, for an instruction that
/// takes only one signedness. Adding it to the zero point too leaves x - zx as it was.
template <class From, class To>
LOOMTILE_HOST_DEVICE constexpr int signedness_shift() {
  return (std::is_signed_v<From> ? 128 : 0) - (std::is_signed_v<To> ? 128 : 0);
}

/// The stride from one output channel's zero point to the next: 0 if they all share one.
inline index_t zero_point_stride(const tensor_ref& weight_zeros) {
  return element_count(weight_zeros.shape) == 1 ? 0 : weight_zeros.strides[0];
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
