// Compares tensors within a stated tolerance.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <string>

#include "loomtile/core/tensor.hpp"

namespace support {

namespace lt = loomtile;

/// An element may be off by the sum of these three. NaN and infinities must match exactly.
struct tolerance {
  double absolute = 0;
  double of_each = 0;     ///< times the expected element's size
  double of_largest = 0;  ///< times the size of the largest finite expected element
};

inline constexpr tolerance exact{};

/// For float sums of up to a few thousand terms of size 1 or less, in any order. Their error
/// follows the terms, so a sum that cancels is no more accurate than its neighbours.
inline constexpr tolerance rounding{.absolute = 1e-6, .of_largest = 4e-6};

/// The same through Winograd's transforms, which scale the terms before they cancel.
inline constexpr tolerance winograd_rounding{.absolute = 1e-6, .of_largest = 1e-5};

/// Empty if the tensors agree. Otherwise how many elements do not, and the first of them.
template <class Actual, class Expected>
std::string difference(const lt::tensor<Actual>& actual, const lt::tensor<Expected>& expected,
                       const tolerance& within) {
  if (actual.extents() != expected.extents()) {
    return lt::detail::join({"the extents are ", actual.extents(), ", not ", expected.extents()});
  }
  double largest = 0;
  for (const Expected element : expected) {
    const auto value = static_cast<double>(element);
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }

  std::size_t wrong = 0;
  char first[128]{};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const auto got = static_cast<double>(actual[i]);
    const auto wanted = static_cast<double>(expected[i]);
    const double allowed =
        within.absolute + within.of_each * std::abs(wanted) + within.of_largest * largest;
    const bool agrees = std::isnan(wanted)   ? std::isnan(got)
                        : std::isinf(wanted) ? got == wanted
                                             : std::abs(got - wanted) <= allowed;
    if (agrees || wrong++ > 0) continue;
    std::snprintf(first, sizeof first, "element %zu is %.9g, not %.9g within %.3g", i, got, wanted,
                  allowed);
  }
  if (wrong == 0) return {};
  return lt::detail::join({wrong, " of ", expected.extents(), " differ: ", first});
}

template <class Actual, class Expected>
void check_close(const lt::tensor<Actual>& actual, const lt::tensor<Expected>& expected,
                 const tolerance& within = rounding) {
  const std::string fault = difference(actual, expected, within);
  CHECK_MESSAGE(fault.empty(), fault);
}

}  // namespace support
