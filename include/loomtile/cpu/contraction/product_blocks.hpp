// Chooses how one call cuts its matrices into blocks, from their extents and strides.
#pragma once

#include <cstdint>

#include "loomtile/cpu/contraction/packing.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An operand, with the side of the result that only it indexes.
struct product_factor {
  index_t stride(int own_axis) const { return own_axis < 0 ? 0 : tensor->strides[own_axis]; }
  index_t line_stride() const { return side < 0 ? 0 : stride(axes->own[side]); }
  index_t term_stride() const { return stride(axes->summed); }

  factor_matrix matrix_at(const position& at, const extents& result) const {
    factor_matrix matrix{static_cast<const float*>(tensor->data), line_stride(), term_stride(), 0};
    for (int axis = 0; axis < result.rank(); ++axis) {
      if (axis == side || axes->own[axis] < 0) continue;
      matrix.data += at[axis] * stride(axes->own[axis]);
      matrix.number = matrix.number * result[axis] + at[axis];
    }
    return matrix;
  }

  const tensor_ref* tensor;
  const factor_axes* axes;
  int side;
  index_t extent = 1;
  interval wanted{0, 1};
};

/// How B reaches the micro-kernels.
enum class b_reading : std::uint8_t {
  packed,
  in_place,   ///< its columns are adjacent, and too few rows use it for packing to pay
  as_dots,    ///< its terms are adjacent, and A is little more than a vector
  as_numbers  ///< the matrices are so small that filling a vector would take longer
};

struct product_blocks {
  product_blocks() = default;

  product_blocks(const contraction_config& config, const contraction_scratch& scratch,
                 const contraction_axes& axes, const product_factor& a, const product_factor& b) {
    const index_t lanes = config.loops.lanes;
    const index_t wanted = max_of(a.wanted.size(), 1);
    const index_t length = max_of(axes.terms, 1);
    const index_t fitting = config.in_first_level() / length;  // lines of an operand
    rows = min_of(round_up(ceil_div(wanted, ceil_div(wanted, config.rows)), product_mr), wanted);
    if (max_of(max_of(a.extent, b.extent), length) < lanes &&
        a.extent * b.extent * length <= most_as_numbers) {
      reading = b_reading::as_numbers;
      return;
    }
    if (b.term_stride() == 1 && a.extent <= 4 && length >= lanes) {
      reading = b_reading::as_dots;
      if (a.extent > 1) columns = round_up(max_of(min_of(fitting, 64), 1), dots_at_once);
      terms = part_terms;
      return;
    }
    const index_t users = a.extent * sharers(axes, a, b);
    const bool is_small = magnitude_of(b.term_stride()) <= fitting;
    if (b.line_stride() == 1 && (is_small || users <= product_mr) &&
        !config.loops.rounding.is_given) {
      reading = b_reading::in_place;
      // A few long rows of B at a time are what the processor prefetches best.
      if (!is_small) columns = config.in_first_level() / rows, terms = 8;
    }
    choose_slab(scratch, config.loops.panel_columns(), length, users > a.wanted.size(),
                users == rows);
  }

  b_reading reading = b_reading::packed;
  index_t rows = block_rows;
  index_t columns = block_columns;
  index_t terms = block_terms;
  index_t slab_columns = 0, slab_terms = 0;  ///< of the part of B that is packed at a time

 private:
  static constexpr index_t most_as_numbers = 128;  ///< products

  /// How many matrices of A in a row meet the same one of B.
  static index_t sharers(const contraction_axes& axes, const product_factor& a,
                         const product_factor& b) {
    index_t count = 1;
    for (int axis = axes.result.rank() - 1; axis >= 0; --axis) {
      if (axis == a.side || axis == b.side || axes.result[axis] == 1) continue;
      if (b.axes->own[axis] >= 0) break;
      count *= axes.result[axis];
    }
    return count;
  }

  /// B is packed only as far ahead as it will be used again. Other blocks of rows need all its
  /// terms, and if it `comes_again` for other bands or matrices, all its columns too.
  void choose_slab(const contraction_scratch& scratch, index_t panel, index_t length,
                   bool comes_again, bool is_used_once) {
    const index_t deepest = max_of(scratch.packed_room / panel / block_terms, 1) * block_terms;
    slab_terms = min_of(length, is_used_once ? block_terms : deepest);
    const index_t widest = max_of(scratch.packed_room / slab_terms / panel, 1) * panel;
    if (reading == b_reading::packed)
      columns = min_of(is_used_once ? block_columns / 2 : block_columns, widest);
    columns = max_of(min_of(columns, scratch.c_room / rows) / panel, 1) * panel;
    slab_columns = comes_again && slab_terms == length ? widest : columns;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
