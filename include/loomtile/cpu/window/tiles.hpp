// The window core's register tiles: one vector of each of several output rows. Most loads along a
// row straddle two cache lines, so a tile loads each input once for all of its rows that need it.
#pragma once

#include <concepts>

#include "loomtile/cpu/window/shape.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Walks the inputs of a tile. A tile derives from it, and adds `compute(values, row, at)`, which
/// gives the vectors at the element `at` of the rows from `row` on.
template <class V, window_shape Shape>
class window_tile {
 public:
  using vector = V;
  static constexpr int rows = Shape.tile_rows;
  static constexpr int period = 1;

  LOOMTILE_INLINE window_tile(const row_block& block, int /*phase*/)
      : input_(block.input), phase_stride_(block.phase_stride) {}

 protected:
  using element = typename V::value_type;
  static constexpr int taps = Shape.taps();
  static constexpr bool is_unrolled = taps <= 25;

  /// Calls `visit(column)` for the window's columns from `first` on.
  LOOMTILE_INLINE static void for_each_column(int first, auto visit) {
    if constexpr (is_unrolled) {
      LOOMTILE_UNROLLED
      for (int column = first; column < Shape.columns.size; ++column) visit(column);
    } else {
      LOOMTILE_PLAIN_LOOP
      for (int column = first; column < Shape.columns.size; ++column) visit(column);
    }
  }

  /// Calls `visit(input, line)` for each input row. A tile of several rows is never dilated.
  LOOMTILE_INLINE void for_each_line(index_t row, index_t at, auto visit) const {
    row_cursor lines{input_.first + row * Shape.rows.stride * input_.stride,
                     Shape.rows.dilation * input_.stride};
    LOOMTILE_UNROLLED
    for (int line = 0; line < (rows - 1) * Shape.rows.stride + Shape.rows.size; ++line)
      visit(lines.row<const element>(line) + at, line);
  }

  /// Calls `visit(output row, window row)` for each window of the tile that holds a line.
  LOOMTILE_INLINE static void for_each_use(int line, auto visit) {
    LOOMTILE_UNROLLED
    for (int output = 0; output < rows; ++output) {
      const int tap = line - output * Shape.rows.stride;
      if (tap >= 0 && tap < Shape.rows.size) visit(output, tap);
    }
  }

  LOOMTILE_INLINE V load(const element* input, int column) const {
    const index_t offset = index_t{column} * Shape.columns.dilation;
    return V::load(input + offset % Shape.columns.stride * phase_stride_ +
                   offset / Shape.columns.stride * Shape.channels);
  }

 private:
  row_cursor input_;
  index_t phase_stride_;
};

/// A convolution. For each phase of the period, its weights are a vector for each tap, column by
/// column, and then the vector that sums start from if `HasStart`.
template <class V, window_shape Shape, bool HasStart>
class filter_tile : public window_tile<V, Shape> {
  using base = window_tile<V, Shape>;

 public:
  static constexpr int period = Shape.period();

  LOOMTILE_INLINE filter_tile(const row_block& block, int phase)
      : base(block, phase), weights_(block.weights + phase * (base::taps + 1) * V::lanes) {
    if constexpr (base::is_unrolled) {
      LOOMTILE_UNROLLED
      for (int tap = 0; tap < base::taps; ++tap) held_[tap] = weight(tap);
    }
  }

  LOOMTILE_INLINE void compute(V (&sums)[base::rows], index_t row, index_t at) const {
    LOOMTILE_UNROLLED
    for (int output = 0; output < base::rows; ++output)
      sums[output] = HasStart ? weight(base::taps) : V(0.0F);
    this->for_each_column(0, [&](int column) LOOMTILE_INLINE {
      this->for_each_line(row, at, [&](const float* input, int line) LOOMTILE_INLINE {
        const V value = this->load(input, column).in_register();
        this->for_each_use(line, [&](int output, int tap) LOOMTILE_INLINE {
          tap += column * Shape.rows.size;
          sums[output].accumulate(value, base::is_unrolled ? held_[tap] : weight(tap));
        });
      });
    });
  }

 private:
  LOOMTILE_INLINE V weight(int tap) const { return V::load(weights_ + index_t{tap} * V::lanes); }

  const float* weights_;
  V held_[base::is_unrolled ? base::taps : 1];
};

/// A pool, which reduces each line first and then combines those. `CountsVary` says that a mean's
/// divisor is smaller at the border.
template <class Pool, class V, window_shape Shape, bool CountsVary>
class pool_tile : public window_tile<V, Shape> {
  using base = window_tile<V, Shape>;

 public:
  LOOMTILE_INLINE pool_tile(const row_block& block, int phase)
      : base(block, phase), row_counts_(block.row_counts), column_counts_(block.column_counts) {}

  LOOMTILE_INLINE void compute(V (&pooled)[base::rows], index_t row, index_t at) const {
    this->for_each_line(row, at, [&](const auto* input, int line) LOOMTILE_INLINE {
      V across = this->load(input, 0);
      this->for_each_column(1, [&](int column) LOOMTILE_INLINE {
        across = Pool::combine(across, this->load(input, column));
      });
      this->for_each_use(line, [&](int output, int tap) LOOMTILE_INLINE {
        pooled[output] = tap == 0 ? across : Pool::combine(pooled[output], across);
      });
    });
    if constexpr (Pool::uses_count) {
      LOOMTILE_UNROLLED
      for (int output = 0; output < base::rows; ++output) {
        const V count = CountsVary ? V(row_counts_[row + output]) * V::load(column_counts_ + at)
                                   : V(static_cast<float>(base::taps));
        pooled[output] = Pool::finish(pooled[output], count);
      }
    }
  }

 private:
  const float* row_counts_;
  const float* column_counts_;
};

/// A user's `stencil`, whose function takes a whole window at once.
template <class Stencil, class V, window_shape Shape>
class stencil_tile : public window_tile<V, Shape> {
  using base = window_tile<V, Shape>;

 public:
  using base::base;

  LOOMTILE_INLINE void compute(V (&results)[base::rows], index_t row, index_t at) const {
    typename Stencil::template cells_of<V> seen[base::rows];
    this->for_each_line(row, at, [&](const float* input, int line) LOOMTILE_INLINE {
      LOOMTILE_UNROLLED
      for (int column = 0; column < Shape.columns.size; ++column) {
        const V value = this->load(input, column);
        this->for_each_use(
            line, [&](int output, int tap) LOOMTILE_INLINE { seen[output](tap, column) = value; });
      }
    });
    LOOMTILE_UNROLLED
    for (int output = 0; output < base::rows; ++output)
      results[output] = typename Stencil::functor{}(seen[output]);
  }
};

/// No window at all, for the element-wise loop that computes a core's input.
template <class V>
struct empty_tile {
  using vector = V;
  static constexpr int rows = 1;
  static constexpr int period = 1;

  LOOMTILE_INLINE empty_tile(const row_block& /*block*/, int /*phase*/) {}
  LOOMTILE_INLINE void compute(V (&values)[1], index_t /*row*/, index_t /*at*/) const {
    values[0] = V(0);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
