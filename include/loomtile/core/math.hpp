// Functions for operators' meanings. Each takes a scalar, on the host or a GPU, or a vector of
// floats.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "loomtile/core/extents.hpp"
#include "loomtile/core/scalar.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// What a functor computes with. Numbers beside a vector stand for a vector of them.
template <class V>
concept lane_value = std::is_arithmetic_v<V> || float_vector<V>;

template <class V>
concept float_value = std::floating_point<V> || float_vector<V>;

/// A vector in a register, whose `functions` need no loop over its lanes.
template <class V>
concept register_vector = requires { typename V::functions; };

/// Which whole number a float is rounded to. The values are those of x86's instructions.
enum class toward : std::uint8_t { nearest, floor, ceiling };

/// The type that two operands become. A number follows the other operand, so that a constant
/// written as a double does not make a float one.
template <class A, class B>
using common_value =
    std::conditional_t<float_vector<B> || (!float_vector<A> && std::same_as<B, float>), B, A>;

template <class V, class From>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE constexpr V converted(From value) {
  if constexpr (float_vector<V> && !float_vector<From>) {
    return V(static_cast<float>(value));
  } else {
    return static_cast<V>(value);
  }
}

template <class A, class B>
concept mixed_values =
    (float_vector<A> && std::is_arithmetic_v<B>) || (std::is_arithmetic_v<A> && float_vector<B>);

// Vectors define these between themselves.
#define LOOMTILE_MIXED_OPERATOR(symbol)                                              \
  template <class A, class B>                                                        \
    requires mixed_values<A, B>                                                      \
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline auto operator symbol(A a, B b) {       \
    return converted<common_value<A, B>>(a) symbol converted<common_value<A, B>>(b); \
  }
LOOMTILE_MIXED_OPERATOR(+)
LOOMTILE_MIXED_OPERATOR(-)
LOOMTILE_MIXED_OPERATOR(*)
LOOMTILE_MIXED_OPERATOR(/)
LOOMTILE_MIXED_OPERATOR(<)
LOOMTILE_MIXED_OPERATOR(<=)
LOOMTILE_MIXED_OPERATOR(>)
LOOMTILE_MIXED_OPERATOR(>=)
LOOMTILE_MIXED_OPERATOR(==)
LOOMTILE_MIXED_OPERATOR(!=)
#undef LOOMTILE_MIXED_OPERATOR

/// A product that is rounded, and not fused with a sum that follows.
template <class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V exact_product(V a, V b) {
#if defined(__CUDA_ARCH__)
  if constexpr (!float_vector<V>) return __fmul_rn(a, b);
#endif
  return value_barrier(a * b);
}

namespace not_by_argument {

/// `yes` where `condition` holds: a `bool`, or a comparison of vectors of any element type.
template <class Condition, class V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V pick(Condition condition, V yes, V no) {
  if constexpr (std::same_as<Condition, bool>) {
    return condition ? yes : no;
  } else {
    return condition.pick(yes, no);
  }
}

/// Whether a `bool` holds, or a comparison of vectors does in any lane.
template <class Condition>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline bool holds_anywhere(Condition condition) {
  if constexpr (std::same_as<Condition, bool>) {
    return condition;
  } else {
    return condition.any();
  }
}

}  // namespace not_by_argument

/// Any element as a float. Vectors hold every type but i32 so already.
template <class T>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline auto as_float(T value) {
  if constexpr (float_vector<T>) {
    return value;
  } else if constexpr (requires { value.to_floats(); }) {
    return value.to_floats();
  } else {
    return static_cast<float>(value);
  }
}

template <float_vector V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V operator-(V a) {
  return V(-0.0F) - a;
}

#define LOOMTILE_ASSIGNING_OPERATOR(assigning, symbol)                           \
  template <float_vector V, class B>                                             \
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V& operator assigning(V& a, B b) { \
    return a = a symbol b;                                                       \
  }
LOOMTILE_ASSIGNING_OPERATOR(+=, +)
LOOMTILE_ASSIGNING_OPERATOR(-=, -)
LOOMTILE_ASSIGNING_OPERATOR(*=, *)
LOOMTILE_ASSIGNING_OPERATOR(/=, /)
#undef LOOMTILE_ASSIGNING_OPERATOR

}  // namespace detail

/// Functions for your own operators. Each takes a scalar, on the host or a GPU, or a vector of
/// floats.
namespace math {

/// `yes` where `condition` holds, and `no` elsewhere. It stands in for `if`, which cannot take a
/// comparison of vectors. Conditions combine with `&&`, `||` and `!`.
template <class Condition, detail::lane_value A, detail::lane_value B>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline auto select(Condition condition, A yes, B no) {
  if constexpr (std::same_as<Condition, bool>) {
    using V = detail::common_value<A, B>;
    return condition ? detail::converted<V>(yes) : detail::converted<V>(no);
  } else {
    using V = typename Condition::vector;
    return condition.pick(detail::converted<V>(yes), detail::converted<V>(no));
  }
}

/// The larger, or NaN if either is.
template <detail::lane_value A, detail::lane_value B>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline auto max(A a, B b) {
  using detail::maximum;
  using V = detail::common_value<A, B>;
  return maximum(detail::converted<V>(a), detail::converted<V>(b));
}

/// The smaller, or NaN if either is.
template <detail::lane_value A, detail::lane_value B>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline auto min(A a, B b) {
  using detail::minimum;
  using V = detail::common_value<A, B>;
  return minimum(detail::converted<V>(a), detail::converted<V>(b));
}

/// The absolute value.
template <detail::lane_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V abs(V x) {
  if constexpr (detail::register_vector<V>) {
    return V::functions::abs(x);
  } else {
    return select(x <= V(0), static_cast<V>(V(0) - x), x);
  }
}

/// The square root.
template <detail::lane_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V sqrt(V x) {
  if constexpr (detail::float_vector<V>) {
    return x.square_root();
  } else if constexpr (LOOMTILE_FAST_MATH && std::same_as<V, float>) {
    // The root of a double is never estimated, and rounds to the same float.
    return static_cast<float>(detail::value_barrier(std::sqrt(detail::value_barrier(double{x}))));
  } else {
    return std::sqrt(x);
  }
}

/// Applies a function of one float to each lane in turn. It is slow, and for what the rest lacks.
LOOMTILE_CALLS_EITHER
template <detail::lane_value V, class Function>
LOOMTILE_HOST_DEVICE V each_lane(V x, Function function) {
  if constexpr (detail::float_vector<V>) {
    float lanes[V::lanes];
    x.store(lanes);
    for (float& lane : lanes) lane = function(lane);
    return V::load(lanes);
  } else {
    return function(x);
  }
}

/// e^x, within 2 units in the last place.
template <detail::lane_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V exp(V x) {
  if constexpr (detail::register_vector<V>) {
    return V::functions::exp(x);
  } else {
    return each_lane(
        x, [](auto lane) { return detail::as_written(std::exp(detail::as_written(lane))); });
  }
}

// Defines a function by one of <cmath>, and for registers by one of their `functions`.
#define LOOMTILE_CMATH_FUNCTION(title, of_scalars, of_registers)              \
  template <detail::float_value V>                                            \
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V title(V x) {                  \
    if constexpr (detail::register_vector<V>) {                               \
      return V::functions::of_registers(x);                                   \
    } else {                                                                  \
      return each_lane(x, [](auto lane) {                                     \
        return detail::as_written(std::of_scalars(detail::as_written(lane))); \
      });                                                                     \
    }                                                                         \
  }
/// The largest whole number that is not above `x`.
LOOMTILE_CMATH_FUNCTION(floor, floor, template whole<detail::toward::floor>)
/// The smallest whole number that is not below `x`.
LOOMTILE_CMATH_FUNCTION(ceil, ceil, template whole<detail::toward::ceiling>)
/// The nearest whole number. Ties go to the even number, unlike with `std::round`.
LOOMTILE_CMATH_FUNCTION(round, nearbyint, template whole<detail::toward::nearest>)

/// 1 / x.
template <detail::float_value V>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline V reciprocal(V x) {
  return detail::quotient(V(1), x);
}

/// `max`, by the operator's name.
template <detail::lane_value A, detail::lane_value B>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline auto maximum(A a, B b) {
  return math::max(a, b);
}
/// `min`, by the operator's name.
template <detail::lane_value A, detail::lane_value B>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline auto minimum(A a, B b) {
  return math::min(a, b);
}

}  // namespace math
}  // namespace loomtile::inline LOOMTILE_ISA
