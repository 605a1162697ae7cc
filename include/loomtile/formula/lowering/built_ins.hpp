// Says a formula in built-in operators, once patterns.hpp has found that it can be. Axes are
// labelled by their variables, as an einsum's are by letters.
#pragma once

#include <concepts>
#include <tuple>
#include <utility>

#include "loomtile/expr/subexpression.hpp"
#include "loomtile/formula/evaluator.hpp"
#include "loomtile/formula/lowering/patterns.hpp"
#include "loomtile/ops/contraction/conv.hpp"
#include "loomtile/ops/contraction/einsum.hpp"
#include "loomtile/ops/reduction/argmax.hpp"
#include "loomtile/ops/reindexing/pad.hpp"
#include "loomtile/ops/reindexing/parts.hpp"
#include "loomtile/ops/window/pool.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

constexpr char label_of_variable(int variable) { return static_cast<char>('A' + variable); }

constexpr axis_labels labels_of(const variable_list& variables) {
  axis_labels labels;
  for (const int variable : variables) labels.add(label_of_variable(variable));
  return labels;
}

/// The variables of a window's four roles. A role with none gets a label that nothing else has.
constexpr axis_labels labels_of_roles(std::initializer_list<int> variables) {
  axis_labels labels;
  for (const int variable : variables)
    labels.add(variable < 0 ? static_cast<char>('0' + labels.count) : label_of_variable(variable));
  return labels;
}

template <class Op>
inline constexpr bool pads_with_zeros = false;
template <int... Pads>
inline constexpr bool pads_with_zeros<pad_op<border_kind::constant, 1, Pads...>> =
    ((Pads >= 0) && ...);

/// Any operator takes terms, but some want more of tensors than that they broadcast, as `clip` does
/// of its bounds. The result is `absent` then, and if an operand is.
template <class Op, class... Operands>
static constexpr auto apply_if_it_fits() {
  if constexpr ((std::same_as<Operands, absent> || ...)) {
    return absent{};
  } else if constexpr (fits<Op, Operands...> &&
                       (Op::vector_axis < 0 ||
                        (type_of<Operands>.rank() + ...) ==
                            type_of<decltype(first_of(operand_list<Operands...>{}))>.rank())) {
    return apply<Op, Operands...>();
  } else {
    return absent{};
  }
}

/// `Formula` has a `view`, and its operands are these expressions.
template <class Formula, class... Operands>
struct in_built_ins {
  static constexpr tensor_type types[] = {type_of<Operands>...};
  static constexpr typed_formula view{Formula::view, types};
  static constexpr int root = view.root();
  static constexpr axis_labels result = labels_of(list_of(variables_below(view.rank)));

  static constexpr window_match window{view, root};
  static constexpr product_match product{view, root};
  static constexpr bool has_all_axes = view[root].variables == variables_below(view.rank);
  static constexpr bool multiplies =
      product.is_found && view.is_aligned(product.of[0]) && view.is_aligned(product.of[1]);

  /// It is `absent` if there is none.
  static constexpr auto expression() {
    if constexpr (!has_all_axes) {
      return absent{};
    } else if constexpr (window.is_found) {
      return arranged<result>(slid());
    } else if constexpr (multiplies) {
      return arranged<result>(multiplied());
    } else if constexpr (is_plain_reduction(view, root)) {
      return reduced();
    } else if constexpr (view.is_elementwise(root)) {
      return elementwise<root, result>(typename node_of<Formula, root>::arguments{});
    } else {
      return absent{};
    }
  }

 private:
  template <int Read>
  using tensor =
      std::tuple_element_t<static_cast<std::size_t>(view[Read].number), std::tuple<Operands...>>;

  static constexpr axis_labels labels_in(int read) {
    axis_labels labels;
    for (const int index : view[read])
      labels.add(label_of_variable(static_cast<int>(view[index].number)));
    return labels;
  }
  template <int Read>
  using whole = labelled<labels_in(Read), tensor<Read>>;

  template <int Node, axis_labels Order, int... Argument>
  static constexpr auto elementwise(std::integer_sequence<int, Argument...> /*arguments*/) {
    if constexpr (view[Node].kind == node_kind::read && view[Node].arity == 0) {
      return tensor<Node>{};
    } else if constexpr (view[Node].kind == node_kind::read) {
      return arranged<Order>(whole<Node>{});
    } else if constexpr (view[Node].kind == node_kind::literal) {
      return expr<typename list_named<view[Node].maker>::last>{};
    } else {
      return apply_if_it_fits<typename list_named<view[Node].maker>::last::op,
                              decltype(elementwise<Argument, Order>(
                                  typename node_of<Formula, Argument>::arguments{}))...>();
    }
  }

  /// It keeps its axes, as a row chain needs, until `arranged` squeezes them out.
  static constexpr auto reduced() {
    constexpr int body = view[root].arguments[0];
    constexpr axis_labels order = labels_of(view.axes_of(view[body].variables, body));
    constexpr unsigned axes = order.axes_outside(result);
    constexpr reduces_by how = view[root].how;
    constexpr reduction same = how == reduces_by::sum   ? reduction::sum
                               : how == reduces_by::max ? reduction::max
                                                        : reduction::min;
    using op = std::conditional_t<
        view[root].finds_index(),
        arg_extreme_op<how == reduces_by::argmax ? 1 : -1, std::countr_zero(axes), true, false>,
        reduce_op<same, axes, true>>;
    using values = decltype(elementwise<body, order>(typename node_of<Formula, body>::arguments{}));
    if constexpr (std::same_as<values, absent>) {
      return absent{};
    } else {
      return arranged<result>(labelled<order, applied<op, values>>{});
    }
  }

  static constexpr auto multiplied() {
    using left = whole<product.of[0]>;
    using right = whole<product.of[1]>;
    if constexpr (product.are_bytes) {
      constexpr axis_labels terms = right::labels.without(result);
      constexpr axis_labels rows = left::labels.within(result);
      constexpr axis_labels columns = right::labels.within(result);
      return labelled<rows + columns,
                      applied<linear_op<false>, decltype(arranged<rows + terms>(left{})),
                              decltype(arranged<columns + terms>(right{}))>>{};
    } else {
      return contracted<result>(left{}, right{});
    }
  }

  /// The part of a role's axis that the windows cover, or all from their start if it is `dyn`.
  static constexpr interval covered(int role) {
    const window_match::image_axis& own = window.of[role];
    const index_t count = own.axis < 0 ? dyn : view.extent(own.result);
    const bool needs_end =
        count != dyn &&
        own.window.windows_in(view.length(window.image, own.axis) - own.offset) > count;
    return {own.offset, needs_end ? own.offset + own.window.span(count) : to_end};
  }
  static constexpr bool is_cut(int role) {
    return covered(role).begin != 0 || covered(role).end != to_end;
  }

  template <int Role, class X>
  static constexpr auto cut_along(X x) {
    if constexpr (is_cut(Role)) {
      return apply<slice_op<Role, int{covered(Role).begin}, int{covered(Role).end}>, X>();
    } else {
      return x;
    }
  }

  /// The window, with the padding of `Pad` if a convolution can take that for its own.
  template <class Pad>
  static constexpr window_spec window_over() {
    const window_spec plain{window.of[2].window, window.of[3].window};
    window_spec padded = plain;
    if constexpr (pads_with_zeros<Pad>) {
      const int rank = view[window.image].arity;
      for (int axis = 0; axis < rank; ++axis) {
        slide other;
        slide& own = axis == window.of[2].axis   ? padded.rows
                     : axis == window.of[3].axis ? padded.columns
                                                 : other;
        own.before = static_cast<int>(Pad::added(axis, rank, false));
        own.after = static_cast<int>(Pad::added(axis, rank, true));
        if (other != slide{}) return plain;
      }
    }
    return window.weights < 0 || is_cut(2) || is_cut(3) ? plain : padded;
  }

  static constexpr axis_labels labels_of_image() {
    axis_labels labels;
    labels.count = view[window.image].arity;
    for (int role = 0; role < window_match::roles; ++role) {
      if (window.of[role].axis >= 0)
        labels.of[window.of[role].axis] = static_cast<char>('0' + role);
    }
    return labels;
  }

  static constexpr auto slid() {
    using given = tensor<window.image>;
    constexpr window_spec spec = window_over<typename given::root::op>();
    using unpadded = decltype([] {
      if constexpr (window_over<typename given::root::op>().has_padding()) {
        return operand_of<given, 0>{};
      } else {
        return given{};
      }
    }());
    constexpr axis_labels roles = labels_of_roles({-1, -1, -1, -1});
    using pixels = decltype(cut_along<3>(
        cut_along<2>(arranged<roles>(labelled<labels_of_image(), unpadded>{}))));
    constexpr axis_labels outputs = labels_of_roles(
        {window.of[0].result, window.of[1].result, window.of[2].result, window.of[3].result});
    if constexpr (window.weights >= 0) {
      constexpr axis_labels filters = labels_of_roles(
          {window.of[1].result, window.of[1].reduced, window.of[2].reduced, window.of[3].reduced});
      return labelled<outputs, applied<conv2d_op<spec, window.groups>, pixels,
                                       decltype(arranged<filters>(whole<window.weights>{}))>>{};
    } else {
      using reducer = std::conditional_t<window.is_mean, mean_reducer, maximum_reducer>;
      return labelled<outputs, applied<pool2d_op<reducer, spec, false>, pixels>>{};
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
