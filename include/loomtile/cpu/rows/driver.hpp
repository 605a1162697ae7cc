// The driver of a row chain. pass.hpp says what blocks, passes and parts are.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "loomtile/cpu/rows/bound_chain.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class row_driver : public bound_row_chain {
 public:
  LOOMTILE_SHARED static void run(const row_chain& chain, const step_call& call) {
    box wanted = box_of(call);
    if (element_count(wanted.shape) == 0) return;
    row_driver(chain, call).compute(wanted);
  }

 private:
  row_driver(const row_chain& chain, const step_call& call) : bound_row_chain(chain, call) {}

  /// Takes out of `rest` the innermost kept axis and those that continue it, and returns their
  /// rows.
  index_t take_rows(extents& rest) {
    index_t count = 1;
    for (int axis = rest.rank() - 1; axis >= 0; --axis) {
      if (chain_.reduces(axis)) rest[axis] = 1;
      bool continues = rest[axis] > 1;
      for (row_tensor& each : tensors_) {
        if (!continues || each.is_private) continue;
        if (count == 1) each.row_stride = each.strides[axis];
        continues = each.strides[axis] == each.row_stride * count;
      }
      if (continues) count *= std::exchange(rest[axis], 1);
    }
    return count;
  }

  /// Cuts each pass into parts, and returns the rows of a block. A transposition needs a few of
  /// those however long they are, so its parts are short.
  index_t cut_blocks() {
    index_t least = 1;
    index_t most = most_rows_at_once;
    for (row_tensor& each : tensors_) {
      const index_t along = magnitude_of(each.strides[chain_.vector_axis]);
      each.stride = each.row_stride * each.kind->size;
      if (along > 1) least = transposed_rows;
      if (each.is_private && along > 0) most = max_of(block_elements / longest_, 1);
    }
    const index_t part =
        min_of(vectors_at_once * part_additions * chain_.lanes, block_elements / least);
    for (bound_pass* pass = begin(); pass != end(); ++pass) {
      pass->part = min_of(part, max_of(pass->length, 1));
      for (int place = pass->code->first_place(); place < pass->code->count; ++place)
        pass->stages = pass->stages || is_staged(*pass, place, pass->length);
    }
    return min_of(max_of(chain_.block / longest_ / least, 1) * least,
                  min_of(most, most_rows_at_once));
  }

  void compute(box& wanted) {
    prefetches_ = element_count(wanted.shape) > 64 * chain_.block;
    const index_t rows = take_rows(wanted.shape);
    const index_t step = cut_blocks();
    for_each_position(wanted.shape, [&](position at) {
      for (int axis = 0; axis < max_rank; ++axis) at[axis] += wanted.origin[axis];
      for (row_tensor& each : tensors_) {
        if (!each.is_private) each.first = each.data + each.offset(at);
      }
      for (index_t row = 0; row < rows; row += step) {
        for (row_tensor& each : tensors_) {
          each.held = nullptr;
          if (!each.is_private && row > 0) each.first += step * each.stride;
        }
        compute_block(min_of(step, rows - row));
      }
    });
  }

  void compute_block(index_t rows) {
    // This block's output, and the next one's input.
    pass_cursor ahead[] = {*end()[-1].cursors[0], *begin()->cursors[1]};
    if (prefetches_) ahead[1].first += rows * ahead[1].stride;
    for (const bound_pass* pass = begin(); pass != end(); ++pass) {
      pass_block block{pass->cursors,
                       pass->is_across ? 1 : rows,
                       pass->is_across ? rows : pass->length,
                       pass->results,
                       pass->count,
                       prefetches_ ? ahead : nullptr};
      if (pass->is_across || pass->part == pass->count) {
        pass->stages ? compute_part(*pass, {}, block) : pass->code->compute(block);
      } else if (rows == 1 && pass->totals == nullptr && !pass->stages) {
        map_runs(*pass, block);
      } else {
        compute_in_parts(*pass, block);
      }
    }
  }

  /// The runs of one row take the place of rows, as the channels of a group do.
  LOOMTILE_KERNEL static void map_runs(const bound_pass& pass, pass_block block) {
    extents others = pass.runs;
    int axis = others.rank() - 1;
    while (axis > 0 && others[axis] == 1) --axis;
    pass_cursor cursors[max_row_chain_tensors];
    const pass_cursor* pointers[max_row_chain_tensors];
    block.tensors = pointers, block.rows = std::exchange(others[axis], 1);
    for_each_position(others, [&](const position& at) {
      for (int place = 0; place < pass.code->count; ++place) {
        const row_tensor& tensor = pass.tensor(place);
        cursors[place] = {tensor.first + tensor.offset(at),
                          tensor.strides[axis] * tensor.kind->size};
        pointers[place] = &cursors[place];
      }
      pass.code->compute(block);
    });
  }

  LOOMTILE_KERNEL void compute_in_parts(const bound_pass& pass, pass_block block) {
    std::byte* const totals = call_.scratch + totals_start;
    block.results = reinterpret_cast<float*>(call_.scratch), block.count = 0;
    if (pass.totals != nullptr) pass.totals->clear(totals, block.rows);
    for_each_position(pass.runs, [&](position at) {
      for (index_t& first = at[chain_.vector_axis]; first < pass.length; first += pass.part) {
        block.length = min_of(pass.part, pass.length - first);
        compute_part(pass, at, block);
        if (pass.totals != nullptr) pass.totals->add(totals, block.results, block.rows, 0, 0);
      }
    });
    if (pass.totals != nullptr) pass.totals->finish(pass.results, totals, block.rows, pass.count);
  }

  index_t stride_along(const bound_pass& pass, const row_tensor& tensor) const {
    return pass.is_across ? tensor.row_stride : tensor.strides[chain_.vector_axis];
  }

  bool is_staged(const bound_pass& pass, int place, index_t length) const {
    const row_tensor& tensor = pass.tensor(place);
    const map_tensor& kind = pass.code->tensors[place];
    return !tensor.is_private && (pass.is_across ? kind.copy != nullptr : chain_.is_wide(kind)) &&
           (stride_along(pass, tensor) != 1 || length < chain_.lanes);
  }

  /// `at` is where the part starts in its row.
  LOOMTILE_KERNEL void compute_part(const bound_pass& pass, const position& at, pass_block block) {
    pass_cursor cursors[max_row_chain_tensors];
    const pass_cursor* pointers[max_row_chain_tensors];
    const index_t pitch = max_of(block.length, chain_.lanes);
    strided_matrix output{};
    for (int place = pass.code->first_place(); place < pass.code->count; ++place) {
      row_tensor& tensor = pass.tensor(place);
      const map_tensor& kind = pass.code->tensors[place];
      std::byte* const first = tensor.first + tensor.offset(at);
      pointers[place] = &(cursors[place] = {first, tensor.stride});
      if (!is_staged(pass, place, block.length)) continue;
      cursors[place] = {tensor.buffer, pitch * kind.size};
      const strided_matrix whole{first, tensor.row_stride, stride_along(pass, tensor)};
      const bool is_held = tensor.held == first && tensor.held_length == block.length;
      tensor.held = first, tensor.held_length = block.length;
      if (place == 0) {
        output = whole;
      } else if (!is_held) {
        // Spare lanes must hold valid elements.
        if (block.length < pitch)
          std::memset(tensor.buffer, 0, static_cast<std::size_t>(block.rows * pitch * kind.size));
        kind.copy({tensor.buffer, pitch, 1}, whole, block.rows, block.length);
      }
    }
    block.tensors = pointers;
    pass.code->compute(block);
    if (output.data != nullptr)
      pass.code->tensors[0].copy(output, {cursors[0].first, pitch, 1}, block.rows, block.length);
  }

  bool prefetches_ = false;  ///< the tensors outgrow the second-level cache
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
