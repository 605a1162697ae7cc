// Infers the extents of a formula's variables, and checks that its reads are in bounds. Like any
// shape rule, this runs while compiling and again with the extents of a run.
#pragma once

#include <cstdint>
#include <limits>

#include "loomtile/formula/index_ranges.hpp"
#include "loomtile/formula/text.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Coordinates and indices from data are computed in 32 bits.
inline constexpr index_t largest_coordinate = std::numeric_limits<std::int32_t>::max();

struct variable_extents {
  LOOMTILE_HOST_DEVICE constexpr index_t operator[](int variable) const { return of[variable]; }

  /// All values of each variable. One that is empty or `dyn` is taken for zero.
  constexpr variable_ranges ranges() const {
    variable_ranges box;
    for (int variable = 0; variable < max_variables; ++variable)
      box[variable].high = max_of(of[variable] - 1, 0);
    return box;
  }

  constexpr variable_set with_extent(index_t extent) const {
    variable_set set = 0;
    for (int variable = 0; variable < max_variables; ++variable)
      set |= of[variable] == extent ? set_of(variable) : 0;
    return set;
  }

  index_t of[max_variables]{};
};

/// Those that the formula itself holds. Others are `dyn`.
constexpr variable_extents settled_extents(const formula_view& formula) {
  variable_extents settled;
  for (int variable = 0; variable < formula.variable_count; ++variable)
    settled.of[variable] = formula.variables[variable].extent;
  return settled;
}

/// One index of one read.
struct index_use {
  int index;
  int place;  ///< of the operand
  int axis;
};

constexpr void for_each_index(const formula_view& formula, auto visit) {
  for (const formula_node& node : formula) {
    for (int axis = 0; node.kind == node_kind::read && axis < node.arity; ++axis)
      visit(index_use{node.arguments[axis], static_cast<int>(node.number), axis});
  }
}

class bounds_inference {
 public:
  constexpr bounds_inference(message& why, const formula_view& formula, const tensor_type* operands)
      : why_(why), formula_(formula), operands_(operands) {}

  /// The variables of reductions go first, so that a window takes its size from its weights and the
  /// result shrinks to fit it.
  LOOMTILE_COMPACT constexpr variable_extents infer() {
    extents_ = settled_extents(formula_);
    open_ = extents_.with_extent(dyn);
    const variable_set of_result = variables_below(formula_.rank);
    while (open_ != 0 && why_.empty()) {
      const variable_set next = next_round();
      if (decide(next & ~of_result) || decide(next & of_result)) continue;
      const std::string_view name =
          formula_.variables[max_variables - 1 - std::countl_zero(open_)].name;
      why_.add({"no read decides the extent of `", name, "`. Give it one: index_var<\"", name,
                "\", 3>"});
    }
    return extents_;
  }

  /// A variable, with what `infer` found for it.
  constexpr formula_variable settled(int variable) {
    formula_variable own = formula_.variables[variable];
    if (own.is_given || own.round > 0) return own;
    own.extent = extents_[variable];
    own.round = rounds_[variable];
    own.alone = length_alone(variable);
    return own;
  }

  /// Call it after `infer`.
  LOOMTILE_COMPACT constexpr void check() {
    box_ = extents_.ranges();
    for (int variable = 0; variable < formula_.variable_count; ++variable) {
      if (!formula_.variables[variable].is_given) length_alone(variable);
    }
    const variable_set empty = extents_.with_extent(0);
    for_each_index(formula_, [&](index_use use) {
      if (why_.empty() && (formula_[use.index].variables & empty) == 0) check_read(use, empty);
    });
    for (const formula_node& node : formula_) {
      if (!why_.empty()) return;
      if (node.kind == node_kind::coordinate) check_coordinate(node.arguments[0]);
      if (node.kind != node_kind::reduce || !node.finds_index()) continue;
      const index_t extent = extents_[static_cast<int>(node.number)];
      if (extent == 0 || extent > largest_coordinate)
        why_.add({"`", formula_.variables[node.number].name, "` has the extent ", extent, ", and ",
                  reduction_spellings[static_cast<int>(node.how)],
                  " needs one from 1 to 2^31 - 1"});
    }
  }

 private:
  static constexpr index_t unbounded = max_elements + 1;

  constexpr index_t length_of(index_use use) const {
    const index_t own = operands_[use.place][use.axis];
    return own == dyn ? dyn : own + formula_.operands[use.place].border.added(use.axis);
  }

  /// The open variables that were decided first while compiling, or else all of them.
  constexpr variable_set next_round() const {
    int first = max_variables;
    variable_set set = 0;
    for (variable_set left = open_; left != 0; left &= left - 1) {
      const int variable = std::countr_zero(left);
      const int round = formula_.variables[variable].round;
      if (round < first) first = round, set = 0;
      if (round == first) set |= set_of(variable);
    }
    return set;
  }

  /// Gives an extent to each of these variables that is the only open one in some index.
  LOOMTILE_COMPACT constexpr bool decide(variable_set wanted) {
    box_ = extents_.ranges();
    variable_set decided = 0;
    for (; wanted != 0 && why_.empty(); wanted &= wanted - 1) {
      const int variable = std::countr_zero(wanted);
      const index_t extent = extent_of(variable);
      if (extent == unbounded) continue;
      extents_.of[variable] = extent;
      rounds_[variable] = round_ + 1;
      decided |= set_of(variable);
    }
    open_ &= ~decided;
    round_ += decided != 0 ? 1 : 0;
    return decided != 0;
  }

  /// Where a variable stands alone on a static axis, a `dyn` one must turn out equal to that.
  LOOMTILE_COMPACT constexpr index_t extent_of(int variable) {
    const variable_set others_unknown = extents_.with_extent(dyn) & ~set_of(variable);
    index_t least = unbounded;
    bool is_unknown = false;
    for_each_index(formula_, [&](index_use use) {
      const formula_node& index = formula_[use.index];
      if (!index.is_index() || (index.variables & open_) != set_of(variable)) return;
      const index_t length = length_of(use);
      if (length != dyn && (index.variables & others_unknown) == 0) {
        least = min_of(least, most_that_fit(use.index, variable, length));
      } else if (index.kind != node_kind::variable || length_alone(variable) == dyn) {
        is_unknown = true;
      }
    });
    return is_unknown ? dyn : least;
  }

  /// The extent of the axes that a variable stands alone on. They must be equal.
  LOOMTILE_COMPACT constexpr index_t length_alone(int variable) {
    const std::string_view name = formula_.variables[variable].name;
    const bool is_settled = formula_.variables[variable].round > 0;
    index_t alone = formula_.variables[variable].alone;
    for_each_index(formula_, [&](index_use use) {
      const formula_node& index = formula_[use.index];
      if (index.kind != node_kind::variable || index.number != variable) return;
      // Static axes were checked before, and a part's may be shorter.
      if (is_settled && !operands_[use.place].is_dyn(use.axis)) return;
      const index_t length = length_of(use);
      if (why_.empty() && !may_equal(alone, length)) {
        why_.add({"`", name, "` stands alone on axes of the extents ", alone, " and ", length,
                  ". Make them equal, or give it an extent: index_var<\"", name, "\", ",
                  min_of(alone, length), ">"});
      }
      alone = max_of(alone, length);
    });
    return alone;
  }

  /// How many values of a variable keep an index within an axis. Unless it is the only variable on
  /// an empty axis that is at least one, so that `check` reports a read that never fits.
  LOOMTILE_COMPACT constexpr index_t most_that_fit(int index, int variable, index_t length) {
    const index_range all = box_[variable];
    index_range reached;
    const auto fits = [&](index_t first, index_t count) {
      box_[variable] = {first, first + count - 1};
      reached = range_of(formula_, index, box_);
      box_[variable] = all;
      return reached.low >= 0 && reached.high < length;
    };
    const auto [period, advance] = repetition_of(formula_, index, variable);
    index_t start = 0;
    if (fits(0, period)) {
      if (advance == 0) return unbounded;
      start = period * (1 + (advance > 0 ? length - 1 - reached.high : -reached.low) / advance);
    }
    // The period from `start` is the first that does not fit.
    index_t count = 0;
    for (index_t too_many = period; too_many - count > 1;) {
      const index_t middle = (count + too_many) / 2;
      (fits(start, middle) ? count : too_many) = middle;
    }
    return max_of(start + count,
                  length == 0 && formula_[index].variables == set_of(variable) ? 0 : 1);
  }

  LOOMTILE_COMPACT constexpr void check_read(index_use use, variable_set empty) {
    const tensor_type& operand = operands_[use.place];
    const index_t length = length_of(use);
    const bool has_results = (empty & variables_below(formula_.rank)) == 0;
    if (!formula_[use.index].is_index()) {
      if (length > largest_coordinate || (length == 0 && has_results))
        why_.add({"axis ", use.axis, " of ", operand.shape,
                  " has an index from data, so its extent must be from 1 to 2^31 - 1"});
      return;
    }
    const index_range reached = range_of(formula_, use.index, box_);
    if (reached.low >= 0 && (length == dyn || reached.high < length)) return;
    why_.add({"the index `", text_of_index(formula_, use.index).view(), "` reaches ",
              reached.low < 0 ? reached.low : reached.high, ", outside axis ", use.axis, " of ",
              operand.shape,
              reached.low < 0 ? ". Variables start at 0, so add to the index"
                              : ". Give its variables smaller extents",
              ", or pad the tensor"});
  }

  constexpr void check_coordinate(int index) {
    const index_range reached = hull_of(formula_, index, box_);
    if (max_of(-reached.low, reached.high) > largest_coordinate)
      why_.add({"`", text_of_index(formula_, index).view(),
                "` is used as a value, and does not fit an i32"});
  }

  message& why_;
  const formula_view& formula_;
  const tensor_type* operands_;
  variable_extents extents_;
  variable_ranges box_;
  int rounds_[max_variables]{};
  int round_ = 0;
  variable_set open_ = 0;  ///< those that are still to be decided
};

/// For operands that `formula_shape` has accepted.
LOOMTILE_COMPACT constexpr variable_extents extents_of_variables(const formula_view& formula,
                                                                 const tensor_type* operands) {
  message unused;
  return bounds_inference(unused, formula, operands).infer();
}

LOOMTILE_COMPACT constexpr tensor_type formula_shape(message& why, const formula_view& formula,
                                                     const tensor_type* operands) {
  for (int place = 0; place < formula.operand_count; ++place) {
    const operand_border& border = formula.operands[place].border;
    if (border.kind != border_kind::constant && element_count(operands[place].shape) == 0) {
      for (int axis = 0; axis < operands[place].rank(); ++axis) {
        if (border.added(axis) > 0 && operands[place][axis] == 0)
          return refuse(
              why, {"axis ", axis, " of ", operands[place].shape, " is too short for its pads"});
      }
    }
  }
  bounds_inference bounds(why, formula, operands);
  const variable_extents all = bounds.infer();
  if (why.empty()) bounds.check();
  if (!why.empty()) return {};
  tensor_type result{formula[formula.root()].type, {}};
  for (int axis = 0; axis < formula.rank; ++axis) result.shape.push_back(all[axis]);
  return result;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
