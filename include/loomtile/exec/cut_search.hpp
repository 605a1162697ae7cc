// Finds the cut of a stage whose slowest task ends soonest.
#pragma once

#include <numeric>

#include "loomtile/exec/band_driver.hpp"
#include "loomtile/exec/stage_sequence.hpp"
#include "loomtile/exec/step_time.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class cut_search {
 public:
  /// Sets the cut of the present stage, and if that is `in_steps` those of all its steps.
  LOOMTILE_SHARED_COMPACT static void choose(const stage_sequence& stages, crew_size crew) {
    const stage& work = stages.work();
    stage_cut& own = stages.cut_of(work.last) = {crew};
    if (work.is_indivisible()) return;
    cut_search search(work, crew);
    if (search.most_tasks(all_steps) == 1) return;
    const timed_cut together = search.cheapest(all_steps);
    const bool in_steps = search.can_run_in_steps() &&
                          search.cut_steps(stages) * cost_of_steps < together.time &&
                          search.fits_whole();
    if (!in_steps) own = together.cut;
    own.in_steps = in_steps;
    own.is_brief = !search.is_demanded() && search.time_alone(all_steps) < brief_time;
  }

 private:
  /// In place of a member of the stage.
  static constexpr int all_steps = -1;
  /// Steps that run apart pass their values from one processor core's cache to another's.
  static constexpr double cost_of_steps = 1.2;
  /// About as long as a thread takes to wake.
  static constexpr double brief_time = 1 << 22;
  /// Where vectors lie along the rows, strips are a multiple of this.
  static constexpr index_t vector_columns = 16;
  static constexpr index_t narrowest_strip = 7;

  struct timed_cut {
    stage_cut cut;
    double time;
  };

  /// The output that is cut, and the units of it that a task may take.
  struct grid {
    int place;
    image_extents size;
    index_t granule;  ///< the rows of a band
    index_t bands;    ///< of one item
    index_t block;    ///< the channels that are computed together
  };

  cut_search(const stage& work, crew_size crew)
      : work_(work), last_(work.code.steps[work.last]), crew_(crew), graph_(work) {
    for (int place = 0; place < graph_.member_count; ++place)
      times_[place] = step_time(work, graph_.members[place].step);
  }

  bool is_demanded() const { return last_.parallel != 0; }
  bool allows(dim axis) const {
    return !is_demanded() || ((last_.parallel >> static_cast<unsigned>(axis)) & 1U) != 0;
  }

  /// Whether a step's output has its channels together, so that any columns fill its vectors.
  bool has_pixels(int number) const {
    const program& code = work_.code;
    return code.buffers[owner_of(code.buffers, code.links[number].output)].channels_last &&
           code.steps[number].axes == image_axes{{0, 1, 2, 3}};
  }

  /// Many threads get so few rows each that they would mostly compute halos, unless they take one
  /// step at a time.
  bool can_run_in_steps() const {
    if (!work_.is_chain() || is_demanded() || last_.axes.has_outer_items()) return false;
    for (int place = 0; place < graph_.member_count; ++place) {
      const staged_step& step = work_.code.steps[graph_.members[place].step];
      if (step.is_companion || step.contracts) return false;
    }
    return true;
  }

  /// Whether the values between the steps fit where the threads' bands would be.
  bool fits_whole() const {
    return band_driver::whole_bytes(work_) <= band_driver::buffer_bytes(work_) * crew_.threads;
  }

  /// Gives each step a cut of its own, and returns the time of them all.
  double cut_steps(const stage_sequence& stages) {
    double time = 0;
    for (int place = 0; place < graph_.member_count; ++place) {
      const timed_cut apart = cheapest(place);
      stages.cut_of(graph_.members[place].step) = apart.cut;
      time += apart.time;
    }
    return time;
  }

  double time_alone(int place) const {
    if (place != all_steps) return times_[place].of({});
    double time = 0;
    for (int each = 0; each < graph_.member_count; ++each) time += times_[each].of({});
    return time;
  }

  /// Handing over a task takes time, so each must have enough to do, unless a schedule insists.
  index_t most_tasks(int place) const {
    if (is_demanded()) return crew_.threads;
    const double time = time_alone(place);
    bool has_weights = false;
    for (int each = 0; each < graph_.member_count; ++each)
      has_weights = has_weights || times_[each].has_weights();
    // A stage without weights mostly moves data, and gains less from threads, because that data
    // must then travel between the caches of two processor cores.
    const double tasks = 1 + (has_weights ? time : time / 4) / crew_.least_task_time;
    return tasks < crew_.threads ? static_cast<index_t>(tasks) : crew_.threads;
  }

  timed_cut cheapest(int place) {
    const bool is_stage = place == all_steps;
    const int number = is_stage ? work_.last : graph_.members[place].step;
    const staged_step& step = work_.code.steps[number];
    const image_extents size = is_stage ? work_.size() : work_.output_of(number);
    const index_t granule = is_stage ? work_.granule() : step.row_granule;
    const index_t band = allows(dim::h) ? granule : max_of(size.h, 1);
    const grid all{place, size, band, max_of(ceil_div(size.h, band), 1), step.channel_granule};

    const index_t bands = max_of((allows(dim::n) ? size.n : 1) * all.bands, 1);
    const index_t strip =
        has_pixels(number) && !is_demanded() ? granule : std::lcm(vector_columns, granule);
    const index_t strips =
        allows(dim::w) && last_.has_strips ? size.w / max_of(strip, narrowest_strip) : 1;
    // A cut by channels would have every task compute all of a stage's earlier steps.
    const bool has_blocks = allows(dim::c) && step.axes[dim::c] >= 0 &&
                            (is_demanded() || !is_stage || !work_.is_chain());
    const index_t blocks = has_blocks ? ceil_div(size.c, all.block) : 1;

    stage_cut cut{.made_for = crew_,
                  .column_granule = static_cast<int>(strip),
                  .keeps_items = !allows(dim::n),
                  .keeps_rows = !allows(dim::h)};
    timed_cut best{cut, time_of(all, cut)};
    const index_t most = most_tasks(place);
    for (cut.channel_parts = 1; cut.channel_parts <= min_of(blocks, most); ++cut.channel_parts) {
      const index_t places = most / cut.channel_parts;
      for (cut.column_parts = 1; cut.column_parts <= min_of(max_of(strips, 1), places);
           ++cut.column_parts) {
        cut.row_parts = static_cast<int>(min_of(bands, places / cut.column_parts));
        const double time = time_of(all, cut);
        const bool count_decides = is_demanded() && cut.tasks() != best.cut.tasks();
        if (count_decides ? cut.tasks() > best.cut.tasks() : time < best.time) best = {cut, time};
      }
    }
    return best;
  }

  /// The time of the largest task, with any halos that it computes.
  double time_of(const grid& all, const stage_cut& cut) {
    const image_extents& size = all.size;
    const index_t items = cut.keeps_items ? 1 : size.n;
    const index_t bands = ceil_div(items * all.bands, cut.row_parts);
    const index_t strips = ceil_div(ceil_div(size.w, cut.column_granule), cut.column_parts);
    const interval rows = placed(bands * all.granule, size.h, cut.row_parts, all.granule);
    const interval columns =
        placed(strips * cut.column_granule, size.w, cut.column_parts, cut.column_granule);
    const index_t blocks = ceil_div(size.c, all.block);
    const step_part part{ratio(max_of(bands, all.bands), items * all.bands),
                         ratio(rows.size(), size.h) * ratio(columns.size(), size.w),
                         ratio(ceil_div(blocks, cut.channel_parts), blocks)};
    // A strip's shorter loops cost about as much as one more column, or one more vector of them.
    const index_t extra = cut.column_granule < vector_columns ? 1 : vector_columns;
    const double slowness = cut.column_parts == 1 ? 1 : 1 + ratio(extra, columns.size());
    const double handing_over = cut.tasks() > 1 ? 0.25 * crew_.least_task_time : 0;
    if (all.place != all_steps) return handing_over + slowness * times_[all.place].of(part);

    graph_.infer_bounds(loop_h, rows);
    graph_.infer_bounds(loop_w, columns);
    double time = 0;
    for (int place = 0; place < graph_.member_count; ++place) {
      const stage_graph::member& step = graph_.members[place];
      const double pixels = ratio(step.wanted[loop_h].size(), step.extent[loop_h]) *
                            ratio(step.wanted[loop_w].size(), step.extent[loop_w]);
      time += times_[place].of({part.items, pixels, place == 0 ? part.channels : 1});
    }
    return handing_over + slowness * time;
  }

  /// A part of this length. Of three or more parts it is an inner one, with a halo at both ends.
  static interval placed(index_t length, index_t total, int parts, index_t granule) {
    const index_t begin = parts > 2 ? max_of(total - length, 0) / 2 / granule * granule : 0;
    return {begin, min_of(begin + length, total)};
  }

  static double ratio(index_t part, index_t total) {
    return static_cast<double>(max_of(part, 0)) / static_cast<double>(max_of(total, 1));
  }

  const stage& work_;
  const staged_step& last_;
  crew_size crew_;
  stage_graph graph_;
  step_time times_[max_stage_steps];  ///< by member
};

/// The present stage's cut. It is kept until the extents or the crew's size change.
inline const stage_cut& cut_for(const stage_sequence& stages, crew_size crew) {
  const stage_cut& cut = stages.cut_of(stages.work().last);
  if (cut.made_for != crew) cut_search::choose(stages, crew);
  return cut;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
