// Winograd's transforms along one axis, for any number of points. Outputs and taps are taken for
// the coefficients of polynomials, which are multiplied at some points (Toom and Cook).
//
// A transform of N points has the first N of: infinity, 0, 1, -1, 2, -2, 1/2, -1/2. So a shorter
// one's products can be added to a longer one's, and each is built on the one before it.
#pragma once

#include <utility>

#include "loomtile/core/config.hpp"
#include "loomtile/cpu/winograd/axis.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Bytes are transformed in 16 bits, and exactly. With so few points the transforms only add, and
/// weights are whole numbers if they are scaled up by so many bits.
inline constexpr int max_integer_points = 4;
inline constexpr int integer_weight_bits = 2;

/// Where a point lies, to some power. Point 0 is infinity, and has no place.
constexpr double point_power(int point, int exponent = 1) {
  constexpr double places[max_points] = {0, 0, 1, -1, 2, -2, 0.5, -0.5};
  return exponent == 0 ? 1 : places[point] * point_power(point, exponent - 1);
}

/// The point whose product every output of a patch has exactly once.
constexpr int unit_point(int points) { return points == 1 ? 0 : 2; }

/// A tap's share in the weight at one of some `points`.
constexpr double share_of_tap(int tap, int taps, int point, int points) {
  if (point == 0) return tap + 1 == taps ? 1 : 0;
  double share = point_power(point, tap);
  for (int other = 1; other < points; ++other) {
    if (other != point) share /= point_power(point) - point_power(other);
  }
  return share;
}

/// `sum` plus `value` times a point's power, or minus it if `Sign` is -1.
template <int Point, int Exponent, int Sign = 1, class V>
LOOMTILE_INLINE inline V add_scaled(V sum, V value) {
  constexpr auto factor = static_cast<float>(Sign * point_power(Point, Exponent));
  if constexpr (factor == 1) {
    return sum + value;
  } else if constexpr (factor == -1) {
    return sum - value;
  } else {
    return multiply_add(V(factor), value, sum);
  }
}

/// The inputs, weighted by the polynomial that is zero at all of an even number of points.
template <int Points, class V>
LOOMTILE_INLINE inline V vanishing_at(const V* inputs) {
  if constexpr (Points == 2) {
    return inputs[1];
  } else {
    return add_scaled<Points - 2, 2, -1>(vanishing_at<Points - 2>(inputs + 2),
                                         vanishing_at<Points - 2>(inputs));
  }
}

/// From `Points` inputs to as many points. Each point weighs the inputs by the polynomial that is
/// zero at all the others.
template <int Points, class V>
LOOMTILE_INLINE inline void to_points(const V* inputs, V* points) {
  if constexpr (Points <= 2) {
    points[0] = inputs[Points - 1];
    points[Points - 1] = inputs[0];
  } else {
    // The last point, or the last two if they are x and -x, are one more factor for all the rest.
    constexpr int added = 2 - Points % 2;
    constexpr int rest = Points - added;
    V factored[rest];
    LOOMTILE_UNROLLED
    for (int i = 0; i < rest; ++i)
      factored[i] = add_scaled<rest, added, -1>(inputs[i + added], inputs[i]);
    to_points<rest>(factored, points);
    const V low = vanishing_at<rest>(inputs);
    if constexpr (added == 1) {
      points[rest] = low;
    } else {
      const V high = vanishing_at<rest>(inputs + 1);
      points[rest] = add_scaled<rest, 1>(high, low);
      points[rest + 1] = add_scaled<rest, 1, -1>(high, low);
    }
  }
}

/// The finite points' products, each times the point's power. A pair x and -x comes as its sum,
/// which serves the even powers, and its difference.
template <int Points, int Exponent, class V>
LOOMTILE_INLINE inline V sum_of_powers(const V* paired) {
  constexpr int last = Points - 2 + Points % 2;
  const V value = paired[Points % 2 == 1 ? last : last + Exponent % 2];
  if constexpr (last == 2) {
    return Exponent == 0 ? value + paired[1] : value;
  } else {
    return add_scaled<last, Exponent>(sum_of_powers<last, Exponent>(paired), value);
  }
}

/// From the products at `Points` points, which it overwrites, to a patch's outputs.
template <int Points, int Patch, class V>
LOOMTILE_INLINE inline void from_points(V* products, V* outputs) {
  if constexpr (Points == 1) {
    outputs[0] = products[0];
  } else {
    LOOMTILE_UNROLLED
    for (int i = 2; i + 1 < Points; i += 2) {
      const V sum = products[i] + products[i + 1];
      products[i + 1] = products[i] - products[i + 1];
      products[i] = sum;
    }
    [&]<int... Output>(std::integer_sequence<int, Output...> /*all*/) LOOMTILE_INLINE {
      ((outputs[Output] = sum_of_powers<Points, Output>(products)), ...);
    }(std::make_integer_sequence<int, Patch>{});
    outputs[Patch - 1] = outputs[Patch - 1] + products[0];
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
