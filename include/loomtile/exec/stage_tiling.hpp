// Chooses the tiles of a stage, so that its buffers stay in the cache.
#pragma once

#include <numeric>

#include "loomtile/exec/stage_graph.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A tile is a band of rows. Where rows are too long for that, it is also a *strip* of columns, and
/// where images are tiny it is several whole items. Tiles lie on one grid, whoever computes them.
struct tile_grid {
  /// The tile that starts at `begin`, cut short at `end`.
  interval tile_at(int loop, index_t begin, index_t end) const {
    return {begin, min_of(begin / size[loop] * size[loop] + size[loop], end)};
  }

  index_t size[tiled_count]{1, 1, 1};
};

class stage_tiling {
 public:
  LOOMTILE_NOINLINE stage_tiling(const stage& work, stage_graph& graph) : graph_(graph) {
    fit_buffers(work);
    for (int place = 0; place < graph.member_count; ++place) {
      if (work.code.steps[graph.members[place].step].reduces_bands)
        fit_operand_of(work, graph.members[place].step);
    }
  }

  /// Columns are cut at multiples of this, which suits every vector, and of the stage's granule.
  static constexpr index_t column_granule = 64;

  const tile_grid& tiles() const { return tile_; }
  /// What the buffers may take, at most, for these extents or any smaller.
  index_t room() const { return room_; }

  /// Sizes the buffers for every tile, and returns their bytes.
  LOOMTILE_SHARED_COMPACT index_t lay_out() {
    index_t capacity[max_stage_steps][tiled_count]{};
    for (int loop = 0; loop < tiled_count; ++loop) {
      const index_t extent = loop == loop_n ? max_of(extent_[loop], 1) : extent_[loop];
      // Neighbouring tiles need no more than their union does, which bounds the time for huge
      // sizes.
      index_t size = tile_.size[loop];
      while (extent / size > 1 << 20) size *= 2;
      for (index_t begin = 0; begin < extent; begin += size)
        widen(capacity, loop, {begin, min_of(begin + size, extent)}, false);
    }
    return graph_.lay_out_buffers(capacity);
  }

 private:
  void fit_buffers(const stage& work) {
    const image_extents size = work.size();
    const staged_step& last = work.code.steps[work.last];
    const index_t granule = work.granule();
    const index_t budget = budget_for(work.code.band_bytes);
    extent_[loop_n] = size.n, extent_[loop_h] = size.h, extent_[loop_w] = size.w;
    index_t& rows = tile_.size[loop_h] = round_up(max_of(size.h, 1), granule);
    index_t& columns = tile_.size[loop_w] =
        last.axes.has_outer_items() && last.has_strips ? 1 : max_of(size.w, 1);
    const index_t whole = rough_bytes(rows, columns);
    room_ = whole;
    if (last.band_rows == 0 && whole <= budget) {
      if (last.axes[dim::n] < 0 ||
          (*work.code.graph[work.code.links[work.last].output].type)[last.axes[dim::n]] == 1)
        return;
      const index_t for_items = budget / 16;
      tile_.size[loop_n] = max_of(for_items / max_of(whole, 1), 1);
      room_ = max_of(whole, for_items);
      return;
    }

    const index_t unit = row_unit(work, granule);
    const index_t fewest = last.band_rows > 0 ? last.band_rows : fewest_rows(unit);
    const index_t widest = last.has_strips ? widest_strip(min_of(fewest, rows), budget) : columns;
    // Where no band would fit the cache, a short one only moves its halo more often.
    const bool overflows = rough_bytes(unit, min_of(widest, columns)) > budget;
    const index_t least_rows = min_of(last.band_rows > 0 || overflows ? fewest : unit, rows);
    room_ = min_of(whole, max_of(last.band_rows > 0 ? 0 : budget,
                                 rough_bytes(least_rows, min_of(widest, columns))));
    if (widest < columns)
      columns =
          round_up(ceil_div(columns, ceil_div(columns, widest)), std::lcm(column_granule, granule));
    if (last.band_rows > 0 || overflows) {
      rows = least_rows;
      room_ = max_of(room_, min_of(whole, budget));
      return;
    }
    const index_t smallest = rough_bytes(unit, columns);
    const index_t each_further = max_of(rough_bytes(9 * unit, columns) - smallest, 8) / 8;
    rows = min_of(rows, (1 + max_of(budget - smallest, 0) / each_further) * unit);
    while (rows > unit && rough_bytes(rows, columns) > budget) rows -= unit;
    // Kernels of filters compute four rows at a time.
    if (rows > 4 && rows < size.h && 4 % granule == 0) rows -= rows % 4;
  }

  /// Bands are a multiple of this. Each reads all of a contraction's second operand, so it needs a
  /// few register tiles to pay for that. And one that is shorter than some step's granule would
  /// save next to no memory.
  static index_t row_unit(const stage& work, index_t granule) {
    index_t rows = 1;
    for (int number = work.last; number >= 0; number = work.code.steps[number].previous) {
      const staged_step& step = work.code.steps[number];
      rows = max_of(rows, step.contracts ? 24 : step.row_granule);
    }
    return round_up(rows, granule);
  }

  /// What a reduction reads is usually read again, by a sibling or by what follows. So a tile's
  /// part of that should stay in the cache too.
  void fit_operand_of(const stage& work, int step) {
    const int operand = work.code.links[step].operands[0];
    if (graph_.buffer_of(work.code, operand) >= 0 || work.code.steps[work.last].band_rows > 0)
      return;
    const index_t bytes = element_count(work.tensors[operand].shape) *
                          size_of(work.code.graph[operand].type->element);
    const index_t item = max_of(bytes / max_of(extent_[loop_n], 1), 1);
    const index_t row = max_of(item / max_of(extent_[loop_h], 1), 1);
    const index_t budget = work.code.band_bytes;
    tile_.size[loop_n] = min_of(tile_.size[loop_n], ceil_div(budget, item));
    tile_.size[loop_h] =
        min_of(tile_.size[loop_h], round_up(ceil_div(budget, row), work.granule()));
  }

  /// In a small cache, the calls and halos of short bands cost more than some misses would.
  static index_t budget_for(index_t usual) { return max_of(usual, min_of(2 * usual, 512 << 10)); }

  /// Each band moves the halo to the front of its buffers, so it should be much taller than that.
  index_t fewest_rows(index_t granule) {
    if (granule > 1) return round_up(4, granule);
    const index_t one = rough_bytes(1, column_granule);
    const index_t halo = one * 8 / max_of(rough_bytes(9, column_granule) - one, 8) - 1;
    return min_of(max_of(2 * halo, 4), 16);
  }

  /// Strips double in width while they fit, or while their halo is a large part of them. A
  /// halo is computed anew for each strip, which in a signal no taller band makes up for.
  index_t widest_strip(index_t rows, index_t budget) {
    index_t width = 4 * column_granule;
    for (index_t bytes = rough_bytes(rows, width); width < extent_[loop_w]; width *= 2) {
      const index_t doubled = rough_bytes(rows, 2 * width);
      const index_t halo = 2 * bytes - doubled;
      if (doubled > budget && halo <= bytes / (extent_[loop_h] == 1 ? 20 : 5)) break;
      bytes = doubled;
    }
    return width;
  }

  LOOMTILE_SHARED_COMPACT index_t rough_bytes(index_t rows, index_t columns) {
    index_t capacity[max_stage_steps][tiled_count]{};
    const index_t sizes[] = {1, rows, columns};
    for (int loop = 0; loop < tiled_count; ++loop) {
      const index_t middle = max_of(extent_[loop] - sizes[loop], 0) / 2;
      widen(capacity, loop, {middle, middle + sizes[loop]}, true);
    }
    return graph_.lay_out_buffers(capacity);
  }

  void widen(index_t (*capacity)[tiled_count], int loop, interval tile, bool roughly) {
    graph_.infer_bounds(loop, tile, roughly);
    for (int place = 0; place < graph_.buffer_count; ++place)
      capacity[place][loop] =
          max_of(capacity[place][loop], graph_.buffers[place].wanted[loop].size());
  }

  stage_graph& graph_;
  index_t extent_[tiled_count]{};
  tile_grid tile_;
  index_t room_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
