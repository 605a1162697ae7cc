// Parts a scan's step in two. The step is an expression of the whole sequence, with stand-ins for
// the states. What does not depend on those is *hoisted*: it stays an ordinary expression, and is
// computed for all steps at once. The rest becomes the cell.
#pragma once

#include <utility>

#include "loomtile/expr/access_of.hpp"
#include "loomtile/expr/graph.hpp"
#include "loomtile/expr/subexpression.hpp"
#include "loomtile/ops/elementwise/cast.hpp"
#include "loomtile/ops/scan/scan_op.hpp"
#include "loomtile/ops/window/one_dimensional.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Stands in for a state. `Owner` tells it from the states of a scan inside the step.
template <node_id Owner, int Number>
struct state_leaf : op_base {
  static constexpr std::string_view name = "state";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 0;
  static constexpr void describe(message& text) { text.add({", ", Number, ", ", Owner >> 1U}); }
};

/// A cell as values, for a step of `Size` nodes.
template <int Size>
class cell_draft {
 public:
  struct value {
    cell_action action = cell_action::state;
    int node = -1;
    int number = 0;
    int features = 1;
    int arity = 0;
    int arguments[max_arity]{};
  };
  /// A hoisted node that the scan reads.
  struct operand {
    int node = -1;
    int added_axes = 0;   ///< after its own, so that it broadcasts as in NumPy
    bool is_row = false;  ///< it is an image of one row; see one_dimensional.hpp
    bool is_weights = false;
  };

  /// `states` has the stand-ins' ids, and `state` their type.
  constexpr cell_draft(const graph_view& step, std::initializer_list<node_id> states,
                       const tensor_type& state, int axis)
      : step_(step), rank_(state.rank()), states_(static_cast<int>(states.size())) {
    set_defaults(values);
    set_defaults(operands);
    const int last = rank_ - 1;
    may_mix_ = axis != last && !state.is_dyn(last) && state[last] > 0;
    has_features = may_mix_ && state[last] >= 8;
    for (const node_id id : states) {
      for (int index = 0; index < Size; ++index) {
        if (step[index].id == id) places_[index] = size + 1;
      }
      values[size++].features = static_cast<int>(state[last]);
    }
    for (int index = 0; index < Size && error.empty(); ++index) {
      for (int i = 0; i < step[index].op->arity && !varies(index); ++i) {
        if (varies(step[index].operands[i])) take_in(index);
      }
    }
    for (int place = 0; place < step.result_count; ++place)
      results[place] = argument({step.results[place]});
    if (error.empty() && states_ + operand_count >= max_operands)
      error = {"the step has ",
               states_,
               " states and reads ",
               operand_count,
               " other tensors, and ",
               max_operands - 1,
               " in all is the most. Join some with concat, outside the step, "
               "and slice the sum that they go into"};
    for (int place = 0; !has_features && place < size; ++place) values[place].features = 1;
  }

  constexpr unsigned weights() const {
    unsigned bits = 0;
    for (int i = 0; i < operand_count; ++i)
      bits |= operands[i].is_weights ? 1U << (states_ + i) : 0;
    return bits;
  }

  value values[(max_arity + 1) * Size + max_operands];
  int size = 0;
  operand operands[max_arity * Size + max_operands];
  int operand_count = 0;
  int results[max_operands]{};
  bool has_features = false;  ///< it mixes them, or has enough to fill a vector
  message error;

 private:
  constexpr bool varies(int index) const { return places_[index] > 0; }

  /// A `dyn` number of them must turn out to be the states'.
  constexpr int features_of(int index) const {
    const tensor_type& type = *step_[index].type;
    if (type.rank() == 0) return 1;
    return type.is_dyn(type.rank() - 1) ? values[0].features
                                        : static_cast<int>(type[type.rank() - 1]);
  }

  constexpr int add(const value& added) {
    const graph_node& node = step_[added.node];
    if (error.empty() && node.type->element != dtype::f32 && node.type->element != dtype::boolean)
      error = {instance_label(node).view(), " is of ", node.type->element,
               ", and what meets a state must be of floats or of bool"};
    values[size] = added;
    return size++;
  }

  constexpr int place_of(const operand& read) {
    int place = 0;
    while (place < operand_count &&
           (operands[place].node != read.node || operands[place].added_axes != read.added_axes ||
            operands[place].is_weights != read.is_weights))
      ++place;
    if (place == operand_count) operands[operand_count++] = read;
    return states_ + place;
  }

  constexpr int argument(const operand& read) {
    if (varies(read.node)) return places_[read.node] - 1;
    if (step_[read.node].op->kind == op_kind::literal)
      return add({cell_action::literal, read.node});
    const int features = read.added_axes > 0 ? 1 : features_of(read.node);
    return add({cell_action::read, read.node, place_of(read), features});
  }

  /// Whether a node only turns a signal into an image of one row, or back.
  constexpr bool changes_to_row_or_back(int index) const {
    const graph_node& node = step_[index];
    if (!node.op->is("unsqueeze")) return node.op->is("from_row");
    const access_map map = access_of(step_, index, 0);
    return rank_ == 3 && map.operand.rank() == 3 && map.result.rank() == 4 &&
           map.axis_moving_with(2) < 0;
  }

  /// Adds a node that depends on a state.
  constexpr void take_in(int index) {
    const graph_node& node = step_[index];
    const op_info& op = *node.op;
    value own{cell_action::elementwise, index, 0, features_of(index), op.arity};
    const bool mixes = may_mix_ && node.type->rank() == rank_;
    if (changes_to_row_or_back(index)) {
      places_[index] = places_[node.operands[0]];
      return;
    }
    if (op.kind == op_kind::elementwise) {
      const bool is_row = node.type->rank() > rank_ && rank_ == 3;
      for (int i = 0; i < op.arity; ++i) {
        const tensor_type& read = *step_[node.operands[i]].type;
        const bool is_vector = i > 0 && op.vector_axis >= 0 && read.rank() == 1;
        own.arguments[i] = argument({node.operands[i], is_vector ? rank_ - 1 - op.vector_axis : 0,
                                     is_row && read.rank() >= 3});
      }
    } else if (mixes && op.is("linear") && !varies(node.operands[1])) {
      own = {cell_action::product, index, place_of({node.operands[1], 0, false, true}),
             own.features, 1};
    } else if (mixes && op.is("slice") && own.features > 0 && is_run_of_features(index)) {
      const access_map map = access_of(step_, index, 0);
      own = {cell_action::slice, index, static_cast<int>(map.offsets[rank_ - 1]), own.features, 1};
    } else {
      error = {instance_label(node).view(), " depends on a state. Only element-wise operators can",
               may_mix_ ? ", linear(value, weights), and slices of the last axis. In place of one "
                          "product with a concat, write linear(x, w) + linear(h, r)"
                        : ", unless the last axis is static and is not the scan's"};
      places_[index] = 1;
      return;
    }
    if (own.action != cell_action::elementwise) {
      own.arguments[0] = places_[node.operands[0]] - 1;
      has_features = true;
    }
    places_[index] = add(own) + 1;
  }

  constexpr bool is_run_of_features(int slice) const {
    const access_map map = access_of(step_, slice, 0);
    return map.is_tied_to(rank_ - 1) && map.terms[rank_ - 1].scale == 1;
  }

  graph_view step_;
  int rank_;
  int states_;
  bool may_mix_ = false;  ///< the last axis can be features
  int places_[Size]{};    ///< by node: its value's, counted from 1, if it depends on a state
};

/// `Step` is the `outputs` of the new states, and `States` are the stand-ins for the old ones.
template <class Step, int Axis, class... States>
class hoisted {
  using nodes = graph_of<Step>;
  template <int Count>
  using up_to = std::make_integer_sequence<int, Count>;

 public:
  static constexpr cell_draft<nodes::size> draft{
      nodes::view,
      {States::root::id...},
      type_of<decltype(first_of(operand_list<States...>{}))>,
      Axis};

 private:
  template <int Place, int... I>
  static auto value_at(std::integer_sequence<int, I...> /*arguments*/) {
    constexpr cell_action action = draft.values[Place].action;
    constexpr int features = draft.values[Place].features;
    if constexpr (action == cell_action::state) {
      return cell_value<action, no_cell_op, 0, float, features>{};
    } else {
      using node = typename nodes::template node<draft.values[Place].node>;
      constexpr bool has_op = action == cell_action::literal || action == cell_action::elementwise;
      return cell_value<action, std::conditional_t<has_op, typename node::op, no_cell_op>,
                        draft.values[Place].number, typename node::type::value_type, features,
                        draft.values[Place].arguments[I]...>{};
    }
  }

  template <int... State, int... Place>
  static auto cell_with(std::integer_sequence<int, State...> /*states*/,
                        std::integer_sequence<int, Place...> /*values*/) {
    return cell<std::integer_sequence<int, draft.results[State]...>,
                decltype(value_at<Place>(up_to<draft.values[Place].arity>{}))...>{};
  }

  template <class E>
  static auto as_floats() {
    if constexpr (std::same_as<typename E::value_type, float>) {
      return E{};
    } else {
      return apply<cast_op<float>, E>();
    }
  }

  template <int Place>
  static auto operand_at() {
    using E = typename subexpression<typename Step::nodes,
                                     nodes::view[draft.operands[Place].node].id>::type;
    constexpr int added = draft.operands[Place].added_axes;
    if constexpr (draft.operands[Place].is_weights) {
      return apply<recurrent_weights_op, E>();
    } else if constexpr (added > 0) {
      return as_floats<applied<unsqueeze_op<(2U << added) - 2, added>, E>>();
    } else if constexpr (draft.operands[Place].is_row) {
      return as_floats<applied<squeeze_op<1U << (type_of<E>.rank() - 2)>, E>>();
    } else {
      return as_floats<E>();
    }
  }

  template <bool InReverse, index_t LastExtent, int Shown, class X, class... Initial, int... Place>
  static auto scan_with(std::integer_sequence<int, Place...> /*operands*/) {
    using own_cell = decltype(cell_with(up_to<sizeof...(States)>{}, up_to<draft.size>{}));
    return apply<scan_op<own_cell,
                         scan_form{Axis, InReverse, LastExtent, draft.has_features, Shown,
                                   int{sizeof...(States) + sizeof...(Place) + 1}, draft.weights()}>,
                 Initial..., decltype(operand_at<Place>())..., X>();
  }

 public:
  /// The expression of the first `Shown` states, for a `draft` with no error.
  template <bool InReverse, index_t LastExtent, int Shown, class X, class... Initial>
  static auto stacked_states() {
    return scan_with<InReverse, LastExtent, Shown, X, Initial...>(up_to<draft.operand_count>{});
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
