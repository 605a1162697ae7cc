#pragma once

#include <initializer_list>

#include "loomtile/ops/elementwise/arithmetic.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

inline constexpr std::string_view border_names[] = {"", ", border::edge", ", border::reflect",
                                                    ", border::wrap"};

/// `pads` are as below.
constexpr image_border as_image_border(border_kind kind, bool has_constant,
                                       std::initializer_list<int> pads) {
  const int count = static_cast<int>(pads.size()) / 2;
  int sides[2][2]{};  // before and after, the columns and the rows
  int place = 0;
  for (const int amount : pads) {
    const int from_last = count - 1 - place % count;
    if (amount < 0 || (amount > 0 && from_last > 1)) return {};
    if (amount > 0) sides[place / count][from_last] = amount;
    ++place;
  }
  return {true, kind, has_constant, sides[0][1], sides[0][0], sides[1][1], sides[1][0]};
}

/// `Pads` are the amounts to add before each of the last axes, and then the amounts to add after. A
/// second operand is the constant to pad with.
template <border_kind Border, int Arity, int... Pads>
struct pad_op : op_base {
  static constexpr std::string_view name = Arity == 1 ? "pad" : "pad_with";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = Arity;
  static constexpr int count = sizeof...(Pads) / 2;
  static constexpr int padding_operand = Arity == 1 ? 0 : 1;

  static constexpr image_border border = as_image_border(Border, Arity == 2, {Pads...});

  static constexpr void describe(message& text) {
    describe_list(text, "pads", {Pads...});
    text.add({border_names[static_cast<int>(Border)]});
  }

  LOOMTILE_HOST_DEVICE static constexpr index_t added(int axis, int rank, bool after) {
    constexpr int amounts[] = {Pads..., 0};
    return axis < rank - count ? 0 : amounts[axis - (rank - count) + (after ? count : 0)];
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x, const auto&... value) {
    if (count == 0 || count > x.rank())
      return refuse(why, {"give the input ", x.shape, " pads<...> for at most ", x.rank(),
                          " axes. Or, unless it has three, padding<...> for the last two"});
    if (((value.element != x.element || value.dyn_axes != 0 || element_count(value.shape) != 1) ||
         ...))
      return refuse(why, {"the value must be one ", x.element});
    if (Border != border_kind::constant && ((Pads < 0) || ...))
      return refuse(why, {"with a border, pads must not be negative. Use slice"});
    extents result = x.shape;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (x[axis] == dyn) continue;
      result[axis] += added(axis, x.rank(), false) + added(axis, x.rank(), true);
      if (result[axis] < 0 || (Border != border_kind::constant && x[axis] == 0 && result[axis] > 0))
        return refuse(why,
                      {"axis ", axis, " of the input ", x.shape, " is too short for its pads"});
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    if (place > 0) return;
    map.follow_all();
    map.is_moved = true;
    map.border = Border;
    const int rank = map.operand.rank();
    for (int axis = 0; axis < rank; ++axis) {
      map.offsets[axis] = -added(axis, rank, false);
      if (map.offsets[axis] != 0 || added(axis, rank, true) != 0) map.indivisible |= 1U << axis;
    }
  }

  template <class X, class... Value>
  LOOMTILE_HOST_DEVICE static auto at(position index, const X& x, const Value&... value) {
    using T = std::remove_const_t<typename X::value_type>;
    for (int axis = X::rank - count; axis < X::rank; ++axis) {
      const index_t extent = x.extent(axis);
      index[axis] -= added(axis, X::rank, false);
      if (index[axis] >= 0 && index[axis] < extent) continue;
      if (Border == border_kind::constant) return T{value[position{}]...};
      index[axis] = border_source(Border, index[axis], extent);
    }
    return T{x[index]};
  }
};

/// `Op`, with the number of a `border::constant` as a literal after its first operand.
template <class Op, int Mantissa, int Exponent>
struct with_border_value {};

template <class Op, int Mantissa, int Exponent, class X, class... Others>
struct lowering<with_border_value<Op, Mantissa, Exponent>, X, Others...> {
  using value = decltype(make_literal<number{Mantissa, Exponent, Exponent == 0}>());
  using type = applied<Op, X, decltype(in_type_of<Op, value, X>()), Others...>;
};

template <int Arity>
struct pad_signature {
  static constexpr std::string_view name = Arity == 1 ? "pad" : "pad_with";
  static constexpr std::string_view usage =
      Arity == 1 ? "x | pad(padding<1>, border::reflect)" : "x | pad_with(lit<1>, padding<1>)";
  static constexpr int arity = Arity;
  static constexpr option_kinds accepted =
      Arity == 1 ? option_kinds{option_kind::pads, option_kind::padding, option_kind::border}
                 : option_kinds{option_kind::pads, option_kind::padding};

  /// Turns `padding<...>` into `pads<...>`. It is refused for three axes, which may be a signal or
  /// an image.
  static constexpr options as_pads(options given, int rank) {
    if (!given.given.has(option_kind::padding)) return given;
    const window_spec& own = given.window;
    const int amounts[] = {own.rows.before, own.columns.before, own.rows.after, own.columns.after};
    for (int i = 0; i < 4; ++i) given.pairs[i] = amounts[i];
    given.pair_count =
        given.given.has(option_kind::pads) || own.pads_to_same() || rank == 3 ? 0 : 2;
    return given;
  }
  template <options Options, int... Place>
  static pad_op<static_cast<border_kind>(Options.mode(option_kind::border)),
                Options.list_size == 0 ? Arity : 2, Options.pairs[Place]...>
      op_with(std::integer_sequence<int, Place...>);

  template <options Options, class X, class...>
  static auto op_for() {
    constexpr options own = as_pads(Options, type_of<X>.rank());
    return decltype(op_with<own>(std::make_integer_sequence<int, 2 * own.pair_count>{})){};
  }

  template <options Options, class... Operands>
  using op = std::conditional_t<Options.list_size == 0,
                                adapting_literals<decltype(op_for<Options, Operands...>())>,
                                with_border_value<decltype(op_for<Options, Operands...>()),
                                                  Options.list[0], Options.list[1]>>;
};

}  // namespace detail

/// `x | pad(padding<1>, border::reflect)`
/// Adds zeros, or a `border`, by `pads<...>`, or to the last two axes by `padding<...>`.
inline constexpr detail::operator_function<detail::pad_signature<1>> pad{};

/// `x | pad_with(value, padding<1>)`
/// As `pad`, with one value of your choice, which may be given at each run.
inline constexpr detail::operator_function<detail::pad_signature<2>> pad_with{};

}  // namespace loomtile::inline LOOMTILE_ISA
