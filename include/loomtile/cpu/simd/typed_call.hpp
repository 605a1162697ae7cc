// Applies an element-wise operator to vectors, where not all of its types are f32.
//
// lanes.hpp says which vector holds each element type. One rule serves every operator. If it has a
// floating operand or result, it takes the vectors as they are. Otherwise it computes on vectors of
// integers, and its result is wrapped around to its type. What has no such form runs in a loop over
// the lanes, which the compiler may vectorise.
#pragma once

#include <concepts>
#include <limits>
#include <type_traits>

#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A narrow result that was computed in integers. It is a vector of floats, as lanes.hpp wants, but
/// stores and further integer operators take the integers, so the conversion is often dead code.
template <class V>
struct whole_numbers : V {
  using floats = V;

  LOOMTILE_INLINE auto to_integers() const { return integers; }
  LOOMTILE_INLINE void narrow(auto* to, int count) const { integers.narrow(to, count); }

  typename V::template register_of<i32> integers;
};

/// The vector itself, or the floats of `whole_numbers`.
template <class Value>
LOOMTILE_INLINE inline auto plain_lanes(Value value) {
  if constexpr (requires { typename Value::floats; }) {
    return static_cast<typename Value::floats>(value);
  } else {
    return value;
  }
}

/// Whether every value of `From` is one of `To`.
template <class To, class From>
concept contains_values_of =
    (std::is_signed_v<To> || !std::is_signed_v<From>)&&std::numeric_limits<To>::digits >=
    std::numeric_limits<From>::digits;

/// What an operator returned, in the vector `Held` that holds its type `T`.
template <class T, class Held, bool Wraps, class Value>
LOOMTILE_INLINE inline auto held_result(Value value) {
  if constexpr (requires { typename Value::vector; }) {  // a comparison's mask
    using V = std::conditional_t<float_vector<Held>, typename Value::vector, Held>;
    return held_result<T, Held, false>(value.pick(V(1), V(0)));
  } else if constexpr (Wraps && sizeof(T) < sizeof(typename Value::value_type)) {
    return held_result<T, Held, false>(value.template wrapped_to<T>());
  } else if constexpr (float_vector<Held> == float_vector<Value>) {
    return reinterpret_lanes<Held>(value);
  } else if constexpr (float_vector<Held>) {
    return whole_numbers<Held>{value.to_floats(), value};
  } else {
    return value.to_integers();
  }
}

/// A vector's elements in memory.
template <class T, int Lanes>
struct lane_array {
  /// Lanes past the first `count` repeat the first, so that each holds a real element.
  LOOMTILE_INLINE lane_array(auto value, int count) {
    if constexpr (std::same_as<T, i32>) {
      value.to_integers().store(of);
    } else {
      all_lanes{}.store(value, of);
    }
    for (int i = count; i < Lanes; ++i) of[i] = of[0];
  }

  T of[Lanes];
};

template <class Op, int Lanes, class Result, class... Types>
[[gnu::flatten]] LOOMTILE_NOINLINE void apply_by_lane(Result* __restrict to,
                                                      const lane_array<Types, Lanes>&... from) {
  for (int i = 0; i < Lanes; ++i)
    to[i] = static_cast<Result>(host_source::apply<Op>(from.of[i]...));
}

/// How many of a source's lanes, from the first, hold elements. A source that cannot tell is given
/// only operators that `runs_in_lanes` allows, which no value in the other lanes can harm.
template <int Lanes>
LOOMTILE_INLINE inline int active_lanes_of(const auto& source) {
  if constexpr (requires { source.active_lanes(); }) return source.active_lanes();
  return Lanes;
}

/// `value` with 1 in the lanes past the first `count`, so that they divide by no zero.
template <class V>
LOOMTILE_INLINE inline V ones_from(int count, V value) {
  if (count == V::lanes) return value;
  typename V::value_type lanes[V::lanes];
  V(1).store(lanes);
  value.store_first(lanes, count);
  return V::load(lanes);
}

template <class Op, class Result, class... Types, class... Values>
LOOMTILE_INLINE inline auto apply_to_lanes(typed_op<Op, Result, Types...> typed, const auto& source,
                                           Values... values) {
  using held = decltype(source.broadcast(Result{}));
  constexpr int lanes = held::lanes;
  if constexpr (decltype(typed)::is_by_lane) {
    static_assert(
        Op::is_built_in || requires { source.active_lanes(); },
        "a user's operator must not see lanes that hold no element");
    Result results[lanes];
    apply_by_lane<Op, lanes, Result, Types...>(
        results, lane_array<Types, lanes>(values, active_lanes_of<lanes>(source))...);
    return all_lanes{}.load<decltype(source.broadcast(0.0F))>(results);
  } else if constexpr (decltype(typed)::has_floats) {
    return held_result<Result, held, false>(source.template apply<Op>(plain_lanes(values)...));
  } else if constexpr (selects<Op> &&
                       (std::same_as<Result, bool> || ... || std::same_as<Result, Types>)&&(
                           (float_vector<Values> && !requires { typename Values::floats; }) &&
                           ...)) {
    return held_result<Result, held, false>(source.template apply<Op>(values...));
  } else if constexpr (divides<Op>) {
    const int count = active_lanes_of<lanes>(source);
    return held_result<Result, held, std::is_signed_v<Result>>(
        source.template apply<Op>(ones_from(count, values.to_integers())...));
  } else {
    constexpr bool wraps = !selects<Op> || !(contains_values_of<Result, Types> && ...);
    return held_result<Result, held, wraps>(source.template apply<Op>(values.to_integers()...));
  }
}

/// The widest element that an epilogue computes with, in bytes; at least 4 unless all are integers.
template <class Epilogue>
inline constexpr int widest_lane = 4;
template <>
inline constexpr int widest_lane<epilogue<>> = 1;
template <class Op, class Result, class... Types, class... Arguments, class... Rest>
  requires(!typed_op<Op, Result, Types...>::is_by_lane &&
           !typed_op<Op, Result, Types...>::has_floats)
inline constexpr int
    widest_lane<epilogue<instruction<typed_op<Op, Result, Types...>, Arguments...>, Rest...>> = [] {
      int widest = widest_lane<epilogue<Rest...>>;
      for (const auto size : {sizeof(Result), sizeof(Types)...})
        widest = static_cast<int>(size) > widest ? static_cast<int>(size) : widest;
      return widest;
    }();

/// The vector for a step that has no core, given that of floats. Where every value is a narrow
/// integer it is one of those, with two or four times the lanes.
template <class Epilogue, class V>
using narrowest_vector = typename V::template register_of<std::conditional_t<
    widest_lane<Epilogue> == 1, i8, std::conditional_t<widest_lane<Epilogue> == 2, i16, float>>>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
