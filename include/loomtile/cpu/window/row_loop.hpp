// The window core's loop: register tiles along flat rows, with an element-wise program inline.
#pragma once

#include <concepts>

#include "loomtile/cpu/simd/typed_call.hpp"
#include "loomtile/cpu/window/tiles.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether an operand has an element of its own for each of a flat row's.
template <class Operand>
constexpr bool varies_along_rows(bool is_interleaved) {
  return Operand::varies(3) || (is_interleaved && Operand::varies(1));
}

/// Stores `Epilogue` of `Tile`'s values as elements of type `T`. `V` is as in lanes.hpp.
template <class Tile, class V, class T, class Epilogue, class Operands, bool IsInterleaved>
class row_loop {
 public:
  /// The last tile of a row, and the last row of tiles, overlap those before them.
  [[gnu::flatten]] LOOMTILE_KERNEL static void compute(const row_block& block) {
    const row_loop loop(block);
    const index_t rows = block.rows;
    const index_t length = block.length;
    constexpr index_t step = index_t{Tile::period} * vector::lanes;
    for (index_t row = 0; row < rows; row += Tile::rows) {
      const index_t top = min_of(row, rows - Tile::rows);
      LOOMTILE_PLAIN_LOOP
      for (int phase = 0; phase < Tile::period; ++phase) {
        const Tile tile(block, phase);
        LOOMTILE_PLAIN_LOOP
        for (index_t at = 0; at < length; at += step)
          loop.compute_tile(tile, top, min_of(at, length - step) + index_t{phase} * vector::lanes);
      }
    }
  }

 private:
  using vector = typename Tile::vector;

  /// It copies all that it reads, since any store would make the compiler read that again.
  explicit row_loop(const row_block& block) : output_(block.output) {
    Operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
      operands_[place] = block.operands[place];
      if constexpr (Operand::is_number)
        numbers_[place] = reinterpret_lanes<V>(broadcast_to_lanes<V>(*row_of<Operand>(place, 0)));
    });
  }

  template <class Operand>
  LOOMTILE_INLINE auto row_of(int place, index_t row) const {
    return operands_[place].template row<const typename Operand::value_type>(
        Operand::varies(2) ? row : 0);
  }

  /// Gives an `epilogue` its operands for one vector.
  struct source : host_source {
    const row_loop& loop;
    index_t row;
    index_t at;

    template <int Place, class Operand>
    LOOMTILE_INLINE auto load() const {
      if constexpr (Operand::is_number) {
        return reinterpret_lanes<lanes_of<V, typename Operand::value_type>>(loop.numbers_[Place]);
      } else if constexpr (varies_along_rows<Operand>(IsInterleaved)) {
        return all_lanes{}.load<V>(loop.template row_of<Operand>(Place, row) + at);
      } else {
        return broadcast_to_lanes<V>(*loop.template row_of<Operand>(Place, row));
      }
    }
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
  };

  LOOMTILE_INLINE void compute_tile(const Tile& tile, index_t top, index_t at) const {
    vector values[Tile::rows];
    tile.compute(values, top, at);
    LOOMTILE_UNROLLED
    for (int row = 0; row < Tile::rows; ++row) {
      const source operands{{}, *this, top + row, at};
      store(Epilogue::apply(operands, values[row]), output_.row<T>(top + row) + at);
    }
  }

  template <class Value>
  LOOMTILE_INLINE static void store(Value value, T* to) {
    if constexpr (std::same_as<typename Value::value_type, T>) {
      value.store(to);
    } else if constexpr (std::same_as<T, i32>) {
      value.to_integers().store(to);  // sums of bytes, which floats held
    } else {
      all_lanes{}.store(value, to);
    }
  }

  row_cursor output_;
  row_cursor operands_[Operands::size + 1];
  V numbers_[Operands::size + 1];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
