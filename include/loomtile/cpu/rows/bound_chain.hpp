// Binds the passes of a row chain to the tensors of a run, and gives each its scratch memory.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/cpu/rows/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A pass on the tensors of a run.
struct bound_pass {
  row_tensor& tensor(int place) const { return *static_cast<row_tensor*>(cursors[place]); }

  const row_pass* code;
  bool is_across;  ///< it runs across the rows, on one value for each
  pass_cursor** cursors;
  extents runs{};      ///< of adjacent elements in a row, along each axis
  index_t length = 0;  ///< of a run
  index_t part = 0;    ///< the longest piece of a run that is taken at once
  index_t count = 0;   ///< of a row's elements
  bool stages = false;
  const row_totals* totals = nullptr;  ///< this and the next are null unless it reduces
  float* results = nullptr;
};

class bound_row_chain {
 public:
  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const row_chain& chain,
                                                       const step_call& call) {
    const index_t pitch =
        private_pitch(chain, (call.links->core < 0 ? call.output() : call.operand(0)).shape);
    index_t bytes = tensors_start;
    for (int place = 0; place < chain.count; ++place) {
      const row_step& step = chain.steps[place];
      for (const row_pass* pass : {&step.elements, &step.results}) {
        for (int i = pass->first_place(); i < pass->count; ++i) {
          const map_tensor& kind = pass->tensors[i];
          bytes += row_tensors::bytes_for(kind, pass == &step.elements && chain.is_wide(kind),
                                          i == 0 && place > 0 ? pitch : 0);
        }
      }
    }
    return bytes;
  }

 protected:
  /// The scratch starts with the partial results and then the totals, each with its extras.
  static constexpr index_t totals_start = 2 * partials_room * index_t{sizeof(float)};
  static constexpr index_t tensors_start = totals_start + 2 * totals_room * index_t{sizeof(double)};

  bound_row_chain(const row_chain& chain, const step_call& call)
      : chain_(chain), call_(call), tensors_(call.scratch + tensors_start) {
    bind_steps();
  }

  bound_pass* begin() { return passes_; }
  bound_pass* end() { return passes_ + pass_count_; }

  const row_chain& chain_;
  const step_call& call_;
  row_tensors tensors_;
  index_t longest_ = 1;  ///< of the rows that any pass takes

 private:
  static index_t row_length(const row_chain& chain, const extents& shape) {
    index_t count = 1;
    for (int axis = 0; axis < shape.rank(); ++axis) count *= chain.reduces(axis) ? shape[axis] : 1;
    return count;
  }

  /// It leaves room for a whole vector at the start of any part.
  static index_t private_pitch(const row_chain& chain, const extents& shape) {
    const index_t length = row_length(chain, shape);
    return round_up(length + (length > shape[chain.vector_axis] ? chain.lanes : 0), chain.lanes);
  }

  const step_call& call_of(int place) const {
    return place == 0 ? call_ : call_.companions[place - 1];
  }

  /// A reduction's `results` pass is left out if it would only copy within the scratch.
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
      if (step.is_stored) {
        bind(after, 0, own.links->output);
      } else {
        after.cursors[0] = &tensors_.add_private(own.links->output, step.results.tensors[0]);
      }
      bind_operands(after, own);
      const bool has_results = step.is_stored || own.links->core != own.links->output;
      after.cursors[last] =
          has_results ? &tensors_.add_private(-1, step.results.tensors[last]) : after.cursors[0];
      pass.totals = &step.totals;
      pass.results = reinterpret_cast<float*>(after.cursors[last]->first);
      if (!has_results) --pass_count_;
    }
  }

  bound_pass& start_pass(const row_pass& pass, bool is_across) {
    bound_pass& started = passes_[pass_count_++];
    started = {&pass, is_across, uses_ + use_count_};
    use_count_ += pass.count;
    return started;
  }

  void bind(bound_pass& pass, int place, int node) {
    const map_tensor& kind = pass.code->tensors[place];
    pass.cursors[place] =
        &tensors_.use(node, kind, call_.tensors[node], !pass.is_across && chain_.is_wide(kind));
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
    pass.cursors[0] = &tensors_.add_private(step.links->output, pass.code->tensors[0], strides,
                                            private_pitch(chain_, shape));
  }

  /// Makes one run of the reduced axes that continue one another in all of a pass's tensors.
  void cut_row(bound_pass& pass, const extents& shape) {
    const int inner = chain_.vector_axis;
    pass.runs = shape;
    pass.length = std::exchange(pass.runs[inner], 1);
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      bool continues = chain_.reduces(axis);
      for (int i = pass.code->first_place(); continues && i < pass.code->count; ++i)
        continues = pass.tensor(i).strides[axis] == pass.tensor(i).strides[inner] * pass.length;
      if (continues) pass.length *= pass.runs[axis];
      if (continues || !chain_.reduces(axis)) pass.runs[axis] = 1;
    }
    pass.count = row_length(chain_, shape);
    longest_ = max_of(longest_, max_of(pass.count, private_pitch(chain_, shape)));
  }

  union {  // so that only those in use are ever written
    bound_pass
        passes_[2 * max_companions + 1];  // NOLINT(readability-identifier-naming): it is private
  };
  int pass_count_ = 0;
  pass_cursor* uses_[max_row_chain_tensors];
  int use_count_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
