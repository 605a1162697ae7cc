// The driver of the reduction class. Its vectors run along the elements that are adjacent in the
// operand: *along* the reduced axis if that is theirs, and otherwise *across* it. block.hpp says
// what tiles, parts and blocks are.
#pragma once

#include <bit>
#include <cstddef>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/reduction/ends.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct reduction_config {
  reduction_loops loops;
  const map_program* read;   ///< the operand or its prologue, into a buffer
  const map_program* write;  ///< the results in a buffer, through the epilogue
};

/// Where a reduction's arrays start in its scratch memory. A block of the operand comes first.
struct reduction_scratch {
  constexpr explicit reduction_scratch(const reduction_loops& loops)
      : partials(after(0, block_elements * loops.element_bytes)),
        totals(after(partials, partials_room * loops.planes * loops.partial_bytes)),
        results(after(totals, totals_room * loops.planes * loops.total_bytes)),
        bytes(after(results, tile_outputs * loops.result_bytes)) {}

  static constexpr index_t after(index_t start, index_t size) {
    return start + round_up(size, buffer_alignment);
  }

  index_t partials, totals, results, bytes;
};

class reduction_driver {
 public:
  LOOMTILE_SHARED static void run(const reduction_config& config, const step_call& call) {
    const box wanted = box_of(call);
    if (element_count(wanted.shape) == 0) return;
    reduction_driver(config, call, wanted, reduction_scratch(config.loops)).compute_tiles();
  }

 private:
  reduction_driver(const reduction_config& config, const step_call& call, const box& wanted,
                   const reduction_scratch& places)
      : loops_(config.loops),
        reader_(*config.read, call, call.scratch),
        writer_(*config.write, call, call.scratch + places.results),
        nest_(call.access(0), reader_.strides(), wanted,
              [this](const reduction_loop& outer, const reduction_loop& inner) {
                return reader_.continues(outer, inner) &&
                       (inner.is_reduced() || writer_.continues(outer, inner));
              }),
        partials_(call.scratch + places.partials),
        totals_(call.scratch + places.totals) {
    nest_.is_along ? plan_along() : plan_across();
  }

  void plan_along() {
    const index_t length = nest_.columns.count;
    reads_in_place_ = reader_.reads_in_place(nest_, false);
    pitch_ = std::bit_ceil(static_cast<unsigned>(min_of(length, loops_.lanes)));
    tile_groups_ = min_of(tile_outputs, block_elements / pitch_);
    const index_t most = min_of(vectors_at_once * part_additions * loops_.lanes,
                                reads_in_place_ ? max_elements : block_elements);
    part_columns_ = max_of(min_of(length, most), 1);
    // The end of each row takes a few additions of its own.
    part_rows_ = min_of(most / part_columns_, part_additions / vectors_at_once);
  }

  void plan_across() {
    phases_ = phases();
    part_columns_ = min_of(nest_.columns.count, tile_outputs);
    reads_in_place_ = reader_.reads_in_place(nest_, phases_ > 1);
    pitch_ = round_up(part_columns_, loops_.lanes);
    tile_groups_ = phases_ > 1 ? 1 : tile_outputs / pitch_;
    part_rows_ = vectors_at_once * part_additions * phases_;
  }

  /// Many short rows, such as an image's pixels, are reduced across as fewer long ones. Each of
  /// those joins this many, and so ends with a partial result for each *phase* of each output.
  index_t phases() const {
    const index_t length = nest_.whole_length;
    const index_t least = vectors_at_once * loops_.lanes;
    index_t count = 1;
    while (length < least && (count * length < least || count * length % loops_.lanes != 0) &&
           2 * count * length <= tile_outputs)
      count *= 2;
    return nest_.rows.count >= 2 * vectors_at_once * count ? count : 1;
  }

  void compute_tiles() {
    const index_t length = nest_.columns.count;
    const index_t width = nest_.is_along ? max_of(length, 1) : part_columns_;
    for_each_position(nest_.other_kept, [&](const position& turn) {
      const position origin = sum_of(nest_.origin, turn);
      for (index_t group = 0; group < nest_.groups.count; group += tile_groups_) {
        for (index_t column = 0; column < max_of(length, 1); column += width) {
          compute_tile({origin,
                        {group, min_of(group + tile_groups_, nest_.groups.count)},
                        {0, nest_.rows.count},
                        {column, min_of(column + width, length)}});
        }
      }
    });
  }

  void compute_tile(const reduction_piece& tile) {
    const index_t width = nest_.is_along ? 1 : tile.columns.size();
    const index_t pitch = nest_.is_along ? 1 : pitch_;
    const index_t count = (tile.groups.size() - 1) * pitch + width;
    const index_t others = element_count(nest_.other_reduced);
    const index_t elements = others * tile.rows.size() * (nest_.is_along ? tile.columns.size() : 1);
    const bool is_one_part = elements > 0 && others == 1 && phases_ == 1 &&
                             tile.rows.size() <= part_rows_ && tile.columns.size() <= part_columns_;
    is_one_part ? reduce_part(tile, 1) : reduce_in_parts(tile, count);
    writer_.write(nest_, nest_.in_result(tile.origin, tile.groups.begin, tile.columns.begin),
                  tile.groups.size(), width, pitch, [&](std::byte* results) {
                    is_one_part ? loops_.finish_partials(results, partials_, count, elements)
                                : loops_.finish_totals(results, totals_, count, elements);
                  });
  }

  void reduce_in_parts(const reduction_piece& tile, index_t count) {
    loops_.clear(totals_, count);
    for_each_position(nest_.other_reduced, [&](const position& turn) {
      const position origin = sum_of(tile.origin, turn);
      for (interval rows; rows.end < tile.rows.end;) {
        const index_t left = tile.rows.end - rows.end;
        const index_t phases = left < phases_ ? 1 : phases_;
        rows = {rows.end, rows.end + min_of(part_rows_, left & -phases)};
        for (index_t first = tile.columns.begin; first < tile.columns.end; first += part_columns_) {
          const interval columns{first, min_of(first + part_columns_, tile.columns.end)};
          reduce_part({origin, tile.groups, rows, columns}, phases);
          for (index_t phase = 0; phase < phases; ++phase) {
            loops_.add(totals_, partials_ + phase * count * loops_.partial_bytes, count,
                       nest_.is_along ? first : rows.begin + phase, phases);
          }
        }
      }
    });
  }

  LOOMTILE_KERNEL void reduce_part(const reduction_piece& part, index_t phases) {
    index_t groups = part.groups.size();
    index_t rows = part.rows.size();
    if (!reads_in_place_) {
      const index_t unit = nest_.is_along ? 1 : vectors_at_once * phases;
      rows = min_of(rows, block_elements / part.columns.size() & -unit);
      groups = block_elements / (rows * part.columns.size());
    }
    for (index_t group = part.groups.begin; group < part.groups.end; group += groups) {
      for (index_t row = part.rows.begin; row < part.rows.end; row += rows) {
        const reduction_piece piece{part.origin,
                                    {group, min_of(group + groups, part.groups.end)},
                                    {row, min_of(row + rows, part.rows.end)},
                                    part.columns};
        reduction_block block =
            reads_in_place_ ? reader_.in_place(nest_, piece) : reader_.buffered(nest_, piece);
        block.pitch = pitch_;
        block.first_row = row - part.rows.begin;
        if (phases > 1) block.join_rows(phases);
        (nest_.is_along ? loops_.along : loops_.across)(
            block, partials_ + (group - part.groups.begin) * pitch_ * loops_.partial_bytes);
      }
    }
    if (nest_.is_along) loops_.fold(partials_, part.groups.size(), pitch_);
  }

  static position sum_of(const position& a, const position& b) {
    position sum;
    for (int axis = 0; axis < max_rank; ++axis) sum[axis] = a[axis] + b[axis];
    return sum;
  }

  const reduction_loops& loops_;
  reduction_reader reader_;
  reduction_writer writer_;
  reduction_nest nest_;
  std::byte* partials_;
  std::byte* totals_;
  bool reads_in_place_ = false;
  index_t phases_ = 1;  ///< a power of two
  index_t pitch_ = 1;   ///< as in a block
  index_t tile_groups_ = 1;
  index_t part_rows_ = 1, part_columns_ = 1;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
