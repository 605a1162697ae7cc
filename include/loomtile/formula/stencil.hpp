// `stencil`. With one operand it is an operator of its own. With more it is a formula: a user's
// function of the cells of each padded image, and of one value of each other operand.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <utility>

#include "loomtile/expr/typed_op.hpp"
#include "loomtile/formula/compute.hpp"
#include "loomtile/ops/calling/composition.hpp"
#include "loomtile/ops/custom.hpp"
#include "loomtile/ops/reindexing/pad.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

constexpr unsigned bits_of(std::initializer_list<bool> flags) {
  unsigned bits = 0;
  for (std::size_t place = 0; place < flags.size(); ++place)
    bits |= flags.begin()[place] ? 1U << place : 0;
  return bits;
}

/// A bit for each operand that `F` takes as `Cells`, or zero if it cannot be called. `Images` has a
/// bit for each that may be, and the first must. Cells are tried before a value.
template <class F, class Cells, int Arity, unsigned Images, class... Taken>
constexpr unsigned taken_as_cells() {
  constexpr int place = sizeof...(Taken);
  if constexpr (place == Arity) {
    return std::is_invocable_v<F, Taken&...> ? bits_of({std::is_same_v<Taken, Cells>...}) : 0;
  } else if constexpr (place > 0 && !has_bit(Images, place)) {
    return taken_as_cells<F, Cells, Arity, Images, Taken..., float>();
  } else if constexpr (place == 0 ||
                       taken_as_cells<F, Cells, Arity, Images, Taken..., Cells>() != 0) {
    return taken_as_cells<F, Cells, Arity, Images, Taken..., Cells>();
  } else {
    return taken_as_cells<F, Cells, Arity, Images, Taken..., float>();
  }
}

template <class F, window_spec Window, int... Rank>
inline constexpr unsigned windowed_operands =
    sizeof...(Rank) > max_arity
        ? 0
        : taken_as_cells<F, window_cells<float, Window.rows.size, Window.columns.size>,
                         sizeof...(Rank), bits_of({Rank == 4 ...})>();

/// Checks the rows and columns of a further operand against those of the first image `x`.
constexpr bool check_plane(message& why, const window_spec& window, bool is_windowed,
                           const tensor_type& operand, const tensor_type& x) {
  const tensor_type result = slide_over(why, window, x, x[1]);
  const tensor_type& wanted = is_windowed ? x : result;
  for (int axis = 3, own = operand.rank() - 1; why.empty() && axis >= 2 && own >= 0;
       --axis, --own) {
    if (may_equal(operand[own], wanted[axis]) || (!is_windowed && operand.broadcasts(own)))
      continue;
    why.add({"the operand ", operand.shape,
             is_windowed
                 ? " is taken as windows, so give it the rows and columns of the first image "
                 : " is taken as one value, so make it broadcast to the result ",
             wanted.shape});
  }
  return why.empty();
}

/// Its first operand, once a run has checked that against the first image. It is a view. A formula
/// alone would accept planes that differ, and compute what they have in common.
template <window_spec Window, bool IsWindowed>
struct checked_plane_op : op_base {
  static constexpr std::string_view name = "stencil_operand";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 2;

  static constexpr void describe(message& text) {
    describe_list(text, IsWindowed ? "window" : "value_for_window",
                  {Window.rows.size, Window.columns.size});
    Window.describe(text);
  }

  static constexpr tensor_type shape(message& why, const tensor_type& operand,
                                     const tensor_type& x) {
    return check_plane(why, Window, IsWindowed, operand, x) ? operand : tensor_type{};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    map.is_measured = place > 0;
    if (place > 0) return;
    map.follow_all();
    map.indivisible = 0b11U << map.operand.rank() >> 2U;
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& operand,
                                      const auto& /*x*/) {
    return operand[index];
  }
};

/// A term's values for each row and column of a window.
template <class Row, class Column>
struct cells_op : term_op<node_kind::reduce, static_cast<index_t>(reduces_by::cells), Row, Column> {
  static constexpr std::string_view name = "cells_over";
  static constexpr int arity = 1;
  static constexpr tensor_type shape(message& /*why*/, const tensor_type& cell) { return cell; }
};

/// `F` of cells and values.
template <class F, int Arity>
struct map_cells_op : map_op<F, float, Arity> {};

/// Cells of vectors are large, and g++ would copy them for each call that passed them on by value.
template <class F, int Arity>
struct operator_call<map_cells_op<F, Arity>> {
  LOOMTILE_CALLS_EITHER
  template <class... Values>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto on(const auto& source, const Values&... values) {
    if constexpr (!element<decltype(source.broadcast(0.0F))> &&
                  std::is_invocable_v<F, const Values&...>) {
      return as_written(F{}(values...));
    } else {
      return source.template apply<map_cells_op<F, Arity>>(values...);
    }
  }
};

/// The definition of a `composition`. `Windowed` is from `windowed_operands`.
template <class F, window_spec Window, unsigned Windowed>
class stencil_formula {
 public:
  static constexpr std::string_view name = F::name;

  static constexpr void check(message& why, const tensor_type& x, const auto&... others) {
    if (!check_cells(why, Window) || !check_image(why, x) || !check_float(why, "input", x)) return;
    if (Windowed == 0) {
      why.add({"its function cannot be called with these operands. It needs a parameter for each, ",
               "and six at most: window_cells<V, ", Window.rows.size, ", ", Window.columns.size,
               "> or V for an image with four axes, and V for any other"});
    } else if (Window.pads_to_same() && ((x[2] == dyn && Window.rows.stride > 1) ||
                                         (x[3] == dyn && Window.columns.stride > 1))) {
      why.add({"with several operands, a stride and dyn rows or columns, give the padding<...> ",
               "in numbers"});
    }
    tensor_type planes{x.element, {x[0], x[1], 1, 1}, x.dyn_axes & 0b11U};
    int place = 1;
    for (const tensor_type& other : {others...}) {
      if (!why.empty() || !check_float(why, "operand", other) ||
          !check_plane(why, Window, has_bit(Windowed, place++), other, x))
        return;
      message unequal;
      if (other.rank() <= 4) planes = broadcast_shapes(unequal, planes, with_planes_of_one(other));
      if (other.rank() > 4 || !unequal.empty())
        why.add({"the operand ", other.shape, " does not fit the first image ", x.shape,
                 ". Give it four axes at most, and the same batch and channels, or a static 1"});
    }
  }

  template <class X, class... Others>
  static constexpr auto of(X /*x*/, Others... /*others*/) {
    return formula_of<X, Others...>(std::make_integer_sequence<int, sizeof...(Others)>{});
  }

 private:
  static constexpr tensor_type with_planes_of_one(tensor_type type) {
    for (int axis = type.rank() - 1; axis >= 0 && axis >= type.rank() - 2; --axis)
      type.shape[axis] = 1, type.dyn_axes &= ~(1U << axis);
    return type;
  }

  using row = index_variable<"h", dyn>;
  using column = index_variable<"w", dyn>;
  using cell_row = index_variable<"r", Window.rows.size>;
  using cell_column = index_variable<"s", Window.columns.size>;

  template <int Factor, class Variable>
  using times =
      std::conditional_t<Factor == 1, Variable, decltype(index_constant<Factor>{} * Variable{})>;

  /// Whether some operand decides the result's batch or channels. If none does, there is one.
  template <int Axis, class... Operands>
  static constexpr index_t extent_along =
      ((type_of<Operands>.rank() < 4 - Axis ||
        type_of<Operands>.broadcasts(type_of<Operands>.rank() - 4 + Axis)) &&
       ...)
          ? 1
          : dyn;

  /// The result's variable for an axis of `E`, or zero where that is broadcast.
  template <class E, class Variables, int Axis>
  using index_on =
      std::conditional_t<type_of<E>.broadcasts(Axis), index_constant<0>,
                         std::tuple_element_t<Axis + 4 - type_of<E>.rank(), Variables>>;

  template <class E>
  static constexpr auto padded() {
    // With no stride, padding to the same size is equal for all extents.
    constexpr placed_slide rows = Window.over_rows(max_of(type_of<E>[2], 1));
    constexpr placed_slide columns = Window.over_columns(max_of(type_of<E>[3], 1));
    constexpr bool is_given = requires { F::padding; };
    using op = pad_op<border_kind::constant, is_given ? 2 : 1, rows.before, columns.before,
                      rows.after, columns.after>;
    if constexpr (!Window.has_padding()) {
      return E{};
    } else if constexpr (is_given) {
      return apply<op, E, literal_expr<float, stencil_op<F, Window>::template init<float>>>();
    } else {
      return apply<op, E>();
    }
  }

  template <class Variables, class E, int... Axis>
  static constexpr auto value_of(std::integer_sequence<int, Axis...> /*axes*/) {
    return E{}(index_on<E, Variables, Axis>{}...);
  }

  /// What `F` is given of the operand `E`.
  template <class Variables, bool IsWindowed, class E>
  static constexpr auto argument() {
    if constexpr (is_literal<E>) {
      return E{};
    } else if constexpr (IsWindowed) {
      return apply<cells_op<cell_row, cell_column>,
                   decltype(padded<E>()(
                       index_on<E, Variables, 0>{}, index_on<E, Variables, 1>{},
                       times<Window.rows.stride, row>{} + times<Window.rows.dilation, cell_row>{},
                       times<Window.columns.stride, column>{} +
                           times<Window.columns.dilation, cell_column>{}))>();
    } else {
      return value_of<Variables, E>(std::make_integer_sequence<int, type_of<E>.rank()>{});
    }
  }

  template <bool IsWindowed, class E, class X>
  static constexpr auto checked() {
    constexpr tensor_type own = type_of<E>;
    constexpr bool has_plane = IsWindowed || own.shape != with_planes_of_one(own).shape;
    if constexpr (has_plane && (own.dyn_axes | type_of<X>.dyn_axes) != 0) {
      return apply<checked_plane_op<Window, IsWindowed>, E, X>();
    } else {
      return E{};
    }
  }

  template <class X, class... Others, int... Place>
  static constexpr auto formula_of(std::integer_sequence<int, Place...> /*others*/) {
    using item = index_variable<"n", extent_along<0, X, Others...>>;
    using channel = index_variable<"c", extent_along<1, X, Others...>>;
    using variables = std::tuple<item, channel, row, column>;
    return compute<item{}, channel{}, row{}, column{}>(
        apply<map_cells_op<F, 1 + sizeof...(Others)>, decltype(argument<variables, true, X>()),
              decltype(argument<
                       variables, has_bit(Windowed, Place + 1),
                       decltype(checked<has_bit(Windowed, Place + 1), Others, X>())>())...>());
  }
};

template <class F, int Arity>
struct stencil_signature {
  static constexpr std::string_view name = F::name;
  static constexpr std::string_view usage = "stencil<F>(x, others..., window<3>, padding<1>)";
  static constexpr int arity = Arity;
  static constexpr option_kinds accepted{option_kind::window, option_kind::stride,
                                         option_kind::padding, option_kind::dilation};
  static constexpr option_kinds required{option_kind::window};

  template <window_spec Window, class X, class... Others>
  static auto op_for() {
    if constexpr (Arity == 1 || (refused<X> || ... || refused<Others>)) {
      return stencil_op<F, Window>{};
    } else {
      constexpr unsigned windowed = windowed_operands<F, Window, 4, type_of<Others>.rank()...>;
      return composition<stencil_formula<F, Window, windowed>>{};
    }
  }
  template <options Options, class... Operands>
  using op = decltype(op_for<Options.window, Operands...>());
};

/// The operands that a call will have. It waits for its first if `F` needs one more.
template <class F, class Given, class... Operands>
constexpr int stencil_arity(operand_list<Operands...> /*operands*/) {
  constexpr int count = sizeof...(Operands);
  if constexpr (count == 0) {
    return 1;
  } else if constexpr (!Given::are_valid || (refused<Operands> || ...)) {
    return count;
  } else if constexpr (windowed_operands<F, Given::value.window, type_of<Operands>.rank()...> !=
                       0) {
    return count;
  } else {
    return windowed_operands<F, Given::value.window, 4, type_of<Operands>.rank()...> != 0
               ? count + 1
               : count;
  }
}

/// `lit<2>` is the float 2, as in arithmetic.
template <class Argument>
constexpr decltype(auto) literal_as_float(const Argument& argument) {
  if constexpr (integer_literal<Argument>) {
    return literal_expr<float, Argument::root::op::written>{};
  } else {
    return argument;
  }
}

template <class F>
struct stencil_function {
  template <class... Arguments>
  constexpr auto operator()(const Arguments&... arguments) const {
    using given = options_in<stencil_signature<F, 1>, Arguments...>;
    constexpr int arity = stencil_arity<F, given>(operands_in<Arguments...>{});
    return operator_function<stencil_signature<F, arity>>{}(literal_as_float(arguments)...);
  }
};

}  // namespace detail

/// `x | stencil<F>(others..., window<3>, options...)`
/// Applies `F` to the `window_cells` of each window of each channel. The stride defaults to 1, and
/// padding holds zero or `F::padding`. `F` takes each further operand as cells too, or as its one
/// value at the result's place: `stencil<F>(image, guide, sigma, window<5>, padding<2>)`.
/// Options: `stride`, `padding`, `dilation`.
template <class F>
inline constexpr detail::function_of_functor<F, detail::stencil_function<F>> stencil{};

}  // namespace loomtile::inline LOOMTILE_ISA
