// The window core's register tiles that slide along their rows. They load each input once, and get
// a window's other columns from the tiles before by shifting lanes. That spares loads that straddle
// two cache lines, and lets them compute their input with a prologue, with no buffer in between.
//
// They are for floats, and for windows with no dilation and no stride along the rows.
#pragma once

#include <utility>

#include "loomtile/cpu/window/pool_tiles.hpp"
#include "loomtile/cpu/window/row_operands.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Calls `visit(std::integral_constant<int, i>)` for each i below `Count`.
template <int Count, class Visit>
LOOMTILE_INLINE inline void for_each_constant(Visit visit) {
  [&]<int... I>(std::integer_sequence<int, I...>) LOOMTILE_INLINE {
    (visit(std::integral_constant<int, I>{}), ...);
  }(std::make_integer_sequence<int, Count>{});
}

/// The part of `Count` rows that a tile's windows cover, in registers.
template <class V, window_shape Shape, int Count>
class row_registers {
 public:
  LOOMTILE_INLINE void start_row() { next_element_ = -1; }

  /// Moves to the tile at `element`. `read(vectors, element)` gives a vector of each row.
  LOOMTILE_INLINE void move_to(index_t element, auto read) {
    if (__builtin_expect(kept > 0 && element != next_element_, 0)) {
      // The first vector would start before the row, so it is read further on and rotated.
      read(vectors_[0], element);
      LOOMTILE_UNROLLED
      for (V& first : vectors_[0]) first = V::template from_lane<V::lanes - unused>(first, first);
      LOOMTILE_UNROLLED
      for (int i = 1; i < kept; ++i) read(vectors_[i], element + i * V::lanes - unused);
    } else {
      LOOMTILE_UNROLLED
      for (int i = 0; i < kept * Count; ++i)
        vectors_[i / Count][i % Count] = vectors_[i / Count + 1][i % Count];
    }
    read(vectors_[kept], element + Shape.halo());
    next_element_ = element + V::lanes;
  }

  template <int Column>
  LOOMTILE_INLINE V tap(int row) const {
    constexpr int place = unused + Column * Shape.channels;
    constexpr int first = place / V::lanes;
    if constexpr (place % V::lanes == 0) {
      return vectors_[first][row];
    } else {
      return V::template from_lane<place % V::lanes>(vectors_[first][row],
                                                     vectors_[first + 1][row]);
    }
  }

 private:
  static constexpr int kept = Shape.halo_vectors();
  static constexpr int unused = kept * V::lanes - Shape.halo();  ///< lanes of the first vector

  V vectors_[kept + 1][Count]{};  ///< the last holds the windows' last column
  index_t next_element_ = -1;
};

/// Computes a tile's lines with `Prologue`, from the block's `sources`.
template <class V, window_shape Shape, class Prologue, class Source>
class computed_lines {
 public:
  LOOMTILE_INLINE explicit computed_lines(const row_block& block) : sources_(block.sources) {}
  LOOMTILE_INLINE void start_row(index_t row) { sources_.start_row(row * Shape.rows.stride); }

  /// Calls `visit(vector, line)` for each.
  LOOMTILE_INLINE void for_each(index_t element, auto visit) {
    sources_.start_column(element);
    LOOMTILE_UNROLLED
    for (int line = 0; line < line_count<Shape>; ++line) {
      if (line > 0) sources_.move_down();
      // The barrier keeps a product out of a multiply-add, as it is where it has been stored.
      visit(V(Prologue::apply(sources_, absent{})).value_barrier(), line);
    }
  }

 private:
  Source sources_;
};

/// It reduces down the columns first, so it keeps only a vector for each output row.
template <class Reducer, class V, window_shape Shape, class Divisor, class Lines>
class sliding_pool_tile : public window_tile<V, Shape> {
 public:
  using window_tile<V, Shape>::rows;

  LOOMTILE_INLINE explicit sliding_pool_tile(const row_block& block)
      : divisor_(block), lines_(block) {}

  LOOMTILE_INLINE void start_row(index_t row) {
    divisor_.start_row(row), lines_.start_row(row), columns_.start_row();
  }

  LOOMTILE_INLINE void compute(V (&pooled)[rows], index_t element, int /*phase*/) {
    columns_.move_to(element, [&](V(&reduced)[rows], index_t first) LOOMTILE_INLINE {
      lines_.for_each(first, [&](V value, int line) LOOMTILE_INLINE {
        this->for_each_use(line, [&](int output, int tap) LOOMTILE_INLINE {
          reduced[output] = tap == 0 ? value : Reducer::combine(reduced[output], value);
        });
      });
    });
    for_each_constant<Shape.columns.size>([&](auto column) LOOMTILE_INLINE {
      LOOMTILE_UNROLLED
      for (int row = 0; row < rows; ++row) {
        const V value = columns_.template tap<column>(row);
        pooled[row] = column == 0 ? value : Reducer::combine(pooled[row], value);
      }
    });
    divisor_.divide(pooled, element);
  }

 private:
  Divisor divisor_;
  Lines lines_;
  row_registers<V, Shape, rows> columns_;
};

/// `Filters` is a `filter_sums`.
template <class Filters, class V, window_shape Shape, class Lines>
class sliding_filter_tile : public window_tile<V, Shape> {
 public:
  using window_tile<V, Shape>::rows;
  static constexpr int period = Shape.period();

  LOOMTILE_INLINE explicit sliding_filter_tile(const row_block& block)
      : filters_(block), lines_(block) {}
  LOOMTILE_INLINE void start_row(index_t row) { lines_.start_row(row), inputs_.start_row(); }

  LOOMTILE_INLINE void compute(V (&sums)[rows], index_t element, int phase) {
    inputs_.move_to(element, [&](V(&values)[Shape.lines()], index_t first) LOOMTILE_INLINE {
      lines_.for_each(first, [&](V value, int line) LOOMTILE_INLINE { values[line] = value; });
    });
    filters_.start(phase);
    for_each_constant<Shape.columns.size>([&](auto column) LOOMTILE_INLINE {
      filters_.add_column(phase, column, [&](auto visit) LOOMTILE_INLINE {
        LOOMTILE_UNROLLED
        for (int line = 0; line < line_count<Shape>; ++line)
          visit(inputs_.template tap<column>(line), line);
      });
    });
    give(0, sums);
  }

  /// As in `filter_tile`.
  LOOMTILE_INLINE void give(int filter, V (&sums)[rows]) const {
    LOOMTILE_UNROLLED
    for (int row = 0; row < rows; ++row) sums[row] = filters_.of(filter, row);
  }

 private:
  Filters filters_;
  Lines lines_;
  row_registers<V, Shape, Shape.lines()> inputs_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
