// Operators that take a tensor apart, or put one together.
#pragma once

#include <tuple>
#include <utility>

#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Part of an axis, as ONNX's Slice takes it: negative bounds count from the end, and are clamped.
struct cut {
  LOOMTILE_HOST_DEVICE constexpr index_t first(index_t extent) const {
    return placed(begin, extent, 0);
  }
  constexpr index_t count(index_t extent) const {
    if (extent == dyn || extent == 0) return extent;
    return steps_over(placed(end, extent, step < 0 ? -1 : 0) - first(extent));
  }
  constexpr index_t steps_over(index_t distance) const {
    return step < 0 ? ceil_div(max_of(-distance, 0), -step) : ceil_div(max_of(distance, 0), step);
  }
  LOOMTILE_HOST_DEVICE constexpr index_t placed(index_t bound, index_t extent,
                                                index_t lowest) const {
    const bool endless = bound == to_end || bound <= -to_end;
    const index_t place = endless     ? (bound < 0 ? -max_elements : max_elements)
                          : bound < 0 ? bound + extent
                                      : bound;
    return max_of(lowest, min_of(place, step < 0 ? extent - 1 : extent));
  }

  index_t begin = 0;
  index_t end = 0;
  index_t step = 1;
};

template <int Axis, int Begin, int End, int Step = 1>
struct slice_op : op_base {
  static constexpr std::string_view name = "slice";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;

  static constexpr void describe(message& text) {
    describe_list(text, "axis", {Axis});
    Step != 1       ? describe_list(text, "range", {Begin, End, Step})
    : End != to_end ? describe_list(text, "range", {Begin, End})
                    : describe_list(text, "range", {Begin});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (!check_axis(why, Axis, x)) return {};
    if (Step == 0) return refuse(why, {"a range's step must not be zero"});
    extents result = x.shape;
    result[Axis] = cut{Begin, End, Step}.count(x[Axis]);
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    map.follow_all();
    map.terms[Axis].scale = Step;
    map.offsets[Axis] = cut{Begin, End, Step}.first(map.operand[Axis]);
    map.is_slice = true;
    map.indivisible = 1U << Axis;
  }

  LOOMTILE_HOST_DEVICE static auto at(position index, const auto& x) {
    index[Axis] = cut{Begin, End, Step}.first(x.extent(Axis)) + index[Axis] * Step;
    return x[index];
  }
};

struct slice_signature {
  static constexpr std::string_view name = "slice";
  static constexpr std::string_view usage = "x | slice(axis<0>, range<0, 3>)";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::axis, option_kind::range};
  static constexpr option_kinds required{option_kind::range};
  template <options Options, class X>
  using op = slice_op<Options.axis_or(0, type_of<X>.rank()), Options.list[0], Options.list[1],
                      Options.list[2]>;
};

template <int Axis, int Arity>
struct concat_op : op_base {
  static constexpr std::string_view name = "concat";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = Arity;

  static constexpr void describe(message& text) { describe_list(text, "axis", {Axis}); }

  static constexpr tensor_type shape(message& why, const tensor_type& first, const auto&... rest) {
    if (!check_axis(why, Axis, first)) return {};
    extents result = first.shape;
    for (const tensor_type& next : {rest...}) {
      bool fits = next.element == first.element && next.rank() == first.rank();
      for (int axis = 0; fits && axis < first.rank(); ++axis) {
        const bool unknown = result[axis] == dyn || next[axis] == dyn;
        fits = axis == Axis || may_equal(result[axis], next[axis]);
        if (fits)
          result[axis] = axis != Axis ? max_of(result[axis], next[axis])
                         : unknown    ? dyn
                                      : result[axis] + next[axis];
      }
      if (!fits) {
        return refuse(why, {"the operands ", first.element, first.shape, " and ", next.element,
                            next.shape, " may differ only in their extents along axis ", Axis,
                            ". Choose another axis<N>, or reshape one"});
      }
    }
    return {first.element, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    map.follow_all();
    for (int before = 0; before < place; ++before) map.offsets[Axis] -= operands[before][Axis];
    map.is_piece = true;
    map.indivisible = 1U << Axis;
  }

  LOOMTILE_HOST_DEVICE static auto at(position index, const auto& first, const auto&... rest) {
    if constexpr (sizeof...(rest) > 0) {
      if (index[Axis] >= first.extent(Axis)) {
        index[Axis] -= first.extent(Axis);
        return at(index, rest...);
      }
    }
    return first[index];
  }
};

/// The axis along which an operator joins its operands, or -1.
template <class Op>
inline constexpr int joined_axis = -1;
template <int Axis, int Arity>
inline constexpr int joined_axis<concat_op<Axis, Arity>> = Axis;

/// More operands than a node can have are joined in groups, which costs no copy.
template <int Axis, class First, class... Rest>
static constexpr auto concat_of(operand_list<First, Rest...> /*operands*/) {
  if constexpr (sizeof...(Rest) == 0) {
    return First{};
  } else if constexpr (sizeof...(Rest) < max_arity) {
    return apply<concat_op<Axis, 1 + sizeof...(Rest)>, First, Rest...>();
  } else {
    return apply<concat_op<Axis, 2>, First, decltype(concat_of<Axis>(operand_list<Rest...>{}))>();
  }
}

struct concat_function {
  static constexpr std::string_view usage = "concat(a, b, ..., axis<1>)";
  static constexpr option_kinds accepted{option_kind::axis};
  static constexpr option_kinds required{option_kind::axis};

  template <class... Arguments>
  constexpr auto operator()(const Arguments&... /*arguments*/) const {
    if constexpr (!((expression<Arguments> || is_option<Arguments>)&&...) ||
                  !(expression<Arguments> || ...)) {
      refusal<message{"concat: it takes expressions and an axis. Write ", usage,
                      sizeof...(Arguments) == 1 ? ", with no `|`" : ""}>::report();
      return refused_expr{};
    } else if constexpr (!options_in<concat_function, Arguments...>::are_valid) {
      refusal<message{"concat: ", options_in<concat_function, Arguments...>::why.view()}>::report();
      return refused_expr{};
    } else {
      using operands = operands_in<Arguments...>;
      constexpr int rank = type_of<decltype(first_of(operands{}))>.rank();
      return concat_of<options_in<concat_function, Arguments...>::value.axis_or(0, rank)>(
          operands{});
    }
  }
};

/// Where part `place` begins.
constexpr int start_of_part(std::initializer_list<int> sizes, int place) {
  int start = 0;
  for (const int size : sizes) start += place-- > 0 ? size : 0;
  return start;
}

template <class X, int Axis, int... Sizes, int... Place>
static constexpr auto parts_of(std::integer_sequence<int, Place...> /*places*/) {
  constexpr tensor_type x = type_of<X>;
  constexpr int axis = Axis < 0 ? Axis + x.rank() : Axis;
  if constexpr (refused<X> || (axis >= 0 && axis < x.rank() && ((Sizes >= 0) && ...) &&
                               x[axis] == (0 + ... + Sizes))) {
    return std::tuple{apply<
        slice_op<axis, start_of_part({Sizes...}, Place), start_of_part({Sizes...}, Place + 1)>,
        X>()...};
  } else {
    refusal<message{"split: axis ", Axis, " of the input ", x.shape,
                    " must have a static extent, which the ", sizeof...(Sizes),
                    " parts add up to. Or use slice"}>::report();
    return std::tuple{(static_cast<void>(Place), refused_expr{})...};
  }
}

template <class Along>
inline constexpr bool is_axis_option = std::same_as<Along, dyn_option<option_kind::axis>>;
template <int Axis>
inline constexpr bool is_axis_option<option<option_kind::axis, Axis>> = true;

template <class Along>
concept axis_option = is_axis_option<Along>;

using first_axis = option<option_kind::axis, 0>;

template <int Axis>
constexpr known axis_in(option<option_kind::axis, Axis> /*along*/) {
  return Axis;
}
constexpr known axis_in(dyn_option<option_kind::axis> /*along*/) { return {dyn, true}; }

}  // namespace detail

/// `const auto [a, b] = split_into<3, 5>(x, axis<1>);`
/// A `std::tuple` of slices with these extents, along axis 0 or `axis<N>`.
template <detail::known... Sizes, expression X, detail::axis_option Along = detail::first_axis>
  requires(sizeof...(Sizes) > 0)
constexpr auto split_into(X /*x*/, Along /*along*/ = {}) {
  constexpr detail::known along = detail::axis_in(Along{});
  constexpr std::make_integer_sequence<int, sizeof...(Sizes)> places;
  if constexpr (along.is_dyn || (Sizes.is_dyn || ...)) {
    detail::refusal<detail::message{along.is_dyn ? "split: axis" : "split_into",
                                    detail::needs_a_number}>::report();
    return detail::parts_of<detail::refused_expr, 0, Sizes.value...>(places);
  } else {
    return detail::parts_of<X, along.value, Sizes.value...>(places);
  }
}

/// `const auto [a, b] = split_evenly<2>(x, axis<1>);`
/// As `split_into`, for equal parts, of which the last may be shorter.
template <detail::known Parts, expression X, detail::axis_option Along = detail::first_axis>
  requires(Parts.is_dyn || Parts.value > 0)
constexpr auto split_evenly(X x, Along along = {}) {
  return [=]<int... Place>(std::integer_sequence<int, Place...> /*places*/) {
    constexpr int parts = sizeof...(Place);
    constexpr auto extent = static_cast<int>(extent_v<detail::axis_in(Along{}).value, X>);
    constexpr int size = (extent + parts - 1) / parts;
    return split_into<(Place + 1 < parts ? size : extent - size * Place)...>(x, along);
  }(std::make_integer_sequence<int, detail::value_for<"split_evenly", Parts>()>{});
}

/// `x | slice(axis<1>, range<0, 3>)`
/// A `range<Begin, End, Step>` of axis 0, or of `axis<N>`. Bounds past the axis are clamped.
inline constexpr detail::operator_function<detail::slice_signature> slice{};

/// `concat(a, b, ..., axis<1>)`
/// Joins tensors along an axis.
inline constexpr detail::concat_function concat{};

}  // namespace loomtile::inline LOOMTILE_ISA
