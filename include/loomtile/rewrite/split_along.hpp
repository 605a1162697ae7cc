// A ready rule that tiles any operator from its access maps.
#pragma once

#include <utility>

#include "loomtile/expr/access_of.hpp"
#include "loomtile/expr/reach.hpp"
#include "loomtile/formula/derived.hpp"
#include "loomtile/formula/formula_op.hpp"
#include "loomtile/ops/custom.hpp"
#include "loomtile/ops/reindexing/parts.hpp"
#include "loomtile/rewrite/inspect.hpp"
#include "loomtile/schedule/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// What one part of a split operator reads, and how its options differ from the whole's.
struct split_part {
  struct operand_part {
    int axis = needs_all;
    interval range;
  };

  bool possible = false;
  operand_part operands[max_operands];
  window_spec window;
  int groups = 1;
};

/// Output channels that are whole groups, or that lie within one.
constexpr interval share_of_groups(index_t channels, index_t groups, index_t part, index_t parts) {
  const index_t each = channels / groups;
  if (groups >= parts)
    return {nth_share(groups, part, parts).begin * each, nth_share(groups, part, parts).end * each};
  index_t group = 0;
  while (nth_share(parts, group, groups).end <= part) ++group;
  const interval own = nth_share(parts, group, groups);
  const interval inside = nth_share(each, part - own.begin, own.size());
  return {group * each + inside.begin, group * each + inside.end};
}

/// Padding remains only where the windows `wanted` meet it.
constexpr void split_window(split_part& part, const tensor_type& input, int axis, interval wanted) {
  const placed_slide rows = part.window.over_rows(input[2]);
  const placed_slide columns = part.window.over_columns(input[3]);
  if (part.window.mode != padding_mode::given && (input.is_dyn(2) || input.is_dyn(3)))
    part.possible = false;
  part.window = {rows, columns, padding_mode::given, part.window.ceil};

  const placed_slide& whole = axis == 2 ? rows : columns;
  slide& own = axis == 2 ? part.window.rows : part.window.columns;
  const interval reached = whole.inputs_for(wanted);
  own.before = static_cast<int>(max_of(-reached.begin, 0));
  own.after = static_cast<int>(min_of(max_of(reached.end - whole.extent, 0), whole.after));
}

/// An operator's access map, with a user's `follows` translated for one axis of the result.
template <class Op>
constexpr access_map access_along(int axis, int place, const tensor_type* operands,
                                  const extents& result) {
  if constexpr (Op::is_built_in || Op::kind != op_kind::opaque) {
    return access_of(info_of<Op>, place, operands, result);
  } else {
    access_map map(operands[place].shape, result);
    const int own = Op::follows(place, axis, operands);
    if (own >= 0) map.add({own, axis});
    if (own == cannot_split) map.indivisible = 1U << axis;
    return map;
  }
}

template <class Op>
constexpr split_part split_part_of(const tensor_type& result, const tensor_type* operands, int axis,
                                   int number, int parts) {
  split_part part{true, {}, Op::window, static_cast<int>(Op::groups)};
  set_defaults(part.operands);
  const bool by_filters = Op::form == pattern::convolution && axis == 1;
  const bool by_windows = Op::kind == op_kind::windowed && axis >= 2;
  const interval wanted = share_of_groups(result[axis], by_filters ? Op::groups : 1, number, parts);
  if (by_windows) split_window(part, operands[0], axis, wanted);
  if (by_filters) {
    const index_t each = result[1] / Op::groups;
    part.groups = static_cast<int>(ceil_div(wanted.end, each) - wanted.begin / each);
  }
  for (int place = 0; place < Op::arity; ++place) {
    const access_map map = access_along<Op>(axis, place, operands, result.shape);
    if (map.is_tied_to(axis) && !by_windows) return {};
    const axis_reach reach(map, axis);
    if (!reach.is_local()) continue;
    // A slice of a `dyn` axis would hide a wrong extent.
    if (operands[place].is_dyn(reach.axis) || reach.inputs_for(wanted).empty()) return {};
    part.operands[place] = {reach.axis, reach.inputs_for(wanted)};
  }
  return part;
}

/// A slice of an expression. If that is exactly one operand of a concatenation, it is the operand
/// itself, so a chain of split operators becomes several chains that each fuse.
template <int Axis, index_t Begin, index_t End, class X, int Place = 0, index_t Start = 0>
static constexpr auto part_of() {
  using op = typename X::root::op;
  if constexpr (Axis < 0) {
    return X{};
  } else if constexpr (Begin == 0 && End == type_of<X>[Axis]) {
    return X{};
  } else if constexpr (joined_axis<op> == Axis && type_of<X>[Axis] != dyn && Place < op::arity &&
                       std::same_as<typename X::root::tag, untagged>) {
    using held = decltype(operand<Place>(X{}));
    constexpr index_t end = Start + type_of<held>[Axis];
    if constexpr (Begin >= Start && End <= end) {
      return part_of<Axis, Begin - Start, End - Start, held>();
    } else {
      return part_of<Axis, Begin, End, X, Place + 1, end>();
    }
  } else {
    return apply<slice_op<Axis, static_cast<int>(Begin), static_cast<int>(End)>, X>();
  }
}

/// A formula for one range of its result's `Axis`. It reads the whole's operands, further along.
template <class Settled, int Axis, index_t Begin, index_t End>
struct narrowed_formula {
  static constexpr auto value = [] {
    formula_copy<Settled::view.size> copy(Settled::view);
    copy.narrow(Axis, {Begin, End});
    return copy.finish(Settled::view.root());
  }();
};

/// A `dyn` variable that shares an index with the split one would get another extent in a part.
constexpr bool can_narrow(const formula_view& formula, int axis) {
  bool can = true;
  for_each_index(formula, [&](index_use use) {
    const variable_set shared = formula[use.index].is_index() ? formula[use.index].variables : 0;
    for (int other = 0; has_bit(shared, axis) && other < formula.variable_count; ++other)
      can = can && (!has_bit(shared, other) || formula.variables[other].extent != dyn);
  });
  return can;
}

template <dim Along, int Most, class Op, class... Operands>
struct split_of {
  static constexpr tensor_type result = inferred<Op, typename Operands::type...>::type::value;
  /// As for schedules, a matrix product's channels are its last axis.
  static constexpr int axis = Op::form != pattern::matrix_product    ? static_cast<int>(Along)
                              : Along == dim::c                      ? result.rank() - 1
                              : Along == dim::n && result.rank() > 1 ? 0
                                                                     : max_rank;
  static constexpr int parts = axis < result.rank() && result[axis] <= to_end
                                   ? static_cast<int>(min_of(Most, result[axis]))
                                   : 0;

  using settled = settled_formula<Op, typename Operands::type...>;

  static constexpr split_part part_at(int number) {
    const tensor_type operands[] = {type_of<Operands>...};
    return split_part_of<Op>(result, operands, axis, number, parts);
  }
  template <int Number>
  static constexpr split_part part = part_at(Number);

  static constexpr bool possible = [] {
    bool all = parts > 1 && !info_of<Op>.only_reindexes();
    if constexpr (Op::kind == op_kind::formula) return all && can_narrow(settled::view, axis);
    for (int number = 0; all && number < parts; ++number) all = part_at(number).possible;
    return all;
  }();

  template <int Number, class PartOp, std::size_t... Place>
  static constexpr auto apply_to_parts(std::index_sequence<Place...> /*places*/) {
    return apply<PartOp,
                 decltype(part_of<part<Number>.operands[Place].axis,
                                  part<Number>.operands[Place].range.begin,
                                  part<Number>.operands[Place].range.end, Operands>())...>();
  }

  template <int Number>
  static constexpr auto compute_part() {
    if constexpr (Op::kind == op_kind::formula) {
      constexpr interval own = nth_share(result[axis], Number, parts);
      using narrowed = narrowed_formula<settled, axis, own.begin, own.end>;
      return apply<typename formula_op_from<narrowed>::type, Operands...>();
    } else if constexpr (Op::kind == op_kind::windowed) {
      return apply_to_parts<Number,
                            typename Op::template over<part<Number>.window, part<Number>.groups>>(
          std::index_sequence_for<Operands...>{});
    } else {
      return apply_to_parts<Number, Op>(std::index_sequence_for<Operands...>{});
    }
  }

  template <int... Number>
  static constexpr auto join_parts(std::integer_sequence<int, Number...> /*parts*/) {
    return concat_of<axis>(operand_list<decltype(compute_part<Number>())...>{});
  }
};

template <dim Along, int Parts>
struct split_rule {
  template <class Op, expression... Operands>
    requires split_of<Along, Parts, Op, Operands...>::possible
  constexpr auto operator()(operator_handle<Op> /*op*/, Operands... /*operands*/) const {
    using split = split_of<Along, Parts, Op, Operands...>;
    return split::join_parts(std::make_integer_sequence<int, split::parts>{});
  }
};

}  // namespace detail

/// `rewrite(y, split_along<dim::h, 3>)`
/// A rule that computes each operator in `Parts` nearly equal parts along an axis of its result,
/// and concatenates them. It declines re-indexings, and an axis that is `dyn`, absent or of extent
/// 1.
template <dim Along, detail::known Parts>
  requires(Parts.is_dyn || Parts.value >= 1)
inline constexpr detail::split_rule<Along, detail::value_for<"split_along", Parts>()> split_along{};

}  // namespace loomtile::inline LOOMTILE_ISA
