// Computes a companion (see plan/companions.hpp) inside the loop of its host.
#pragma once

#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/window/shape.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The operands `Others` of the host's epilogue, but that those at `Places`, which has a bit for
/// each, are the values of a companion. That has its own tile, epilogue and `row_operands`.
template <class Others, int Index, unsigned Places, class Tile, class Epilogue, class Source>
class with_companion : public Others {
  using vector = typename Tile::vector;

 public:
  LOOMTILE_INLINE explicit with_companion(const row_block& block)
      : Others(block), tile_(*block.companions[Index]), operands_(*block.companions[Index]) {}

  LOOMTILE_INLINE void start_row(index_t row) {
    Others::start_row(row), tile_.start_row(row), operands_.start_row(row);
  }

  LOOMTILE_INLINE void start_tile(const auto& host, index_t element, int phase) {
    Others::start_tile(host, element, phase);
    if constexpr (requires { tile_.compute_beside(host, values_, phase); }) {
      tile_.compute_beside(host, values_, phase);
    } else {
      tile_.compute(values_, element, phase);
    }
    operands_.start_column(element);
    LOOMTILE_UNROLLED
    for (int row = 0; row < Tile::rows; ++row) {
      if (row > 0) operands_.move_down();
      values_[row] = vector(Epilogue::apply(operands_, values_[row]));
    }
    row_ = 0;
  }

  LOOMTILE_INLINE void move_down() { Others::move_down(), ++row_; }

  template <int Place, class Operand>
  LOOMTILE_INLINE auto load() const {
    if constexpr ((Places >> Place & 1U) != 0) {
      return values_[row_];
    } else {
      return Others::template load<Place, Operand>();
    }
  }

 private:
  Tile tile_;
  Source operands_;
  vector values_[Tile::rows];
  int row_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
