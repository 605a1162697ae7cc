// Follows time from the streamed inputs to the results, and finds the first operator that a stream
// cannot run.
#pragma once

#include "loomtile/expr/reach.hpp"
#include "loomtile/plan/stream/refusals.hpp"
#include "loomtile/plan/stream/trials.hpp"
#include "loomtile/schedule/schedule.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What a stream must do to a node.
struct causal_edit {
  index_t history = 0;  ///< the padding before its first operand, which a history replaces
  index_t cropped = 0;  ///< the part of that operand's trail that it crops
  int padding = 0;      ///< the place of the operand that the history starts as, if any does
  bool changes_operator = false;  ///< see causal_forms.hpp
};

/// How many more windows fit a block than it has strides, if it starts with `lead` elements.
constexpr index_t lead_after(const slide& window, index_t lead) {
  const index_t strides = window.reach();  // enough for one window
  return window.windows_in(lead + strides * window.stride) - strides;
}

template <int Size>
class causality {
 public:
  constexpr causality(const graph_view& graph, const schedule_entry* entries, int count)
      : graph_(graph), constants_(graph) {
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
  index_t multiples[Size]{};  ///< by streamed input: what its blocks must be a multiple of
  message error;

 private:
  /// What other `dyn` extents are taken to be. It suits most strides and reshapes.
  static constexpr index_t guess = 96;

  constexpr void refuse(int index, stream_fault fault, const timeline& time = {}) {
    if (error.empty()) error = refusal_of(graph_[index], fault, time);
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

  constexpr void require_multiple(const timeline& tensor, index_t count) {
    multiples[tensor.source] = std::lcm(multiples[tensor.source], tensor.rate.block_for(count));
  }

  constexpr void follow(int index) {
    const graph_node& node = graph_[index];
    guesses_[index] = node.type->shape;
    for (int axis = 0; axis < node.type->rank(); ++axis) {
      if (node.type->is_dyn(axis)) guesses_[index][axis] = guess;
    }
    bool reads_dyn = false;
    for (int place = 0; place < node.op->arity; ++place)
      reads_dyn = reads_dyn || graph_[node.operands[place]].type->dyn_axes != 0;
    if (!reads_dyn) return;

    const node_trials trials(graph_, index, of, guesses_);
    if (trials.first() == node.op->arity) {
      if (const trial tried = trials.on_block(0); tried.fits) guesses_[index] = tried.result;
    } else if (pads_time(index, trials)) {
      follow_padding(index, trials);
    } else {
      follow_reads(index, trials);
    }
    if (of[index].lead < 0) refuse(index, stream_fault::too_short, of[index]);
  }

  /// Whether it is a window, a pad or the end of a transposed convolution, on a streamed image.
  constexpr bool pads_time(int index, const node_trials& trials) const {
    const op_info& op = *graph_[index].op;
    for (int place = 1; place < op.arity; ++place) {
      if (trials.of_operand(place).is_streamed()) return false;
    }
    return op.is("pad") || op.is("pad_with") ||
           (trials.of_operand(0).axis >= 2 &&
            (op.kind == op_kind::windowed || op.is("interleave_phases")));
  }

  constexpr void follow_padding(int index, const node_trials& trials) {
    const op_info& op = *graph_[index].op;
    const timeline& in = trials.of_operand(0);
    const bool slides = op.kind == op_kind::windowed;
    const bool spreads = op.is("interleave_phases");
    const slide& window = in.axis == 2 ? op.window.rows : op.window.columns;
    const trial whole = trials.on_block(long_block * window.stride, in.trail);
    if (!whole.fits) return refuse(index, stream_fault::looks_along);
    const access_map map = trials.access_in(whole, 0);
    const index_term pace = axis_reach(map, in.axis).term;
    const index_t surplus = whole.result[in.axis] - whole.fresh / pace.scale * pace.divisor;
    const index_t padded = in.lead - map.offsets[in.axis];
    guesses_[index] = whole.result;
    require_multiple(in, pace.scale);

    timeline& out = of[index] = in;
    causal_edit& edit = edits[index];
    out.rate = in.rate.times(pace.divisor, pace.scale);
    edit.history = max_of(-map.offsets[in.axis], 0);
    if (slides) {
      out.lead = lead_after(window, padded);
      edit.changes_operator = edit.history > 0 || window.after > 0;
    } else if (spreads) {
      out.lead = in.lead * pace.divisor;
      edit.changes_operator = true;
    } else {
      out.lead = min_of(padded, surplus);
      edit.cropped = min_of(in.trail, max_of(padded + in.trail - surplus, 0));
      edit.changes_operator = map.is_tied_to(in.axis);
    }
    out.trail = surplus - out.lead;
    if (edit.history > 0 || spreads || out.trail > in.trail) out.culprit = index;

    if (spreads && pace.shift > 0) refuse(index, stream_fault::crops_start);
    if (op.window.pads_to_same() || op.window.ceil) {
      if (edit.changes_operator || out.trail != in.trail)
        refuse(index, stream_fault::padding_varies);
    }
    if (out.trail < 0) refuse(index, stream_fault::too_short, out);
    edit.padding = op.padding_operand;
    if (edit.history > 0 && !pads_with_constant(index, map))
      refuse(index, stream_fault::padding_is_unknown);
  }

  constexpr bool pads_with_constant(int index, const access_map& map) const {
    const graph_node& node = graph_[index];
    const int place = edits[index].padding;
    return !node.op->skips_padding && map.border == border_kind::constant &&
           (place == 0 || constants_.of[node.operands[place]]);
  }

  constexpr void follow_reads(int index, const node_trials& trials) {
    const graph_node& node = graph_[index];
    const timeline& first = trials.of_operand(trials.first());
    index_t unit = 1;  // the least step of a block that gives every operand whole elements
    int trailing = -1;
    for (int place = trials.first(); place < node.op->arity; ++place) {
      const timeline& own = trials.of_operand(place);
      if (own.is_streamed()) unit = std::lcm(unit, trials.pace_of(place).samples);
      if (own.trail > 0) trailing = own.culprit;
    }
    const auto refuse_misfit = [&] {
      if (node.op->arity == 1) return refuse(index, stream_fault::looks_along);
      trailing < 0 ? refuse(index, stream_fault::out_of_step)
                   : refuse(trailing, stream_fault::has_trail);
    };

    // A reshape takes only whole frames.
    const index_t frame =
        node.op->kind == op_kind::reindexing ? max_of(static_count(node.type->shape), 1) : 1;
    trial one = trials.on_block(round_up(long_block, std::lcm(unit, frame)));
    if (!one.fits) return refuse_misfit();
    const access_map map = trials.access_in(one, trials.first());
    const index_t stride = trials.stride_in(map);
    causal_edit& edit = edits[index];
    if (node.op->is("slice") && stride == 1) {
      const int axis = first.axis;
      edit.cropped = min_of(first.trail, map.operand[axis] - map.offsets[axis] - one.result[axis]);
      edit.changes_operator = edit.cropped > 0;
    }
    unit = std::lcm(unit, stride);
    if (one.fresh % unit != 0 || edit.cropped > 0)
      one = trials.on_block(round_up(one.fresh, unit), edit.cropped);
    const trial two = trials.on_block(one.fresh + unit, edit.cropped);
    if (!one.fits || !two.fits) return refuse_misfit();
    guesses_[index] = one.result;

    const int axis = growing_axis(one.result, two.result);
    const bool is_steady = trials.is_steady(one, two, axis, edit.cropped);
    if (is_steady && one.result == two.result && node.op->is("expand") && trials.first() > 0)
      return;  // it only takes the size of a batch
    if (axis < 0) return refuse(index, stream_fault::looks_along);
    const index_t gained = two.result[axis] - one.result[axis];
    const index_t fresh = one.fresh / unit * gained;
    timeline& out = of[index] = first;
    out.axis = axis;
    out.rate = first.rate.times(gained, unit);
    out.lead = one.result[axis] - fresh;
    if (out.lead < 0) return;
    if (trials.reads_other_signal(one, axis)) return refuse_misfit();
    if (is_scan(index) && out.lead > 0) return refuse(index, stream_fault::padding_before_scan);
    const index_t period = is_scan(index) ? 1 : trials.period_along(axis, one, two);
    if (period == 0 || !is_steady) return refuse(index, stream_fault::looks_along);
    require_multiple(first, unit);
    require_multiple(out, period);
    if (out.lead > 0 && out.culprit < 0) out.culprit = index;
    if (trailing < 0) return;

    const trial whole = trials.on_block(one.fresh, max_elements);
    const trial longer = trials.on_block(two.fresh, max_elements);
    if (!whole.fits || !longer.fits) return refuse_misfit();
    if (!is_scan(index) && trials.period_along(axis, whole, longer) == 0)
      return refuse(trailing, stream_fault::has_trail);
    out.trail = whole.result[axis] - fresh - out.lead;
    out.culprit = trailing;
  }

  /// The one axis along which the second is longer; or -1.
  static constexpr int growing_axis(const extents& shorter, const extents& longer) {
    int growing = -1;
    for (int axis = 0; axis < shorter.rank(); ++axis) {
      if (longer[axis] == shorter[axis]) continue;
      if (growing >= 0 || longer[axis] < shorter[axis]) return -1;
      growing = axis;
    }
    return growing;
  }

  /// Where two inputs meet, the shortest block of one must go with the shortest of the other.
  constexpr void join_multiples() {
    for (int index = 0; index < Size; ++index) {
      timeline before;
      for (int place = 0; of[index].is_streamed() && place < graph_[index].op->arity; ++place) {
        const timeline& own = of[graph_[index].operands[place]];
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
      if (!result.is_streamed())
        refuse(graph_.results[place], stream_fault::result_is_not_streamed);
      if (result.trail > 0) refuse(result.culprit, stream_fault::has_trail);
      if (result.lead > 0) refuse(result.culprit, stream_fault::too_long, result);
    }
    const branch_map<Size> branches(graph_);
    for (int index = 0; index < Size; ++index) {
      if ((edits[index].history > 0 || is_scan(index)) && !branches.of[index].is_whole())
        refuse(index, stream_fault::state_in_branch);
    }
  }

  graph_view graph_;
  constant_marks<Size> constants_;
  extents guesses_[Size];  ///< by node
  int next_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
