// The values that an index takes while its variables go through theirs.
#pragma once

#include <numeric>

#include "loomtile/formula/formula.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// These round down. The divisor is positive.
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE constexpr index_t floor_div(index_t a, index_t b) {
  return (a < 0 ? a - b + 1 : a) / b;
}
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE constexpr index_t floor_mod(index_t a, index_t b) {
  return (b & (b - 1)) == 0 ? a & (b - 1) : a - floor_div(a, b) * b;
}

/// Both ends are part of it.
struct index_range {
  constexpr index_t size() const { return high - low + 1; }
  constexpr index_range with(index_range other) const {
    return {min_of(low, other.low), max_of(high, other.high)};
  }
  friend constexpr bool operator==(const index_range&, const index_range&) = default;

  index_t low = 0;
  index_t high = 0;
};

/// A range for each variable.
struct variable_ranges {
  constexpr index_range& operator[](int variable) { return of[variable]; }
  constexpr index_range operator[](int variable) const { return of[variable]; }

  index_range of[max_variables]{};
};

/// Interval arithmetic. It is exact unless the index has tangled variables.
LOOMTILE_COMPACT constexpr index_range hull_of(const formula_view& formula, int index,
                                               const variable_ranges& box) {
  const formula_node& node = formula[index];
  if (node.kind == node_kind::variable) return box[static_cast<int>(node.number)];
  if (node.arity == 0) return {node.number, node.number};
  const index_range a = hull_of(formula, node.arguments[0], box);
  const index_range b = hull_of(formula, node.arguments[1], box);
  if (node.kind == node_kind::add) return {a.low + b.low, a.high + b.high};
  if (node.kind == node_kind::subtract) return {a.low - b.high, a.high - b.low};
  if (node.kind == node_kind::multiply) {
    const index_t one = a.low * b.low;
    const index_t other = a.high * b.high;
    return {min_of(one, other), max_of(one, other)};
  }
  const index_range quotients{floor_div(a.low, b.low), floor_div(a.high, b.low)};
  if (node.kind == node_kind::divide) return quotients;
  if (quotients.size() > 1) return {0, b.low - 1};
  return {floor_mod(a.low, b.low), floor_mod(a.high, b.low)};
}

/// An index grows by `advance` whenever one variable grows by `period`. It is linear in that
/// variable if the period is 1.
struct repetition {
  index_t period = 1;
  index_t advance = 0;
  friend constexpr bool operator==(const repetition&, const repetition&) = default;
};

LOOMTILE_COMPACT constexpr repetition repetition_of(const formula_view& formula, int index,
                                                    int variable) {
  const formula_node& node = formula[index];
  if (!has_bit(node.variables, variable)) return {};
  if (node.kind == node_kind::variable) return {1, 1};
  const repetition a = repetition_of(formula, node.arguments[0], variable);
  const repetition b = repetition_of(formula, node.arguments[1], variable);
  const index_t constant = formula.argument(index, 1).number;
  if (node.kind == node_kind::multiply) {
    return formula.argument(index, 1).kind == node_kind::constant
               ? repetition{a.period, a.advance * constant}
               : repetition{b.period, b.advance * formula.argument(index, 0).number};
  }
  if (node.rounds()) {
    const index_t times = constant / std::gcd(constant, a.advance);
    return {a.period * times, node.kind == node_kind::divide ? a.advance * times / constant : 0};
  }
  const index_t period = std::lcm(a.period, b.period);
  const index_t sign = node.kind == node_kind::add ? 1 : -1;
  return {period, a.advance * (period / a.period) + sign * b.advance * (period / b.period)};
}

/// The longest period of a tangled variable that is searched. Past it, a range may be too wide.
inline constexpr index_t longest_searched_period = 256;

/// The least and the largest value of an index. A tangled variable gives those in its first period
/// or in its last, so only those are searched. `box` is as it was afterwards.
LOOMTILE_COMPACT constexpr index_range range_of(const formula_view& formula, int index,
                                                variable_ranges& box) {
  for (variable_set left = formula[index].tangled; left != 0; left &= left - 1) {
    const int variable = std::countr_zero(left);
    const index_range all = box[variable];
    if (all.size() == 1) continue;
    const index_t period = repetition_of(formula, index, variable).period;
    if (period > longest_searched_period) continue;
    index_range found{max_elements, -max_elements};
    for (index_t value = all.low; value <= all.high; ++value) {
      if (value == all.low + period) value = max_of(value, all.high - period + 1);
      box[variable] = {value, value};
      found = found.with(range_of(formula, index, box));
    }
    box[variable] = all;
    return found;
  }
  return hull_of(formula, index, box);
}

/// The value of an index where all its variables are zero.
constexpr index_t offset_of(const formula_view& formula, int index) {
  return hull_of(formula, index, {}).low;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
