// Packs B into panels at run time, a slab at a time.
#pragma once

#include <cstddef>
#include <cstring>
#include <new>

#include "loomtile/cpu/contraction/blocking.hpp"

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
      : copy_(config.copy),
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
              (terms.begin - held_.terms.begin) * width_;
  }

 private:
  /// Where B's columns are adjacent, it takes a few terms at a time, to read memory in order.
  LOOMTILE_SHARED void pack(const factor_matrix& b, const packed_slab& slab) {
    held_ = slab;
    const index_t depth = slab.terms.size();
    const index_t at_once = b.line == 1 ? 16 : depth;
    if (slab.columns.size() % width_ != 0) {
      std::memset(panels_ + slab.columns.size() / width_ * width_ * depth, 0,
                  static_cast<std::size_t>(width_ * depth) * sizeof(float));
    }
    for (index_t term = 0; term < depth; term += at_once) {
      for (index_t column = 0; column < slab.columns.size(); column += width_) {
        copy_({panels_ + column * depth + term * width_, width_, 1},
              b.by_terms(slab.columns.begin + column, slab.terms.begin + term),
              min_of(at_once, depth - term), min_of(width_, slab.columns.size() - column));
      }
    }
  }

  matrix_copy copy_;
  index_t width_;  ///< of a panel
  packed_slab& held_;
  float* panels_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
