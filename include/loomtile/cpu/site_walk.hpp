// The order in which the direct core's register tiles cover a part of the output.
#pragma once

#include "loomtile/cpu/micro_kernel.hpp"
#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The positions of one register tile, and the first input cell of each.
template <class Cell, int Count>
struct tile_sites {
  const Cell* cells[Count];
  index_t item, rows[Count], columns[Count];
};

/// A rectangle of one item's output, and where its input lies.
template <class Cell>
struct output_part {
  const Cell* cells;  ///< of its first output
  index_t row_step;   ///< from one output's cells to the next one's
  index_t column_step;
  index_t item;
  interval rows;
  interval columns;
};

/// Every tile is whole, because outputs may be computed twice. A site covers `Width` columns, and a
/// row's last site overlaps the one before it. Tiles run on into the next row, and the last repeats
/// its last site.
template <class Cell, int Count, int Width>
class site_walk {
 public:
  LOOMTILE_INLINE explicit site_walk(const output_part<Cell>& part)
      : part_(part), last_column_(max_of(part.columns.size() - Width, 0)) {}

  LOOMTILE_INLINE bool done() const { return done_; }

  LOOMTILE_INLINE tile_sites<Cell, Count> next() {
    tile_sites<Cell, Count> sites;
    sites.item = part_.item;
    unroll<Count>([&](int site) LOOMTILE_INLINE {
      sites.cells[site] = part_.cells + column_ * part_.column_step;
      sites.rows[site] = part_.rows.begin;
      sites.columns[site] = part_.columns.begin + column_;
      advance();
    });
    return sites;
  }

 private:
  LOOMTILE_INLINE void advance() {
    if (column_ < last_column_) [[likely]] {
      column_ = Width > 1 ? min_of(column_ + Width, last_column_) : column_ + 1;
    } else if (part_.rows.size() > 1) {
      column_ = 0;
      part_.rows.begin += 1;
      part_.cells += part_.row_step;
    } else {
      done_ = true;
    }
  }

  output_part<Cell> part_;
  index_t last_column_;
  index_t column_ = 0;
  bool done_ = false;
};

/// For tiles whose sites are neighbours in one row, which must be wide enough for them all.
template <class Cell, int Count, int Width>
class neighbour_walk {
 public:
  LOOMTILE_INLINE explicit neighbour_walk(const output_part<Cell>& part)
      : runs_(part), column_step_(part.column_step) {}

  LOOMTILE_INLINE bool done() const { return runs_.done(); }

  LOOMTILE_INLINE tile_sites<Cell, Count> next() {
    const tile_sites<Cell, 1> run = runs_.next();
    tile_sites<Cell, Count> sites;
    sites.item = run.item;
    unroll<Count>([&](int site) LOOMTILE_INLINE {
      sites.cells[site] = run.cells[0] + site * Width * column_step_;
      sites.rows[site] = run.rows[0];
      sites.columns[site] = run.columns[0] + site * Width;
    });
    return sites;
  }

 private:
  site_walk<Cell, 1, Count * Width> runs_;
  index_t column_step_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
