// What convolutions and `linear` share: the types of their factors, and the definition of their
// sums.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/core/wide.hpp"
#include "loomtile/ops/calling/checks.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Checks the element types of a sum of `terms` products, and that it cannot overflow. Returns the
/// type of the sum.
LOOMTILE_SHARED_COMPACT constexpr dtype check_factors(message& why, const tensor_type& x,
                                                      const tensor_type& w, index_t terms,
                                                      bool has_zeros) {
  if (!is_byte(x.element) || !is_byte(w.element)) {
    if (has_zeros || x.element != dtype::f32 || w.element != dtype::f32) {
      why.add({"the input is ", x.element, x.shape, " and the weights are ", w.element, w.shape,
               has_zeros
                   ? ". Each must hold u8 or i8"
                   : ". Both must hold floats, or both 8 bits. Add cast<float>() or dequantize"});
    }
    return dtype::f32;
  }
  const auto largest = [&](dtype type) { return has_zeros || type == dtype::u8 ? 255 : 128; };
  const index_t most = 0x7FFFFFFF / (largest(x.element) * largest(w.element));
  if (terms > most)
    why.add({"a sum of ", terms, " products with the weights ", w.shape,
             " could overflow i32. Use at most ", most});
  return dtype::i32;
}

constexpr bool check_zero_points(message& why, const tensor_type& x, const tensor_type& w,
                                 const tensor_type& x_zero, const tensor_type& w_zero) {
  const bool one = x_zero.rank() <= 1 && element_count(x_zero.shape) == 1;
  const bool each = w_zero.rank() <= 1 && (element_count(w_zero.shape) == 1 || w_zero[0] == w[0]);
  if (one && each && x_zero.element == x.element && w_zero.element == w.element) return true;
  why.add({"the zero points are ", x_zero.element, x_zero.shape, " and ", w_zero.element,
           w_zero.shape, ". The input takes one ", x.element, ", and the weights one ", w.element,
           " or ", w[0]});
  return false;
}

/// The zero point for an output channel.
template <class Zeros>
LOOMTILE_HOST_DEVICE int zero_point(const Zeros& zeros, index_t channel) {
  return zeros[position{{Zeros::rank == 0 || zeros.extent(0) == 1 ? 0 : channel}}];
}

/// Integers are summed exactly. `Source` is the input's elements.
template <class Source>
struct product_sum {
  using X = std::remove_const_t<typename Source::value_type>;
  static constexpr bool is_float = std::same_as<X, float>;
  using term = std::conditional_t<is_float, wide_of<Source>, int>;

  LOOMTILE_HOST_DEVICE void add(X x, auto weight) {
    total += static_cast<term>(x - input_zero) * static_cast<term>(weight - weight_zero);
  }
  LOOMTILE_HOST_DEVICE auto value() const {
    return static_cast<std::conditional_t<is_float, float, i32>>(total);
  }

  X input_zero = 0;
  std::conditional_t<is_float, float, int> weight_zero = 0;
  term total = 0;
};

template <class X>
LOOMTILE_HOST_DEVICE product_sum<X> sum_of_products(const X& /*x*/, index_t /*channel*/) {
  return {};
}
template <class X>
LOOMTILE_HOST_DEVICE product_sum<X> sum_of_products(const X& /*x*/, index_t channel,
                                                    const auto& x_zero, const auto& w_zero) {
  return {x_zero[position{}], zero_point(w_zero, channel)};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
