// What the contraction driver and its micro-kernels pass to each other. C = A B, where a sum runs
// along a row of A and down a column of B.
//
// A *panel* is as many columns of B as a register tile has. Packed, it is read from start to end:
//
//   panel 0:  term 0: [column 0 .. NR * lanes - 1]   term 1: [...]   ...
//   panel 1:  ...
#pragma once

#include "loomtile/cpu/processor.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The rows of the tallest register tile. The others have two and four fewer.
inline constexpr int product_mr = 6;
constexpr int product_nr(const processor& cpu) { return cpu.registers >= 32 ? 4 : 2; }
/// The columns of B whose dot products are summed at once.
inline constexpr int dots_at_once = 8;

/// The vectors of the tile for a single row. It needs that many to keep the processor busy.
inline constexpr int single_row_nr = 8;

/// The operands of one call of a micro-kernel. Strides are in elements, and A's terms are adjacent.
struct product_block {
  const float* a = nullptr;
  index_t a_row = 0;
  const float* b = nullptr;
  index_t b_term = 0, b_panel = 0;
  float* c = nullptr;
  index_t c_row = 0;
  index_t rows = 0, panels = 0, terms = 0;
  bool continues = false;  ///< the sums start from what C holds, and not from zero
  /// Whether a row of tiles comes at a time. Otherwise one panel at a time passes all the rows, and
  /// so stays in the first-level cache.
  bool by_rows = false;
};

using product_function = void (*)(const product_block&);

/// Makes the terms of factors that are rounded to bf16. See `rounded_terms`.
struct factor_rounding {
  bool is_given = false;
  index_t depth = 1;  ///< the factors in a term, which is as wide as a float
  void (*row_of_a)(float* to, const float* from, index_t count) = nullptr;
  void (*panel_of_b)(float* data, index_t rows, index_t width) = nullptr;
};

/// The compiled loops for one processor.
struct product_loops {
  /// By `mr / 2 - 1`, and by the logarithm of NR. `rows` is a multiple of MR, or one less than MR.
  product_function tiles[product_mr / 2][3];
  /// For one row of A, where B is read in place. Its panels have `single_row_nr` vectors.
  product_function single_row;
  /// Packs `panels` whole panels of B, whose columns are adjacent, into C. Those are `c_row` apart.
  product_function pack;
  /// For one row of A, where B's terms are adjacent too. Each panel is one column. C must have room
  /// for a vector for each, and for `dots_at_once` more.
  product_function dots;
  index_t lanes;
  index_t nr;  ///< of the widest tile
  /// If it is given, the tiles take only the terms that it makes, and `dots` rounds as it loads.
  factor_rounding rounding{};

  constexpr index_t panel_columns() const { return nr * lanes; }

  /// Covers any rows, and the vectors that hold some columns. Whole panels go first, and what is
  /// left of one takes narrower tiles.
  LOOMTILE_SHARED void multiply(product_block block, index_t columns) const {
    index_t vectors = ceil_div(columns, lanes);
    for (int width = nr == 4 ? 2 : 1; width >= 0 && vectors > 0; --width) {
      const index_t own_nr = index_t{1} << width;
      block.panels = vectors >> width;
      if (block.panels > 0) multiply_panels(block, width);
      block.b += block.panels * (own_nr == nr ? block.b_panel : own_nr * lanes);
      block.c += block.panels * own_nr * lanes;
      vectors &= own_nr - 1;
    }
  }

 private:
  /// Whole tiles go first. Two tiles of four rows are quicker than one of six and one of two.
  void multiply_panels(product_block block, int width) const {
    index_t rest = block.rows % product_mr;
    if (rest > 0 && rest <= 2 && block.rows > rest) rest += product_mr;
    block.rows -= rest;
    for (index_t mr = product_mr; block.rows + rest > 0; mr = block.rows) {
      if (block.rows > 0) tiles[(mr - 1) / 2][width](block);
      block.a += block.rows * block.a_row;
      block.c += block.rows * block.c_row;
      block.rows = rest > product_mr ? 4 : rest;
      rest -= block.rows;
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
