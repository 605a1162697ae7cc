// Packs B into panels at run time, a slab at a time.
#pragma once

#include <cstddef>
#include <cstring>
#include <new>

#include "loomtile/cpu/contraction/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// One matrix of an operand. Its *lines* are the rows of A, or the columns of B.
struct factor_matrix {
  const float* at(index_t own_line, index_t own_term) const {
    return data + own_line * line + own_term * term;
  }
  /// From there on, with a row for each term.
  strided_matrix by_terms(index_t own_line, index_t own_term) const {
    return {const_cast<float*>(at(own_line, own_term)), term, line};
  }

  const float* data;
  index_t line, term;  ///< strides
  index_t number;      ///< in the operand's stack
};

/// The part of B that is packed. It lies in the scratch memory, so the next band of a stage finds
/// it there: attention packs each head's keys once, however many bands of queries it has.
struct packed_slab {
  index_t matrix = -1;
  interval columns;
  interval terms;
};

class panel_packer {
 public:
  panel_packer(const contraction_config& config, const step_call& call)
      : config_(config),
        width_(config.loops.panel_columns()),
        held_(call.resumes ? *std::launder(reinterpret_cast<packed_slab*>(call.scratch))
                           : *new(call.scratch) packed_slab),
        panels_(reinterpret_cast<float*>(call.scratch + contraction_scratch::packed)) {}

  /// Points a block at some of B. Unless that is packed already, it packs all of `slab` first,
  /// which must start where the block does.
  void provide(product_block& block, const factor_matrix& b, interval columns, interval terms,
               const packed_slab& slab) {
    const auto covers = [](interval outer, interval inner) {
      return outer.begin <= inner.begin && inner.end <= outer.end;
    };
    const index_t skipped = columns.begin - held_.columns.begin;
    if (held_.matrix != b.number || !covers(held_.columns, columns) ||
        !covers(held_.terms, terms) || skipped % width_ + min_of(columns.size(), width_) > width_)
      pack(b, slab);
    const index_t column = columns.begin - held_.columns.begin;
    block.b_term = width_;
    block.b_panel = width_ * held_.terms.size();
    block.b = panels_ + column / width_ * block.b_panel + column % width_ +
              (terms.begin - held_.terms.begin) / config_.loops.rounding.depth * width_;
  }

 private:
  LOOMTILE_SHARED void pack(const factor_matrix& b, const packed_slab& slab) {
    held_ = slab;
    const auto& [matrix, columns, terms] = slab;
    const index_t panel_size = width_ * terms.size();
    const index_t whole = b.line == 1 ? columns.size() / width_ : 0;
    config_.loops.pack({.b = b.at(columns.begin, terms.begin),
                        .b_term = b.term,
                        .c = panels_,
                        .c_row = panel_size,
                        .panels = whole,
                        .terms = terms.size()});
    float* panel = panels_ + whole * panel_size;
    for (index_t column = columns.begin + whole * width_; column < columns.end;
         column += width_, panel += panel_size) {
      const index_t count = min_of(width_, columns.end - column);
      if (count % config_.loops.lanes != 0)
        std::memset(panel, 0, static_cast<std::size_t>(panel_size) * sizeof(float));
      config_.copy({panel, width_, 1}, b.by_terms(column, terms.begin), terms.size(), count);
    }
    if (!config_.loops.rounding.is_given) return;
    for (float* each = panels_; each != panel; each += panel_size)
      config_.loops.rounding.panel_of_b(each, terms.size(), width_);
  }

  const contraction_config& config_;
  index_t width_;  ///< of a panel
  packed_slab& held_;
  float* panels_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
