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
#include "loomtile/cpu/simd/rounded_bytes.hpp"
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

/// The vector itself, or the floats of `whole_numbers` or `rounded_bytes`.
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
  LOOMTILE_INLINE explicit lane_array(auto value) {
    if constexpr (std::same_as<T, i32>) {
      value.to_integers().store(of);
    } else {
      all_lanes{}.store(value, of);
    }
  }

  T of[Lanes];
};

/// It is a function of its own, since kernels are compiled with the vectoriser off.
template <class Op, int Lanes, class Result, class... Types>
[[gnu::flatten]] LOOMTILE_NOINLINE void apply_by_lane(Result* __restrict to,
                                                      const lane_array<Types, Lanes>&... from) {
  for (int i = 0; i < Lanes; ++i)
    to[i] = static_cast<Result>(host_source::apply<Op>(from.of[i]...));
}

/// The same in line, for i64, where copying the arrays would cost more than the vectoriser saves.
template <class Op, int Lanes, class Result, class... Types>
LOOMTILE_INLINE inline void apply_unrolled(Result* to, const lane_array<Types, Lanes>&... from) {
  LOOMTILE_UNROLLED
  for (int i = 0; i < Lanes; ++i)
    to[i] = static_cast<Result>(host_source::apply<Op>(from.of[i]...));
}

/// Unless `runs_in_lanes` allows the operator, every lane must hold a real element.
template <class Op, class Result, class... Types, class... Values>
LOOMTILE_INLINE inline auto apply_to_lanes(typed_op<Op, Result, Types...> typed, const auto& source,
                                           Values... values) {
  using held = decltype(source.broadcast(Result{}));
  constexpr int lanes = held::lanes;
  if constexpr (decltype(typed)::is_by_lane) {
    Result results[lanes];
    if constexpr (Op::is_built_in && !is_scalar_on_integers<Op>) {
      apply_unrolled<Op>(results, lane_array<Types, lanes>(values)...);
    } else {
      apply_by_lane<Op>(results, lane_array<Types, lanes>(values)...);
    }
    return all_lanes{}.load<held>(results);
  } else if constexpr (quantizes<Op> && packs_bytes<held, Result>) {
    return rounded_bytes<held, Result, Op::arity == 3>{
        source.template apply<Op>(plain_lanes(values)...),
        Op::in_steps(plain_lanes(nth<0>(values...)), plain_lanes(nth<1>(values...))),
        plain_lanes(nth<Op::arity - 1>(values...))};
  } else if constexpr (decltype(typed)::has_floats) {
    return held_result<Result, held, false>(source.template apply<Op>(plain_lanes(values)...));
  } else if constexpr (selects<Op> &&
                       (std::same_as<Result, bool> || ... || std::same_as<Result, Types>)&&(
                           (float_vector<Values> && !requires { typename Values::floats; }) &&
                           ...)) {
    return held_result<Result, held, false>(source.template apply<Op>(values...));
  } else {
    constexpr bool wraps = !selects<Op> || !(contains_values_of<Result, Types> && ...);
    return held_result<Result, held, wraps>(source.template apply<Op>(values.to_integers()...));
  }
}

template <class Argument>
inline constexpr bool is_inline_literal = false;
template <class Literal>
inline constexpr bool is_inline_literal<inline_literal<Literal>> = true;

/// The widest element that an epilogue computes with, in bytes. It is 4 unless all are narrow
/// integers.
template <class Epilogue>
inline constexpr int widest_lane = 4;
template <>
inline constexpr int widest_lane<epilogue<>> = 1;
template <class Op, class Result, class... Types, class... Arguments, class... Rest>
  requires(!typed_op<Op, Result, Types...>::has_floats && sizeof(Result) <= 4 &&
           ((sizeof(Types) <= 4) && ...))
inline constexpr int
    widest_lane<epilogue<instruction<typed_op<Op, Result, Types...>, Arguments...>, Rest...>> = [] {
      int widest = widest_lane<epilogue<Rest...>>;
      // Products stand in for a division by a literal, and need 16 bits. Any other is in doubles.
      constexpr int for_division = (is_inline_literal<Arguments> || ...) ? 2 : 4;
      if (divides<Op> && widest < for_division) widest = for_division;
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
