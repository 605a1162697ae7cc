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
    row_loop loop(block);
    const Tile tile(block);
    const index_t rows = block.rows;
    const index_t length = block.length;
    constexpr index_t step = index_t{Tile::period} * vector::lanes;
    for (index_t row = 0; row < rows; row += Tile::rows) {
      loop.start_row(min_of(row, rows - Tile::rows));
      LOOMTILE_PLAIN_LOOP
      for (index_t at = 0; at < length; at += step) {
        LOOMTILE_PLAIN_LOOP
        for (int phase = 0; phase < Tile::period; ++phase)
          loop.compute_tile(tile, min_of(at, length - step) + index_t{phase} * vector::lanes,
                            phase);
      }
    }
  }

 private:
  using vector = typename Tile::vector;

  explicit row_loop(const row_block& block) : block_(block) {
    Operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
      if constexpr (Operand::is_number) {
        numbers_[place] = reinterpret_lanes<V>(broadcast_to_lanes<V>(
            *reinterpret_cast<const typename Operand::value_type*>(block.operands[place].first)));
      }
    });
  }

  void start_row(index_t row) {
    row_ = row;
    if constexpr (Tile::row_stride > 0) input_ = block_.input.row(row * Tile::row_stride);
    output_ = block_.output.row(row);
    Operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
      if constexpr (!Operand::is_number) operands_[place] = block_.operands[place].row(row);
    });
  }

  /// Gives an `epilogue` its operands for one vector.
  struct source : host_source {
    const V* numbers;
    const std::byte* tensors[Operands::size + 1];

    template <int Place, class Operand>
    LOOMTILE_INLINE auto load() const {
      using element = typename Operand::value_type;
      if constexpr (Operand::is_number) {
        return reinterpret_lanes<lanes_of<V, element>>(numbers[Place]);
      } else if constexpr (varies_along_rows<Operand>(IsInterleaved)) {
        return all_lanes{}.load<V>(reinterpret_cast<const element*>(tensors[Place]));
      } else {
        return broadcast_to_lanes<V>(*reinterpret_cast<const element*>(tensors[Place]));
      }
    }
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
  };

  LOOMTILE_INLINE void compute_tile(const Tile& tile, index_t at, int phase) const {
    vector values[Tile::rows];
    tile.compute(values,
                 {input_ + at * index_t{sizeof(typename vector::value_type)}, row_, at, phase});
    source operands{{}, numbers_, {}};
    std::byte* to = output_ + at * index_t{sizeof(T)};
    LOOMTILE_UNROLLED
    for (int row = 0; row < Tile::rows; ++row) {
      Operands::for_each([&]<class Operand>(int place, Operand /*operand*/) LOOMTILE_INLINE {
        constexpr index_t size =
            varies_along_rows<Operand>(IsInterleaved) ? sizeof(typename Operand::value_type) : 0;
        const std::byte*& next = operands.tensors[place];
        if constexpr (!Operand::is_number) {
          next = row == 0 ? operands_[place] + at * size
                          : address_barrier(next + block_.operands[place].stride);
        }
      });
      if (row > 0) to = address_barrier(to + block_.output.stride);
      store(Epilogue::apply(operands, values[row]), reinterpret_cast<T*>(to));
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

  const row_block& block_;
  index_t row_ = 0;  ///< this and the addresses are those of the row of tiles at hand
  const std::byte* input_ = block_.output.first;
  std::byte* output_ = nullptr;
  const std::byte* operands_[Operands::size + 1];
  V numbers_[Operands::size + 1];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
