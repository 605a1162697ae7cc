// Follows time from the streamed inputs to the results, and finds the first operator that a stream
// cannot run. It tries each shape rule and access rule on long blocks, so it knows by name only the
// operators that pad.
#pragma once

#include "loomtile/expr/access_of.hpp"
#include "loomtile/expr/reach.hpp"
#include "loomtile/formula/bounds.hpp"
#include "loomtile/plan/stream/timeline.hpp"
#include "loomtile/schedule/schedule.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What a stream must do to a node.
struct causal_edit {
  index_t history = 0;  ///< the padding before its first operand, which a history replaces
  index_t cropped = 0;  ///< the part of that operand's trail that it crops
  bool changes_operator = false;  ///< see causal_forms.hpp
};

/// An operator by the name that users know.
constexpr message name_in_stream(const graph_node& node) {
  const bool on_row = node.type->rank() == 4 && node.type->broadcasts(2);
  std::string_view name = node.op->is("interleave_phases") ? "conv_transpose2d" : node.op->name;
  const bool is_1d = on_row && node.op->is_built_in && name.ends_with("2d");
  if (is_1d) name.remove_suffix(2);
  message text{name, is_1d ? "1d" : ""};
  return node.tag.empty() ? text : text.add({" `", node.tag, "`"});
}

template <int Size>
class causality {
 public:
  constexpr causality(const graph_view& graph, const schedule_entry* entries, int count)
      : graph_(graph) {
    set_defaults(of);
    for (int i = 0; i < count && error.empty(); ++i) {
      if (entries[i].nodes.means == selector::by::stream) start_at(entries[i]);
    }
  }

  /// The nodes are followed in turns, each a constant of its own, as in stage_builder.hpp.
  static constexpr int nodes_in_a_turn = 96;

  constexpr causality after_turn() const {
    causality later = *this;
    for (int left = nodes_in_a_turn; left > 0 && later.next_ < Size; --left, ++later.next_) {
      if (later.error.empty()) later.follow(later.next_);
    }
    if (later.next_ < Size || !later.error.empty()) return later;
    later.check_results();
    for (int input = 0; input < Size; ++input) {
      if (multiples[input] > 0) later.join_multiples();
    }
    return later;
  }

  constexpr bool is_scan(int index) const {
    return of[index].is_streamed() && of[index].axis == graph_[index].op->resumes_along;
  }

  timeline of[Size];
  causal_edit edits[Size]{};
  index_t multiples[Size]{};  ///< by streamed input
  message error;

 private:
  /// Longer than any static bound of a slice that is not meant for the end.
  static constexpr index_t long_block = index_t{1} << 22;
  /// What the other `dyn` extents are taken to be.
  static constexpr index_t other_extent = 96;

  /// A node, on a block in which its first streamed operand has `fresh` elements.
  struct trial {
    index_t fresh = 0;
    tensor_type operands[max_operands];
    extents result;
    bool fits = false;
  };

  constexpr void refuse(int index, phrases reason) {
    if (error.empty()) error.add({"streaming: ", name_in_stream(graph_[index]).view()}).add(reason);
  }

  constexpr void start_at(const schedule_entry& entry) {
    int index = 0;
    while (index < Size && graph_[index].id != entry.nodes.id) ++index;
    const auto axis = static_cast<int>(entry.order.value);
    if (index == Size || (of[index].is_streamed() && of[index].axis != axis)) {
      error.add({"streaming: input `", entry.nodes.text,
                 index == Size ? "` is not part of this expression" : "` is given two axes"});
      return;
    }
    of[index].axis = axis;
    of[index].source = index;
    multiples[index] = 1;
  }

  constexpr const timeline& of_operand(int index, int place) const {
    return of[graph_[index].operands[place]];
  }

  /// The elements that an operand has of a block. Another input is taken to be in step.
  static constexpr index_t fresh_in(const timeline& own, const timeline& first, index_t fresh) {
    if (own.source != first.source) return fresh;
    const sample_rate ratio = own.rate.times(first.rate.samples, first.rate.elements);
    return fresh * ratio.elements / ratio.samples;
  }

  constexpr trial try_on(int index, const timeline& first, index_t fresh, bool with_trails) const {
    const graph_node& node = graph_[index];
    trial tried{.fresh = fresh, .operands = {}, .result = {}};
    for (int place = 0; place < node.op->arity; ++place) {
      const timeline& own = of_operand(index, place);
      tensor_type& type = tried.operands[place] = *graph_[node.operands[place]].type;
      type.shape = extents_[node.operands[place]];
      if (!own.is_streamed()) continue;
      type.shape[own.axis] =
          fresh_in(own, first, fresh) + own.lead + (with_trails ? own.trail : edits[index].cropped);
    }
    message why;
    tried.result = node.shape(why, tried.operands).shape;
    tried.fits = why.empty();
    return tried;
  }

  constexpr access_map access_in(const trial& tried, int index, int place) const {
    return access_of(*graph_[index].op, place, tried.operands, tried.result);
  }

  constexpr void follow(int index) {
    const graph_node& node = graph_[index];
    extents& shape = extents_[index] = node.type->shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (node.type->is_dyn(axis)) shape[axis] = other_extent;
    }
    if (node.op->is_leaf() || !reads_dyn(index)) return;
    int first = 0;
    while (first < node.op->arity && !of_operand(index, first).is_streamed()) ++first;
    if (first == node.op->arity) {
      if (const trial tried = try_on(index, {}, 0, false); tried.fits) shape = tried.result;
    } else if (first > 0 || !follow_padding(index)) {
      follow_reads(index, first);
    }
    if (of[index].lead < 0) refuse_short(index);
  }

  constexpr bool reads_dyn(int index) const {
    bool reads = false;
    for (int place = 0; place < graph_[index].op->arity; ++place)
      reads = reads || graph_[graph_[index].operands[place]].type->dyn_axes != 0;
    return reads;
  }

  constexpr void refuse_short(int index) {
    const op_info& op = *graph_[index].op;
    const slide& window = of[index].axis == 2 ? op.window.rows : op.window.columns;
    if (op.kind == op_kind::windowed) {
      refuse(index,
             {" is not causal: its windows reach past the block. Along the streamed axis it "
              "needs ",
              window.reach() - window.stride, " of padding before and none after, as in padding<",
              window.reach() - window.stride, ", 0>"});
    } else {
      refuse(index, {" is not causal: it gives fewer elements than a block has, so it would need "
                     "later ones. Pad its operand before the signal, or crop less"});
    }
  }

  constexpr void require_multiple(const timeline& tensor, index_t count) {
    multiples[tensor.source] = std::lcm(multiples[tensor.source], tensor.rate.block_for(count));
  }

  /// Windows, pads and the end of a transposed convolution. Returns false for any other operator.
  constexpr bool follow_padding(int index) {
    const op_info& op = *graph_[index].op;
    const timeline& in = of_operand(index, 0);
    const bool slides = op.kind == op_kind::windowed && in.axis >= 2;
    const bool pads = op.is("pad") || op.is("pad_with");
    const bool spreads = op.is("interleave_phases") && in.axis >= 2;
    for (int place = 1; place < op.arity; ++place) {
      if (of_operand(index, place).is_streamed()) return false;
    }
    if (!slides && !pads && !spreads) return false;

    const slide& window = in.axis == 2 ? op.window.rows : op.window.columns;
    const trial whole = try_on(index, in, long_block * window.stride, true);
    if (!whole.fits) return false;
    const access_map map = access_in(whole, index, 0);
    const axis_reach reach(map, in.axis);
    timeline& out = of[index] = in;
    causal_edit& edit = edits[index];
    out.rate = in.rate.times(reach.term.divisor, reach.term.scale);
    require_multiple(in, reach.term.scale);
    edit.history = max_of(-map.offsets[in.axis], 0);
    const index_t total =
        whole.result[in.axis] - whole.fresh / reach.term.scale * reach.term.divisor;
    const index_t padded = in.lead - map.offsets[in.axis];
    out.lead = spreads  ? in.lead * reach.term.divisor
               : slides ? (padded + reach.span * window.stride - reach.span) / window.stride -
                              reach.span + 1
                        : min_of(padded, total);
    out.trail = total - out.lead;
    if (out.trail < 0) out.lead = -1;
    if (pads) edit.cropped = min_of(in.trail, max_of(padded + in.trail - total, 0));
    edit.changes_operator = edit.history > 0 || spreads || (pads && map.is_tied_to(in.axis)) ||
                            window.after > 0 || out.trail != in.trail;
    if (edit.history > 0 || spreads || out.trail > in.trail) out.culprit = index;
    extents_[index] = whole.result;
    if (spreads && reach.term.shift > 0)
      refuse(index,
             {" is not causal: it crops the start of its result. Give it padding<0, After>"});
    if (edit.changes_operator) check_padding(index, map);
    return true;
  }

  constexpr void check_padding(int index, const access_map& map) {
    const graph_node& node = graph_[index];
    const op_info& op = *node.op;
    if (op.window.pads_to_same() || op.window.ceil)
      refuse(index, {" is not causal with same_upper, same_lower or ceil_mode. Give it "
                     "padding<Before, 0>"});
    if (edits[index].history == 0) return;
    const bool is_constant =
        op.kind == op_kind::windowed
            ? op.arity <= 2 && (!op.is("avg_pool2d") || op.options.ends_with("count_padding"))
            : map.border == border_kind::constant &&
                  (op.arity == 1 || graph_[node.operands[1]].op->kind == op_kind::literal);
    if (is_constant) return;
    refuse(index,
           {" does not pad with zeros or a literal, which is what a stream starts with. ",
            op.is("avg_pool2d") ? "Add count_padding" : "Write pad(pads<Before, 0>) for it"});
  }

  /// The term that moves along an operand's axis as time goes on; or one with no result axis.
  constexpr index_term moving_term(int index, const access_map& map, int axis) const {
    index_term found{.axis = axis};
    for (const index_term& term : map) {
      if (term.axis == axis && term.result_axis >= 0 &&
          graph_[index].type->is_dyn(term.result_axis))
        found = term;
    }
    return found;
  }

  constexpr void follow_reads(int index, int first_place) {
    const graph_node& node = graph_[index];
    const timeline& first = of_operand(index, first_place);
    index_t unit =
        node.op->kind == op_kind::reindexing ? max_of(static_count(node.type->shape), 1) : 1;
    bool has_trail = false;
    for (int place = first_place; place < node.op->arity; ++place) {
      const timeline& own = of_operand(index, place);
      has_trail = has_trail || own.trail > 0;
      if (own.is_streamed() && own.source == first.source)
        unit = std::lcm(unit, own.rate.times(first.rate.samples, first.rate.elements).samples);
    }
    trial one = try_on(index, first, round_up(long_block, unit), false);
    if (!one.fits) return refuse_misfit(index);
    const access_map map = access_in(one, index, first_place);
    const index_t stride = max_of(moving_term(index, map, first.axis).scale, 1);
    if (has_trail && node.op->is("slice") && stride == 1) {
      const index_t after =
          map.operand[first.axis] - map.offsets[first.axis] - one.result[first.axis];
      edits[index].cropped = min_of(first.trail, after);
      edits[index].changes_operator = edits[index].cropped > 0;
    }
    unit = std::lcm(node.op->kind == op_kind::reindexing ? 1 : unit, stride);
    if (one.fresh % unit != 0 || edits[index].cropped > 0)
      one = try_on(index, first, round_up(one.fresh, unit), false);
    const trial two = try_on(index, first, one.fresh + unit, false);
    if (!one.fits || !two.fits) return refuse_misfit(index);
    extents_[index] = one.result;

    timeline& out = of[index] = first;
    out.axis = -1;
    int growing = 0;
    for (int axis = 0; axis < one.result.rank(); ++axis) {
      if (one.result[axis] != two.result[axis]) out.axis = axis, ++growing;
    }
    if (growing == 0 && node.op->is("expand") && first_place > 0) {
      out = {};  // it only takes the size of a batch
      return;
    }
    const index_t gained = growing == 1 ? two.result[out.axis] - one.result[out.axis] : 0;
    if (gained < 1) return refuse_looking(index);
    const index_t fresh = one.fresh / unit * gained;
    out.rate = first.rate.times(gained, unit);
    out.lead = one.result[out.axis] - fresh;
    require_multiple(first, unit);
    if (!reads_causally(index, first, one, two)) return refuse_looking(index);
    if (has_trail) follow_trails(index, try_on(index, first, one.fresh, true), fresh);
  }

  constexpr void follow_trails(int index, const trial& whole, index_t fresh) {
    if (!whole.fits) return refuse_misfit(index);
    timeline& out = of[index];
    out.trail = whole.result[out.axis] - fresh - out.lead;
    for (int place = 0; place < graph_[index].op->arity; ++place) {
      if (of_operand(index, place).trail > 0) out.culprit = of_operand(index, place).culprit;
    }
  }

  constexpr void refuse_looking(int index) {
    const op_info& op = *graph_[index].op;
    refuse(index, {" looks along the streamed axis, and is no causal window or forward scan",
                   op.kind == op_kind::reducing && !op.contracts
                       ? ". So does any softmax or norm along that axis, which is made of such "
                         "reductions"
                       : ""});
  }

  constexpr void refuse_misfit(int index) {
    const graph_node& node = graph_[index];
    if (node.op->arity == 1) return refuse_looking(index);
    for (int place = 0; place < node.op->arity; ++place) {
      const timeline& own = of_operand(index, place);
      if (own.trail > 0) return refuse_trail(own.culprit);
    }
    refuse(index, {" has operands that are not in step along the streamed axis. Each must have the "
                   "same strides and padding behind it, and each input with that axis needs a "
                   "streaming(...) of its own"});
  }

  constexpr void refuse_trail(int index) {
    refuse(index,
           {" is not causal: it gives elements past the end of the signal. ",
            graph_[index].op->is("interleave_phases")
                ? "Crop them with padding<0, After>, for an After of its window less its stride"
                : "Give it no padding after, as in padding<Before, 0>"});
  }

  /// Whether an element reads the same, relative to its own time, wherever a block starts.
  constexpr bool reads_causally(int index, const timeline& first, const trial& one,
                                const trial& two) {
    const op_info& op = *graph_[index].op;
    const timeline& out = of[index];
    if (is_scan(index)) return out.lead == 0;
    if (op.kind == op_kind::formula && tells_time(index)) return false;
    bool reads_stream = op.is("expand");
    for (int place = 0; place < op.arity; ++place) {
      const timeline& own = of_operand(index, place);
      const access_map map = access_in(one, index, place);
      if (map.is_measured) continue;
      const access_map later = access_in(two, index, place);
      if (map.count != later.count || (map.is_piece && map.is_tied_to(out.axis))) return false;
      int moving = 0;
      for (int i = 0; i < map.count; ++i) {
        const index_term& term = map.terms[i];
        if (term.axis != own.axis && term.result_axis != out.axis) continue;
        if (term.kind == term_kind::any || term.scale != later.terms[i].scale ||
            term.divisor != later.terms[i].divisor || term.modulus != later.terms[i].modulus)
          return false;
        if (term.result_axis != out.axis) continue;
        if (term.axis != own.axis) {
          if (term.modulus == 0) return false;
          require_multiple(out, term.divisor * term.modulus);
          continue;
        }
        const index_t taken = fresh_in(own, first, two.fresh) - fresh_in(own, first, one.fresh);
        if (!keeps_pace(map, term, taken, two.result[out.axis] - one.result[out.axis]))
          return false;
        ++moving;
      }
      if (!own.is_streamed()) continue;
      if (moving != 1 || map.offsets[own.axis] < 0 ||
          map.offsets[own.axis] != later.offsets[own.axis])
        return false;
      reads_stream = true;
    }
    return reads_stream;
  }

  /// Whether a term moves on by `taken` elements in `given` of the result.
  static constexpr bool keeps_pace(const access_map& map, const index_term& term, index_t taken,
                                   index_t given) {
    if (term.kind == term_kind::affine)
      return term.modulus == 0 && term.scale * given == taken * term.divisor;
    return map.repeats && taken == 1;
  }

  /// Whether a formula uses time for anything but to read streams.
  constexpr bool tells_time(int index) const {
    const formula_view& formula = *graph_[index].op->formula;
    const int time = of[index].axis;
    bool tells = false;
    for (const formula_node& node : formula)
      tells = tells || (node.kind == node_kind::coordinate && has_bit(node.variables, time));
    for_each_index(formula, [&](index_use use) {
      const formula_node& place = formula[use.index];
      tells = tells || (place.is_index() && has_bit(place.variables, time) &&
                        use.axis != of_operand(index, use.place).axis);
    });
    return tells;
  }

  /// Where two inputs meet, the shortest block of one must go with the shortest of the other.
  constexpr void join_multiples() {
    for (int index = 0; index < Size; ++index) {
      timeline before;
      for (int place = 0; of[index].is_streamed() && place < graph_[index].op->arity; ++place) {
        const timeline& own = of_operand(index, place);
        if (!own.is_streamed()) continue;
        if (before.is_streamed() && before.source != own.source) {
          require_multiple(own, before.rate.times(multiples[before.source], 1).elements);
          require_multiple(before, own.rate.times(multiples[own.source], 1).elements);
        }
        before = own;
      }
    }
  }

  constexpr void check_results() {
    for (int place = 0; place < graph_.result_count; ++place) {
      const timeline& result = of[graph_.results[place]];
      if (!result.is_streamed()) {
        refuse(graph_.results[place], {" is a result, and does not depend on a streamed input"});
      } else if (result.trail > 0) {
        refuse_trail(result.culprit);
      } else if (result.lead > 0) {
        refuse(result.culprit,
               {" has more padding before the signal than is used up, so the result "
                "would be ",
                result.lead, " longer than its blocks"});
      }
    }
    const branch_map<Size> branches(graph_);
    for (int index = 0; index < Size; ++index) {
      if ((edits[index].history > 0 || is_scan(index)) && !branches.of[index].is_whole())
        refuse(index,
               {" has a state, and would miss the blocks in which its branch of an if_else is "
                "not taken. Choose with `where`"});
    }
  }

  graph_view graph_;
  extents extents_[Size];  ///< by node, in some trial
  int next_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
