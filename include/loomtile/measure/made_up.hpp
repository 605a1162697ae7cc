// Data for the leaves that a benchmark leaves unbound. It is the same on every call.
#pragma once

#include <cmath>
#include <string_view>
#include <type_traits>

#include "loomtile/core/tensor.hpp"
#include "loomtile/expr/node.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Fills a tensor with values that suit its likely role. Floats of rank 0 or 1 may be scales or
/// variances, so they are small and positive. Integers of those ranks are likely zero points or
/// indices, so they are zero.
template <class T>
void make_up(T* values, const extents& shape, std::string_view name, float limit) {
  node_id state = mix(0, name);
  for (index_t place = 0, count = element_count(shape); place < count; ++place) {
    state = mix(state, 1);
    const auto bits = static_cast<int>(state >> 41U);
    if constexpr (!std::is_integral_v<T>) {
      const float unit = static_cast<float>(bits) * 0x1p-23F;
      values[place] = T(shape.rank() > 1 ? (2 * unit - 1) * limit : (1 + unit) * 0x1p-10F);
    } else {
      values[place] = sizeof(T) <= 2 && shape.rank() > 1
                          ? static_cast<T>(std::is_same_v<T, bool> ? bits % 2 : bits)
                          : T{};
    }
  }
}

/// A source of made-up params, in place of a weights file. Weights are scaled down by the length of
/// their sums, so that each layer's results stay near 1.
struct made_up_params {
  bool contains(std::string_view /*name*/) const { return true; }

  template <class T>
  tensor<T> read(std::string_view name, const extents& shape) const {
    tensor<T> values(shape);
    const index_t terms = shape.rank() < 2 || values.empty() ? 3 : element_count(shape) / shape[0];
    make_up(values.data(), shape, name, std::sqrt(3 / static_cast<float>(terms)));
    return values;
  }
};

/// Calls `visit` with a zero of the element type.
void with_element(dtype type, auto visit) {
  [&]<int... Type>(std::integer_sequence<int, Type...>) {
    ((type == static_cast<dtype>(Type) ? visit(element_of<static_cast<dtype>(Type)>{}) : void()),
     ...);
  }(std::make_integer_sequence<int, dtype_count>{});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
