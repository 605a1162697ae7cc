// Runs a program block by block. It is the host's runner, with a state beside the workspace.
#pragma once

#include <span>

#include "loomtile/exec/histories.hpp"
#include "loomtile/exec/host_runner.hpp"
#include "loomtile/exec/kept_calls.hpp"
#include "loomtile/exec/scan_states.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class stream_runner : public host_runner {
 public:
  stream_runner() = default;
  LOOMTILE_COMPACT stream_runner(const program& code, compile_data given)
      : host_runner(code, given),
        histories_(code, given.memory),
        scans_(code, given.memory),
        channels_(code.stream->count),
        calls_(code),
        stand_ins_(code.graph.size) {}

  stream_runner(const stream_runner&) = default;
  stream_runner(stream_runner&&) noexcept = default;
  /// It changes nothing if it throws.
  stream_runner& operator=(const stream_runner& other) { return *this = stream_runner(other); }
  stream_runner& operator=(stream_runner&&) noexcept = default;
  ~stream_runner() = default;

  /// A block that is refused leaves the state as it was.
  LOOMTILE_PLAIN_FUNCTION void run(const launcher& threads, std::span<const bound_node> bound) {
    require_contents();
    if (!has_accepted(bound) && !check_lengths(bound)) return check_empty_results(bound);
    reserve_for(threads);
    take_bindings(bound);
    const bool is_new = has_new_layouts();
    if (is_new) fit_state();
    histories_.begin_block(tensors());
    resolve_aliases();
    stage before = stage_at(-1);
    before.scans = {scans_.by_step(), has_begun_};
    if (is_new || threads.threads > 1) {
      calls_.clear();
      stage_sequence stages(before, code().step_count, room());
      threads.launch(threads, stages);
    } else {
      calls_.run(before, room());
    }
    histories_.end_block();
    has_begun_ = true;
  }

  LOOMTILE_COMPACT void reserve(std::span<const bound_node> inputs) {
    require_contents();
    host_runner::reserve(in_whole_blocks(inputs));
    renew_layouts();
    reserve_state();
    is_empty_ = is_empty(inputs);
  }

  void reset() {
    require_contents();
    has_begun_ = false;
    renew_layouts();
  }

  extents present_extents(int index) const {
    return emptied_if(is_empty_, index, host_runner::present_extents(index));
  }

  LOOMTILE_COMPACT extents extents_of(int index, std::span<const bound_node> inputs) const {
    require_contents();
    const bool has_samples = check_lengths(inputs);
    return emptied_if(!has_samples, index, host_runner::extents_of(index, in_whole_blocks(inputs)));
  }

  index_t workspace_bytes() const {
    return host_runner::workspace_bytes() + histories_.bytes() + scans_.bytes();
  }

 private:
  void reserve_state() {
    histories_.reserve(tensors(), has_begun_);
    scans_.reserve(tensors());
  }

  /// For a block with new extents or strides, or the first of a signal.
  LOOMTILE_COMPACT void fit_state() {
    for (int i = 0; i < channels_.size(); ++i) {
      const streamed_node& own = code().stream->nodes[i];
      if (own.length == 0 && !own.is_scan) continue;
      extents shape = tensors()[own.node].shape;
      shape[own.axis] = dyn;
      if (has_begun_ && shape != channels_[i])
        fail({"streaming: the state is for the extents ", channels_[i], ", and this block needs ",
              shape, ". Call reset() before a batch changes"});
      channels_[i] = shape;
    }
    reserve_state();
    histories_.fit(tensors(), has_begun_);
    scans_.fit(tensors());
  }

  /// Null for a node that is not streamed.
  const streamed_node* stream_of(int index) const {
    for (const streamed_node& own : *code().stream) {
      if (own.node == index) return &own;
    }
    return nullptr;
  }

  /// Calls `visit(binding, stream, length)` for each streamed input.
  void for_each_block(std::span<const bound_node> bound, auto visit) const {
    for (const bound_node& node : bound) {
      const streamed_node* const own = is_input(node.index) ? stream_of(node.index) : nullptr;
      if (own != nullptr) visit(node, *own, extents_of_input(node)[own->axis]);
    }
  }

  LOOMTILE_COMPACT bool is_empty(std::span<const bound_node> bound) const {
    int blocks = 0;
    int empty = 0;
    for_each_block(bound, [&](const bound_node& /*node*/, const streamed_node& /*own*/,
                              index_t length) { ++blocks, empty += length == 0 ? 1 : 0; });
    if (empty > 0 && empty < blocks)
      fail({"streaming: some inputs' blocks are empty, and others not"});
    return empty > 0;
  }

  /// Returns whether the blocks have any samples.
  LOOMTILE_COMPACT bool check_lengths(std::span<const bound_node> bound) const {
    for_each_block(bound, [&](const bound_node& node, const streamed_node& own, index_t length) {
      if (length % own.multiple == 0) return;
      fail_at(code().graph, node.index,
              {"is a block of ", length, " along axis ", own.axis,
               ", and the strides of this stream need a multiple of ", own.multiple});
    });
    return !is_empty(bound);
  }

  /// The inputs' extents, with each block's rounded up to one that shape rules take. No window fits
  /// an empty one.
  LOOMTILE_COMPACT std::span<const bound_node> in_whole_blocks(
      std::span<const bound_node> bound) const {
    std::size_t count = 0;
    for (const bound_node& node : bound) {
      if (is_input(node.index)) stand_ins_[static_cast<int>(count++)] = node;
    }
    const std::span<bound_node> inputs(stand_ins_.data(), count);
    for (bound_node& node : inputs) {
      const streamed_node* const own = stream_of(node.index);
      if (own == nullptr) continue;
      extents shape = extents_of_input(node);
      shape[own->axis] = round_up(max_of(shape[own->axis], 1), own->multiple);
      node.data = {data_form::extents_only, {nullptr, shape, {}}};
    }
    return inputs;
  }

  extents emptied_if(bool is_emptied, int index, extents shape) const {
    const streamed_node* const own = is_emptied ? stream_of(index) : nullptr;
    if (own != nullptr) shape[own->axis] = 0;
    return shape;
  }

  LOOMTILE_COMPACT void check_empty_results(std::span<const bound_node> bound) const {
    for (const auto& [index, binding] : bound) {
      if (!is_input(index)) checked_extents(code().graph, index, extents_of(index, bound), binding);
    }
  }

  histories histories_;
  scan_states scans_;
  table<extents> channels_;  ///< by place in the stream's plan: what each state is for
  bool has_begun_ = false;   ///< they hold the blocks of a signal
  kept_calls calls_;
  mutable table<bound_node> stand_ins_;  ///< so that `in_whole_blocks` need not allocate
  bool is_empty_ = false;                ///< what `reserve` was last given
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
