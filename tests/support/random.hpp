// Made-up data that is the same on every run, with every compiler and standard library.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "loomtile/core/tensor.hpp"
#include "loomtile/expr/node.hpp"

namespace support {

namespace lt = loomtile;

/// A seed of its own for each name.
constexpr std::uint64_t seed_for(std::string_view name, std::uint64_t seed = 0) {
  return lt::detail::mix(seed, name);
}

/// Floats are uniform in [-1, 1), and bools even. Integers of 16 bits take every value, and others
/// every 8-bit value of their sign.
template <class T = float>
lt::tensor<T> random_tensor(const lt::extents& shape, std::uint64_t seed) {
  lt::tensor<T> values(shape);
  for (T& value : values) {
    seed = lt::detail::mix(seed, 1);
    const auto bits = static_cast<int>(seed >> 40U);
    if constexpr (std::is_floating_point_v<T>) {
      value = static_cast<T>(bits) / (1 << 23) - 1;
    } else if constexpr (lt::detail::half_float<T>) {
      value = T(static_cast<float>(bits) / (1 << 23) - 1);
    } else if constexpr (std::is_same_v<T, bool>) {
      value = bits % 2 == 1;
    } else if constexpr (sizeof(T) == 2) {
      value = static_cast<T>(bits);
    } else {
      value = static_cast<T>(bits % 256 - (std::is_signed_v<T> ? 128 : 0));
    }
  }
  return values;
}

/// Stands in for a weights file that has every param. Weights shrink with the number of terms that
/// they sum, so values stay near 1 however wide or deep the network is.
struct random_params {
  bool contains(std::string_view /*name*/) const { return true; }

  template <class T = float>
  lt::tensor<T> read(std::string_view name, const lt::extents& shape) const {
    lt::tensor<T> values = random_tensor<T>(shape, seed_for(name, seed));
    if constexpr (std::is_floating_point_v<T>) {
      T terms = 1;
      for (int axis = 1; axis < shape.rank(); ++axis) terms *= static_cast<T>(shape[axis]);
      for (T& value : values) value *= std::sqrt(3 / terms);
    }
    return values;
  }

  std::uint64_t seed = 0;
};

}  // namespace support
