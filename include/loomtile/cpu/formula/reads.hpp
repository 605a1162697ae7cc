// How a formula's reads lie along a vector's lanes, and which of them share their memory.
#pragma once

#include <numeric>

#include "loomtile/cpu/simd/gathers.hpp"
#include "loomtile/formula/bounds.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The longest period for which lanes are compared while compiling.
inline constexpr index_t longest_lane_period = 512;

/// How an index differs from lane to lane, if that is the same in every vector that starts at a
/// multiple of `granule`.
struct index_in_lanes {
  constexpr index_in_lanes(const formula_view& formula, int index, int variable, int lanes) {
    const index_t period = repetition_of(formula, index, variable).period;
    granule = static_cast<int>(lanes % period == 0 ? period : lanes);
    is_regular = period <= longest_lane_period && is_rounded_alone(formula, index, variable);
    pattern.lanes = lanes;
    variable_ranges at;
    for (index_t start = 0; is_regular && start < std::lcm(period, index_t{granule});
         start += granule) {
      index_t first = 0;
      for (int lane = 0; is_regular && lane < lanes; ++lane) {
        at[variable] = {start + lane, start + lane};
        const index_t value = hull_of(formula, index, at).low;
        if (lane == 0) first = value;
        if (start == 0) pattern.of[lane] = value - first;
        is_regular = pattern.of[lane] == value - first;
      }
    }
    if (!is_regular) granule = 1;
  }

  bool is_regular = false;
  int granule = 1;
  lane_pattern pattern;

 private:
  /// Whether no other variable joins it in a quotient or a remainder.
  static constexpr bool is_rounded_alone(const formula_view& formula, int index, int variable) {
    const formula_node& node = formula[index];
    if (node.rounds())
      return !has_bit(node.variables, variable) || node.variables == set_of(variable);
    bool is = true;
    for (const int part : node) is = is && is_rounded_alone(formula, part, variable);
    return is;
  }
};

enum class read_kind : std::uint8_t {
  uniform,  ///< all lanes hold one element
  regular,  ///< they follow a pattern along one axis, which must have the stride 1
  gathered
};

struct read_in_lanes {
  constexpr read_in_lanes(const formula_view& formula, int read, int variable, int lanes) {
    for (int own = 0; own < formula[read].arity; ++own) {
      const int index = formula[read].arguments[own];
      if (!has_bit(formula[index].variables, variable)) continue;
      const bool is_regular = kind == read_kind::uniform && formula[index].is_index() &&
                              index_in_lanes(formula, index, variable, lanes).is_regular;
      kind = is_regular ? read_kind::regular : read_kind::gathered;
      axis = is_regular ? own : -1;
    }
  }

  read_kind kind = read_kind::uniform;
  int axis = -1;  ///< of a regular read
};

/// Reads of one tensor whose indices differ only by constants, as a stencil's do. They share an
/// address, and a copy if they need one.
struct read_group {
  int read = -1;                   ///< the first
  int adjacent_axis = -1;          ///< that must have the stride 1, if any
  index_range spread[max_rank]{};  ///< by axis: how far the others lie from the first
};

/// Equal for indices that differ by a constant, and otherwise as good as never.
constexpr node_id outline_of_index(const formula_view& formula, int index) {
  const formula_node& node = formula[index];
  if (node.kind == node_kind::constant) return 0;
  if (node.kind < node_kind::add || node.kind > node_kind::multiply) return node.hash;
  const node_id a = outline_of_index(formula, node.arguments[0]);
  const node_id b = outline_of_index(formula, node.arguments[1]);
  if (node.kind != node_kind::multiply) return node.kind == node_kind::add ? a + b : a - b;
  const int factor = formula.argument(index, 0).kind == node_kind::constant ? 0 : 1;
  return (a + b) * static_cast<node_id>(formula.argument(index, factor).number);
}

template <int Size>
struct read_groups {
  constexpr read_groups(const formula_view& formula, int variable, int lanes) {
    node_id outlines[Size]{};
    for (int read = 0; read < Size; ++read) {
      const formula_node& node = formula[read];
      if (node.kind != node_kind::read) continue;
      auto outline = static_cast<node_id>(node.number);
      for (const int index : node)
        outline = mix_all(outline, {outline_of_index(formula, index), formula[index].variables});
      int& number = group_of[read];
      while (number < count && outlines[number] != outline) ++number;
      if (number == count) {
        outlines[count] = outline;
        groups[count++] = {read, read_in_lanes(formula, read, variable, lanes).axis};
      }
      read_group& group = groups[number];
      for (int axis = 0; axis < node.arity; ++axis) {
        if (!formula.argument(read, axis).is_index()) continue;
        const index_t distance = offset_of(formula, node.arguments[axis]) -
                                 offset_of(formula, formula[group.read].arguments[axis]);
        group.spread[axis] = group.spread[axis].with({distance, distance});
      }
    }
  }

  read_group groups[Size]{};
  int count = 0;
  int group_of[Size]{};  ///< by node
};

/// The bytes of a lane. They are fewer than a float's if all values are narrow integers.
constexpr int lane_size_of(const formula_view& formula) {
  int size = 1;
  for (const formula_node& node : formula) {
    if (node.is_index()) continue;
    int own = is_floating(node.type) ? 4 : static_cast<int>(min_of(size_of(node.type), 4));
    // Products stand in for a division by a literal, and need 16 bits. Any other is in doubles.
    if (node.kind == node_kind::apply && node.op->divides)
      own = static_cast<int>(
          max_of(own, formula[node.arguments[1]].kind == node_kind::literal ? 2 : 4));
    // A signed index from data is added to its axis's length.
    for (const int index : node) {
      if (node.kind == node_kind::read && !formula[index].is_index() &&
          formula[index].type != dtype::u8)
        own = 4;
    }
    size = static_cast<int>(max_of(size, own));
  }
  return size;
}

/// How far from the ends of a variable's range an index that is linear in it may meet padding.
constexpr index_t margin_of(const formula_view& formula, int variable) {
  index_t margin = 0;
  for_each_index(formula, [&](index_use use) {
    const operand_border& border = formula.operands[use.place].border;
    if (has_bit(formula[use.index].variables, variable))
      margin = max_of(margin, max_of(border.before[use.axis], border.after[use.axis]));
  });
  return margin;
}

/// Calls `visit(index)` for the whole index of each read and each coordinate.
constexpr void for_each_whole_index(const formula_view& formula, auto visit) {
  for (const formula_node& node : formula) {
    for (const int argument : node) {
      if (!node.is_index() && formula[argument].is_index()) visit(argument);
    }
  }
}

/// After how many values of a variable all quotients and remainders of it repeat.
constexpr index_t period_of(const formula_view& formula, int variable) {
  index_t period = 1;
  for_each_whole_index(formula, [&](int index) {
    period =
        min_of(std::lcm(period, repetition_of(formula, index, variable).period), index_t{1} << 31);
  });
  return period;
}

/// What vectors along a variable must start at a multiple of, for all their patterns to hold.
constexpr int granule_of_lanes(const formula_view& formula, int variable, int lanes) {
  int granule = 1;
  for_each_whole_index(formula, [&](int index) {
    if (repetition_of(formula, index, variable).period > 1)
      granule = std::lcm(granule, index_in_lanes(formula, index, variable, lanes).granule);
  });
  return granule;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
