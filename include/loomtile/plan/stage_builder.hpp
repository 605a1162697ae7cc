// Pass 7: groups steps into stages. It goes backwards, and a step joins the first stage that reads
// its value if all those reads are local and the target finds that it pays. So a stage may have
// diamonds, and may cross views.
#pragma once

#include "loomtile/plan/companions.hpp"
#include "loomtile/plan/row_chains.hpp"
#include "loomtile/plan/tiled_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A large graph's steps are placed in turns, each a constant of its own, since compilers limit the
/// work for one constant.
inline constexpr int steps_in_a_turn = 192;

template <class Target, int Count, int Size>
class stage_builder {
 public:
  using choice = typename Target::choice;

  constexpr stage_builder(const graph_view& graph, const resolved_directives<Size>& directives,
                          const node_roles<Size>& roles, const step_list<Size>& steps,
                          const problem_list<typename Target::problem, Count>& problems,
                          const link_list<Count>& links,
                          const chosen_cores<choice, Count, Size>& cores)
      : graph_(graph),
        directives_(directives),
        roles_(roles),
        steps_(steps),
        problems_(problems),
        links_(links),
        cores_(cores),
        readers_(graph, roles, links),
        likely_axes_(graph),
        single_(single_stages(roles, steps, problems, cores)) {
    readers_.find_prologues(steps, problems, cores, single_);
    readers_.list_readers(single_);
    stages_ = single_;
  }

  /// The steps that are still to be placed.
  constexpr int left() const { return left_; }

  constexpr stage_builder after_turn() const {
    stage_builder later = *this;
    later.take_turn();
    return later;
  }

  /// Takes the turns that are left.
  constexpr stage_list<Count> build() {
    while (left_ > 0) take_turn();
    for (int number = 0; number < Count; ++number) {
      staged_step& step = stages_.of[number];
      if (step.is_prologue) step.last = stages_.of[step.last].last;
      if (step.last == number && step.previous < 0) step.axes = single_.of[number].axes;
      step.reduces_bands = cores_.of[number].reduces && !cuts_fastest_axis(number);
      stages_.has_chains = stages_.has_chains || step.previous >= 0;
    }
    find_companions<Target>(
        graph_, links_, readers_, [this](int number) { return planned(number); }, stages_);
    row_chains().find();
    return stages_;
  }

 private:
  /// The last few places of a stage are kept for steps that a schedule fuses by name.
  static constexpr int room_for_demands = 4;

  /// What is known of a stage so far. It is kept at the stage's last step.
  struct forming_stage {
    int first = -1;
    int band_reads = 0;
    bool has_loop[tiled_count]{};  ///< its output is, or may be, longer than 1 there
    stage_load load{};
  };

  /// How a step would lie in a stage.
  struct fit {
    image_axes axes{{-1, -1, -1, -1}};
    image_axes buffer_axes{{-1, -1, -1, -1}};
    bool is_local[tiled_count]{true, true, true};
    bool is_aligned[tiled_count]{true, true, true};  ///< it computes just the stage's own tile
    bool shares_items = false;  ///< a window moves along them, as along a volume's depth
  };

  /// The reads of a step's value, by the stage that runs first.
  struct demand {
    int stage = Count;
    int reader = -1;
    int reads = 0;
    bool is_stored = false;  ///< something else needs it too
    bool feeds_window = false;
    bool is_demanded = false;
    bool continues_chain = false;  ///< see row_chains.hpp
  };

  constexpr int output_of(int number) const { return links_.of[number].output; }
  constexpr int owner_of(int number) const { return roles_.of[output_of(number)].owner; }
  constexpr bool is_tuned(int number) const { return cores_.of[number].core != core_kind::generic; }
  constexpr planned_step<choice> planned(int number) const {
    return {problems_.of[number], cores_.of[number]};
  }
  constexpr auto declared() const {
    return [this](int index) -> const extents& { return graph_[index].type->shape; };
  }

  constexpr row_chain_finder<Target, Count, Size> row_chains() {
    return {graph_, roles_, steps_, problems_, links_, cores_, readers_, stages_};
  }

  constexpr void take_turn() {
    for (const index_t end = max_of(left_ - steps_in_a_turn, 0); left_ > end;) {
      const int number = --left_;
      if (stages_.of[number].is_prologue || roles_.of[output_of(number)].is_constant) continue;
      place(number, std::exchange(next_, number));
    }
    // The parts of a concatenation share a buffer, so either all are passed on or none is. A part
    // cannot know that of those before it. Where it turns out wrong, the attempt is made again.
    if (left_ > 0 || parts_agree()) return;
    stages_ = single_;
    left_ = Count;
    next_ = -1;
  }

  /// Starts a stage with a step, and then moves the step into a later stage if it can. `next` is
  /// the step that runs after it.
  constexpr void place(int number, int next) {
    staged_step& step = stages_.of[number];
    if (!is_tuned(number) && step.parallel == 0)
      step.axes = row_chains().axes_for(number, likely_axes_[output_of(number)]);
    int& items = step.axes[dim::n];
    if (items >= 0 && step.parallel == 0 && ((cores_.of[number].whole_axes >> items) & 1U) != 0)
      items = -1;
    forming_stage& own = forming_[number] = {number};
    own.load.add(Target::weight_bytes(planned(number)));
    for (int loop = 0; loop < tiled_count; ++loop) {
      own.has_loop[loop] = extent_along(number, step.axes, loop) != 1;
      aligned_[number][loop] = true;
    }
    if (!may_join(number)) return;
    const demand wanted = demand_for(number);
    if (wanted.reader >= 0 && join_readers(number, wanted)) return;
    if (next >= 0 && wanted.stage > stages_.of[next].last) join_sibling(number, next);
  }

  constexpr index_t extent_along(int number, const image_axes& axes, int loop) const {
    const int axis = axes[tiled_dims[loop]];
    return axis < 0 ? 1 : (*graph_[output_of(number)].type)[axis];
  }

  constexpr bool may_join(int number) const {
    const int value = output_of(number);
    if (readers_.is_needed_whole(value) || cores_.of[number].is_own) return false;
    if (!roles_.of[value].is_result) return may_pass_on(steps_.of[value].stored);
    return !directives_.demands_storing(value);
  }

  constexpr demand demand_for(int number) {
    const int value = output_of(number);
    demand wanted{
        .is_stored = roles_.of[owner_of(number)].is_result || stays_whole_[owner_of(number)],
        .is_demanded = directives_.demands_fusion(value)};
    readers_.for_each(value, [&](int step, const step_read& /*read*/) {
      wanted.stage = static_cast<int>(min_of(wanted.stage, stages_.of[step].last));
    });
    readers_.for_each(value, [&](int step, const step_read& read) {
      if (stages_.of[step].last != wanted.stage) {
        wanted.is_stored = true;
        return;
      }
      const graph_node& reader = graph_[read.reader];
      wanted.reader = step;
      wanted.feeds_window = ++wanted.reads == 1 && roles_.of[value].uses == 1 &&
                            read.node == value && reader.op->kind == op_kind::windowed &&
                            read.place == 0 && problems_.of[number].form != pattern::matrix_product;
      wanted.is_demanded = wanted.is_demanded || directives_.demands_fusion(read.node);
      wanted.continues_chain = wanted.continues_chain || row_chains().belongs_with(number, step);
    });
    wanted.feeds_window = wanted.feeds_window && !wanted.is_stored;
    return wanted;
  }

  /// What keeps a step out of a stage, whatever its reads.
  constexpr stored_because obstacle(int number, const demand& wanted) const {
    const forming_stage& stage = forming_[wanted.stage];
    const int value = output_of(number);
    const int result = output_of(wanted.stage);
    // To materialize a re-indexing asks for a copy from one stored tensor to another.
    const bool is_demanded_copy = graph_[result].op->kind == op_kind::reindexing &&
                                  directives_.demands_storing(result) && !wanted.is_demanded;
    if (roles_.of[value].needed_in != roles_.of[result].needed_in || is_demanded_copy ||
        graph_.region_of(value) != graph_.region_of(result) || cores_.of[wanted.stage].is_own ||
        (wanted.is_stored &&
         (stages_.of[wanted.stage].parallel >> static_cast<int>(dim::c) & 1U) != 0))
      return stages_.of[number].stored;
    const int spare =
        directives_.of[value].is(setting::placement, placement::fuse) ? 0 : room_for_demands;
    if (stage.load.steps + spare >= max_stage_steps ||
        stage.band_reads + wanted.reads + spare > max_band_reads)
      return stored_because::stage_full;
    return Target::obstacle_to_chaining(
        chain_fusion<choice>{planned(number), planned(wanted.reader), *graph_[value].type,
                             stage.load, stages_.of[number].stored, wanted.feeds_window,
                             wanted.is_demanded || wanted.continues_chain});
  }

  constexpr fit fit_to_readers(int number, int stage) const {
    const int value = output_of(number);
    fit found;
    bool is_first = true;
    readers_.for_each(value, [&](int step, const step_read& read) {
      if (stages_.of[step].last != stage) return;
      read_path paths[tiled_count];
      trace_read(graph_, roles_.of, links_.of[step], stages_.of[step].axes, read, declared(),
                 paths);
      const bool is_weights =
          is_tuned(step) && read.reader == links_.of[step].core && read.place > 0;
      for (int loop = 0; loop < tiled_count; ++loop) {
        int& axis = found.buffer_axes[tiled_dims[loop]];
        axis = (is_first || axis == paths[loop].axis) && !is_weights ? paths[loop].axis : -1;
        found.is_aligned[loop] = found.is_aligned[loop] && paths[loop].is_aligned() &&
                                 aligned_[step][loop] && stages_.of[step].row_granule == 1;
      }
      found.shares_items = found.shares_items || paths[loop_n].core.span > 1;
      is_first = false;
    });
    if (is_tuned(number)) found.axes = stages_.of[number].axes;
    for (int loop = 0; loop < tiled_count; ++loop) {
      int& in_buffer = found.buffer_axes[tiled_dims[loop]];
      int own = in_buffer < 0 ? -1 : graph_[value].type->rank() - 1;
      while (own >= 0 && axis_in_owner(graph_, roles_.of, value, own, declared()) != in_buffer)
        --own;
      if (!is_tuned(number)) found.axes[tiled_dims[loop]] = own;
      found.is_local[loop] = own >= 0 && own == found.axes[tiled_dims[loop]];
      if (!found.is_local[loop]) in_buffer = -1, found.is_aligned[loop] = false;
    }
    return found;
  }

  constexpr bool join_readers(int number, const demand& wanted) {
    staged_step& step = stages_.of[number];
    const auto refuse = [&](stored_because cause) {
      if (!wanted.is_stored) step.stored = cause;
      return false;
    };
    if (wanted.is_stored && may_pass_on(step.stored) && !stays_whole_[owner_of(number)])
      step.stored = stored_because::shared;
    if (const stored_because cause = obstacle(number, wanted); cause != stored_because::it_is_not)
      return refuse(cause);

    const forming_stage& stage = forming_[wanted.stage];
    const fit found = fit_to_readers(number, wanted.stage);
    // Where another thread's share ends, a halo is computed twice. So what is stored may have none.
    // A step that only counts costs so little that any tile may compute all of it.
    const bool counts = problems_.of[number].map.kind == map_kind::count;
    const auto suits = [&](int loop) {
      if (!wanted.is_stored) return found.is_local[loop] || !stage.has_loop[loop] || counts;
      return found.is_aligned[loop] ||
             (!stage.has_loop[loop] && extent_along(number, found.axes, loop) == 1);
    };
    const bool has_strips = stages_.of[wanted.stage].has_strips && suits(loop_w);
    const bool is_tiled = stage.has_loop[loop_h] || (stage.has_loop[loop_w] && has_strips) ||
                          (wanted.feeds_window && is_tuned(wanted.reader)) ||
                          wanted.continues_chain;
    const node_role& memory = roles_.of[owner_of(number)];
    const int fastest = memory.fastest_axis[cores_.channels_last[owner_of(number)] ? 1 : 0];
    if (!is_tiled) return refuse(step.stored);
    if (!suits(loop_n) || !suits(loop_h) || memory.stays_planar ||
        (stage.has_loop[loop_h] && found.buffer_axes[dim::h] == fastest && !counts))
      return refuse(step.stored == stored_because::broadcast ? step.stored
                                                             : stored_because::not_local);
    // Buffers roll only along rows, so each tile would compute its neighbours' items again.
    if (found.shares_items && stage.has_loop[loop_n] && !wanted.is_demanded)
      return refuse(stored_because::not_local);
    if (step.contracts && !wanted.is_demanded && !takes_one_matrix(number, found.axes))
      return refuse(stored_because::bands_cost_more);

    stages_.of[wanted.stage].has_strips = has_strips;
    step.axes = found.axes;
    step.buffer_axes = found.buffer_axes;
    for (int loop = 0; loop < tiled_count; ++loop) aligned_[number][loop] = found.is_aligned[loop];
    if (!wanted.is_stored) {
      step.stored = stored_because::it_is_not;
      forming_[wanted.stage].band_reads += wanted.reads;
    }
    add_to_stage(number, wanted.stage);
    return true;
  }

  /// Whether tiles along these axes would each need just one matrix of a contraction's second
  /// operand.
  constexpr bool takes_one_matrix(int number, const image_axes& axes) const {
    const int core = links_.of[number].core;
    const contraction_axes roles(access_of(graph_, core, 0), access_of(graph_, core, 1));
    const image_axes own = roles.tiled();
    bool takes = true;
    for (const dim part : {dim::n, dim::w}) {
      if (own[part] >= 0 && roles.right.own[own[part]] >= 0)
        takes = takes && own[part] == axes[part] && own[dim::h] == axes[dim::h];
    }
    return takes;
  }

  /// Two steps of one size that read the same computed value make a stage with two outputs, which
  /// that value can then join. Parts of one concatenation stay apart. Reductions do little but
  /// read, so they share a pass over any tensor.
  constexpr void join_sibling(int number, int next) {
    const int stage = stages_.of[next].last;
    const staged_step& step = stages_.of[number];
    const bool reduces = cores_.of[number].reduces && cores_.of[next].reduces;
    bool suits =
        (reduces || owner_of(number) != owner_of(stage)) && forming_[stage].has_loop[loop_h];
    for (int loop = 0; suits && loop < tiled_count; ++loop)
      suits = extent_along(number, step.axes, loop) ==
              extent_along(stage, stages_.of[stage].axes, loop);
    if (!suits) return;

    bool shares = false;
    for_each_read(graph_, links_.of, number, step.prologue, [&](const step_read& read) {
      if (reduces) shares = shares || reads(next, read.node);
      if (steps_.of[read.node].step < 0 || !may_pass_on(steps_.of[read.node].stored)) return;
      readers_.for_each(read.node, [&](int other, const step_read& /*same*/) {
        shares = shares || (other > number && stages_.of[other].last == stage);
      });
    });
    if (shares && obstacle(number, {.stage = stage, .reader = next, .is_stored = true}) ==
                      stored_because::it_is_not)
      add_to_stage(number, stage);
  }

  /// Whether a band would take only a few elements of each pixel of what a step reads.
  constexpr bool cuts_fastest_axis(int number) const {
    const staged_step& step = stages_.of[number];
    bool cuts = false;
    for_each_read(graph_, links_.of, number, step.prologue, [&](const step_read& read) {
      const int owner = roles_.of[read.node].owner;
      read_path paths[tiled_count];
      trace_read(graph_, roles_.of, links_.of[number], step.axes, read, declared(), paths);
      const int fastest = roles_.of[owner].fastest_axis[cores_.channels_last[owner] ? 1 : 0];
      const tensor_type& type = *graph_[owner].type;
      cuts = cuts || (fastest >= 0 && paths[loop_h].axis == fastest &&
                      (type.dyn_axes > 1 || static_count(type.shape) != type[fastest]));
    });
    return cuts;
  }

  constexpr bool reads(int number, int node) const {
    bool found = false;
    for_each_read(graph_, links_.of, number, stages_.of[number].prologue,
                  [&](const step_read& read) { found = found || read.node == node; });
    return found;
  }

  constexpr void add_to_stage(int number, int last) {
    forming_stage& stage = forming_[last];
    stages_.of[number].last = last;
    stages_.of[last].parallel |= stages_.of[number].parallel;
    stages_.of[std::exchange(stage.first, number)].previous = number;
    stage.load.add(Target::weight_bytes(planned(number)));
  }

  /// Marks the memory whose writers are not all passed on in one stage, along the same axes.
  constexpr bool parts_agree() {
    int writers[Size]{};  // by owner: one of its steps, plus one
    bool agree = true;
    for (int number = 0; number < Count; ++number) {
      const int other = std::exchange(writers[owner_of(number)], number + 1) - 1;
      if (other < 0) continue;
      const staged_step& a = stages_.of[number];
      const staged_step& b = stages_.of[other];
      if (a.is_stored() == b.is_stored() &&
          (a.is_stored() || (a.last == b.last && a.buffer_axes == b.buffer_axes)))
        continue;
      stays_whole_[owner_of(number)] = true;
      agree = false;
    }
    return agree;
  }

  const graph_view& graph_;
  const resolved_directives<Size>& directives_;
  const node_roles<Size>& roles_;
  const step_list<Size>& steps_;
  const problem_list<typename Target::problem, Count>& problems_;
  const link_list<Count>& links_;
  const chosen_cores<choice, Count, Size>& cores_;
  reader_index<Count, Size> readers_;
  tiled_axes<Size> likely_axes_;
  stage_list<Count> single_;  ///< with each step in a stage of its own
  stage_list<Count> stages_;
  int left_ = Count;
  int next_ = -1;  ///< the step that was placed last
  forming_stage forming_[Count];
  bool aligned_[Count][tiled_count]{};
  bool stays_whole_[Size]{};  ///< by owner
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
