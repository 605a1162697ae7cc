// How a stage is cut into tasks for threads.
#pragma once

#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What a cut depends on, beside its stage's extents.
struct crew_size {
  friend bool operator==(const crew_size&, const crew_size&) = default;

  int threads = 0;
  /// The least estimated time that is worth handing to another thread. See `step_time`.
  int least_task_time = 0;
};

/// A grid of tasks. Tasks with low numbers have the first rows, whatever the stage, so a thread
/// that always takes one number finds most of its input in its own cache.
struct stage_cut {
  int tasks() const { return row_parts * column_parts * channel_parts; }
  bool is_shared() const { return in_steps || tasks() > 1; }

  crew_size made_for;
  int row_parts = 1;  ///< of the rows of all items, end to end
  int column_parts = 1;
  int channel_parts = 1;
  int column_granule = 1;    ///< strips are whole multiples of this
  bool keeps_items = false;  ///< instead, every task takes its rows of all the items
  bool keeps_rows = false;   ///< only items are cut, and no item's rows
  /// For a stage's last step: the steps are shared out one after another, each by its own cut.
  bool in_steps = false;
  bool is_brief = false;  ///< the same: its stage would be over before a sleeping thread was of use
};

/// Calls `visit` with one task's ranges of `whole`, whose rows are cut at multiples of `granule`.
/// There are up to three: the end of one item, some whole items, and the start of another.
void for_each_range(const stage_cut& cut, int task, const output_range& whole, index_t granule,
                    auto visit) {
  const auto in_granules = [](interval all, interval part, index_t size) {
    return interval{all.begin + part.begin * size, min_of(all.begin + part.end * size, all.end)};
  };
  const int place = task / cut.channel_parts;
  const index_t strips = ceil_div(whole.columns.size(), cut.column_granule);
  output_range range = whole;
  range.channels = {task % cut.channel_parts, cut.channel_parts};
  range.columns =
      in_granules(whole.columns, nth_share(strips, place % cut.column_parts, cut.column_parts),
                  cut.column_granule);
  if (range.columns.empty()) return;

  const index_t bands = ceil_div(whole.rows.size(), granule);
  interval left = nth_share((cut.keeps_items ? 1 : whole.items.size()) * bands,
                            place / cut.column_parts, cut.row_parts);
  while (!left.empty()) {
    const index_t item = whole.items.begin + left.begin / bands;
    const index_t first = left.begin % bands;
    const index_t end = min_of(bands, first + left.size());
    const index_t items = first == 0 ? max_of(left.size() / bands, 1) : 1;
    if (!cut.keeps_items) range.items = {item, item + items};
    range.rows = in_granules(whole.rows, {first, end}, granule);
    visit(range);
    left.begin += items * (end - first);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
