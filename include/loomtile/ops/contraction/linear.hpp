#pragma once

#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"
#include "loomtile/ops/contraction/products.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <bool HasZeros>
struct linear_op : op_base {
  static constexpr std::string_view name = HasZeros ? "linear_integer" : "linear";
  static constexpr std::string_view usage =
      HasZeros ? "x | linear_integer(weights, x_zero, weights_zero)"
               : "x | linear(weights) | bias_add(bias)";
  static constexpr op_kind kind = op_kind::reducing;
  static constexpr int arity = HasZeros ? 4 : 2;
  using with_zeros = linear_op<true>;
  static constexpr int channel_axis(int rank) { return rank - 1; }
  static constexpr pattern form = pattern::matrix_product;

  static constexpr tensor_type shape(message& why, const tensor_type& x, const tensor_type& w,
                                     const auto&... zeros) {
    if (w.rank() != 2 || w.dyn_axes != 0 || element_count(w.shape) == 0) {
      return refuse(
          why, {"the weights ", w.shape, " must have two static, positive extents: outputs, inputs",
                bias_hint(w)});
    }
    const int last = x.rank() - 1;
    if (last < 0) return refuse(why, {"the input is one number. Give it an axis of ", w[1]});
    if (!may_equal(x[last], w[1])) {
      return refuse(why, {"the input ", x.shape, " has ", x[last],
                          " features in its last axis, but the weights ", w.shape, " take ", w[1],
                          ". Make the weights ", extents{w[0], x[last]},
                          x.rank() > 2 ? ", or add flatten() first" : ", outputs by inputs"});
    }
    extents result = x.shape;
    result[last] = w[0];
    const dtype sum = check_factors(why, x, w, w[1], HasZeros);
    if constexpr (HasZeros)
      static_cast<void>(why.empty() && check_zero_points(why, x, w, zeros...));
    return {sum, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    const int last = map.result.rank() - 1;
    if (place == 0) map.follow(0, last, 0);
    if (place == 1 || (place == 3 && element_count(map.operand) > 1)) map.add({0, last});
    if (place < 2) map.reduce(place == 0 ? last : 1, operands[1][1]);
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(position index, const X& x, const auto& w,
                                      const auto&... zeros) {
    const index_t output = index[X::rank - 1];
    auto sum = sum_of_products(x, output, zeros...);
    for (index_t feature = 0; feature < w.extent(1); ++feature) {
      index[X::rank - 1] = feature;
      sum.add(x[index], w(output, feature));
    }
    return sum.value();
  }
};

}  // namespace detail

/// `x | linear(weights)`
/// Multiplies the last axis by a matrix of weights, whose shape is outputs by inputs.
inline constexpr detail::plain_function<detail::linear_op<false>> linear{};

/// `x | linear_integer(weights, x_zero, weights_zero)`
/// `linear` on 8 bits, with the zero points of the input and the weights subtracted first.
inline constexpr detail::plain_function<detail::linear_op<true>> linear_integer{};

}  // namespace loomtile::inline LOOMTILE_ISA
