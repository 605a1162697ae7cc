// Tries a node's shape rule and access rule on long blocks. Two trials show how its result runs in
// time, and whether each element reads the same wherever a block starts.
#pragma once

#include "loomtile/expr/access_of.hpp"
#include "loomtile/formula/bounds.hpp"
#include "loomtile/plan/stream/timeline.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Longer than any bound that a slice can have, but for `to_end`.
inline constexpr index_t long_block = index_t{1} << 31;

struct trial {
  index_t fresh = 0;  ///< the elements that the first streamed operand has of the block
  tensor_type operands[max_operands];
  extents result;
  bool fits = false;  ///< the shape rule took the operands
};

class node_trials {
 public:
  /// `timelines` and `guesses` are by node. The guesses have a number for each `dyn` extent.
  constexpr node_trials(const graph_view& graph, int index, const timeline* timelines,
                        const extents* guesses)
      : graph_(graph), node_(graph[index]), timelines_(timelines), guesses_(guesses) {
    while (first_ < node_.op->arity && !of_operand(first_).is_streamed()) ++first_;
  }

  constexpr const timeline& of_operand(int place) const {
    return timelines_[node_.operands[place]];
  }
  /// The place of the first streamed operand, or the arity if there is none.
  constexpr int first() const { return first_; }

  /// An operand's elements for each of the first's. Another input is taken to be in step.
  constexpr sample_rate pace_of(int place) const {
    const timeline& own = of_operand(place);
    const timeline& first = of_operand(first_);
    return own.source == first.source ? own.rate.times(first.rate.samples, first.rate.elements)
                                      : sample_rate{};
  }

  /// Each streamed operand has its lead, and up to `most_trail` elements of its trail. If a guess
  /// does not fit, as where a `dyn` extent must equal a static one, it tries with none.
  constexpr trial on_block(index_t fresh, index_t most_trail = 0) const {
    trial tried{.fresh = fresh, .operands = {}, .result = {}};
    for (int attempt = 0; attempt < 2 && !tried.fits; ++attempt) {
      for (int place = 0; place < node_.op->arity; ++place) {
        const timeline& own = of_operand(place);
        tensor_type& type = tried.operands[place] = *graph_[node_.operands[place]].type;
        if (attempt == 0) type.shape = guesses_[node_.operands[place]];
        if (own.is_streamed())
          type.shape[own.axis] = fresh_in(place, fresh) + own.lead + min_of(own.trail, most_trail);
      }
      message why;
      tried.result = node_.shape(why, tried.operands).shape;
      tried.fits = why.empty();
    }
    return tried;
  }

  constexpr access_map access_in(const trial& tried, int place) const {
    return access_of(*node_.op, place, tried.operands, tried.result);
  }

  /// How far the first streamed operand moves for each step of a `dyn` axis of the result.
  constexpr index_t stride_in(const access_map& map) const {
    index_t stride = 1;
    for (const index_term& term : map) {
      if (term.axis == of_operand(first_).axis && term.result_axis >= 0 &&
          node_.type->is_dyn(term.result_axis))
        stride = max_of(term.scale, 1);
    }
    return stride;
  }

  /// Whether an input that is not streamed has a `dyn` axis that moves with time.
  constexpr bool reads_other_signal(const trial& tried, int time) const {
    for (int place = 0; place < node_.op->arity; ++place) {
      if (of_operand(place).is_streamed() || tried.operands[place].dyn_axes == 0) continue;
      const int axis = access_in(tried, place).axis_moving_with(time);
      if (axis >= 0 && tried.operands[place].is_dyn(axis)) return true;
    }
    return false;
  }

  /// Whether the shortest block gives the extents that two long ones lead one to expect. A bound
  /// that is taken from the length, and clamped, would not. `time` may be -1.
  constexpr bool is_steady(const trial& one, const trial& two, int time, index_t most_trail) const {
    if (node_.op->kind == op_kind::elementwise) return true;
    const index_t unit = two.fresh - one.fresh;
    const trial shortest = on_block(unit, most_trail);
    extents expected = one.result;
    if (time >= 0) expected[time] -= (one.fresh / unit - 1) * (two.result[time] - one.result[time]);
    return shortest.fits && shortest.result == expected;
  }

  /// After how many elements along `time` the node reads as it did, only further on. Zero if it
  /// never does.
  constexpr index_t period_along(int time, const trial& one, const trial& two) const {
    const op_info& op = *node_.op;
    if (op.kind == op_kind::formula && tells_time(time)) return 0;
    index_t period = 1;
    bool reads_stream = op.is("expand");
    for (int place = 0; place < op.arity && period > 0; ++place) {
      const access_map map = access_in(one, place);
      if (map.is_measured) continue;
      const int axis = of_operand(place).axis;
      const index_t taken = axis < 0 ? 0 : fresh_in(place, two.fresh - one.fresh);
      period = std::lcm(period, period_of(map, access_in(two, place), axis, time, taken));
      reads_stream = reads_stream || axis >= 0;
    }
    return reads_stream ? period : 0;
  }

 private:
  constexpr index_t fresh_in(int place, index_t fresh) const {
    const sample_rate pace = pace_of(place);
    return fresh / pace.samples * pace.elements;
  }

  /// The same for one operand, whose time is `axis`, or -1. It has `taken` more elements `later`.
  constexpr index_t period_of(const access_map& map, const access_map& later, int axis, int time,
                              index_t taken) const {
    const bool is_regular = !map.is_tied_to(time) || map.is_slice || map.is_spread || map.repeats ||
                            map.is_in_order || map.is_permutation || node_.op->is("scan");
    if (map.count != later.count || !is_regular) return 0;
    index_t period = 1;
    int moving = 0;
    for (int i = 0; i < map.count; ++i) {
      const index_term& term = map.terms[i];
      const index_term& other = later.terms[i];
      if (term.axis != axis && term.result_axis != time) continue;
      if (term.kind == term_kind::any || term.scale != other.scale ||
          term.divisor != other.divisor || term.modulus != other.modulus)
        return 0;
      if (term.result_axis != time) continue;
      if (term.axis != axis) {
        period = std::lcm(period, term.divisor * term.modulus);
      } else if (++moving > 1 ||
                 !keeps_pace(map, term, taken, later.result[time] - map.result[time])) {
        return 0;
      }
    }
    const bool stays_put = axis < 0 || (moving == 1 && map.offsets[axis] >= 0 &&
                                        map.offsets[axis] == later.offsets[axis]);
    return stays_put ? period : 0;
  }

  /// Whether a term moves on by `taken` elements in `given` of the result, and stays inside.
  static constexpr bool keeps_pace(const access_map& map, const index_term& term, index_t taken,
                                   index_t given) {
    const index_t inputs = map.operand[term.axis];
    const index_t outputs = map.result[term.result_axis];
    if (term.kind != term_kind::affine)
      return map.repeats && taken == 1 && outputs == given * inputs;
    return term.modulus == 0 && term.scale * given == taken * term.divisor &&
           map.offsets[term.axis] + term.at(outputs - 1) < inputs;
  }

  /// Whether a formula uses time for anything but to read streams.
  constexpr bool tells_time(int time) const {
    const formula_view& formula = *node_.op->formula;
    bool tells = false;
    for (const formula_node& node : formula)
      tells = tells || (node.kind == node_kind::coordinate && has_bit(node.variables, time));
    for_each_index(formula, [&](index_use use) {
      const formula_node& place = formula[use.index];
      tells = tells || (place.is_index() && has_bit(place.variables, time) &&
                        use.axis != of_operand(use.place).axis);
    });
    return tells;
  }

  const graph_view& graph_;
  const graph_node& node_;
  const timeline* timelines_;
  const extents* guesses_;
  int first_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
