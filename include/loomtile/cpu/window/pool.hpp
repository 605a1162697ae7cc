// The inner loop of pools.
#pragma once

#include <cstddef>
#include <limits>

#include "loomtile/cpu/window/per_channel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Of `Pool`'s window it uses only the size. Its sums must start from `Pool::init`.
template <class Pool, class V, class X, tile_shape Tile>
class pool_loop : public per_channel_loop<V, X, Tile> {
 public:
  using per_channel_loop<V, X, Tile>::per_channel_loop;

  LOOMTILE_INLINE void accumulate(V (&pooled)[Tile.mr][Tile.nr],
                                  const tile_inputs<Tile.mr>& inputs) const {
    if constexpr (Pool::keeps_order && is_byte(dtype_of<X>) && fills_byte_vectors(Tile))
      return take_largest_bytes(pooled, inputs);
    this->for_each_tap(inputs, [&](const std::byte* input) LOOMTILE_INLINE {
      for_each_vector<Tile.mr, Tile.nr>([&](int m, int n) LOOMTILE_INLINE {
        const V value = this->load(inputs, input, m, n);
        // No byte is NaN, so the cheaper maximum will do.
        pooled[m][n] = Pool::keeps_order && sizeof(X) == 1 ? at_least(pooled[m][n], value)
                                                           : Pool::combine(pooled[m][n], value);
      });
    });
  }

  /// A mean divides by the elements that count, which at a border are fewer than the window's.
  LOOMTILE_INLINE void finish(V (&pooled)[Tile.mr][Tile.nr],
                              const tile_inputs<Tile.mr>& inputs) const {
    if constexpr (Pool::uses_count) {
      const placed_slide& rows = this->arguments().rows->window;
      const placed_slide& columns = this->arguments().columns->window;
      if (is_interior(rows, columns, inputs)) {
        const V count(static_cast<float>(Pool::window.rows.size * Pool::window.columns.size));
        for_each_vector<Tile.mr, Tile.nr>([&](int m, int n) LOOMTILE_INLINE {
          pooled[m][n] = Pool::finish(pooled[m][n], count);
        });
      } else {
        V counts[Tile.mr];
        count_each(rows, columns, this->arguments().has_pieces, *inputs.place.first,
                   inputs.place.positions, counts);
        for_each_vector<Tile.mr, Tile.nr>([&](int m, int n) LOOMTILE_INLINE {
          pooled[m][n] = Pool::finish(pooled[m][n], counts[m]);
        });
      }
    }
  }

 private:
  static constexpr int width = Tile.columns_per_position();

  /// It compares four vectors' bytes at once, and converts only the largest.
  LOOMTILE_INLINE void take_largest_bytes(V (&pooled)[Tile.mr][Tile.nr],
                                          const tile_inputs<Tile.mr>& inputs) const {
    using bytes = typename V::template register_of<X>;
    constexpr int count = Tile.nr / 4;
    bytes largest[Tile.mr][count];
    for_each_vector<Tile.mr, count>([&](int m, int n) LOOMTILE_INLINE {
      largest[m][n] = bytes(std::numeric_limits<X>::lowest());
    });
    this->for_each_tap(inputs, [&](const std::byte* input) LOOMTILE_INLINE {
      for_each_vector<Tile.mr, count>([&](int m, int n) LOOMTILE_INLINE {
        const X* const pixel = inputs.template at<X>(m, input);
        largest[m][n] = maximum(largest[m][n], bytes::load(pixel + n * bytes::lanes));
      });
    });
    X stored[Tile.mr][Tile.channels()];
    for_each_vector<Tile.mr, count>(
        [&](int m, int n) LOOMTILE_INLINE { largest[m][n].store(stored[m] + n * bytes::lanes); });
    for_each_vector<Tile.mr, Tile.nr>(
        [&](int m, int n) LOOMTILE_INLINE { pooled[m][n] = V::widen(stored[m] + n * V::lanes); });
  }

  /// Whether no window of the tile meets the padding.
  LOOMTILE_INLINE static bool is_interior(const placed_slide& rows, const placed_slide& columns,
                                          const tile_inputs<Tile.mr>& inputs) {
    const auto is_inside = [](const placed_slide& axis, interval outputs) LOOMTILE_INLINE {
      const interval needed = axis.inputs_for(outputs);
      return needed.begin >= 0 && needed.end <= axis.extent;
    };
    const tile_position& first = *inputs.place.first;
    const tile_position& last = inputs.place.positions[Tile.mr - 1];
    return is_inside(rows, last.item == 0 ? interval{first.row, first.row + last.row + 1}
                                          : interval{0, rows.count}) &&
           is_inside(columns, inputs.is_straight
                                  ? interval{first.column, first.column + Tile.mr * width}
                                  : interval{0, columns.count});
  }

  LOOMTILE_NOINLINE static void count_each(const placed_slide& rows, const placed_slide& columns,
                                           bool has_pieces, tile_position first,
                                           const tile_position* positions, V* counts) {
    for (int m = 0; m < Tile.mr; ++m) {
      const index_t down = Pool::counted(rows, first.row + positions[m].row);
      const index_t column = first.column + positions[m].column;
      const auto count_at = [&](index_t lane) {
        return static_cast<float>(down * Pool::counted(columns, column + lane));
      };
      counts[m] = V(count_at(0));
      if (width == 1 || has_pieces) continue;
      // Only the lanes at either end can meet the padding.
      float each[V::lanes];
      V(static_cast<float>(down * columns.size)).store(each);
      for (int lane = 0; lane < width && columns.input_at(column + lane, 0) < 0; ++lane)
        each[lane] = count_at(lane);
      for (int lane = width - 1;
           lane >= 0 && columns.input_at(column + lane, columns.size - 1) >= columns.extent; --lane)
        each[lane] = count_at(lane);
      counts[m] = V::load(each);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
