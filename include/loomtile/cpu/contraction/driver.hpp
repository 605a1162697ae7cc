// The driver of contractions whose operands both vary. It reads the roles of the axes from the
// access maps and follows the strides of each run, so a transposition costs no step of its own.
//
// A sum is added up in an order that depends only on the whole tensors, and never on the box that
// is wanted.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "loomtile/cpu/contraction/product_blocks.hpp"
#include "loomtile/cpu/map/matrix_writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class contraction_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const contraction_config& config,
                                                       const step_call& call) {
    return contraction_scratch(config.loops, {call.access(0), call.access(1)}).bytes;
  }

  LOOMTILE_SHARED static void run(const contraction_config& config, const step_call& call) {
    contraction_driver(config, call, {call.access(0), call.access(1)}).compute_stack();
  }

 private:
  contraction_driver(const contraction_config& config, const step_call& call,
                     const contraction_axes& axes)
      : config_(config),
        loops_(config.loops),
        axes_(axes),
        memory_(call.scratch),
        scratch_(loops_, axes),
        stack_(box_of(call)),
        packer_(config, call),
        writer_(*config.write, call, memory_ + scratch_.c),
        left_(take_side({&call.operand(0), &axes.left, axes.rows})),
        right_(take_side({&call.operand(1), &axes.right, axes.columns})) {
    // Too few columns would leave vectors half empty, so it computes the transposed product.
    if (right_.extent <= loops_.lanes / 2 && right_.extent < left_.extent) std::swap(left_, right_);
    blocks_ = product_blocks(config, scratch_, axes, left_, right_);
  }

  /// Takes a factor's side out of the box, which leaves the stack.
  product_factor take_side(product_factor own) {
    if (own.side < 0) return own;
    own.extent = axes_.result[own.side];
    own.wanted.begin = stack_.origin[own.side];
    own.wanted.end = own.wanted.begin + std::exchange(stack_.shape[own.side], 1);
    return own;
  }

  void compute_stack() {
    for_each_position(stack_.shape, [&](const position& turn) {
      output_matrix part{stack_.origin, left_.side < 0 ? 0 : left_.side,
                         right_.side < 0 ? 0 : right_.side, 0, 0};
      for (int axis = 0; axis < stack_.shape.rank(); ++axis) part.origin[axis] += turn[axis];
      a_ = left_.matrix_at(part.origin, axes_.result);
      b_ = right_.matrix_at(part.origin, axes_.result);
      if (blocks_.reading == b_reading::as_numbers)
        return loops_.rounding.is_given ? compute_numbers<bf16>(part)
                                        : compute_numbers<float>(part);
      for (interval columns{0, right_.wanted.begin}; columns.end < right_.wanted.end;) {
        columns = next_columns(columns.end, part);
        for (index_t row = left_.wanted.begin; row < left_.wanted.end; row += blocks_.rows)
          compute_block(part, {row, min_of(row + blocks_.rows, left_.wanted.end)}, columns);
      }
    });
  }

  template <class Factor>
  void compute_numbers(output_matrix part) {
    part.rows = left_.wanted.size(), part.columns = right_.wanted.size();
    if (part.rows == 0 || part.columns == 0) return;
    std::byte* const direct = writer_.in_output(part);
    auto* c = reinterpret_cast<float*>(direct != nullptr ? direct : writer_.buffer());
    const index_t pitch = direct != nullptr ? writer_.stride(part.row_axis) : part.columns;
    const factor_matrix a = a_;  // local copies cannot alias the stores
    const factor_matrix b = b_;
    for (index_t row = left_.wanted.begin; row < left_.wanted.end; ++row, c += pitch) {
      for (index_t column = 0; column < part.columns; ++column) {
        float sum = 0;
        for (index_t term = 0; term < axes_.terms; ++term)
          sum += Factor(*a.at(row, term)) * Factor(*b.at(right_.wanted.begin + column, term));
        c[column] = sum;
      }
    }
    if (direct == nullptr) writer_.write(part, pitch);
  }

  /// Micro-kernels take whole vectors, so where they touch B or C in place, a last part of one is a
  /// block of its own.
  interval next_columns(index_t first, output_matrix part) const {
    index_t count = part.columns = min_of(blocks_.columns, right_.wanted.end - first);
    const bool is_in_place =
        blocks_.reading == b_reading::in_place ||
        (blocks_.reading == b_reading::packed && writer_.in_output(part) != nullptr);
    if (is_in_place && count > loops_.lanes) count -= count % loops_.lanes;
    return {first, first + count};
  }

  LOOMTILE_SHARED void compute_block(output_matrix part, interval rows, interval columns) {
    part.rows = rows.size(), part.columns = columns.size();
    if (left_.side >= 0) part.origin[left_.side] = rows.begin;
    if (right_.side >= 0) part.origin[right_.side] = columns.begin;
    const index_t pitch = round_up(columns.size(), loops_.lanes);
    const bool is_long = axes_.terms > part_terms;
    std::byte* const direct = pitch == columns.size() ? writer_.in_output(part) : nullptr;
    product_block block{};
    block.c = reinterpret_cast<float*>(direct != nullptr ? direct : writer_.buffer());
    block.c_row = direct != nullptr ? writer_.stride(part.row_axis) : pitch;

    index_t term = 0;
    do {
      interval terms{term, min_of(term + blocks_.terms, axes_.terms)};
      // Dot products need a whole vector of terms, so their last part takes in a shorter rest.
      if (blocks_.reading == b_reading::as_dots && axes_.terms - terms.end < loops_.lanes)
        terms.end = axes_.terms;
      block.continues = term % part_terms != 0;
      multiply(block, rows, columns, terms);
      term = terms.end;
      if (is_long && (term % part_terms == 0 || term == axes_.terms))
        add_part(block, part, terms.begin < part_terms);
    } while (term < axes_.terms);
    if (direct == nullptr) writer_.write(part, pitch);
  }

  /// Adds C to the totals, and leaves their value in it.
  void add_part(const product_block& block, const output_matrix& part, bool is_first) const {
    auto* total = reinterpret_cast<double*>(memory_ + scratch_.totals);
    for (index_t row = 0; row < part.rows; ++row) {
      float* const sums = block.c + row * block.c_row;
      for (index_t i = 0; i < part.columns; ++i, ++total)
        sums[i] = static_cast<float>(*total = double{sums[i]} + (is_first ? 0 : *total));
    }
  }

  void multiply(product_block block, interval rows, interval columns, interval terms) {
    block.terms = terms.size();
    block.rows = rows.size();
    block.a = a_.at(rows.begin, terms.begin);
    block.a_row = a_.line;
    if (a_.term != 1 && block.terms > 1) {
      auto* const copy = reinterpret_cast<float*>(memory_ + scratch_.a);
      config_.copy({copy, 1, block.terms}, a_.by_terms(rows.begin, terms.begin), block.terms,
                   block.rows);
      block.a = copy;
      block.a_row = block.terms;
    }
    block.b = b_.at(columns.begin, terms.begin);
    if (blocks_.reading == b_reading::as_dots) return multiply_by_rows(block, columns.size());
    block.b_term = b_.term;
    block.b_panel = loops_.panel_columns();
    if ((blocks_.reading == b_reading::packed || columns.size() < loops_.lanes) &&
        block.terms > 0) {
      packer_.provide(
          block, b_, columns, terms,
          {b_.number,
           {columns.begin, min_of(columns.begin + blocks_.slab_columns, right_.wanted.end)},
           {terms.begin, min_of(terms.begin + blocks_.slab_terms, axes_.terms)}});
    }
    if (loops_.rounding.is_given) round_rows(block);
    index_t vectors = ceil_div(columns.size(), loops_.lanes);
    if (blocks_.reading == b_reading::in_place && block.rows == 1)
      vectors -= multiply_row(block, vectors);
    // Short sums mostly write C, which is quickest a few long rows at a time.
    block.by_rows = block.terms * vectors * loops_.lanes <= config_.in_first_level();
    loops_.multiply(block, vectors * loops_.lanes);
  }

  /// Points the block at the terms of A's rows. They may replace a copy of A, in the same buffer.
  void round_rows(product_block& block) const {
    auto* const rounded = reinterpret_cast<float*>(memory_ + scratch_.a);
    const index_t terms = ceil_div(block.terms, loops_.rounding.depth);
    for (index_t row = 0; row < block.rows; ++row)
      loops_.rounding.row_of_a(rounded + row * terms, block.a + row * block.a_row, block.terms);
    block.a = rounded;
    block.terms = block.a_row = terms;
  }

  /// Moves the block past the vectors that it takes, and returns their number.
  index_t multiply_row(product_block& block, index_t vectors) const {
    product_block row = block;
    row.panels = vectors / single_row_nr;
    row.b_panel = single_row_nr * loops_.lanes;
    loops_.single_row(row);
    block.b += row.panels * row.b_panel;
    block.c += row.panels * row.b_panel;
    return row.panels * single_row_nr;
  }

  void multiply_by_rows(const product_block& block, index_t columns) const {
    product_block row = block;
    row.b_panel = b_.line;
    row.panels = columns;
    row.c = reinterpret_cast<float*>(memory_ + scratch_.dots);
    for (index_t i = 0; i < block.rows; ++i, row.a += block.a_row) {
      loops_.dots(row);
      std::memcpy(block.c + i * block.c_row, row.c,
                  static_cast<std::size_t>(columns) * sizeof(float));
    }
  }

  const contraction_config& config_;
  const product_loops& loops_;
  const contraction_axes& axes_;
  std::byte* memory_;
  contraction_scratch scratch_;
  box stack_;
  panel_packer packer_;
  matrix_writer writer_;
  product_factor left_, right_;
  factor_matrix a_{}, b_{};  ///< at the current place in the stack
  product_blocks blocks_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
