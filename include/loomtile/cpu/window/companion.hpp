// Computes a companion (see plan/companions.hpp) inside the loop of its leader.
#pragma once

#include "loomtile/cpu/window/tiles.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The tile of a filter whose sums the leader's tile computes along with its own.
template <class V, window_shape Shape>
struct borrowed_tile : window_tile<V, Shape> {
  LOOMTILE_INLINE explicit borrowed_tile(const row_block& /*block*/) {}
  LOOMTILE_INLINE void start_row(index_t /*row*/) {}
};

/// The operands `Others` of the leader's epilogue, but that some are the values of a `companion`.
/// That has its own tile, epilogue and `row_operands`.
template <class Others, int Index, class Companion, class Tile, class Epilogue, class Source>
class with_companion : public Others {
  using vector = typename Tile::vector;

 public:
  LOOMTILE_INLINE explicit with_companion(const row_block& block)
      : Others(block),
        tile_(*block.companions[Index]),
        operands_(*block.companions[Index]),
        output_(block.companions[Index]->output) {}

  LOOMTILE_INLINE void start_row(index_t row) {
    Others::start_row(row), tile_.start_row(row), operands_.start_row(row);
    if constexpr (Companion::stores) top_ = output_.row(row);
  }

  LOOMTILE_INLINE void start_tile(const auto& leader, index_t element, int phase) {
    Others::start_tile(leader, element, phase);
    if constexpr (requires { tile_.compute(values_, element, phase); }) {
      tile_.compute(values_, element, phase);
    } else {
      leader.give(1 + Index, values_);
    }
    operands_.start_column(element);
    LOOMTILE_UNROLLED
    for (int row = 0; row < Tile::rows; ++row) {
      if (row > 0) operands_.move_down();
      values_[row] = vector(Epilogue::apply(operands_, values_[row]));
    }
    if constexpr (Companion::stores) store(element);
  }

  LOOMTILE_INLINE void move_down() {
    Others::move_down();
    LOOMTILE_UNROLLED
    for (int row = 1; row < Tile::rows; ++row) values_[row - 1] = values_[row];
  }

  template <int Place, class Operand>
  LOOMTILE_INLINE auto load() const {
    if constexpr ((Companion::places >> Place & 1U) != 0) {
      return values_[0];
    } else {
      return Others::template load<Place, Operand>();
    }
  }

 private:
  LOOMTILE_INLINE void store(index_t element) const {
    std::byte* to = top_ + element * index_t{sizeof(float)};
    LOOMTILE_UNROLLED
    for (int row = 0; row < Tile::rows; ++row) {
      if (row > 0) to = address_barrier(to + output_.stride);
      values_[row].store(reinterpret_cast<float*>(to));
    }
  }

  Tile tile_;
  Source operands_;
  const row_cursor& output_;
  std::byte* top_ = nullptr;
  vector values_[Tile::rows];  ///< from the current row on
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
