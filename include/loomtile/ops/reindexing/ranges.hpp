// Ranges whose bounds come from other tensors' extents: of an axis, and of whole numbers.
#pragma once

#include "loomtile/ops/reindexing/extents_function.hpp"
#include "loomtile/ops/reindexing/parts.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The formulas of a range. It has any number of them, so that a shape rule can refuse that.
template <class... Formulas>
struct range_formulas {
  static constexpr void describe(message& text) { (Formulas::describe(text.add({", "})), ...); }

  LOOMTILE_HOST_DEVICE static constexpr cut of([[maybe_unused]] const auto&... operands) {
    const index_t values[] = {Formulas::of(operands...)..., 1, 1, 1};
    return {values[0], values[1], values[2]};
  }

  /// For a shape rule: whether the range is valid, and its bounds are known.
  static constexpr bool is_known(message& why, const cut& range) {
    const index_t least = min_of(min_of(range.begin, range.end), range.step);
    if (sizeof...(Formulas) != 2 && sizeof...(Formulas) != 3) {
      why.add({"give it a begin, an end, and perhaps a step"});
    } else if (least == broken_extent || range.step == 0) {
      why.add({"a bound is too large or divided by zero, or the step is zero"});
    }
    return why.empty() && least != pending_extent;
  }
};

/// Of the operands after the first, only the extents are used.
template <int Axis, int Arity, class... Formulas>
struct slice_between_op : op_base {
  using range = range_formulas<Formulas...>;
  static constexpr std::string_view name = "slice_between";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = Arity;

  LOOMTILE_HOST_DEVICE static constexpr int axis_in(int rank) {
    return Axis < 0 ? Axis + rank : Axis;
  }

  static constexpr void describe(message& text) {
    range::describe(text);
    describe_list(text, "axis", {Axis});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x, const auto&... others) {
    const int axis = axis_in(x.rank());
    if (!check_axis(why, axis, x)) return {};
    const cut part = range::of(x.shape, others.shape...);
    extents result = x.shape;
    result[axis] = range::is_known(why, part) ? part.count(x[axis]) : dyn;
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    map.is_measured = place > 0;
    if (place > 0) return;
    const cut part = [&]<int... Place>(std::integer_sequence<int, Place...> /*places*/) {
      return range::of(operands[Place].shape...);
    }(std::make_integer_sequence<int, Arity>{});
    const int axis = axis_in(map.operand.rank());
    map.follow_all();
    map.terms[axis].scale = part.step == pending_extent ? known_later : part.step;
    map.offsets[axis] = part.first(map.operand[axis]);
    map.is_slice = true;
    map.indivisible = ((1U << axis) | ... | axes_of_input<Formulas>);
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(position index, const X& x, const auto&... others) {
    constexpr int axis = axis_in(X::rank);
    const cut part = range::of(x, others...);
    index[axis] = part.first(x.extent(axis)) + index[axis] * part.step;
    return x[index];
  }
};

struct slice_between_signature {
  static constexpr std::string_view name = "slice_between";
  static constexpr std::string_view usage = "x | slice_between(lit<0>, extent_of<1>(y), axis<0>)";
  static constexpr option_kinds accepted{option_kind::axis};
  template <options Options, int Arity, class... Formulas>
  using op = slice_between_op<Options.axis_or(0, 0), Arity, Formulas...>;
};

/// It reads no operand. The first is a literal, since a node that is no leaf needs one.
template <int Arity, class... Formulas>
struct arange_op : op_base {
  using range = range_formulas<Formulas...>;
  static constexpr std::string_view name = "arange";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = Arity;

  static constexpr void describe(message& text) { range::describe(text); }

  static constexpr tensor_type shape(message& why, const auto&... operands) {
    const cut numbers = range::of(operands.shape...);
    return {
        dtype::i64,
        {range::is_known(why, numbers) ? numbers.steps_over(numbers.end - numbers.begin) : dyn}};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    map.is_measured = true;
    map.indivisible = 1;
  }

  LOOMTILE_HOST_DEVICE static i64 at(const position& index, const auto&... operands) {
    const cut numbers = range::of(operands...);
    return numbers.begin + index[0] * numbers.step;
  }
};

struct arange_signature {
  static constexpr std::string_view name = "arange";
  static constexpr std::string_view usage = "arange(lit<0>, extent_of<1>(x))";
  static constexpr option_kinds accepted{};
  template <options, int Arity, class... Formulas>
  using op = arange_op<Arity, Formulas...>;
};

}  // namespace detail

/// `x | slice_between(lit<0>, extent_of<1>(tokens), axis<0>)`
/// As `slice`, with a begin, an end and perhaps a step that each run works out.
template <detail::starts_extents First, class... Rest>
constexpr auto slice_between(const First& first, const Rest&... rest) {
  return detail::extents_function<detail::slice_between_signature>{}(first, rest...);
}

/// `arange(lit<0>, extent_of<1>(x))`
/// The `i64` from a begin to before an end, by 1 or by a step that follows them.
template <detail::starts_extents First, class... Rest>
constexpr auto arange(const First& first, const Rest&... rest) {
  return detail::extents_function<detail::arange_signature>{}(lit<0.0F>, first, rest...);
}

}  // namespace loomtile::inline LOOMTILE_ISA
