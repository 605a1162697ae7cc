// The driver of a row chain. pass.hpp says what blocks, passes and parts are.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "loomtile/cpu/rows/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class row_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const row_chain& chain,
                                                       const step_call& call) {
    const index_t pitch = private_pitch(chain, call.output().shape);
    index_t bytes = tensors_start;
    for (int place = 0; place < chain.count; ++place) {
      const row_step& step = chain.steps[place];
      for (const row_pass* pass : {&step.elements, &step.results}) {
        for (int i = pass->stores ? 0 : 1; i < pass->count; ++i) {
          const map_tensor& kind = pass->tensors[i];
          bytes += row_tensors::bytes_for(kind, pass == &step.elements && is_wide(chain, kind),
                                          i == 0 && place > 0 ? pitch : 0);
        }
      }
    }
    return bytes;
  }

  LOOMTILE_SHARED static void run(const row_chain& chain, const step_call& call) {
    box wanted = box_of(call);
    if (element_count(wanted.shape) == 0) return;
    row_driver driver(chain, call);
    driver.bind_steps();
    driver.compute(wanted);
  }

 private:
  /// The scratch starts with the partial results and then the totals, each with its extras.
  static constexpr index_t totals_start = 2 * partials_room * index_t{sizeof(float)};
  static constexpr index_t tensors_start = totals_start + 2 * totals_room * index_t{sizeof(double)};

  /// A pass on the tensors of a run.
  struct bound_pass {
    row_tensor& tensor(int place) const { return *static_cast<row_tensor*>(cursors[place]); }

    const row_pass* pass;
    bool is_across;  ///< it is a step's `results`
    pass_cursor** cursors;
    extents runs{};      ///< of adjacent elements in a row, along each axis
    index_t length = 0;  ///< of a run
    index_t part = 0;    ///< the longest piece of a run that is taken at once
    index_t count = 0;   ///< of a row's elements
    bool stages = false;
    const row_totals* totals = nullptr;  ///< this and the next are null unless it reduces
    float* results = nullptr;
  };

  static bool is_wide(const row_chain& chain, const map_tensor& kind) {
    return kind.axes[chain.vector_axis] >= 0;
  }

  static index_t row_length(const row_chain& chain, const extents& shape) {
    index_t count = 1;
    for (int axis = 0; axis < shape.rank(); ++axis) count *= chain.reduces(axis) ? shape[axis] : 1;
    return count;
  }

  /// It leaves room for a whole vector at the start of any run.
  static index_t private_pitch(const row_chain& chain, const extents& shape) {
    return round_up(row_length(chain, shape) + max_of(chain.lanes - shape[chain.vector_axis], 0),
                    chain.lanes);
  }

  row_driver(const row_chain& chain, const step_call& call)
      : chain_(chain), call_(call), tensors_(call.scratch + tensors_start) {}

  const step_call& call_of(int place) const {
    return place == 0 ? call_ : call_.companions[place - 1];
  }

  void bind_steps() {
    for (int place = chain_.count - 1; place >= 0; --place) {
      const row_step& step = chain_.steps[place];
      const step_call& own = call_of(place);
      if (step.elements.compute == nullptr) continue;
      const bool reduces = step.results.compute != nullptr;
      const step_call* const formula = reduces ? own.producer : &own;
      bound_pass& pass = start_pass(step.elements, false);
      if (step.elements.stores)
        bind_output(pass, *formula, chain_.steps[reduces ? place + 1 : place].is_stored);
      if (formula == nullptr) {
        bind(pass, 1, own.links->operands[0]);
      } else {
        bind_operands(pass, *formula);
      }
      cut_row(pass, reduces ? own.operand(0).shape : own.output().shape);
      if (!reduces) continue;

      bound_pass& after = start_pass(step.results, true);
      const int last = step.results.count - 1;
      after.cursors[0] = &tensors_.add_private(own.links->output, step.results.tensors[0]);
      bind_operands(after, own);
      const bool has_epilogue = own.links->core != own.links->output;
      after.cursors[last] =
          has_epilogue ? &tensors_.add_private(-1, step.results.tensors[last]) : after.cursors[0];
      pass.totals = &step.totals;
      pass.results = reinterpret_cast<float*>(after.cursors[last]->first);
      if (!has_epilogue) --pass_count_;
    }
  }

  bound_pass& start_pass(const row_pass& pass, bool is_across) {
    bound_pass& started = passes_[pass_count_++];
    started = {&pass, is_across, uses_ + use_count_};
    use_count_ += pass.count;
    return started;
  }

  void bind(bound_pass& pass, int place, int node) {
    const map_tensor& kind = pass.pass->tensors[place];
    pass.cursors[place] =
        &tensors_.use(node, kind, call_.tensors[node], !pass.is_across && is_wide(chain_, kind));
  }

  void bind_operands(bound_pass& pass, const step_call& step) {
    for (int i = 0; i < step.links->epilogue_operand_count; ++i)
      bind(pass, 1 + i, step.links->epilogue_operands[i]);
  }

  void bind_output(bound_pass& pass, const step_call& step, bool is_stored) {
    if (is_stored) return bind(pass, 0, step.links->output);
    const extents& shape = step.output().shape;
    position strides;
    strides[chain_.vector_axis] = 1;
    index_t stride = shape[chain_.vector_axis];
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (chain_.reduces(axis) && axis != chain_.vector_axis)
        strides[axis] = std::exchange(stride, stride * shape[axis]);
    }
    pass.cursors[0] = &tensors_.add_private(step.links->output, pass.pass->tensors[0], strides,
                                            private_pitch(chain_, shape));
  }

  static int first_place(const bound_pass& pass) { return pass.pass->stores ? 0 : 1; }

  /// Makes one run of the reduced axes that continue one another in all of a pass's tensors.
  void cut_row(bound_pass& pass, const extents& shape) {
    const int inner = chain_.vector_axis;
    pass.runs = shape;
    pass.length = std::exchange(pass.runs[inner], 1);
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      bool continues = chain_.reduces(axis);
      for (int i = first_place(pass); continues && i < pass.pass->count; ++i)
        continues = pass.tensor(i).strides[axis] == pass.tensor(i).strides[inner] * pass.length;
      if (continues) pass.length *= pass.runs[axis];
      if (continues || !chain_.reduces(axis)) pass.runs[axis] = 1;
    }
    pass.count = row_length(chain_, shape);
    longest_ = max_of(longest_, max_of(pass.count, private_pitch(chain_, shape)));
  }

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
    for (bound_pass* pass = passes_; pass != passes_ + pass_count_; ++pass) {
      pass->part = min_of(part, max_of(pass->length, 1));
      for (int place = first_place(*pass); place < pass->pass->count; ++place)
        pass->stages = pass->stages || is_staged(*pass, place, pass->length);
    }
    return min_of(max_of(chain_.block / longest_ / least, 1) * least,
                  min_of(most, most_rows_at_once));
  }

  void compute(box& wanted) {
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
    for (const bound_pass* pass = passes_; pass != passes_ + pass_count_; ++pass) {
      pass_block block{pass->cursors, pass->is_across ? 1 : rows,
                       pass->is_across ? rows : pass->length, pass->results, pass->count};
      if (pass->is_across || pass->part == pass->count) {
        pass->stages ? compute_part(*pass, {}, block) : pass->pass->compute(block);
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
      for (int place = 0; place < pass.pass->count; ++place) {
        const row_tensor& tensor = pass.tensor(place);
        cursors[place] = {tensor.first + tensor.offset(at),
                          tensor.strides[axis] * tensor.kind->size};
        pointers[place] = &cursors[place];
      }
      pass.pass->compute(block);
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
    const map_tensor& kind = pass.pass->tensors[place];
    return !tensor.is_private && (pass.is_across ? kind.copy != nullptr : is_wide(chain_, kind)) &&
           (stride_along(pass, tensor) != 1 || length < chain_.lanes);
  }

  /// `at` is where the part starts in its row.
  LOOMTILE_KERNEL void compute_part(const bound_pass& pass, const position& at, pass_block block) {
    pass_cursor cursors[max_row_chain_tensors];
    const pass_cursor* pointers[max_row_chain_tensors];
    const index_t pitch = max_of(block.length, chain_.lanes);
    strided_matrix output{};
    for (int place = first_place(pass); place < pass.pass->count; ++place) {
      row_tensor& tensor = pass.tensor(place);
      const map_tensor& kind = pass.pass->tensors[place];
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
    pass.pass->compute(block);
    if (output.data != nullptr)
      pass.pass->tensors[0].copy(output, {cursors[0].first, pitch, 1}, block.rows, block.length);
  }

  const row_chain& chain_;
  const step_call& call_;
  row_tensors tensors_;
  union {                                        // so that only those in use are ever written
    bound_pass passes_[2 * max_companions + 1];  // NOLINT(readability-identifier-naming)
  };
  int pass_count_ = 0;
  pass_cursor* uses_[max_row_chain_tensors];
  int use_count_ = 0;
  index_t longest_ = 1;  ///< of the rows that any pass takes
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
