// The window core's register tiles: one vector of each of several output rows. Most loads along a
// row straddle two cache lines, so a tile loads each input once for all of its rows that need it.
#pragma once

#include <bit>
#include <cstdint>

#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/window/shape.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A constant, since g++ ignores a request to unroll a loop whose bound is a call.
template <window_shape Shape>
inline constexpr int line_count = Shape.lines();

/// The rows of a tile's inputs are its *lines*. A tile derives from this, and adds
/// `start_row(row)`, which makes that the first output row of the tiles that follow, and
/// `compute(values, element, phase)`. That gives the vectors from an element of the rows on, where
/// `phase` says which vector of the period they are.
template <class V, window_shape Shape>
struct window_tile {
  using vector = V;
  static constexpr int rows = Shape.tile_rows;
  static constexpr int period = 1;

  /// Calls `visit(output row, window row)` for each window of the tile that holds a line.
  LOOMTILE_INLINE static void for_each_use(int line, auto visit) {
    LOOMTILE_UNROLLED
    for (int output = 0; output < rows; ++output) {
      const int tap = line - output * Shape.rows.stride;
      if (tap >= 0 && tap < Shape.rows.size) visit(output, tap);
    }
  }
};

/// A tile that loads each of its taps from the block's `input`.
template <class V, window_shape Shape>
class loading_tile : public window_tile<V, Shape> {
 public:
  LOOMTILE_INLINE explicit loading_tile(const row_block& block)
      : input_(block.input),
        line_stride_(block.input.stride * Shape.rows.dilation),
        phase_stride_(block.phase_stride) {}

  LOOMTILE_INLINE void start_row(index_t row) { top_ = input_.row(row * Shape.rows.stride); }

 protected:
  using lane = typename V::value_type;

  /// Calls `visit(column)` for the window's columns from `first` on.
  LOOMTILE_INLINE static void for_each_column(int first, auto visit) {
    if constexpr (Shape.is_unrolled()) {
      LOOMTILE_UNROLLED
      for (int column = first; column < Shape.columns.size; ++column) visit(column);
    } else {
      LOOMTILE_PLAIN_LOOP
      for (int column = first; column < Shape.columns.size; ++column) visit(column);
    }
  }

  /// Calls `visit(input, line)` for each. A tile of several rows is never dilated.
  LOOMTILE_INLINE void for_each_line(index_t element, auto visit) const {
    const std::byte* input = top_ + element * index_t{sizeof(lane)};
    LOOMTILE_UNROLLED
    for (int line = 0; line < line_count<Shape>; ++line) {
      if (line > 0) input = address_barrier(input + line_stride_);
      visit(reinterpret_cast<const lane*>(input), line);
    }
  }

  LOOMTILE_INLINE V load(const lane* input, int column) const {
    const index_t offset = index_t{column} * Shape.columns.dilation;
    return V::load(input + offset % Shape.columns.stride * phase_stride_ +
                   offset / Shape.columns.stride * Shape.channels);
  }

 private:
  const row_cursor& input_;
  const std::byte* top_ = nullptr;
  index_t line_stride_;
  index_t phase_stride_;
};

/// The sums of a convolution, with the weights of filters.hpp, and of the companions that take
/// their lines from the same registers. `Sharers` has a bit for each of those. `SkipsZeros` leaves
/// out the taps whose weights are zero, which changes no sum of finite inputs.
template <class V, window_shape Shape, unsigned Sharers, bool HasStart, bool SkipsZeros,
          bool HoldsWeights>
class filter_sums {
  static constexpr int rows = Shape.tile_rows;
  static constexpr int height = Shape.rows.size;
  static constexpr int taps = Shape.taps();
  static constexpr int count = std::bit_width(Sharers) + 1;
  /// A long sum is kept in two parts, which take turns, so that a multiply-add need not wait for
  /// the one before.
  static constexpr int parts =
      count == 1 && taps > 9 && height > 1 && std::same_as<typename V::value_type, float> ? 2 : 1;

 public:
  /// The weights start `offset` floats into each filter.
  LOOMTILE_INLINE explicit filter_sums(const row_block& block, index_t offset = 0) {
    for_each_filter([&](int filter) LOOMTILE_INLINE {
      const row_block& own = filter == 0 ? block : *block.companions[filter - 1];
      weights_[filter] = own.weights + offset, used_taps_[filter] = own.used_taps;
    });
    if constexpr (HoldsWeights) {
      LOOMTILE_UNROLLED
      for (int tap = 0; tap < taps; ++tap) held_[tap] = load_weight(0, 0, tap);
    }
  }

  LOOMTILE_INLINE void start(int phase) {
    for_each_filter([&](int filter) LOOMTILE_INLINE {
      LOOMTILE_UNROLLED
      for (int i = 0; i < parts * rows; ++i)
        sums_[filter][i / rows][i % rows] =
            HasStart && i < rows ? load_weight(filter, phase, taps) : V{};
    });
  }

  /// `lines(visit)` calls `visit(vector, line)` for each line of this column of the windows.
  LOOMTILE_INLINE void add_column(int phase, int column, auto lines) {
    if constexpr (SkipsZeros) {
      add_used_taps(phase, column, lines);
    } else {
      add_all_taps(phase, column, lines);
    }
  }

  /// Filter 0 is the step's own, and the others are numbered as its companions, from 1.
  LOOMTILE_INLINE V of(int filter, int row) const {
    if constexpr (parts == 2) return sums_[filter][0][row] + sums_[filter][1][row];
    return sums_[filter][0][row];
  }
  LOOMTILE_INLINE const float* after_taps(int filter) const {
    return weights_[filter] + taps * V::lanes;
  }

 private:
  LOOMTILE_INLINE static void for_each_filter(auto visit) {
    LOOMTILE_UNROLLED
    for (int filter = 0; filter < count; ++filter) {
      if (((2 * Sharers + 1) >> filter & 1U) != 0) visit(filter);
    }
  }

  LOOMTILE_INLINE V load_weight(int filter, int phase, int tap) const {
    return V::load(weights_[filter] + (index_t{phase} * (taps + 1) + tap) * V::lanes);
  }
  LOOMTILE_INLINE V weight(int filter, int phase, int tap) const {
    if constexpr (HoldsWeights) return held_[tap];
    return load_weight(filter, phase, tap).in_register();
  }

  /// Line by line, so that however tall the window is, only a few weights are in registers.
  LOOMTILE_INLINE void add_all_taps(int phase, int column, auto lines) {
    V weights[count][height];
    lines([&](V value, int line) LOOMTILE_INLINE {
      for_each_filter([&](int filter) LOOMTILE_INLINE {
        if (line < height) weights[filter][line] = weight(filter, phase, column * height + line);
        window_tile<V, Shape>::for_each_use(line, [&](int output, int tap) LOOMTILE_INLINE {
          sums_[filter][tap % parts][output].accumulate(value, weights[filter][tap]);
        });
      });
    });
  }

  /// The same sums in the same order, but tap by tap. Its branches go the same way for every tile.
  LOOMTILE_INLINE void add_used_taps(int phase, int column, auto lines) {
    const auto uses = [&](int filter, int first, int number) LOOMTILE_INLINE {
      const std::uint32_t wanted = ((1U << number) - 1) << (column * height + first);
      return __builtin_expect((used_taps_[filter] & wanted) != 0, 1) != 0;
    };
    if (count == 1 && !uses(0, 0, height)) return;
    V values[Shape.lines()];
    lines([&](V value, int line) LOOMTILE_INLINE { values[line] = value; });
    LOOMTILE_UNROLLED
    for (int tap = 0; tap < height; ++tap) {
      for_each_filter([&](int filter) LOOMTILE_INLINE {
        if (!uses(filter, tap, 1)) return;
        const V factor = weight(filter, phase, column * height + tap);
        LOOMTILE_UNROLLED
        for (int output = 0; output < rows; ++output)
          sums_[filter][tap % parts][output].accumulate(values[output * Shape.rows.stride + tap],
                                                        factor);
      });
    }
  }

  const float* weights_[count];
  std::uint32_t used_taps_[count];
  V held_[HoldsWeights ? taps : 1];
  V sums_[count][parts][rows];
};

/// `Filters` is a `filter_sums`.
template <class Filters, class V, window_shape Shape>
class filter_tile : public loading_tile<V, Shape> {
  using base = loading_tile<V, Shape>;

 public:
  static constexpr int period = Shape.period();

  LOOMTILE_INLINE explicit filter_tile(const row_block& block) : base(block), filters_(block) {}

  LOOMTILE_INLINE void compute(V (&sums)[base::rows], index_t element, int phase) {
    filters_.start(phase);
    this->for_each_column(0, [&](int column) LOOMTILE_INLINE {
      filters_.add_column(phase, column, [&](auto visit) LOOMTILE_INLINE {
        this->for_each_line(element, [&](const float* input, int line) LOOMTILE_INLINE {
          visit(this->load(input, column).in_register(), line);
        });
      });
    });
    give(0, sums);
  }

  /// The last tile's sums of one of the filters.
  LOOMTILE_INLINE void give(int filter, V (&sums)[base::rows]) const {
    LOOMTILE_UNROLLED
    for (int row = 0; row < base::rows; ++row) sums[row] = filters_.of(filter, row);
  }

 private:
  Filters filters_;
};

/// A user's `stencil`, whose function takes a whole window at once.
template <class Stencil, class V, window_shape Shape>
class stencil_tile : public loading_tile<V, Shape> {
  using base = loading_tile<V, Shape>;

 public:
  using base::base;

  LOOMTILE_INLINE void compute(V (&results)[base::rows], index_t element, int /*phase*/) const {
    typename Stencil::template cells_of<V> seen[base::rows];
    this->for_each_line(element, [&](const float* input, int line) LOOMTILE_INLINE {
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

  LOOMTILE_INLINE explicit empty_tile(const row_block& /*block*/) {}
  LOOMTILE_INLINE void start_row(index_t /*row*/) {}
  LOOMTILE_INLINE void compute(V (&values)[1], index_t /*element*/, int /*phase*/) const {
    values[0] = V(0);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
